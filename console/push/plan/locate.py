"""Finds the data source that a target names, and the other targets that name the same table."""

from msgspec import Struct

from console.config.target import Target
from console.errors import InputError
from console.names import LUID, asset_spellings, fold, fold_path, is_named, resolve
from console.push.context import PushContext
from console.push.request import same_table
from console.store import assets
from console.tableau.address import parse_address
from console.tableau.gateway import Gateway
from console.tableau.records import Inventory, Priority, project_places


class NoSuchDataSourceError(InputError):
    pass


class LocatedSource(Struct, frozen=True, kw_only=True):
    environment: str
    server: str
    site: str
    # Empty for one that has yet to be published.
    id: str
    name: str
    project: str
    # Known only for a publish.
    project_id: str = ""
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


def targets_of(context: PushContext, located: LocatedSource, like: Target) -> dict[str, Target]:
    """The saved targets that may mean the same table as `like`, each cut down to that table."""
    return {
        name: table
        for name, target in targets_on(context, located).items()
        for table in reversed(target.each_table())
        if same_table(table, like)
    }


def targets_on(context: PushContext, located: LocatedSource) -> dict[str, Target]:
    """The saved targets on any table of a data source."""
    return {
        name: target
        for name, target in context.config.settings.targets.items()
        if _is_on_server(context, target, located) and _fits(located, target)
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
    if fold(target.datasource) == located.id:
        return True
    # A data source that was found by its LUID alone has no known project.
    project = located.project or None
    return (
        is_named(target.datasource, located.id, located.name, project)
        and (target.site is None or target.site.casefold() == located.site.casefold())
        and not (project and target.project and fold_path(target.project) != fold_path(project))
    )


def _narrowed(matches: list[LocatedSource], target: Target) -> list[LocatedSource]:
    fitting = [each for each in matches if _fits(each, target)]
    closest = resolve(
        target.datasource, fitting, lambda e: asset_spellings(e.id, e.name, e.project)
    )
    return closest or fitting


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


def project_paths(inventory: Inventory) -> dict[str, str]:
    return {key: place.path for key, place in project_places(inventory.projects.items).items()}


async def _listed(gateway: Gateway, target: Target) -> list[LocatedSource]:
    typed, matches = target.datasource.strip(), []
    for site in await gateway.sites():
        if target.site is not None and target.site.casefold() != site.content_url.casefold():
            continue
        if LUID.fullmatch(typed):
            asset = await gateway.asset(
                site.content_url, "datasource", typed.lower(), priority=Priority.PUSH
            )
            listed = [(asset, "")] if asset else []
        else:
            inventory = await gateway.inventory(site)
            paths = project_paths(inventory)
            listed = [
                (each, paths.get(each.project_id or "", ""))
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
