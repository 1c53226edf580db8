"""Which version the rollback screen starts on."""

from types import SimpleNamespace

import pytest

from console.client.audit import Version
from console.ui.screens.push.versions import version_before


def push(applied="yes", part_of=None):
    return SimpleNamespace(applied=applied, part_of=part_of)


@pytest.mark.parametrize(
    ("made_by", "pushes", "place"),
    [
        ([2, 1, None], {3: push("no"), 2: push(), 1: push()}, 1),
        ([1, None], {1: push()}, 1),
        # Two tables changed in one batch.
        ([4, 3, 2, 1], {4: push(part_of=3), 3: push(), 2: push(part_of=1), 1: push()}, 2),
        ([1, None], {2: push("unknown"), 1: push()}, 0),
        ([1], {1: push()}, None),
        ([], {}, None),
    ],
)
def test_it_is_the_one_before_the_last_change(made_by, pushes, place):
    versions = [
        Version(id=-n, at="", origin="pushed" if number else "found", push=number, rows=1)
        for n, number in enumerate(made_by)
    ]
    assert version_before(versions, pushes) == (None if place is None else versions[place])
