"""An environment's way to its session: reads the secret, finds the session, and retries."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from time import monotonic
from typing import TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception

from console.config.environment import Environment
from console.errors import InputError
from console.tableau.errors import (
    PassingError,
    SecretError,
    SessionLostError,
    SignInRefusedError,
    TimedOutError,
)
from console.tableau.pace import LONGEST_WAIT, backoff, scaled
from console.tableau.records import Meter, Priority
from console.tableau.session import Session
from console.tableau.signin import Credential
from console.tableau.threads import Threads
from console.tableau.wire import HttpAttempt, ServerRoute

T = TypeVar("T")

ATTEMPTS = 8
# These faults get fewer attempts, because each costs a whole timeout or two sign-ins.
_FEWER_ATTEMPTS: dict[type, int] = {TimedOutError: 3, SessionLostError: 4}
# The secret may come from a slow command: it is read this often, and sooner while refused.
_SECRET_AGE = 60.0
_REFUSED_SECRET_AGE = 2.0


async def retrying(
    attempt: Callable[[], Awaitable[T]], attempts: int = ATTEMPTS, *, repeatable: bool = True
) -> T:
    """Retry passing faults; unless `repeatable`, only those where the server surely did nothing."""
    seen: Counter[type] = Counter()

    def worth_it(error: BaseException) -> bool:
        return (
            isinstance(error, PassingError)
            and (repeatable or not error.may_have_arrived)
            and (error.retry_after or 0) <= LONGEST_WAIT
        )

    def enough(state: RetryCallState) -> bool:
        kind = type(state.outcome and state.outcome.exception())
        seen[kind] += 1
        return state.attempt_number >= attempts or seen[kind] == _FEWER_ATTEMPTS.get(kind)

    async for this_try in AsyncRetrying(
        retry=retry_if_exception(worth_it), wait=backoff, stop=enough, reraise=True
    ):
        with this_try:
            result = await attempt()
    return result


class Sessions:
    """Every session of an engine."""

    def __init__(self) -> None:
        self.threads = Threads()
        self._open: dict[tuple[str | None, ...], Session] = {}

    def get(self, route: ServerRoute, credential: Credential) -> Session:
        key = (route.server, *credential.identity)
        if key not in self._open:
            self._open[key] = Session(credential, self.threads)
        return self._open[key]

    async def close(self) -> None:
        await asyncio.gather(*(session.close() for session in self._open.values()))
        self._open.clear()
        self.threads.close()


class ServerLink:
    def __init__(self, environment: Environment, sessions: Sessions) -> None:
        self.environment = environment
        self.threads = sessions.threads
        # None until the secret has been read.
        self.session: Session | None = None
        self._sessions = sessions
        self._route: ServerRoute | None = None
        self._reading = asyncio.Lock()
        self._read_at = 0.0
        self._asked = False

    def ask_again(self) -> None:
        self._asked = True

    async def attempt(
        self, work: Callable[[HttpAttempt], T], site: str, priority: Priority, meter: Meter
    ) -> T:
        ceiling = self.environment.max_concurrency
        # While one caller reads the secret again, the others carry on with the last one.
        known = self._known() if self._reading.locked() else None
        session, route = known or await self._resolve(_SECRET_AGE)
        try:
            return await session.attempt(work, route, site, priority, ceiling, meter)
        except SignInRefusedError:
            rotated, route = await self._resolve(scaled(_REFUSED_SECRET_AGE))
            if rotated is session:
                raise
        return await rotated.attempt(work, route, site, priority, ceiling, meter)

    def _known(self) -> tuple[Session, ServerRoute] | None:
        """What the last reading gave, unless a person wants a new one."""
        if self.session and self._route and not self._asked:
            return self.session, self._route
        return None

    async def _resolve(self, oldest: float) -> tuple[Session, ServerRoute]:
        async with self._reading:
            known = self._known()
            if known and monotonic() - self._read_at < oldest:
                return known
            try:
                self._route, credential = await self.threads.run(self._read)
            except SecretError:
                # A vault that is down, or a file being rewritten, need not stop a live session.
                if known:
                    return known
                raise
            finally:
                self._read_at = monotonic()
            self.session = self._sessions.get(self._route, credential)
            if self._asked:
                self.session.forget_refusals()
                self._asked = False
            return self.session, self._route

    def _read(self) -> tuple[ServerRoute, Credential]:
        route = ServerRoute.to(self.environment)
        try:
            return route, Credential(self.environment, self.environment.secret.read())
        except InputError as error:
            raise SecretError("Cannot sign in.", str(error)) from None


@dataclass(frozen=True)
class Channel:
    """Sends to one site, at one priority, on one meter."""

    link: ServerLink
    site: str
    priority: Priority
    meter: Meter
    attempts: int = ATTEMPTS

    async def call(self, work: Callable[[HttpAttempt], T], *, repeatable: bool = True) -> T:
        """Run `work` in a thread, signed in. The session is let go during each back-off."""
        return await retrying(
            lambda: self.link.attempt(work, self.site, self.priority, self.meter),
            self.attempts,
            repeatable=repeatable,
        )
