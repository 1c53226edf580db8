"""Calls about broken assets and about connections."""

from functools import partial

from msgspec.structs import replace

from console.client.history import AssetConnection, BrokenAsset, ListBroken, ListConnections
from console.client.protocol import Caller
from console.client.table_page import TablePage
from console.engine.core import Engine
from console.engine.handlers import handler
from console.errors import TabopsError
from console.pull.connection_sweep import connection_sweep
from console.pull.sweeps import SweepRun
from console.store import broken, connections, environments, scope, sweeps
from console.store.environments import StoredSite
from console.tableau.gateway import Gateway
from console.tableau.records import Priority
from console.text import counted
from console.units import unix_timestamp

# A person is waiting, so REST reads fewer of a site's assets than in a sweep.
_READ_NOW = connection_sweep(most_requests=1000)


@handler
async def list_broken(engine: Engine, caller: Caller, call: ListBroken) -> TablePage[BrokenAsset]:
    names = _environments(engine, call.environment)
    async with engine.store.read() as db:
        sites = await scope.sites_of(db, call.environment)
        rows, total = await broken.page(db, sites, call)
        coverage = await scope.coverage(db, sites, names, lineage=False)
        unchecked = await broken.unchecked_sources(db, sites)
    notes = _unlisted(names, coverage.unlisted)
    if coverage.failed or coverage.queued:
        gaps = f"{coverage.failed:,} failed their deep pull and {coverage.queued:,} await one"
        notes.append(f"Unknown for some assets: {gaps}.")
    if unchecked:
        notes.append(f"The fields of {counted(unchecked, 'data source')} in use are unknown.")
    return TablePage(rows=rows, total=total, notes=notes)


@handler
async def list_connections(
    engine: Engine, caller: Caller, call: ListConnections
) -> TablePage[AssetConnection]:
    names = _environments(engine, call.environment)
    async with engine.store.read() as db:
        sites = await environments.live_sites(db, call.environment)
    notes = []
    if not call.stored and not call.offset and caller.holds("operator"):
        notes = [note for place in sites if (note := await _read_now(engine, *place))]
    keys, unread, oldest = [site.key for _, site in sites], 0, []
    # When the Repository last vouched for every asset of a site.
    confirmed: dict[tuple[str, str], str] = {}
    async with engine.store.read() as db:
        for environment, site in sites:
            reading = await connections.site_reading(db, site.key)
            last = await sweeps.last_ended(db, site.key, _READ_NOW.name)
            at = confirmed[environment, site.content_url] = unix_timestamp(
                float(last.cursor) if last and last.cursor else 0
            )
            unread += reading.assets - reading.read
            if reading.oldest:
                oldest.append(max(at, unix_timestamp(reading.oldest)))
            if last and last.note:
                notes.append(f"{_label(environment, site)}: {' '.join(last.note.splitlines())}")
        rows, total = await connections.page(db, keys, call, unread)
        coverage = await scope.coverage(db, keys, names, lineage=False)
    if unread:
        notes.append(f"The connections of {unread:,} of {coverage.assets:,} assets are unknown.")
    rows = [
        replace(r, read_at=r.read_at and max(r.read_at, confirmed[r.environment, r.site]))
        for r in rows
    ]
    read = counted(coverage.assets - unread, "asset")
    return TablePage(
        rows=rows,
        total=total,
        notes=notes + _unlisted(names, coverage.unlisted),
        remarks=[f"Read {read}, none earlier than {min(oldest)}."] if oldest else [],
    )


async def _read_now(engine: Engine, environment: str, site: StoredSite) -> str | None:
    """Returns why the site could not be read."""
    try:
        gateway = engine.gateways.get(engine.config.settings.environment(environment))
        if gateway.server != site.server:
            raise TabopsError("Its address has changed. Run `tabops pull`.")
        parts = environment, site, gateway, engine.store, engine.activity, Priority.SHALLOW
        run = SweepRun(*parts, give_way=partial(_keep_to_limit, gateway, site))
        await run.carry_out(_READ_NOW, resume=False)
    except TabopsError as error:
        return f"{_label(environment, site)} was not read again in full. {error}"
    return None


async def _keep_to_limit(gateway: Gateway, site: StoredSite) -> None:
    if limit := await gateway.reached_limit(site.content_url):
        raise TabopsError(f"It has had {limit:,} requests in an hour, which is sweep_hourly_limit.")


def _environments(engine: Engine, environment: str | None) -> list[str]:
    if environment is not None:
        engine.config.settings.environment(environment)
    return [environment] if environment else engine.config.settings.environment_names


def _unlisted(names: list[str], unlisted: list[str]) -> list[str]:
    if not names:
        return ["Nothing has been pulled yet. Start with `tabops env add`."]
    return [f"Some assets may be missing: {name} has not been listed in full." for name in unlisted]


def _label(environment: str, site: StoredSite) -> str:
    return "/".join(filter(None, (environment, site.content_url)))
