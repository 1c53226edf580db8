"""The one session that a credential has on a server, shared by everything that uses it."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from time import monotonic
from typing import TypeVar

from console.tableau import signin
from console.tableau.errors import (
    ForbiddenError,
    PassingError,
    SessionLostError,
    SignInRefusedError,
    SiteError,
    TableauError,
    ThrottledError,
)
from console.tableau.pace import LONGEST_WAIT, RequestPace, scaled
from console.tableau.records import Health, Meter, Priority
from console.tableau.signin import Credential, ServerInfo
from console.tableau.threads import Threads
from console.tableau.turns import InterruptedTurnError, Turn, Turns
from console.tableau.wire import HttpAttempt, Login, ServerRoute
from console.units import format_duration, timestamp

T = TypeVar("T")

# A wrong site and a wrong secret get the same answer. Each site is tried once, and after this
# many refusals in a row none is: Tableau locks an account at five.
_MOST_REFUSALS = 3
# Sessions last hours, so this many young ones lost within the window mean that another program
# is signing in with the same token.
_EVICTIONS = 3
_EVICTION_WINDOW = 1800.0
# Under eviction, signing straight back in would only start a race with the other program.
_RENEWAL_GAP = 1.0
_EXPIRY_WARNING = timedelta(days=14)
_SIGN_OUT_SECONDS = 1.0


def token_warning(expires_at: str) -> str | None:
    if datetime.fromisoformat(expires_at) - datetime.now(UTC) >= _EXPIRY_WARNING:
        return None
    return f"The token expires on {expires_at[:10]}. Make a new one and run `tabops env update`."


class Session:
    def __init__(self, credential: Credential, threads: Threads) -> None:
        self._credential = credential
        self._threads = threads
        self._pace = RequestPace()
        self._turns = Turns(self._pace)
        self._login: Login | None = None
        self._route: ServerRoute | None = None
        self._info: ServerInfo | None = None
        self._entering: tuple[str, asyncio.Task[None]] | None = None
        self._can_switch = credential.environment.sign_in != "jwt"
        self._refusals: dict[str, SignInRefusedError] = {}
        self._refusals_in_a_row: list[SignInRefusedError] = []
        self._losses: deque[float] = deque(maxlen=_EVICTIONS)
        self._signed_in_at = 0.0
        self._token_expires: datetime | None = None

    async def attempt(
        self,
        work: Callable[[HttpAttempt], T],
        route: ServerRoute,
        site: str,
        priority: Priority,
        ceiling: int,
        meter: Meter,
    ) -> T:
        """Run `work` signed in to `site`. An expired session is no fault: it is renewed once."""
        renewed = False
        while True:
            self._require_allowed(site)
            try:
                with suppress(InterruptedTurnError):
                    async with self._turns.take(site.lower(), priority, ceiling) as turn:
                        return await self._use(turn, work, route, site, meter)
            except SessionLostError:
                if renewed:
                    raise
                renewed = True

    def forget_refusals(self) -> None:
        """Allow refused credentials another try."""
        self._refusals.clear()
        self._refusals_in_a_row.clear()

    def requests_this_hour(self, site: str) -> int:
        """Roughly: a download that takes several requests counts as one."""
        return self._turns.taken_this_hour(site.lower())

    def health(self, sites: tuple[str, ...]) -> Health:
        warnings = [str(refusal) for refusal in dict.fromkeys(map(self._refusal, sites)) if refusal]
        expires = timestamp(self._token_expires) if self._token_expires else None
        if expires and (warning := token_warning(expires)):
            warnings.append(warning)
        if self._evicted:
            warnings.append(
                "The session keeps being evicted: another program seems to sign in with the same "
                "token. Give tabops a token of its own."
            )
        if self._pace.pause > LONGEST_WAIT:
            warnings.append(str(self._throttled()))
        return Health(expires, self._evicted, tuple(warnings))

    async def close(self) -> None:
        if self._entering:
            self._entering[1].cancel()
        if self._route:
            await self._sign_out(self._route, Meter())

    @property
    def _evicted(self) -> bool:
        return len(self._losses) == _EVICTIONS and monotonic() - self._losses[0] < _EVICTION_WINDOW

    def _refusal(self, site: str) -> SignInRefusedError | None:
        if len(self._refusals_in_a_row) >= _MOST_REFUSALS:
            return self._refusals_in_a_row[0]
        return self._refusals.get(site.lower())

    def _require_allowed(self, site: str) -> None:
        if refusal := self._refusal(site):
            raise SignInRefusedError(refusal.problem, refusal.fix, code=refusal.code)
        if self._pace.pause > LONGEST_WAIT:
            raise self._throttled()

    def _throttled(self) -> ThrottledError:
        wait = format_duration(self._pace.pause)
        error = ThrottledError(f"Tableau asked for no more requests for {wait}.", "Wait till then.")
        error.retry_after = self._pace.pause
        return error

    async def _use(
        self,
        turn: Turn,
        work: Callable[[HttpAttempt], T],
        route: ServerRoute,
        site: str,
        meter: Meter,
    ) -> T:
        self._require_allowed(site)
        call = HttpAttempt(route)
        call.login = await self._enter(route, site, meter)
        try:
            return await self._run(call, work, meter, turn)
        except SessionLostError as error:
            # A connected app also gets 401 for a call outside its scopes, and stays signed in.
            probe = HttpAttempt(route)
            probe.login = call.login
            if call.login.is_connected_app and await self._run(probe, signin.is_signed_in, meter):
                raise ForbiddenError(
                    "Tableau does not let the connected app make this call.",
                    "Sign in with a personal access token.",
                    code=error.code,
                ) from None
            self._lose(call.login)
            raise

    async def _run(
        self,
        call: HttpAttempt,
        work: Callable[[HttpAttempt], T],
        meter: Meter,
        turn: Turn | None = None,
    ) -> T:
        sent_at, future = monotonic(), self._threads.run(lambda: call.run(work))
        if turn:
            turn.work = future
        try:
            result = await future
        except PassingError as error:
            ceiling = turn.ceiling if turn else self._credential.environment.max_concurrency
            self._pace.failed(error, sent_at, ceiling)
            raise
        finally:
            call.abandoned = True
            meter.requests += call.meter.requests
            meter.bytes += call.meter.bytes
        self._pace.succeeded()
        if turn and turn.priority is Priority.DEEP and call.last is not None:
            self._pace.waited(call.last.elapsed.total_seconds(), turn.ceiling)
        return result

    def _lose(self, login: Login) -> None:
        if self._login is login:
            self._login = None
            is_token = self._credential.environment.sign_in == "token"
            if is_token and monotonic() - login.began < _EVICTION_WINDOW:
                self._losses.append(monotonic())

    async def _enter(self, route: ServerRoute, site: str, meter: Meter) -> Login:
        """The session on `site`. All who need a new one wait for the same sign-in."""
        while True:
            if not self._entering or self._entering[1].done():
                if self._login and self._login.site.lower() == site.lower():
                    return self._login
                self._require_allowed(site)
                self._entering = site.lower(), asyncio.create_task(self._move(route, site, meter))
            target, task = self._entering
            # Shielded: a sign-in that is under way must be seen through, or its token is lost.
            try:
                await asyncio.shield(task)
            except TableauError:
                if target == site.lower():
                    raise

    async def _move(self, route: ServerRoute, site: str, meter: Meter) -> None:
        self._route = route
        if self._login and self._can_switch:
            await self._switch(self._login, route, site, meter)
            if self._login and self._login.site == site:
                return
        if self._credential.environment.sign_in != "token":
            # A token's next sign-in ends its last session. Other sessions would pile up.
            await self._sign_out(route, meter)
        await self._sign_in(route, site, meter)

    async def _switch(self, login: Login, route: ServerRoute, site: str, meter: Meter) -> None:
        try:
            self._login = await self._run(
                HttpAttempt(route), lambda _: signin.switch_site(login, site), meter
            )
        except SiteError as error:
            raise SiteError(
                f"The site {site!r} does not exist, or the account cannot enter it.",
                error.fix,
                code=error.code,
            ) from None
        except SessionLostError:
            self._lose(login)
        except PassingError as error:
            if error.may_have_arrived:
                self._login = None
            raise
        except TableauError:
            self._can_switch = False  # Tableau Cloud.

    async def _sign_in(self, route: ServerRoute, site: str, meter: Meter) -> None:
        if self._evicted and not self._login:
            await asyncio.sleep(self._signed_in_at + scaled(_RENEWAL_GAP) - monotonic())
        info = self._info = self._info or await self._run(
            HttpAttempt(route), signin.server_info, meter
        )
        try:
            self._login, self._token_expires = await self._run(
                HttpAttempt(route),
                lambda call: signin.sign_in(call, self._credential, site, info),
                meter,
            )
        except SignInRefusedError as refusal:
            self._refusals[site.lower()] = refusal
            self._refusals_in_a_row.append(refusal)
            raise
        except PassingError:
            self._login = None
            raise
        self._signed_in_at = monotonic()
        self._refusals_in_a_row.clear()

    async def _sign_out(self, route: ServerRoute, meter: Meter) -> None:
        """The session is forgotten even if signing out fails."""
        login, self._login = self._login, None
        if login and not self._pace.pause:
            call = HttpAttempt(route)
            call.login = login
            with suppress(TableauError, TimeoutError):
                await asyncio.wait_for(self._run(call, signin.sign_out, meter), _SIGN_OUT_SECONDS)
