from console.client.pulls import StartPull
from console.sandbox.designs import Design
from tests.support.estate import in_the_past, pulled
from tests.support.refreshing import added, nightly
from tests.support.ui import console_on


async def test_from_all_is_well_to_an_item_and_to_hiding_it(engine, sandbox):
    estate = in_the_past(sandbox).estate
    orders = nightly(sandbox, added(sandbox, "datasource", "Orders"))
    survey = estate.add("datasource", "Survey")
    estate.add("workbook", "Results [/b]", Design(published=survey.content_url))
    pulled(engine, sandbox)
    async with console_on(engine) as console:
        await console.press("T")
        await console.sees("All is well")
        assert console.text.count("All is well") == 1

        estate.delete(survey)
        sandbox.refreshes.fail(orders, "ORA-12541: no listener")
        sandbox.refreshes.run(orders)
        engine.call(StartPull(sweep=True))
        await console.sees("Today: 2", "Results [/b]")
        await console.press("home", "enter")
        await console.sees("Refreshes", "ORA-12541")
        await console.press("escape", "x")
        await console.sees("Today: 1")
        await console.sees_no("Orders")
        await console.press("enter")
        await console.sees("Properties", "Results [/b]")
        await console.press("escape", "z")
        await console.sees("Snooze Results [/b]")
        await console.press("enter")
        await console.sees("Nothing else needs you. 2 items are acknowledged or snoozed.")

        await console.press("f")
        await console.sees("acknowledged by")
        await console.press("x")
        await console.sees("Today: 1")
        await console.run("gaps")
        await console.sees("Today has seen all that it looks at.")
