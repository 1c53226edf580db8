from tests.support.pushing import running_site
from tests.support.ui import console_on


async def start_in(console, project):
    await console.press("n")
    await console.sees("after /site/")
    await console.press("enter")
    await console.sees("Where the throwaway")
    await console.press(*project, "enter")


async def test_a_rehearsal_from_the_connection_manager(tmp_path):
    with running_site(tmp_path, sites=("*",)) as site:
        site.sandbox.faults.ranges = False
        async with console_on(site.tabops) as console:
            await console.press("E")
            await console.sees("Connection manager", "prod")
            await console.run("rehearse")
            await console.sees("Press n to run one")
            await start_in(console, "Nowhere")
            await console.sees("There is no project")
            await start_in(console, "Default")
            await console.sees("tabops-rehearsal")
            assert not site.sandbox.traffic.requests["publish"]
            await console.press("y")
            await console.sees("2 differs", "Only whole files")
            await console.press("e")
            await console.paste(str(tmp_path / "report.txt"))
            await console.press("enter")
            await console.sees("Wrote")
        assert "differs     Range" in (tmp_path / "report.txt").read_text()
        assert not site.sandbox.estate.assets()
