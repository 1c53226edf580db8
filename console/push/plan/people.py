"""The people whom a push concerns."""

import asyncio

from console.access.rows import People, RowFilter
from console.push.context import PushContext
from console.push.plan.locate import LocatedSource

_FRESH_SECONDS = 300


async def people_of(
    context: PushContext,
    located: LocatedSource,
    model: RowFilter | None,
    max_age: float = _FRESH_SECONDS,
) -> People:
    """The site's people, read again if the list is older than `max_age` seconds."""
    place = located.environment, located.site
    found = await context.people.of_site(
        *place, max_age=max_age, groups=bool(model and model.groups)
    )
    return await asyncio.to_thread(context.site_users.people, *place, found)
