"""The demo's people and permissions: questions of who can see what that are worth asking."""

from console.sandbox.directory import ALL_USERS
from console.sandbox.generate import OWNERS
from console.sandbox.model import DAY, Asset, Kind, Rules
from console.sandbox.server import Sandbox
from console.sandbox.showcase import CURATED, JOINER, LINEAGE_WORKBOOK, STAFF
from console.sandbox.staff import DOMAIN, add_staff

# She is subject to the row filter of the live source, and may download that source.
ANALYST = "hana.kim"
# He has left, but still has entitlement rows.
UNLICENSED = "gus.novak"

_VIEW: dict[Kind, str] = {"workbook": "Read Filter ExportImage", "datasource": "Read Connect"}
_GROUPS = {
    "Sales": (*STAFF, JOINER),
    "Finance": ("chloe.martin", "farah.berg", "ivan.costa", "june.kim", "kofi.berg"),
    "Contractors": ("ivan.costa", "lena.novak"),
    "Managers": ("ana.silva", "ben.okafor", "june.kim"),
    "Analysts": (ANALYST,),
}


def _add_people(sandbox: Sandbox) -> None:
    estate = sandbox.estate
    add_staff(estate)
    for index, name in enumerate((*STAFF[len(OWNERS) :], JOINER)):
        estate.add_user(name, domain=DOMAIN, last_login=estate.now() - index * 4 * DAY)
    estate.add_user(JOINER, last_login=0)
    estate.set_role(ANALYST, "Explorer")
    estate.set_role(UNLICENSED, "Unlicensed")
    for name, members in _GROUPS.items():
        estate.add_group(name, members)
    estate.add_group("Authors", OWNERS, minimum_role="Creator")
    estate.add_group_set("EMEA Managers", ["Sales EMEA", "Managers"])


def _open_to_everyone(sandbox: Sandbox) -> None:
    """As if every project had let All Users view its content from the start."""
    estate = sandbox.estate
    for project in estate.projects.values():
        everyone = estate.everyone[project.site]
        project.rules = {everyone: {"Read": "Allow"}}
        for kind, names in _VIEW.items():
            rules: Rules = {everyone: dict.fromkeys(names.split(), "Allow")}
            project.defaults[kind] = rules
    for asset in estate.assets():
        asset.own_rules = asset.project.defaults.get(asset.kind, {}) if asset.project else {}
    estate.changed(*estate.projects.values(), *estate.assets())


def _lock_to(sandbox: Sandbox, project: str, group: str) -> None:
    for kind, names in _VIEW.items():
        sandbox.permissions.clear(project, names, group=ALL_USERS, default_for=kind)
        sandbox.permissions.allow(project, names, group=group, default_for=kind)
    sandbox.permissions.lock(project)


def add_access(sandbox: Sandbox, live: Asset) -> None:
    """Add them to the content of `add_showcase`, whose data source is `live`."""
    estate, permissions = sandbox.estate, sandbox.permissions
    with estate.batch():
        _add_people(sandbox)
        _open_to_everyone(sandbox)

        _lock_to(sandbox, "Finance", "Finance")
        permissions.deny("Finance", "Read", group="Contractors", default_for="workbook")
        permissions.allow("Finance", "ProjectLeader", user="chloe.martin")
        estate.project("Operations").owner = estate.user("dev.patel")

        _lock_to(sandbox, CURATED, "Sales")
        permissions.allow(CURATED, "ExportXml", group="Analysts", default_for="datasource")
        for book in estate.assets("workbook", live.site.content_url):
            if any(link.database == live.content_url for link in book.links):
                permissions.clear(book, "*", group=ALL_USERS)
                permissions.allow(book, _VIEW["workbook"], group="Sales")

        review = estate.named(LINEAGE_WORKBOOK)
        permissions.clear(review, "*", group=ALL_USERS)
        permissions.allow(review, _VIEW["workbook"], group_set="EMEA Managers")
        permissions.allow(review, "Read", group="Finance")
        permissions.deny(review, "Read", group="Contractors")
        sandbox.connections.embed(review)
        permissions.show_tabs(review, False)
        permissions.deny(review, "Read", group="Finance", view="Contribution by Segment")
