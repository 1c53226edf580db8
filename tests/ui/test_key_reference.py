import pytest

from console.ui.registry import SCREENS
from tests.ui import key_reference

KINDS = key_reference.classes_with_keys()
# Of all chords and function keys, only these get past tmux, screen and PuTTY.
SAFE = {"ctrl+c", "ctrl+u", "ctrl+w", "shift+tab"}


def test_the_manual_lists_the_keys_that_the_console_has():
    written = key_reference.PAGE.read_text()
    assert written == key_reference.page(), "run: python -m tests.ui.key_reference"


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_every_key_has_an_action_and_reaches_the_console_through_any_terminal(kind):
    for key in kind.KEYS:
        assert callable(getattr(kind, f"action_{key.action}"))
        for first in key.keys.split()[:1]:
            assert first in SAFE or not ("+" in first[1:] or first[1:].isdigit())


def test_no_screen_takes_the_key_that_opens_another():
    opening = {entry.key for entry in SCREENS.values() if entry.key}
    kinds = [kind for name, kind in KINDS.items() if name != "ConsoleApp"]
    assert not opening & {name for kind in kinds for key in kind.KEYS for name in key.keys.split()}
