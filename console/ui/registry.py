"""The screens that open by name. Each is imported when it is first wanted."""

import importlib
from typing import Any, NamedTuple

from console.client.protocol import Role
from console.client.tables import TABLES
from console.ui.kit.keys import Key


class Entry(NamedTuple):
    # A module of `console.ui.screens`, the class in it, and the class's first arguments.
    module: str
    class_name: str
    arguments: tuple[str, ...] = ()

    def make(self, **arguments: object) -> Any:
        module = importlib.import_module(f"console.ui.screens.{self.module}")
        return getattr(module, self.class_name)(*self.arguments, **arguments)


_ASK_ASSET = "Who can see this?", "The name of a workbook, data source or project, or PROJECT/NAME."
_ASK_USER = "What can this person open?", "The name that they sign in with."

SCREENS = {
    **{name: Entry("table", "TableScreen", (name,)) for name in TABLES},
    **{name: Entry("people", "PeopleScreen", (name,)) for name in ("users", "who", "access")},
    "ask-who": Entry("people", "AskingForm", ("who", "asset", *_ASK_ASSET)),
    "ask-access": Entry("people", "AskingForm", ("access", "user", *_ASK_USER)),
    "properties": Entry("properties", "PropertiesScreen"),
    "today": Entry("today", "TodayScreen"),
    "impact": Entry("impact", "ImpactScreen"),
    "changes": Entry("changes", "ChangesScreen"),
    "failures": Entry("failures", "FailuresScreen"),
    "metrics": Entry("metrics", "MetricsScreen"),
    "environments": Entry("connections", "ConnectionsScreen"),
    "push": Entry("push.targets", "PushScreen"),
    "holds": Entry("push.holds", "HoldsScreen"),
    "approvals": Entry("push.approvals", "ApprovalsScreen"),
    "revoke": Entry("push.revoke", "RevokeForm"),
    "audit": Entry("audit", "AuditScreen"),
    "refreshes": Entry("refreshes", "RefreshesScreen"),
    "refresh-causes": Entry("refreshes", "CausesScreen"),
    "stale": Entry("refreshes", "StaleScreen"),
    "connections": Entry("history", "AssetConnectionsScreen"),
    "revisions": Entry("history", "RevisionsScreen"),
    "writes": Entry("writes", "WritesScreen"),
    "write": Entry("write", "WriteScreen"),
    "chown": Entry("writes", "ChownForm"),
    "move": Entry("writes", "MoveForm"),
    "repoint": Entry("writes", "RepointForm"),
    "offboard": Entry("writes", "OffboardForm"),
}


def _visit(key: str, name: str, help: str, words: str = "", role: Role = "viewer") -> Key:
    return Key(key, "visit", help, name.removeprefix("ask-"), role, (name,), words=words)


# The navigation bar, which shows as many as fit.
PLACES = [
    _visit("A", "assets", "Every asset, the environment tree and the log", "home main status"),
    _visit("T", "today", "Everything that needs a person", "alerts problems wrong night"),
    _visit("I", "impact", "What depends on a table or column; search; unused",
           "dropped dropping lineage uses field sql"),
    _visit("C", "changes", "Changes across the estate", "security findings diff edited"),
    _visit("R", "refreshes", "Extract refreshes, worst first", "failing schedule old data"),
    _visit("U", "users", "The people of each site", "person licences licenses idle groups"),
    _visit("P", "push", "Push entitlements to a target",
           "feed refused rls row-level security rollback"),
    _visit("W", "writes", "Every write, and its undo"),
    _visit("E", "environments", "Connection manager: servers and tokens", "add site secret"),
    _visit("M", "metrics", "Pull metrics"),
]  # fmt: skip

_COMMANDS = [
    _visit("", "offboard", "Offboard someone who leaves", "leaver leaving left remove user person",
           "admin"),
    _visit("", "revoke", "Take a user's rows away now", "block leaver leaves access", "pusher"),
    _visit("", "ask-who", "Who can see an asset? Asks for its name", "access permissions open"),
    _visit("", "ask-access", "What can a person open? Asks for the name", "user permissions see"),
    _visit("", "broken", "Assets whose source or field is gone", "dashboard workbook missing"),
    _visit("", "repoint", "Move connections to another database host",
           "moves moved moving migrate server password rotate", "admin"),
    _visit("", "connections", "Which asset connects to which database", "hosts server moves"),
    _visit("", "failures", "Failed deep pulls, by cause", "errors retry"),
    _visit("", "set-aside", "Failed assets that are left out of the verdicts", "corrupt ignored"),
    _visit("", "stale", "What nobody opens", "unused views clean"),
    _visit("", "holds", "Users held out of pushes, and their release", "revoked", "pusher"),
    _visit("", "approvals", "Pushes that wait for approval", "approve", "pusher"),
    _visit("", "audit", "Audit trail of pushes", "history"),
]  # fmt: skip

# A new table needs no line above to be in the palette.
VISITS = [*PLACES, *_COMMANDS]
VISITS += [
    _visit("", name, spec.help.partition(".\n")[0])
    for name, spec in TABLES.items()
    if spec.opens_alone and all(key.arguments != (name,) for key in VISITS)
]
