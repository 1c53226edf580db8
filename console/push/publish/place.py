"""Where on the server a file is published. The server is asked, so no pull need have run."""

import difflib

from console.errors import InputError
from console.names import asset_spellings, fold_path, resolve
from console.push.plan.locate import LocatedSource, project_paths
from console.push.sources.matching import listed, shown
from console.tableau.gateway import Gateway


async def find_place(
    gateway: Gateway, environment: str, site: str | None, project: str | None, datasource: str
) -> LocatedSource:
    """`datasource` is a name or a LUID. Without `project`, it must be on the server already."""
    sites = {each.content_url: each for each in await gateway.sites()}
    site = gateway.default_site if site is None else site
    if site not in sites:
        raise InputError(
            f"Environment {environment!r} has no site {shown(site)}. It has {listed([*sites])}."
        )
    inventory = await gateway.inventory(sites[site])
    paths = project_paths(inventory)
    project_id = _choose_project(paths, project) if project else None
    projects = [project_id] if project_id else paths
    namesakes = resolve(
        datasource,
        [asset for asset in inventory.datasources.items if asset.project_id in projects],
        lambda asset: asset_spellings(asset.id, asset.name, paths[asset.project_id or ""]),
    )
    if len(namesakes) > 1:
        places = [f"{paths[asset.project_id or '']}/{asset.name}" for asset in namesakes]
        raise InputError(f"Several data sources could be meant: {listed(places)}. Add --project.")
    existing = namesakes[0] if namesakes else None
    if not (project_id := existing.project_id if existing else project_id):
        raise InputError(
            f"There is no data source {shown(datasource)} to replace. To publish a new one, say "
            "where with --project."
        )
    return LocatedSource(
        environment=environment,
        server=gateway.server,
        site=site,
        id=existing.id if existing else "",
        name=existing.name if existing else datasource.strip(),
        project=paths[project_id],
        project_id=project_id,
    )


def _choose_project(paths: dict[str, str], wanted: str) -> str:
    matches = resolve(wanted, list(paths), lambda key: [paths[key]]) or [
        key for key, path in paths.items() if fold_path(path).endswith(f"/{fold_path(wanted)}")
    ]
    if len(matches) == 1:
        return matches[0]
    if matches:
        choices = listed(sorted(paths[key] for key in matches))
        raise InputError(f"Several projects are named {shown(wanted)}: {choices}. Give one's path.")
    near = difflib.get_close_matches(wanted, paths.values()) or sorted(paths.values())
    raise InputError(f"There is no project {shown(wanted)}. The site has {listed(near) or 'none'}.")
