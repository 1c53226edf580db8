from datetime import datetime

import pytest

from console.names import place_projects
from console.pull.shallow.compare import ServerClock

NOON = "2026-01-31T12:00:00Z"
UNIX_NOON = datetime.fromisoformat(NOON).timestamp()


def paths(*projects):
    placed = place_projects({name: (name, parent) for name, parent in projects})
    return sorted(project.path for project in placed.values())


def test_a_parent_that_cannot_be_seen_makes_a_top_project():
    assert paths(("b", "a"), ("a", "secret")) == ["a", "a/b"]


def test_a_cycle_is_cut_at_the_same_place_in_any_order():
    cycle = [("a", "b"), ("b", "a"), ("c", "c")]
    assert paths(*cycle) == paths(*reversed(cycle)) == ["b", "b/a", "c"]


def test_deep_nesting_needs_no_recursion():
    assert len(paths(*((str(n), str(n + 1)) for n in range(1500)))) == 1500


@pytest.mark.parametrize("updated_at", [None, "2026-01-31T11:59:59Z", "2099-01-01T00:00:00Z"])
def test_most_downloads_need_not_wait(updated_at):
    assert ServerClock(NOON, UNIX_NOON, UNIX_NOON + 0.5).safe_from(updated_at) == 0


def test_a_download_waits_to_the_end_of_the_servers_second():
    agreeing = ServerClock(NOON, UNIX_NOON + 0.6, UNIX_NOON + 0.7)
    assert agreeing.safe_from(NOON) - UNIX_NOON == pytest.approx(1, abs=0.05)
    an_hour_off = ServerClock(NOON, UNIX_NOON + 3600, UNIX_NOON + 3600.5)
    assert an_hour_off.safe_from(NOON) - UNIX_NOON == pytest.approx(3601.5, abs=0.05)
