"""How the main screen and its neighbours look."""

import asyncio

import pytest

from console.sandbox import Sandbox
from console.ui.screens.main import MainScreen
from tests.support.engine import tabops_in
from tests.support.sandbox import environment_for
from tests.support.ui import both_sizes, console_on
from tests.ui.estates import add_broken, pulled, wait_for_quiet

LIBXML_WORDS = {r"(at line 1) \(.*\)": r"\1"}
SCREENS = {
    "main": ["j", "space", "space"],
    "project": ["1", "j", "j", "j", "j", "l", "2", *"/kind:workbook"],
    "confirm": [*":retry", "enter"],
    "tree": ["1", "j", "j"],
    "mistyped": [*"/ownr:ana"],
    "help": ["?"],
    "palette": [*":pull"],
    "export": ["e"],
    "problems": ["!"],
    "failures": [*":failures", "enter"],
    "metrics": ["M"],
    "pulls": [*":history", "enter"],
    "connections": ["E"],
    "connection_form": ["E", "enter"],
}


@pytest.fixture(scope="module")
def tabops(tmp_path_factory):
    folder = tmp_path_factory.mktemp("screens")
    with pulled(folder, add_broken, assets=40) as prod, Sandbox(assets=8, seed=1) as staging:
        for edits in (1, 3, 0, 2):
            for asset in prod.sandbox.estate.assets("workbook")[:edits]:
                prod.sandbox.estate.edit(asset)
            prod.tabops.pull()
            wait_for_quiet(prod.tabops)
        settings = environment_for(staging, folder, read_only=True, pull_period="1h")
        prod.tabops.configure("environments", "staging", settings)
        wait_for_quiet(prod.tabops, environments=2)
        yield prod.tabops


@both_sizes
@pytest.mark.parametrize("screen", SCREENS)
async def test_screen(tabops, snapshot, screen, size):
    async with console_on(tabops, size, steady=True, text=LIBXML_WORDS) as console:
        await console.press(*SCREENS[screen])
        if screen == "confirm":
            await console.sees("again?")
        if screen == "connection_form":
            await console.sees("Sign in with")
        await console.matches(snapshot)


@pytest.mark.parametrize(
    "variables",
    [{"COLORFGBG": "0;15"}, {"TABOPS_ASCII": "1", "NO_COLOR": "1"}],
    ids=["light", "ascii_without_colour"],
)
async def test_look(tabops, snapshot, variables):
    async with console_on(tabops, steady=True, **variables) as console:
        await console.matches(snapshot)


@both_sizes
async def test_first_start(empty, snapshot, size):
    async with console_on(empty, size, steady=True) as console:
        await console.sees("Getting started")
        await console.matches(snapshot)


async def test_a_screen_that_is_slower_than_the_engine_still_hears_its_status(empty, monkeypatch):
    mount = MainScreen.on_mount

    async def mount_late(screen):
        while not screen.app.status or any(each.is_busy for each in screen.app.followers):
            await asyncio.sleep(0.1)
        mount(screen)

    monkeypatch.setattr(MainScreen, "on_mount", mount_late)
    monkeypatch.setattr("console.ui.app._STATUS_SECONDS", 3600)
    async with console_on(empty) as console:
        await console.sees("Getting started")


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    with tabops_in(tmp_path_factory.mktemp("empty")) as tabops:
        yield tabops.start()
