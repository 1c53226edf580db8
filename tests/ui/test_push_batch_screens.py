"""Several tables and approvals by keyboard, checked against what the sandbox serves."""

import os
import pwd

import pytest

from console.client.targets import GetTarget
from tests.support.cases import Cases, case_file, case_rows
from tests.support.needs import require
from tests.support.pushing import STAFF, running_site
from tests.support.ui import console_on
from tests.ui.push_story import choose


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with running_site(tmp_path_factory.mktemp("batches")) as site:
        yield site


async def test_a_second_table_is_added_and_both_are_pushed(site):
    case, (header, rows) = Cases(site).serve("roles"), case_rows("roles.csv")
    name = case.target(source=str(site.file(rows[1:], header)))
    regions = case.served("RoleRegion").total()
    async with console_on(site.tabops) as console:
        await choose(console, name)
        await console.run("tables", "n")
        await console.type("Extract.RoleRegion")
        await console.press("enter")
        await console.sees("File")
        await console.paste(str(case_file("role-regions-less.csv")))
        await console.press("enter")
        await console.sees("Extract.RoleRegion", "2 of 2")
        assert list(site.tabops.call(GetTarget(name=name))["tables"]) == ["Extract.RoleRegion"]

        await console.press("escape")
        await console.sees("Extract.Entitlement, Extract.RoleRegion")
        await console.press("enter")
        await console.sees("a file for this table")
        await console.press("enter")
        await console.sees("Entitlement: 0 granted, 1 revoked", "RoleRegion: 0 granted, 1 revoked")
        await console.press("enter", "enter", "y")
        await console.sees("VERIFIED", "2 revoked")
    assert (case.served().total(), case.served("RoleRegion").total()) == (
        len(rows) - 1,
        regions - 1,
    )


async def test_an_unattended_push_is_approved_with_a_reason(site):
    require(os.geteuid() == 0, "root, to give a file to another user")
    file = site.file([*STAFF, ("joiner", "NA")])
    os.chown(file, pwd.getpwnam("daemon").pw_uid, -1)
    table = site.table(source=str(file), watch=True, quiet_time=0.1, require_approval=True)
    async with console_on(site.tabops) as console:
        await choose(console, table.name)
        await console.run("approvals")
        await console.sees("Pushes that wait", table.name, "+1")
        await console.press("enter")
        await console.sees("nothing is sent yet", "joiner")
        await console.press("enter", "enter")
        await console.sees("Type something")
        await console.press(*"fine", "enter")
        await console.sees("y approve")
        assert table.holds(STAFF)
        await console.press("y")
        await console.sees("VERIFIED")
    assert table.holds([*STAFF, ("joiner", "NA")])
    assert (table.trail()[0].by, table.trail()[0].approval_reason) == ("tabops", "fine")
