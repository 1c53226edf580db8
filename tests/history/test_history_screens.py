"""From a broken workbook to the revision that mends it, by keyboard."""

from console.sandbox.designs import Design
from tests.support.estate import in_the_past, pulled
from tests.support.ui import console_on


async def test_revisions_are_compared_and_saved_from_a_row(engine, sandbox, tmp_path):
    estate = in_the_past(sandbox).estate
    book = estate.add("workbook", "Plan [/b]", Design(server="db1"))
    good = book.content.document()
    estate.edit(book, Design(published="Lost"), by="bo")
    pulled(engine, sandbox)
    async with console_on(engine) as console:
        await console.run("broken")
        await console.sees("Plan [/b]", "Lost is missing")
        await console.run("revisions")
        await console.sees("current", "bo")
        await console.press("enter")
        await console.sees("From revision 1 to 2")
        await console.press("escape", "down", *":download", "enter")
        await console.sees("Download revision 1 without data")
        await console.paste(str(tmp_path / "old.twb"))
        await console.press("enter")
        await console.sees("Saved")
        assert (tmp_path / "old.twb").read_bytes() == good
        console.app.open("connections")
        await console.sees("sqlproxy", "Read 1 asset")
