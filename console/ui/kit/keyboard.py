"""Gives each key press to whatever it is meant for, one at a time."""

import asyncio
import inspect
from typing import TYPE_CHECKING

from textual.dom import DOMNode
from textual.events import Key, Paste

from console.errors import TabopsError
from console.ui.kit.grid import Grid
from console.ui.kit.keys import BoundKey, active_keys

if TYPE_CHECKING:
    from console.ui.app import ConsoleApp


async def take_input(app: "ConsoleApp", event: Key | Paste) -> None:
    if isinstance(grid := app.top.focused, Grid):
        await grid.let_go_of_keys()
    await app.top.ready()
    app.top.clear_message()
    focus = app.top.focused or app.top
    type_text = getattr(focus, "type_text", lambda text: False)
    if isinstance(event, Paste):
        type_text(event.text)
    elif not (event.is_printable and type_text(event.character)):
        await _press(app, focus, event)
    # An async action gets as far as opening its dialog before the next key is taken.
    await asyncio.sleep(0)
    app.top.redraw_frame()


def run_key(app: "ConsoleApp", bound: BoundKey) -> None:
    if reason := bound.why_not():
        app.complain(reason)
        return
    action = getattr(bound.node, f"action_{bound.key.action}")
    if inspect.iscoroutinefunction(action):
        app.attempt(bound.node, lambda: action(*bound.key.arguments))
        return
    try:
        action(*bound.key.arguments)
    except TabopsError as error:
        app.complain(str(error))


async def _press(app: "ConsoleApp", focus: DOMNode, event: Key) -> None:
    names = {event.key, event.character if event.is_printable else None}
    for bound in active_keys(focus):
        if names.intersection(bound.key.keys.split()):
            # Quitting must not wait for an engine that has stopped answering.
            if isinstance(focus, Grid) and bound.node is not app:
                await focus.catch_up()
            run_key(app, bound)
            return
    if stock := app.screen.active_bindings.get(event.key):
        await app.run_action(stock.binding.action, stock.node)
