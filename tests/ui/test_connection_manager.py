from console.client.admin import GetEnvironment
from console.client.pulls import ListEnvironments
from tests.support.sandbox import environment_for, secret_file
from tests.support.ui import console_on
from tests.ui.estates import wait_for_quiet


async def test_from_a_first_start_to_a_pulled_environment_and_back(tabops, sandbox, tmp_path):
    _, slow = (sandbox.estate.add("workbook", name) for name in ("Alpha", "Beta"))
    async with console_on(tabops.start()) as console:
        await console.sees("Connection manager", "Press n to add one")
        await console.press("n", *"prod", "enter")
        await console.sees("URL is empty")

        await console.paste(sandbox.url)
        await console.press("tab", "tab", "tab", *sandbox.token_name, "tab", "tab")
        await console.press(*"not-the-secret", "enter")
        await console.sees("Not saved", "refused the sign-in")
        assert "not-the-secret" not in console.text
        assert tabops.call(ListEnvironments()) == []

        with sandbox.faults.gate("download", asset=slow.id):
            await console.press("ctrl+u")
            await console.paste(sandbox.token_secret + "\r\n")
            assert sandbox.token_secret[:10] not in console.app.export_screenshot()
            await console.press("enter")
            await console.sees("Added prod", "prod initial:", "1/2")
        await console.run("test")
        await console.sees("prod passed the test", "sign-in")

        rotated = sandbox.accounts.add_token(sandbox.token_name)
        path = secret_file(tmp_path / "token", rotated.secret)
        await console.press("enter", *["tab"] * 4, "space", "tab", *path)
        await console.press("tab", "tab", "space", "enter")
        await console.sees("Updated prod", "PRODUCTION")
        saved = tabops.call(GetEnvironment(name="prod"))
        assert (saved.token_file, saved.url, saved.production) == (path, sandbox.url, True)

        await console.run("remove", *"prud", "enter")
        await console.sees("That is not prod")
        await console.press("ctrl+u", *"prod", "enter")
        await console.sees("Removed prod", "Press n to add one")
        await console.press("escape")
        await console.sees("No environment yet. Press E")


async def test_the_console_outlives_the_engine_and_shows_what_is_wrong(tabops, sandbox, tmp_path):
    sandbox.estate.add("workbook", "Alpha")
    tabops.configure("environments", "prod", environment_for(sandbox, tmp_path))
    wait_for_quiet(tabops.start())
    async with console_on(tabops) as console:
        await console.sees("Alpha", "SUCCESS")
        tabops.kill()
        await console.sees("The engine has stopped", "Alpha")
        await console.press("r")
        await console.sees("The engine is not running")

        with tabops.home.config_file.open("a") as config:
            config.write('\n[environments.typo]\nulr = "https://tableau.example.com"\n')
        tabops.start()
        await console.sees("was SUCCESS", "ulr")
        assert "has stopped" not in console.text
        await console.press("!")
        await console.sees("Problems and warnings", "problem")


async def test_another_version_of_the_engine_is_explained(tabops, monkeypatch):
    tabops.start()
    monkeypatch.setattr("console.client.wire.__version__", "0.0.1")
    async with console_on(tabops) as console:
        await console.sees("This is tabops 0.0.1", "tabops stop", "Waiting for the engine")
        assert console.text.count("This is tabops") == 1
