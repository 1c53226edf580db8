"""Gives each key press to whatever it is meant for, one at a time."""

import asyncio
import inspect

from textual.dom import DOMNode
from textual.events import Key, Paste

from console.errors import TabopsError
from console.ui.kit.grid import Grid
from console.ui.kit.host import Host
from console.ui.kit.keys import BoundKey, active_keys


async def take_input(app: Host, event: Key | Paste) -> None:
    if isinstance(grid := app.top.focused, Grid):
        await grid.wait_for_held_keys()
    await app.top.ready()
    app.top.footer.clear_message()
    focus = app.top.focused or app.top
    type_text = getattr(focus, "type_text", lambda text: False)
    if isinstance(event, Paste):
        type_text(event.text)
    elif not (event.is_printable and type_text(event.character)):
        await _press(app, focus, event)
    # An async action gets as far as opening its dialog before the next key is taken.
    await asyncio.sleep(0)
    app.top.redraw_frame()


def run_key(app: Host, bound: BoundKey) -> None:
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


async def _press(app: Host, focus: DOMNode, event: Key) -> None:
    names = {event.key, event.character if event.is_printable else None}
    for bound in active_keys(focus):
        if names.intersection(bound.key.keys.split()):
            # Quitting must not wait for an engine that has stopped answering.
            if bound.node is not focus.app and isinstance(focus, Grid):
                await focus.catch_up()
            run_key(app, bound)
            return
    if stock := app.top.active_bindings.get(event.key):
        await focus.app.run_action(stock.binding.action, stock.node)
