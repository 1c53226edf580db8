"""Finds the data source that a target names, and the other targets that name the same table."""

import re

from msgspec import Struct

from console.config.target import Target
from console.errors import InputError
from console.push.context import PushContext
from console.push.table.layout import split_table
from console.store import assets
from console.tableau.address import parse_address
from console.tableau.gateway import Gateway
from console.tableau.records import Inventory, Priority

_LUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


class NoSuchDataSourceError(InputError):
    pass


class LocatedSource(Struct, frozen=True, kw_only=True):
    environment: str
    server: str
    site: str
    id: str
    name: str
    project: str
    # The store's number, once a pull has seen it.
    key: int | None = None
    deep_pull_failed: bool = False


async def find(context: PushContext, target: Target, *, ask_server: bool = False) -> LocatedSource:
    """Looks among what the pulls found first, as listing a whole site takes many requests."""
    gateway = context.gateway(target.environment)
    matches = [] if ask_server else _narrowed(await _pulled(context, gateway, target), target)
    if len(matches) != 1:
        matches = _narrowed(await _listed(gateway, target), target)
    if not matches:
        raise NoSuchDataSourceError(
            f"{target.environment} has no data source {target.datasource!r}"
            + (f" in the project {target.project!r}" if target.project else "")
            + f". See `tabops assets {target.environment}` for its name."
        )
    if len(matches) > 1:
        choices = "".join(
            f"\n  {each.id}  {each.project}/{each.name}  (site {each.site or 'default'})"
            for each in matches
        )
        raise InputError(
            f"{len(matches)} data sources are named {target.datasource!r}. "
            f"Name one by its ID, or as PROJECT/NAME:{choices}"
        )
    return matches[0]


def is_named(typed: str, datasource_id: str, name: str) -> bool:
    typed, name = typed.strip().casefold(), name.strip().casefold()
    return typed in (datasource_id, name) or typed.endswith(f"/{name}")


def targets_of(context: PushContext, located: LocatedSource, like: Target) -> dict[str, Target]:
    """The saved targets that may mean the same table as `like`, which led to `found`."""

    def agree(one: str | None, other: str | None) -> bool:
        return one is None or other is None or one.casefold() == other.casefold()

    return {
        name: target
        for name, target in context.config.settings.targets.items()
        if _is_on_server(context, target, located)
        and _fits(located, target)
        and all(map(agree, split_table(target), split_table(like)))
    }


def _is_on_server(context: PushContext, target: Target, located: LocatedSource) -> bool:
    if target.environment == located.environment:
        return True
    environment = context.config.settings.environments.get(target.environment)
    try:
        return environment is not None and parse_address(environment.url).server == located.server
    except InputError:
        return False


def _fits(located: LocatedSource, target: Target) -> bool:
    typed = target.datasource.strip().casefold()
    if typed == located.id:
        return True
    # A data source that was found by its LUID alone has no known project.
    paths = {located.name.casefold(), f"{located.project}/{located.name}".casefold()}
    return (
        (typed in paths or (not located.project and is_named(typed, located.id, located.name)))
        and (target.site is None or target.site.casefold() == located.site.casefold())
        and (
            not located.project
            or (target.project or located.project).casefold() == located.project.casefold()
        )
    )


def _narrowed(matches: list[LocatedSource], target: Target) -> list[LocatedSource]:
    fitting = [each for each in matches if _fits(each, target)]
    return [each for each in fitting if each.name == target.datasource] or fitting


async def _pulled(context: PushContext, gateway: Gateway, target: Target) -> list[LocatedSource]:
    async with context.store.read() as db:
        pulled = await assets.find_datasources(
            db, target.environment, target.datasource, target.site
        )
    return [
        LocatedSource(
            environment=target.environment,
            server=gateway.server,
            site=asset.site,
            id=asset.id,
            name=asset.name,
            project=asset.project,
            key=asset.key,
            deep_pull_failed=asset.last_result == "FAILURE",
        )
        for asset in pulled
    ]


async def _listed(gateway: Gateway, target: Target) -> list[LocatedSource]:
    typed, matches = target.datasource.strip(), []
    for site in await gateway.sites():
        if target.site is not None and target.site.casefold() != site.content_url.casefold():
            continue
        if _LUID.fullmatch(typed):
            asset = await gateway.asset(
                site.content_url, "datasource", typed.lower(), priority=Priority.PUSH
            )
            listed = [(asset, "")] if asset else []
        else:
            inventory = await gateway.inventory(site)
            listed = [
                (each, _project_path(inventory, each.project_id))
                for each in inventory.datasources.items
                if is_named(typed, each.id, each.name)
            ]
        matches += [
            LocatedSource(
                environment=target.environment,
                server=gateway.server,
                site=site.content_url,
                id=each.id,
                name=each.name,
                project=project,
            )
            for each, project in listed
        ]
    return matches


def _project_path(inventory: Inventory, project_id: str | None) -> str:
    projects = {project.id: project for project in inventory.projects.items}
    names: list[str] = []
    while project := projects.pop(project_id or "", None):
        names.insert(0, project.name)
        project_id = project.parent_id
    return "/".join(names)
