"""The sites that a question is about, and what its answer cannot see."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from msgspec.structs import replace

from console.client.insight import Coverage
from console.engine.core import Engine
from console.store import scope
from console.store.database import Connection


@asynccontextmanager
async def covering(
    engine: Engine, environment: str | None, *, is_asked_again: bool = False
) -> AsyncIterator[tuple[Connection, list[int], Coverage]]:
    """A connection, the sites and their coverage. A screen's question `is_asked_again`."""
    settings = engine.config.settings
    if environment is not None:
        settings.environment(environment)
    names = settings.environment_names if environment is None else [environment]
    async with engine.store.read() as db:
        sites = await scope.sites_of(db, environment)
        # This comes first, so that a pull that ends meanwhile cannot make an answer look whole.
        coverage = await scope.coverage(db, sites, names)
        # While pulls run, the answer says that assets are queued, and the screen asks again.
        may_lag = is_asked_again and await scope.is_being_pulled(db, sites)
    await engine.indexes.close_lineage(may_lag=may_lag)
    async with engine.store.read() as db:
        yield db, sites, replace(coverage, unresolved=await scope.count_unresolved(db, sites))
