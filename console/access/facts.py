"""The kinds of fact that the sweeps of people and permissions store."""

from console.store.facts import FactKind
from console.tableau.people import Group
from console.tableau.permissions import AssetRules, GroupSet, ProjectRules
from console.tableau.records import User

USERS = FactKind("user", User)
# By user: the time of their last sign-in, if one is recorded.
LOGINS = FactKind("login", tuple[str], keeps_history=False)
# By user: their e-mail address, if Tableau has one.
EMAILS = FactKind("email", tuple[str], keeps_history=False)
GROUPS = FactKind("group", Group)
# By user: the ids of their groups. A user who has no such fact came after the groups were read.
MEMBERSHIPS = FactKind("membership", tuple[str, ...])
GROUP_SETS = FactKind("group_set", GroupSet)
PROJECTS = FactKind("project", ProjectRules)
ASSETS = FactKind("asset", AssetRules)
# By asset: it held secured rows, and was seen closed to All Users.
CLOSED_TO_ALL = FactKind("closed_to_all", tuple[bool], keeps_history=False)
