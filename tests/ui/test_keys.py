import pytest

from console.client.tables import TABLES
from console.ui.kit.keys import MEANINGS, MOTION_KEYS, Key
from console.ui.registry import PLACES
from tests.support.ui import ui_classes

KINDS = {kind.__name__: kind for kind in ui_classes() if "KEYS" in vars(kind)}
# Of all chords and function keys, only these get past tmux, screen and PuTTY.
SAFE = {"ctrl+c", "ctrl+u", "ctrl+w", "shift+tab"}
# A question in a box is answered with y or n, and nothing else is on offer meanwhile.
ANSWERS = {"Confirm": "yYnN", "Notice": "q"}
# These stand for the arrows to the left and to the right.
ARROWS = {"h": "left", "l": "right"}


def misused(key):
    """The characters to which `key` gives a meaning that is not theirs."""
    names = key.keys.split()

    def is_right(character):
        if character in ARROWS:
            return ARROWS[character] in names
        if character.isdigit():
            return key.action == "go_to"
        return key in (*PLACES, *MOTION_KEYS) or MEANINGS.get(character, [""])[0] == key.action

    return [name for name in names if len(name) == 1 and not is_right(name)]


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_every_key_has_an_action_and_reaches_the_console_through_any_terminal(kind):
    for key in kind.KEYS:
        assert callable(getattr(kind, f"action_{key.action}"))
        assert key.keys or (key.label and " " not in key.label), "a command is named by one word"
        for first in key.keys.split()[:1]:
            assert first in SAFE or not ("+" in first[1:] or first[1:].isdigit())


def test_no_key_has_two_meanings():
    assert misused(Key("r", "revoke", "")) == ["r"]
    assert misused(Key("R", "retry", "")) == ["R"]
    wrong = [
        (name, character, key.action)
        for name, kind in KINDS.items()
        for key in kind.KEYS
        for character in misused(key)
        if character not in ANSWERS.get(name, "")
    ]
    assert wrong == []
    assert {option.key for spec in TABLES.values() for option in spec.options} == {"", "f"}
    given = [*MEANINGS, *ARROWS, *(key.names[0] for key in (*PLACES, *MOTION_KEYS))]
    assert len(given) == len(set(given))
