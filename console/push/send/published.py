"""What settling a publish needs beyond a push: its data source, and the copies that it outdates."""

import asyncio

from msgspec.structs import replace

from console.errors import TabopsError
from console.push.context import PushContext
from console.push.plan.locate import project_paths
from console.push.send.state import OpenPush
from console.push.table import readback
from console.store import pushed_tables
from console.store.database import Connection
from console.tableau.records import ServerAsset
from console.writes.outcome import Outcome

# The seconds before each look. The server's lists can lag behind a publish.
_PAUSES = (0, 1, 3, 6)


def note_arrival(write: OpenPush, asset: ServerAsset) -> None:
    """The server has the file, as this data source."""
    write.record = replace(write.record, datasource_id=asset.id)
    write.state.is_published = True
    for state in write.state.each_table:
        state.table = replace(state.table, datasource_id=asset.id, datasource=asset.name)
        state.unread = readback.size_problem(asset, state.read_back_bytes)


async def look_up(context: PushContext, write: OpenPush) -> Outcome | None:
    """Find a new data source whose publish got no answer. Returns the outcome if there is none."""
    table = write.state.table
    gateway = context.gateway(table.environment)
    sites = [site for site in await gateway.sites() if site.content_url == table.site]
    if not sites:
        return Outcome("failed", "unknown", "Its site is no longer listed. Look at the server.")
    for pause in _PAUSES:
        await asyncio.sleep(pause)
        inventory = await gateway.inventory(sites[0])
        paths = project_paths(inventory)
        for asset in inventory.datasources.items:
            if (asset.name, paths.get(asset.project_id or "")) == (table.datasource, table.project):
                note_arrival(write, asset)
                return None
    if reason := inventory.datasources.reason or inventory.projects.reason:
        raise TabopsError(f"The data source was not found, but {reason}.")
    message = (
        f"The publish was cut off, and the server lists no {table.project}/{table.datasource}. "
        "Publish again; that also replaces one which the server was still taking in."
    )
    return Outcome("failed", "no", message)


async def outdate_other_tables(db: Connection, write: OpenPush) -> None:
    """A publish replaces every table, but keeps a copy only of those that grant access."""
    first, own = write.state.table, {state.table.id for state in write.state.each_table}
    known = await pushed_tables.of_datasource(
        db, first.environment, first.server, first.datasource_id
    )
    for table in known:
        if table.id not in own:
            await pushed_tables.outdate(db, table)
