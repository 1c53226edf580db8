"""What a rollback does, and does not do, to a target's health."""

import pytest

from console.client.pushes import PushRequest, RunPush
from console.client.targets import ListTargets
from tests.support.pushing import STAFF, as_csv

JOINED = [*STAFF, ("new", "NA")]
CUT_OFF = STAFF[:2]


def warnings(table):
    return " ".join(next(s.warnings for s in table.call(ListTargets()) if s.name == table.name))


@pytest.fixture
def fed(site):
    """A target with a source of its own, which has been pushed once."""
    feed = site.file(JOINED)
    table = site.table(source=str(feed))
    assert table.push().state == "verified"
    return table, feed


def test_a_rollback_ends_the_trouble_of_a_file_pushed_by_hand(fed):
    table, _ = fed
    refused = table.push(CUT_OFF)
    assert refused.state == "refused" and table.problem()
    assert table.roll_back().state == "verified" and not table.problem()
    assert f"push {refused.push} never went in" in warnings(table)
    assert table.push(CUT_OFF).state == "refused" and table.problem()
    assert table.push().state == "verified"
    assert not table.problem() and "never went in" not in warnings(table)


@pytest.mark.parametrize("text", [as_csv(CUT_OFF), 'username,region\n"ana,NA\n'])
def test_no_rollback_hides_a_feed_that_is_still_kept_out(fed, text):
    table, feed = fed
    feed.write_text(text)
    stopped = table.push()
    assert table.roll_back(version=999_999).exit_code == 2
    assert f"push {stopped.push} " in table.problem()
    assert table.roll_back().state == "verified"
    assert f"push {stopped.push} " in table.problem()
    feed.write_text(as_csv(JOINED))
    assert table.push().state == "verified" and not table.problem()


def test_a_mistyped_rollback_is_no_trouble_and_a_guarded_one_is(site):
    table = site.table()
    assert table.roll_back().exit_code == 2 and not table.problem()
    assert table.push(STAFF + [(f"n{n}", "NA") for n in range(9)], force=True).exit_code == 0
    assert table.roll_back(version=999_999).exit_code == 2 and not table.problem()
    unforced = table.call(RunPush(request=PushRequest(target=table.name, rollback=True)))
    assert unforced.state == "refused" and "rollback" in table.problem()
    assert table.roll_back().state == "verified" and not table.problem()
