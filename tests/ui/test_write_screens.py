"""Writes of several steps, from a row of the console to their undo."""

from tests.support.pushing import running_site
from tests.support.ui import console_on
from tests.support.writing import owned, person


async def fill(console, *values):
    for value in values:
        await console.type(value)
        await console.press("tab")
    await console.press("enter")


async def send(console):
    await console.sees("previewed")
    await console.press("enter")
    await console.sees("Reason")
    await console.press("enter")
    await console.sees("Take ")
    await console.press("y")
    await console.sees("verified")
    await console.press("escape")


async def test_each_write_is_previewed_sent_and_listed(tmp_path):
    with running_site(tmp_path) as site:
        kim, ana = person(site.sandbox), person(site.sandbox)
        book = owned(site.sandbox, kim, embedded=True)
        site.sandbox.estate.rename(book, "Q1 [/old]")
        archive, host = site.sandbox.estate.project("Archive"), book.links[0].server
        site.tabops.pull()
        async with console_on(site.tabops) as console:
            await console.sees("Q1 [/old]")
            await console.run("move")
            await fill(console, "Archive")
            await send(console)
            assert book.project is archive

            await console.run("repoint")
            await fill(console, host, "db2")
            await console.sees("1 skipped")
            await console.run("password")
            await fill(console, "hunter2!")
            await console.sees("1 planned")
            await send(console)
            assert (book.links[0].server, book.links[0].password) == ("db2", "hunter2!")

            await console.run("chown")
            await fill(console, ana.name)
            await console.sees("1 skipped", "embedded credentials")
            await console.press("escape", *":leaver", "enter")
            await fill(console, kim.name, ana.name)
            await console.sees("1 skipped")
            await console.press("F")
            await console.sees("Guards are overridden")
            await send(console)
            assert (kim.role, book.owner) == ("Unlicensed", ana)

            await console.press("W")
            await console.sees("offboard", "repoint", "move")
            await console.press("u")
            await send(console)
            assert (kim.role, book.owner) == ("Creator", kim)
