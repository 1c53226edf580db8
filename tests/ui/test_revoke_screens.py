"""Pausing, verifying and what a revocation leaves, by keyboard."""

import pytest

from console.client.targets import ListTargets
from console.sandbox.staff import add_staff
from tests.support.cases import Cases
from tests.support.pushing import STAFF, running_site
from tests.support.ui import console_on
from tests.ui.push_story import add_table, choose


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with running_site(tmp_path_factory.mktemp("revoke-screens")) as site:
        yield site


async def test_a_target_is_paused_resumed_and_verified(site):
    table = add_table(site, "steady")
    table.push(STAFF)
    table.revoke("user0")
    async with console_on(site.tabops) as console:
        await choose(console, "steady")
        await console.press("z", *"migrating", "enter")
        await console.sees("Paused for", "migrating")
        await console.press("z", "y")
        await console.sees("Resumed steady")
        assert not any(state.paused for state in table.call(ListTargets()))

        table.write_outside("INSERT INTO {} VALUES ('user0', 'NA'), ('intruder', 'NA')")
        await console.run("verify")
        await console.sees("drift", "removed again")
    assert table.holds([*STAFF[1:], ("intruder", "NA")])


async def test_a_revocation_of_several_shows_what_will_remain(site):
    add_staff(site.sandbox.estate)
    case = Cases(site).serve("owner")
    async with console_on(site.tabops) as console:
        await choose(console, case.target())
        await console.press("b", *"ana.silva,user06", "tab", "right", "enter")
        await console.sees("Remains", "ana.silva still has access")
        await console.press("enter", "y")
        await console.sees("FAILED", "still has access")
    assert not {"ana.silva", "user06"} & {user for user, _ in case.served()}
