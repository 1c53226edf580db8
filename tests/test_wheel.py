"""The package, built from the checkout and run away from it."""

import os
import subprocess
import sys
import tomllib
import venv

import pytest
from packaging.requirements import Requirement

from tests.support.needs import ROOT
from tests.support.terminal import terminal_running

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PIP = [sys.executable, "-m", "pip", "--quiet"]
IMPORT_ALL = """
import console, importlib, pkgutil
for module in pkgutil.walk_packages(console.__path__, "console."):
    module.name.endswith("__main__") or importlib.import_module(module.name)
print(console.__file__)
"""
SCREENS = {"M": "Pull metrics", "E": "Connection manager", "P": "Push", "?": "Help"}


def lowest(declared):
    requirement = Requirement(declared)
    (floor,) = (each.version for each in requirement.specifier if each.operator in (">=", "=="))
    return f"{requirement.name}=={floor}"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    options = ["--no-deps", "--no-index", "--no-build-isolation", "--wheel-dir", folder]
    subprocess.run([*PIP, "wheel", *options, ROOT], check=True)
    return next(folder.glob("*.whl"))


def demo_runs(site, python, folder, *, as_text_too=False, **more):
    """`site` holds the installed package and its bin/."""
    variables = os.environ | {"TABOPS_HOME": str(folder / "home"), "PYTHONPATH": ""} | more
    outside = {"env": variables, "cwd": folder, "text": True}
    # A warning about a dependency's version would come before this.
    said = subprocess.check_output([python, "-c", IMPORT_ALL], stderr=subprocess.STDOUT, **outside)
    assert said.startswith(str(site)), said
    demo = [site / "bin" / "tabops", "demo", "--assets", "12", "--fact-rows", "100"]
    with terminal_running(["env", "-C", folder, *demo], variables) as terminal:
        terminal.wait_for("production", "SUCCESS")
        for key, title in SCREENS.items():
            terminal.press(key)
            terminal.wait_for(title)
        terminal.press("Escape")
        terminal.wait_for("Push")
        terminal.press("q")
        terminal.wait_for("exit code 0")
    if as_text_too:
        assert "verified" in subprocess.check_output(demo, stdin=subprocess.DEVNULL, **outside)


def test_the_demo_opens_from_an_installed_wheel(wheel, tmp_path):
    site = tmp_path / "site"
    subprocess.run([*PIP, "install", "--no-deps", "--no-index", "-t", site, wheel], check=True)
    styles = {path.name for path in (ROOT / "styles").iterdir()}
    assert {path.name for path in (site / "console" / "styles").iterdir()} == styles
    demo_runs(site, sys.executable, tmp_path, PYTHONPATH=str(site))


@pytest.mark.skipif(not os.environ.get("CI"), reason="downloads packages; set CI to run it")
@pytest.mark.timeout(600)
def test_the_demo_runs_on_the_lowest_declared_versions_and_nothing_else(wheel, tmp_path):
    site = tmp_path / "venv"
    venv.create(site, symlinks=True)
    python, floors = site / "bin" / "python", map(lowest, PROJECT["dependencies"])
    subprocess.run(
        [*PIP, "--python", python, "install", "--no-compile", wheel, *floors], check=True
    )
    demo_runs(site, python, tmp_path, as_text_too=True, PYTHONDONTWRITEBYTECODE="")
