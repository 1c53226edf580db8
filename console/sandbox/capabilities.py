"""The capabilities of each kind of item, and which of them each site role can hold."""

_ON_VIEW = (
    *("Read", "Filter", "ViewComments", "AddComment", "ExportImage", "ExportData"),
    *("ViewUnderlyingData", "ShareView", "WebAuthoring", "Delete", "ChangePermissions"),
)
CAPABILITIES = {
    "project": ("Read", "Write"),
    "workbook": (*_ON_VIEW, "ExportXml", "Write", "ChangeHierarchy"),
    "view": _ON_VIEW,
    "datasource": ("Read", "Connect", "ExportXml", "Write", "Delete", "ChangePermissions"),
    "flow": ("Read", "Execute", "ExportXml", "Write", "Delete", "ChangePermissions"),
    "virtualconnection": ("Read", "Connect", "Write", "Delete", "ChangePermissions"),
}
LEADER, INHERITED_LEADER = "ProjectLeader", "InheritedProjectLeader"
# A rule may name these too, but "*" does not stand for them.
FURTHER = {
    "project": (LEADER,),
    "workbook": ("RunExplainData", "ExtractRefresh", "CreateRefreshMetrics"),
    "view": (),
    "flow": (),
    "virtualconnection": (),
    "datasource": ("SaveAs", "ExtractRefresh", "VizqlDataApiAccess", "PulseMetricDefine"),
}

# The roles that can be given, from the least to the most.
ROLES = (
    *("Unlicensed", "Viewer", "Explorer", "ExplorerCanPublish", "Creator"),
    *("SiteAdministratorExplorer", "SiteAdministratorCreator", "ServerAdministrator"),
)
PUBLISHERS = ROLES[ROLES.index("ExplorerCanPublish") :]

_VIEWER = {"Read", "Filter", "ViewComments", "AddComment", "ExportImage", "ExportData", "Connect"}
_EXPLORER = _VIEWER | {"ViewUnderlyingData", "ShareView", "WebAuthoring", "ExportXml"}


def can_hold(role: str, capability: str) -> bool:
    if role in PUBLISHERS:
        return True
    return role != "Unlicensed" and capability in (_EXPLORER if role == "Explorer" else _VIEWER)
