from tests.support.refreshing import added, nightly, pulled_by
from tests.support.ui import console_on


async def test_from_a_failure_to_its_cause_and_a_refresh_and_on_to_stale(engine, sandbox):
    source = nightly(sandbox, added(sandbox, "datasource", "Freight [/b]"), bad=5)
    added(sandbox, "workbook", "Morning", on=source, views=40)
    added(sandbox, "workbook", "Forgotten", views=1, viewed=200)
    pulled_by("repository", engine, sandbox)
    sandbox.refreshes.fail(source, None)
    async with console_on(engine) as console:
        await console.press("R")
        await console.sees("Freight [/b]", "suspended; ORA-12541", "Morning", "n refresh")
        await console.sees("Last runs", "x─x─x─x─x", "x failed")
        await console.run("causes")
        await console.sees("Causes", "ORA-12541")
        await console.press("escape", "n")
        await console.sees("1 planned")
        await console.press("enter")
        await console.sees("Reason")
        await console.press("enter")
        await console.sees("Take 1 step?")
        await console.press("y")
        await console.sees("verified", "succeeded")
        await console.press("escape")
        await console.sees("success")

        await console.run("stale")
        await console.sees("Forgotten", "by the Repository")
        await console.run("days")
        await console.type("300")
        await console.press("enter")
        await console.sees("days 300")
        await console.sees_no("Forgotten")
