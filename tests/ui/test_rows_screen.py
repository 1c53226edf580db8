"""A target's rows, and those that let one person in, by keyboard."""

from console.sandbox.staff import add_staff
from tests.support.cases import Cases
from tests.support.pushing import running_site
from tests.support.ui import console_on
from tests.ui.push_story import choose


async def test_the_table_is_shown_and_then_narrowed_to_one_person(tmp_path):
    with running_site(tmp_path) as site:
        add_staff(site.sandbox.estate)
        target = Cases(site).serve("manager").target()
        async with console_on(site.tabops) as console:
            await choose(console, target)
            await console.press("w")
            await console.sees("4 rows", "dev.patel")
            await console.press(*"ana.silva", "enter")
            await console.sees("ana.silva gets in", "2 rows", "chloe.martin")
