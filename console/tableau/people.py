"""A site's users and groups, by REST and from the Repository. Only administrators may ask."""

import re
from collections import defaultdict
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from console.tableau import replies
from console.tableau.errors import TableauError
from console.tableau.link import Channel
from console.tableau.listing import Pages
from console.tableau.records import ServerListing, User
from console.tableau.replies import NS, Element

if TYPE_CHECKING:
    from console.tableau.repository import Database

GROUP_GONE = "404012"
_EVERYONE = "All Users"
# By a name's letters alone, as the Repository need not spell a role as REST does.
_ROLES = {
    role.lower(): role
    for role in (
        *("ServerAdministrator", "SiteAdministratorCreator", "SiteAdministratorExplorer"),
        *("Creator", "ExplorerCanPublish", "Explorer", "Viewer", "Unlicensed", "ReadOnly"),
    )
}
_SERVER_ADMINISTRATOR_LEVEL = 10


class Group(Struct, frozen=True, omit_defaults=True, gc=False):
    id: str
    name: str
    domain: str | None = None
    # The site role that its members are given at least.
    minimum_role: str | None = None
    # It lets in people who are in no user list.
    is_on_demand: bool = False
    # All Users, whatever it is called in the site's language.
    is_everyone: bool = False
    # Why its members are not all known.
    doubt: str | None = None

    @property
    def qualified_name(self) -> str:
        """Its name as ISMEMBEROF takes it."""
        is_local = self.domain in (None, "", "local")
        return self.name if is_local else f"{self.domain}\\{self.name}"


class ListedUser(NamedTuple):
    user: User
    last_login: str | None
    email: str | None


class ListedGroup(NamedTuple):
    group: Group
    member_ids: list[str]


def letters(name: str | None) -> str:
    return re.sub("[^a-z]", "", (name or "").lower())


def read_user(element: Element) -> ListedUser:
    last_login = replies.moment(element.get("lastLogin"))
    return ListedUser(replies.user(element), last_login, element.get("email"))


def read_group(element: Element) -> Group:
    domain, imported = (element.find(f"{NS}{tag}") for tag in ("domain", "import"))
    setting = element.get if imported is None else imported.get
    return Group(
        str(element.attrib["id"]),
        element.get("name", ""),
        setting("domainName") if domain is None else domain.get("name"),
        _minimum(setting("siteRole") or element.get("minimumSiteRole")),
        element.get("externalUserEnabled") == "true",
    )


def _minimum(role: str | None) -> str | None:
    return None if role == "Unlicensed" else role


async def users(channel: Channel) -> ServerListing[ListedUser]:
    try:
        return await Pages(channel).all("user", read_user, fields="_all_")
    except TableauError as error:
        # Some servers refuse to give all fields, and then there are no full names or domains.
        if not (error.code or "").startswith("400"):
            raise
    return await Pages(channel).all("user", read_user)


async def groups(channel: Channel) -> ServerListing[Group]:
    return await Pages(channel).all("group", read_group)


async def member_ids(channel: Channel, group_id: str) -> ServerListing[str]:
    return await Pages(channel).all("user", lambda e: e.get("id"), "groups", group_id, "users")


def with_everyone(listed: list[ListedGroup]) -> list[ListedGroup]:
    """REST does not mark All Users, but no local group is larger."""
    local = (each for each in listed if each.group.domain in (None, "local"))
    everyone = max(
        local, key=lambda e: (len(e.member_ids), e.group.name == _EVERYONE), default=None
    )
    return [
        each._replace(group=replace(each.group, is_everyone=True)) if each is everyone else each
        for each in listed
    ]


def repository_users(database: "Database", site: int) -> ServerListing[ListedUser]:
    roles = _roles(database)
    rows = database.execute(
        """SELECT u.luid::text, person.name, u.site_role_id, person.admin_level,
                  person.friendly_name, d.name, u.login_at::text, person.email
        FROM users u JOIN system_users person ON person.id = u.system_user_id
        LEFT JOIN domains d ON d.id = person.domain_id
        WHERE u.site_id = %s AND person.name != '_system'""",
        [site],
    )
    found = []
    for luid, name, role_id, level, full_name, domain, login, email in rows:
        is_above_sites = level == _SERVER_ADMINISTRATOR_LEVEL
        role = "ServerAdministrator" if is_above_sites else roles.get(role_id, "")
        user = User(luid, name, role, full_name, domain)
        found.append(ListedUser(user, replies.moment(login), email))
    return ServerListing(found)


def repository_groups(database: "Database", site: int) -> ServerListing[ListedGroup]:
    roles = _roles(database)
    rows = database.execute("SELECT id, luid::text FROM users WHERE site_id = %s", [site])
    luids: dict[int, str] = dict(rows)
    members = defaultdict(list)
    for group_id, user_ids in database.execute(
        """SELECT group_id, array_agg(user_id) FROM group_users
        WHERE group_id IN (SELECT id FROM groups WHERE site_id = %s) GROUP BY group_id""",
        [site],
    ):
        members[group_id] = [luids[user_id] for user_id in user_ids if user_id in luids]
    rows = database.execute(
        """SELECT g.id, g.luid::text, g.name, d.name, g.minimum_site_role_id,
                  g.external_user_enabled IS TRUE, g.system IS TRUE
        FROM groups g LEFT JOIN domains d ON d.id = g.domain_id WHERE g.site_id = %s""",
        [site],
    )
    return ServerListing(
        [
            ListedGroup(
                Group(luid, name, domain, _minimum(roles.get(role)), is_on_demand, is_everyone),
                # All Users need have no rows of its own.
                list(luids.values()) if is_everyone else members[row_id],
            )
            for row_id, luid, name, domain, role, is_on_demand, is_everyone in rows
        ]
    )


def _roles(database: "Database") -> dict[int, str]:
    """REST's name for each site role. One that is not recognised keeps the Repository's."""
    rows = database.execute("SELECT id, name, display_name FROM site_roles")
    return {
        row_id: _ROLES.get(letters(shown)) or _ROLES.get(letters(name)) or str(name)
        for row_id, name, shown in rows
    }
