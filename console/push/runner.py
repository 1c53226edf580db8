"""Takes orders through preview and send, one at a time for each data source."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractContextManager, asynccontextmanager, suppress
from time import monotonic
from typing import TypeVar

from msgspec.structs import replace

from console.client.pushes import Preview, PushResult, SendOptions
from console.errors import InputError, TabopsError
from console.push.context import PushContext, WriteProgress
from console.push.plan.draft import Plan
from console.push.plan.locate import LocatedSource, NoSuchDataSourceError, find, targets_of
from console.push.plan.planner import Planner
from console.push.plan.preview import describe
from console.push.request import CheckedRequest
from console.push.send.sender import Sender

T = TypeVar("T")

_PREVIEW_SECONDS = 3600
# Each preview holds its tables in hyperd's memory.
_MOST_PREVIEWS = 16


class Runner:
    def __init__(self, parts: PushContext) -> None:
        self._parts = parts
        self.planner = Planner(parts)
        self.sender = Sender(parts, self.planner)
        self._previews: dict[str, tuple[float, Plan]] = {}

    async def plan(self, order: CheckedRequest, ticket: str) -> Plan:
        with self._reporting(order, ticket) as report:
            plan = await self._in_turn(
                order, report, lambda order, found: self.planner.plan(order, found, report)
            )
            try:
                await describe(plan)
            except BaseException:
                await plan.close()
                raise
            return plan

    async def preview(self, order: CheckedRequest, ticket: str) -> Preview:
        plan = await self.plan(order, ticket)
        self._previews[plan.preview.id] = monotonic() + _PREVIEW_SECONDS, plan
        await self.expire_previews()
        return plan.preview

    async def run(
        self, order: CheckedRequest, options: SendOptions, ticket: str = ""
    ) -> PushResult:
        """Preview and send in one turn. Whatever stops it is on record."""

        async def push(placed: CheckedRequest, found: LocatedSource) -> PushResult:
            nonlocal order
            order = placed
            plan = await self.planner.plan(order, found, report)
            result = await self.sender.send(plan, options, report, has_waited=False)
            await plan.close()
            # Only a new hold can come between, and the next plan honours it.
            return await push(order, found) if result.stale else result

        with self._reporting(order, ticket) as report:
            try:
                self._parts.config.require_writable(order.target.environment)
                return await self._in_turn(order, report, push)
            except TabopsError as error:
                return await self.sender.stopped(order, options, error)

    async def send_preview(
        self, by: str, preview: str, options: SendOptions, ticket: str
    ) -> PushResult:
        plan = self.previewed(by, preview)
        # Out of reach while it is sent, so that a second call cannot send it twice.
        entry = self._previews.pop(preview)
        try:
            return await self.send(plan, options, ticket)
        finally:
            if plan.is_open:
                self._previews[preview] = entry

    async def send(self, plan: Plan, options: SendOptions, ticket: str) -> PushResult:
        draft = plan.draft
        with self._reporting(draft.order, ticket) as report:
            try:
                async with self._turn(draft.survey.found, report):
                    return await self.sender.send(plan, options, report, has_waited=True)
            except TabopsError as error:
                return await self.sender.stopped(draft.order, options, error, draft)

    async def send_or_redo(self, plan: Plan, options: SendOptions, ticket: str) -> PushResult:
        """Send a plan that nobody has looked at, or a new one if the table has moved on."""
        with suppress(TabopsError), self._reporting(plan.draft.order, ticket) as report:
            async with self._turn(plan.draft.survey.found, report):
                await self.sender.require_current(plan.draft)
                return await self.sender.send(plan, options, report, has_waited=False)
        return await self.run(plan.draft.order, options, ticket)

    def previewed(self, by: str, preview: str) -> Plan:
        _, plan = self._previews.get(preview, (0, None))
        if not plan or plan.draft.order.by != by:
            raise InputError("That preview has been sent or has expired. Make it again.")
        return plan

    async def discard(self, by: str, preview: str) -> None:
        _, plan = self._previews.get(preview, (0, None))
        if plan and plan.draft.order.by == by:
            del self._previews[preview]
            await plan.close()

    async def expire_previews(self, *, everything: bool = False) -> None:
        surplus = list(self._previews)[:-_MOST_PREVIEWS]
        for key, (expiry, plan) in list(self._previews.items()):
            if (everything or key in surplus or expiry < monotonic()) and key in self._previews:
                del self._previews[key]
                await plan.close()

    def _reporting(
        self, order: CheckedRequest, ticket: str
    ) -> AbstractContextManager[WriteProgress]:
        return self._parts.reporting(ticket, order.target.environment, order.name)

    @asynccontextmanager
    async def _turn(self, found: LocatedSource, report: WriteProgress) -> AsyncIterator[None]:
        async with self._parts.turn(found.server, found.id, report):
            await self.sender.settle(found.server, found.id, report)
            yield

    async def _in_turn(
        self,
        order: CheckedRequest,
        report: WriteProgress,
        work: Callable[[CheckedRequest, LocatedSource], Awaitable[T]],
    ) -> T:
        if order.trigger == "manual":
            self._parts.gateway(order.target.environment).ask_again()
        found = await self._find(order)
        try:
            async with self._turn(found, report):
                return await work(self._placed(order, found), found)
        except NoSuchDataSourceError:
            if found.key is None or order.publication:
                raise
        # It was deleted or renamed since the last pull, and another may have its name now.
        found = await find(self._parts, order.target, ask_server=True)
        async with self._turn(found, report):
            return await work(self._placed(order, found), found)

    async def _find(self, order: CheckedRequest) -> LocatedSource:
        target = order.target
        if not order.publication:
            return await find(self._parts, target)
        if existing := order.publication.existing:
            return await find(self._parts, replace(target, datasource=existing.id))
        gateway = self._parts.gateway(target.environment)
        return LocatedSource(
            environment=target.environment,
            server=gateway.server,
            site=gateway.default_site if target.site is None else target.site,
            id="",
            name=target.datasource,
            project=target.project or "",
        )

    def _placed(self, order: CheckedRequest, found: LocatedSource) -> CheckedRequest:
        if order.name or not (saved := targets_of(self._parts, found, order.target)):
            return order
        return order.sharing(*next(iter(saved.items())))
