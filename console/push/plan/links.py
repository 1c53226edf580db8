"""The dashboards to reload after a push."""

import asyncio
from contextlib import suppress

from console.client.pushes import Downstream, Link
from console.errors import TabopsError
from console.push.context import PushContext
from console.push.plan.draft import Plan

# Each costs a request. The rest are linked as whole workbooks.
_MOST_ASKED = 10
_PATIENCE_SECONDS = 10


async def dashboard_links(context: PushContext, plan: Plan) -> list[Link]:
    located = plan.draft.baseline.located

    async def links_of(position: int, workbook: Downstream) -> list[Link]:
        dashboards = plan.dashboards[workbook.id]
        if dashboards and position < _MOST_ASKED:
            with suppress(TabopsError, TimeoutError):
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    views = await context.gateway(located.environment).views(
                        located.site, workbook.id
                    )
                if shown := [view for view in views if view.name in dashboards]:
                    return [Link(name=f"{workbook.name} / {v.name}", url=v.url) for v in shown]
        return [Link(name=workbook.name, url=workbook.url)] if workbook.url else []

    groups = await asyncio.gather(*(links_of(*each) for each in enumerate(plan.preview.downstream)))
    return [link for group in groups for link in group]
