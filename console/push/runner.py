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
    def __init__(self, context: PushContext) -> None:
        self._context = context
        self.planner = Planner(context)
        self.sender = Sender(context, self.planner)
        self._previews: dict[str, tuple[float, Plan]] = {}

    async def plan(self, request: CheckedRequest, ticket: str) -> Plan:
        with self._reporting(request, ticket) as progress:
            plan = await self._in_turn(
                request,
                progress,
                lambda request, located: self.planner.plan(request, located, progress),
            )
            try:
                await describe(plan)
            except BaseException:
                await plan.close()
                raise
            return plan

    async def preview(self, request: CheckedRequest, ticket: str) -> Preview:
        plan = await self.plan(request, ticket)
        self._previews[plan.preview.id] = monotonic() + _PREVIEW_SECONDS, plan
        await self.expire_previews()
        return plan.preview

    async def run(
        self, request: CheckedRequest, options: SendOptions, ticket: str = ""
    ) -> PushResult:
        """Preview and send in one turn. Whatever stops it is on record."""

        async def push(placed: CheckedRequest, located: LocatedSource) -> PushResult:
            nonlocal request
            request = placed
            plan = await self.planner.plan(request, located, progress)
            result = await self.sender.send(plan, options, progress, has_waited=False)
            await plan.close()
            # Only a new hold can come between, and the next plan honours it.
            return await push(request, located) if result.stale else result

        with self._reporting(request, ticket) as progress:
            try:
                self._context.config.require_writable(request.target.environment)
                return await self._in_turn(request, progress, push)
            except TabopsError as error:
                return await self.sender.stopped(request, options, error)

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
        with self._reporting(draft.request, ticket) as progress:
            try:
                async with self._turn(draft.baseline.located, progress):
                    return await self.sender.send(plan, options, progress, has_waited=True)
            except TabopsError as error:
                return await self.sender.stopped(draft.request, options, error, draft)

    async def send_or_redo(self, plan: Plan, options: SendOptions, ticket: str) -> PushResult:
        """Send a plan that nobody has looked at, or a new one if the table has moved on."""
        with suppress(TabopsError), self._reporting(plan.draft.request, ticket) as progress:
            async with self._turn(plan.draft.baseline.located, progress):
                await self.sender.require_current(plan.draft)
                return await self.sender.send(plan, options, progress, has_waited=False)
        return await self.run(plan.draft.request, options, ticket)

    def previewed(self, by: str, preview: str) -> Plan:
        _, plan = self._previews.get(preview, (0, None))
        if not plan or plan.draft.request.by != by:
            raise InputError("That preview has been sent or has expired. Make it again.")
        return plan

    async def discard(self, by: str, preview: str) -> None:
        _, plan = self._previews.get(preview, (0, None))
        if plan and plan.draft.request.by == by:
            del self._previews[preview]
            await plan.close()

    async def expire_previews(self, *, everything: bool = False) -> None:
        surplus = list(self._previews)[:-_MOST_PREVIEWS]
        for key, (expiry, plan) in list(self._previews.items()):
            if (everything or key in surplus or expiry < monotonic()) and key in self._previews:
                del self._previews[key]
                await plan.close()

    def _reporting(
        self, request: CheckedRequest, ticket: str
    ) -> AbstractContextManager[WriteProgress]:
        return self._context.reporting(ticket, request.target.environment, request.name)

    @asynccontextmanager
    async def _turn(self, located: LocatedSource, progress: WriteProgress) -> AsyncIterator[None]:
        async with self._context.turn(located.server, located.id, progress):
            await self.sender.settle(located.server, located.id, progress)
            yield

    async def _in_turn(
        self,
        request: CheckedRequest,
        progress: WriteProgress,
        work: Callable[[CheckedRequest, LocatedSource], Awaitable[T]],
    ) -> T:
        if request.trigger == "manual":
            self._context.gateway(request.target.environment).ask_again()
        located = await self._find(request)
        try:
            async with self._turn(located, progress):
                return await work(self._placed(request, located), located)
        except NoSuchDataSourceError:
            if located.key is None or request.publication:
                raise
        # It was deleted or renamed since the last pull, and another may have its name now.
        located = await find(self._context, request.target, ask_server=True)
        async with self._turn(located, progress):
            return await work(self._placed(request, located), located)

    async def _find(self, request: CheckedRequest) -> LocatedSource:
        target = request.target
        if not request.publication:
            return await find(self._context, target)
        if existing := request.publication.existing:
            return await find(self._context, replace(target, datasource=existing.id))
        gateway = self._context.gateway(target.environment)
        return LocatedSource(
            environment=target.environment,
            server=gateway.server,
            site=gateway.default_site if target.site is None else target.site,
            id="",
            name=target.datasource,
            project=target.project or "",
        )

    def _placed(self, request: CheckedRequest, located: LocatedSource) -> CheckedRequest:
        if request.name or not (saved := targets_of(self._context, located, request.target)):
            return request
        return request.sharing(*next(iter(saved.items())))
