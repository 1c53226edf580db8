"""The capabilities that a permission rule can name, as REST and as Tableau's screens call them."""

from console.tableau.people import letters

LEADER = "ProjectLeader"

# By REST's name: the name on today's screens, then older ones and those of other kinds.
SHOWN_AS = {
    "Read": ("View",),
    "Filter": ("Filter",),
    "ViewComments": ("View Comments",),
    "AddComment": ("Add Comments",),
    "ExportImage": ("Download Image/PDF",),
    "ExportData": ("Download Summary Data",),
    "Connect": ("Connect",),
    "Execute": ("Run Flow", "Run"),
    "ViewUnderlyingData": ("Download Full Data", "View Underlying Data"),
    "ShareView": ("Share Customized",),
    "WebAuthoring": ("Web Edit",),
    "ExportXml": (
        *("Download", "Download Workbook/Save a Copy", "Download Workbook", "Save a Copy"),
        *("Download Data Source", "Download/Save a Copy"),
    ),
    "Write": ("Overwrite", "Publish", "Save"),
    "ChangeHierarchy": ("Move",),
    "Delete": ("Delete",),
    "ChangePermissions": ("Set Permissions",),
    LEADER: ("Project Leader",),
    "InheritedProjectLeader": ("Inherited Project Leader",),
    "RunExplainData": ("Run Explain Data",),
    "SaveAs": ("Save As",),
    "ExtractRefresh": ("Refresh Extracts",),
    "VizqlDataApiAccess": ("API Access",),
    "PulseMetricDefine": ("Create Metric Definitions",),
    "CreateRefreshMetrics": ("Create/Refresh Metrics",),
}

_ON_VIEW = (
    *("Read", "Filter", "ViewComments", "AddComment", "ExportImage", "ExportData"),
    *("ViewUnderlyingData", "ShareView", "WebAuthoring"),
)
_MANAGING = ("Delete", "ChangePermissions")
# What every release has for each kind of item. A rule may name later capabilities too.
CAPABILITIES = {
    "workbook": (*_ON_VIEW, "ExportXml", "Write", "ChangeHierarchy", *_MANAGING),
    "datasource": ("Read", "Connect", "ExportXml", "Write", *_MANAGING),
    "view": (*_ON_VIEW, *_MANAGING),
    "project": ("Read", "Write"),
}
# The Repository's names for these are not known, so their rules are always read by REST.
OF_OPTIONAL_KINDS = {
    "flow": ("Read", "Execute", "ExportXml", "Write", *_MANAGING),
    "virtualconnection": ("Read", "Connect", "Write", *_MANAGING),
}
LATER = {
    "workbook": ("RunExplainData", "ExtractRefresh", "CreateRefreshMetrics"),
    "datasource": ("SaveAs", "ExtractRefresh", "VizqlDataApiAccess", "PulseMetricDefine"),
}

_BY_LETTERS = {letters(name): rest for rest, shown in SHOWN_AS.items() for name in (rest, *shown)}


def rest_name(name: str | None) -> str | None:
    """REST's name for a capability in any spelling, if it is a known one."""
    return _BY_LETTERS.get(letters(name))


def shown_name(capability: str) -> str:
    return SHOWN_AS.get(capability, (capability,))[0]
