"""Makes the sandbox fail a request, hold it, or run a callback before it."""

import asyncio
import random
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self, get_args

import msgspec

from console.errors import InputError
from console.sandbox.switches import Switches

# Each route adds its own. "*" is any request; "job_run" is the backgrounder starting a job.
OPERATIONS = {"*", "job_run"}

# A Tableau code (403019), an HTTP status in a gateway's HTML page (502), or:
#   html        200, with a sign-in page where XML was expected
#   drop        the connection is reset before the request takes effect
#   drop_after  the request takes effect, then the connection is reset
#   cut         the request takes effect, and half of the promised body arrives
#   short       like cut, but no length was promised, so the transfer looks complete
#   hang        no answer until the client gives up
Failure = int | Literal["html", "drop", "drop_after", "cut", "short", "hang"]
Callback = Callable[[], object]

_RANDOM_FAILURES: tuple[Failure, ...] = (500000, 502, 503, 429000, "drop", "cut")
_PATIENCE_SECONDS = 60


class Gate:
    """Holds requests until released. As a context manager it releases on the way out."""

    def __init__(self) -> None:
        self.arrivals = 0
        self._arrival = threading.Condition()
        self._released: Future[None] = Future()

    def wait(self, count: int = 1) -> None:
        """Block until `count` requests have arrived."""
        with self._arrival:
            if not self._arrival.wait_for(lambda: self.arrivals >= count, _PATIENCE_SECONDS):
                raise TimeoutError(f"{self.arrivals} of {count} requests reached the gate")

    async def reached(self, count: int = 1) -> None:
        await asyncio.to_thread(self.wait, count)

    def release(self) -> None:
        """Let the held requests, and all later ones, through."""
        with self._arrival:
            if not self._released.done():
                self._released.set_result(None)

    async def hold(self) -> None:
        with self._arrival:
            self.arrivals += 1
            self._arrival.notify_all()
        await asyncio.shield(asyncio.wrap_future(self._released))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


@dataclass(eq=False)
class Rule:
    operation: str
    action: Failure | Gate | Callback
    times: int | None
    after: bool = False
    # This many matching requests pass before the rule takes its first.
    skip: int = 0
    asset: str | None = None
    page: int | None = None
    hits: int = 0

    def __post_init__(self) -> None:
        if self.operation not in OPERATIONS:
            raise ValueError(f"{self.operation!r} is not one of {sorted(OPERATIONS)}")

    def takes(self, operation: str, asset: str | None, page: int) -> bool:
        wanted = self.operation == operation or (self.operation == "*" and operation != "job_run")
        if not wanted or self.asset not in (None, asset) or self.page not in (None, page):
            return False
        if self.skip:
            self.skip -= 1
            return False
        if self.hits == self.times:
            return False
        self.hits += 1
        return True

    def remove(self) -> None:
        self.times = self.hits


@dataclass(slots=True)
class Faults(Switches):
    """Set any switch at any time, from any thread."""

    _rules: list[Rule] = field(default_factory=list, init=False, repr=False)
    _random: random.Random = field(default_factory=lambda: random.Random(0), init=False, repr=False)

    def inject(self, operation: str, failure: Failure, times: int | None = 1, **only: Any) -> Rule:
        """Fail the next `times` (None: all) requests. `only` takes `skip`, `asset` and `page`."""
        return self._add(Rule(operation, failure, times, **only))

    def before(self, operation: str, call: Callback, times: int | None = 1, **only: Any) -> Rule:
        """Run `call` just before a matching request is served, say to delete an asset."""
        return self._add(Rule(operation, call, times, **only))

    def gate(self, operation: str, times: int | None = None, **only: Any) -> Gate:
        """Hold matching requests before they take effect or, with `after`, before the reply."""
        gate = Gate()
        self._add(Rule(operation, gate, times, **only))
        return gate

    def set(self, name: str, value: object) -> None:
        """Set one switch from text or JSON."""
        types = {f.name: f.type for f in fields(self) if f.init}
        if (name := name.strip().replace("-", "_")) not in types:
            raise InputError(f"There is no fault {name!r}. Choose from: {', '.join(types)}.")
        try:
            setattr(self, name, msgspec.convert(value, types[name], strict=False))
        except msgspec.ValidationError as error:
            choices = [choice for choice in get_args(types[name]) if isinstance(choice, str)]
            reason = f"Choose from: {', '.join(choices)}" if choices else error
            raise InputError(f"The fault {name} cannot be {value!r}. {reason}.") from None

    def seed(self, seed: int) -> None:
        self._random.seed(seed)

    def reset(self) -> None:
        """Every switch back to its default, every rule gone, every gate open."""
        rules = self._rules
        Faults.__init__(self)
        for rule in rules:
            if isinstance(rule.action, Gate):
                rule.action.release()

    def _add(self, rule: Rule) -> Rule:
        self._rules.append(rule)
        return rule

    async def apply(
        self, operation: str, asset: str | None, page: int = 1, *, after: bool = False
    ) -> Failure | None:
        """Run the matching callbacks and gates. The answer is the failure to stage, if any."""
        for rule in list(self._rules):
            if rule.after != after or not rule.takes(operation, asset, page):
                continue
            if isinstance(rule.action, Gate):
                await rule.action.hold()
            elif callable(rule.action):
                rule.action()
            else:
                return rule.action
        return None

    def random_failure(self) -> Failure | None:
        if self.failure_rate and self._random.random() < self.failure_rate:
            return self._random.choice(_RANDOM_FAILURES)
        return None
