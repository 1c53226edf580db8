"""What screens and widgets ask of the app, which none of them may import."""

from collections.abc import Awaitable, Callable, Hashable
from typing import Any, Protocol

from textual.dom import DOMNode
from textual.geometry import Size
from textual.screen import Screen

from console.client.admin import Status
from console.client.asynchronous import AsyncClient
from console.client.estate import Asset, AssetFilter
from console.client.protocol import Caller, Event
from console.client.pulls import EnvironmentState
from console.client.today import TodayCount
from console.ui.kit.keys import Key


class Host(Hashable, Protocol):
    client: AsyncClient
    notice: str
    caller: Caller | None
    status: Status | None
    # Why the engine is out of reach, while it is.
    outage: str | None
    followers: set[Any]
    # None while it cannot be told what needs a person.
    today: TodayCount | None
    places: list[Key]

    @property
    def top(self) -> Any: ...
    @property
    def size(self) -> Size: ...
    @property
    def is_running(self) -> bool: ...
    @property
    def environments(self) -> list[EnvironmentState]: ...
    @property
    def scope(self) -> AssetFilter:
        """What the environment tree has selected."""

    @property
    def scope_name(self) -> str:
        """The path of that node, which is empty for all assets."""

    def environment(self, name: str | None) -> EnvironmentState | None: ...
    def subscribe(self, node: DOMNode | None, on_event: Callable[[Event], None]) -> None: ...
    def attempt(self, node: DOMNode | None, work: Callable[[], Awaitable[object]]) -> None: ...
    def say(self, message: str, style: str = ...) -> None: ...
    def complain(self, message: str) -> None: ...
    def copy(self, text: str) -> None: ...
    def open(self, name: str, /, **arguments: object) -> None: ...
    def action_visit(self, name: str) -> None: ...
    def jump_to(self, asset: Asset | int) -> None: ...
    def close_steps(self) -> None: ...
    def push_screen(self, screen: Screen[Any]) -> object: ...
    def pop_screen(self) -> object: ...
