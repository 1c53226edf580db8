"""Permission rules and what decides which of them apply, by REST.

The records are stored as they stand here, so their fields are a stored format.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

from msgspec import Struct

from console.kinds import KINDS
from console.tableau import replies
from console.tableau.errors import TableauError
from console.tableau.link import Channel
from console.tableau.listing import Pages
from console.tableau.records import ServerListing
from console.tableau.replies import NS, Element

UNLOCKED, LOCKED, LOCKED_ALONE = "ManagedByOwner", "LockedToProject", "LockedToProjectWithoutNested"
_GROUP_SET_GONE = "409120"
_GRANTEES = {f"{NS}{kind}": kind for kind in ("user", "group", "groupSet")}


class Rule(Struct, frozen=True, array_like=True, gc=False):
    # `user`, `group` or `groupSet`.
    grantee_kind: str
    grantee_id: str
    # Capabilities with spaces between them, which is a tenth of the memory of a set.
    allowed: str
    denied: str

    def says(self, capability: str, allows: bool) -> bool:
        return capability in _names(self.allowed if allows else self.denied)


Rules = tuple[Rule, ...]


class ProjectRules(Struct, frozen=True, omit_defaults=True, gc=False):
    name: str
    parent_id: str | None
    owner_id: str | None
    lock: str
    # Its own, which name its leaders.
    rules: Rules = ()
    # By kind of content. Only a project at which a lock starts has them.
    defaults: dict[str, Rules] = {}
    # Why the rules could not be read, here and below.
    doubt: str | None = None


class ViewRules(Struct, frozen=True, omit_defaults=True, gc=False):
    id: str
    name: str
    # None where they are its workbook's.
    rules: Rules | None = None
    doubt: str | None = None


class AssetRules(Struct, frozen=True, omit_defaults=True, gc=False):
    kind: str
    name: str
    # None in a personal space.
    project_id: str | None
    owner_id: str | None
    hides_tabs: bool = False
    # None where they were not needed: under a lock, and in a personal space.
    rules: Rules | None = None
    # The views that have, or once had, rules of their own.
    views: tuple[ViewRules, ...] = ()
    doubt: str | None = None


class GroupSet(Struct, frozen=True, omit_defaults=True, gc=False):
    """It stands for the people who are in all of its groups."""

    name: str
    group_ids: tuple[str, ...]
    doubt: str | None = None


class Grant(NamedTuple):
    grantee_kind: str
    grantee_id: str
    capability: str
    allows: bool


@cache
def _names(capabilities: str) -> frozenset[str]:
    return frozenset(capabilities.split())


def as_rules(grants: Iterable[Grant]) -> Rules:
    """In one order, so that equal rules compare equal whichever way they were read."""
    found: defaultdict[tuple[str, str], tuple[set[str], set[str]]]
    found = defaultdict(lambda: (set(), set()))
    for kind, grantee_id, capability, allows in grants:
        allowed, denied = found[kind, grantee_id]
        (allowed if allows else denied).add(capability)
    return tuple(
        Rule(*grantee, " ".join(sorted(allowed)), " ".join(sorted(denied)))
        for grantee, (allowed, denied) in sorted(found.items())
    )


def lineage(projects: Mapping[str, ProjectRules], project_id: str | None) -> list[str]:
    """The project and its ancestors, nearest first, as far as they are known."""
    found: list[str] = []
    while project_id is not None and project_id in projects and project_id not in found:
        found.append(project_id)
        project_id = projects[project_id].parent_id
    return found


def controlling_project(projects: Mapping[str, ProjectRules], project_id: str | None) -> str | None:
    """The project whose lock binds this one's content.

    A project under a lock reports that lock as its own, so the highest one is where it starts.
    """
    chain = lineage(projects, project_id)
    if locked := [each for each in chain if projects[each].lock == LOCKED]:
        return locked[-1]
    return chain[0] if chain and projects[chain[0]].lock == LOCKED_ALONE else None


def read_rules(body: bytes) -> Rules:
    def grants(permissions: Element) -> Iterable[Grant]:
        for entry in permissions.iterchildren(f"{NS}granteeCapabilities"):
            [grantee] = (child for child in entry if child.tag in _GRANTEES)
            for each in entry.iter(f"{NS}capability"):
                allows = {"Allow": True, "Deny": False}[each.get("mode", "")]
                name = str(each.attrib["name"])
                yield Grant(_GRANTEES[str(grantee.tag)], str(grantee.attrib["id"]), name, allows)

    return replies.one(body, "permissions", lambda element: as_rules(grants(element)))


def read_project(element: Element) -> tuple[str, ProjectRules]:
    listed, lock = replies.project(element), element.get("contentPermissions", "")
    return listed.id, ProjectRules(listed.name, listed.parent_id, _child_id(element, "owner"), lock)


def read_asset(element: Element) -> tuple[str, AssetRules]:
    kind = str(element.tag).removeprefix(NS)
    place = _child_id(element, "project"), _child_id(element, "owner")
    hides_tabs = kind == "workbook" and element.get("showTabs", "").lower() != "true"
    return str(element.attrib["id"]), AssetRules(kind, element.get("name", ""), *place, hides_tabs)


def read_group_set(element: Element) -> GroupSet:
    ids = (str(group.attrib["id"]) for group in element.iter(f"{NS}group"))
    return GroupSet(element.get("name", ""), tuple(sorted(ids)))


def _child_id(element: Element, tag: str) -> str | None:
    child = element.find(f"{NS}{tag}")
    return None if child is None else child.get("id")


async def projects(channel: Channel) -> ServerListing[tuple[str, ProjectRules]]:
    """Without their rules."""
    return await Pages(channel).all("project", read_project)


async def assets(channel: Channel, kind: str) -> ServerListing[tuple[str, AssetRules]]:
    """Without their rules."""
    return await Pages(channel).of_kind(kind, read_asset)


async def views(channel: Channel, workbook_ids: set[str]) -> ServerListing[tuple[str, ViewRules]]:
    """The views of these workbooks, each with its workbook's id and without its rules."""

    def read(element: Element) -> tuple[str, ViewRules] | None:
        if (workbook_id := _child_id(element, "workbook") or "") not in workbook_ids:
            return None
        return workbook_id, ViewRules(str(element.attrib["id"]), element.get("name", ""))

    return await Pages(channel).all("view", read)


async def rules(channel: Channel, kind: str, item_id: str) -> Rules:
    """The rules of a project, an asset or a view."""
    path = KINDS[kind].rest_path if kind in KINDS else f"{kind}s"
    return await channel.call(lambda call: read_rules(call.get(path, item_id, "permissions")))


async def default_rules(channel: Channel, project_id: str, kind: str) -> Rules:
    path = "projects", project_id, "default-permissions", KINDS[kind].rest_path
    return await channel.call(lambda call: read_rules(call.get(*path)))


async def group_set(channel: Channel, set_id: str) -> GroupSet:
    try:
        return await channel.call(
            lambda call: replies.one(call.get("groupsets", set_id), "groupSet", read_group_set)
        )
    except TableauError as error:
        if error.code != _GROUP_SET_GONE:
            raise
        return GroupSet("(deleted)", ())
