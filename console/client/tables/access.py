"""The tables of who can see what."""

from console.client.access import (
    Account,
    Holder,
    ListAccounts,
    ListHolders,
    ListOpenings,
    Opening,
)
from console.client.tables.spec import ColumnSpec, Named, TableOption, TableSpec
from console.text import counted

_SECTION = "Know who can see what"
_VERDICTS = {True: "yes", False: "no", None: "unknown"}
_MOST_KEYS = 20
_ENVIRONMENT = "Only this environment."
_AT = "As it was at the end of a day in UTC, such as yesterday, at a time, or a while ago."
_AT_OPTION = TableOption("", "at", "As it was on a date", "date", "Such as monday or 2026-01-31")


def _people(row: Holder | Account) -> str:
    return "anybody else" if row.people is None else counted(row.people, "person", "people")


def _items(row: Opening) -> str:
    return "anything" if row.items is None else counted(row.items, "item")


def _capabilities(row: Opening) -> str:
    return " ".join([*row.capabilities, *(f"{name}?" for name in row.unknown)])


def _rows(row: Opening) -> str | None:
    if not row.keys:
        return row.rows
    more = [f"and {len(row.keys) - _MOST_KEYS:,} more"] if len(row.keys) > _MOST_KEYS else []
    return f"{', '.join(row.keys[:_MOST_KEYS] + more)}. {row.rows}"


def _site(row: Opening | Account) -> str:
    return "/".join(filter(None, (row.environment, row.site)))


def _groups(row: Account) -> str | None:
    return ", ".join(row.groups) if row.groups is not None else row.id and "unknown"


WHO = TableSpec(
    "Who",
    ListHolders,
    [
        ColumnSpec("User", lambda row: row.user or _people(row), 14, grow=1, most=32, sort=True),
        ColumnSpec("Role", "site_role", 10, grow=1, most=25, drop=1, sort=True),
        ColumnSpec("Allowed", lambda row: _VERDICTS[row.allowed], 7, sort=True, kind="state"),
        ColumnSpec("Why", "why", 30, grow=5),
    ],
    id_field="key",
    topics=["access"],
    empty="Nobody holds it.",
    section=_SECTION,
    help="List who can open an asset, and why.\n\n"
    "ASSET is an ID, a name or PROJECT/NAME. WORKBOOK/VIEW and a project's path work too.\n\n"
    "\b\nExamples:\n  tabops who 'Sales Overview'\n"
    "  tabops who 'Sales Overview' --capability 'Web Edit' --at 2026-01-31 --csv",
    arguments={"asset": "ASSET"},
    flags={
        "capability": "By its name in REST or on Tableau's screens. The default is Read.",
        "all": "Also list those who do not hold it.",
        "at": _AT,
        "environment": _ENVIRONMENT,
    },
    options=[
        TableOption("", "capability", "Another capability", "capability", "Such as Web Edit"),
        TableOption("f", "all", "Also those who do not hold it, or not", "all"),
        _AT_OPTION,
    ],
    names=lambda row: Named(person=row.user_id),
)

ACCESS = TableSpec(
    "Access",
    ListOpenings,
    [
        ColumnSpec("Name", lambda row: row.name or _items(row), 18, grow=3, most=48, sort=True),
        ColumnSpec("Kind", "kind", 10, drop=1, sort=True),
        ColumnSpec("Project", "project", 12, grow=1, most=32, drop=3, sort=True),
        ColumnSpec("Site", _site, 10, drop=5),
        ColumnSpec("Capabilities", _capabilities, 14, grow=2),
        ColumnSpec("Rows", _rows, 12, grow=2, drop=2),
        ColumnSpec("Why", "why", 16, grow=3, drop=4),
    ],
    id_field="key",
    topics=["access", "pushes"],
    empty="They can open nothing.",
    section=_SECTION,
    help="List what a person can open, and why.\n\n"
    "USER is a name, DOMAIN\\NAME or an ID. Where a row filter applies, the keys that they reach "
    "are shown. A ? marks a capability that is unknown.\n\n"
    "\b\nExample:\n  tabops access ana.silva --at 2026-01-31",
    arguments={"user": "USER"},
    flags={"at": _AT, "environment": _ENVIRONMENT},
    options=[_AT_OPTION],
    details=["Capabilities", "Rows", "Why"],
    names=lambda row: Named(asset=row.id),
)

USERS = TableSpec(
    "Users",
    ListAccounts,
    [
        ColumnSpec("Name", lambda row: row.name or _people(row), 16, grow=2, most=36, sort=True),
        ColumnSpec("Site", _site, 10, grow=1, most=24, drop=1),
        ColumnSpec("Role", "site_role", 12, grow=1, most=25, sort=True),
        ColumnSpec("Licence", "licence", 8, drop=3, sort=True),
        ColumnSpec("Signed in", "last_login", 16, sort=True, kind="time"),
        ColumnSpec("Owns", "owns", 6, sort=True, kind="count"),
        ColumnSpec("Groups", _groups, 14, grow=4, drop=2),
    ],
    id_field="key",
    topics=["access"],
    empty="No user fits.",
    section=_SECTION,
    help="List the people of each site, with the licences that they use.\n\n"
    "\b\nExample:\n  tabops users prod --idle 90d --csv",
    arguments={"environment": "[ENV]"},
    flags={"idle": "Only those with no sign-in recorded for this long, such as 90d."},
    options=[TableOption("f", "idle", "Only those who are idle", "idle", "Such as 90d")],
    details=["Name", "Groups"],
    names=lambda row: Named(person=row.id),
)
