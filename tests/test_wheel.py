"""The wheel, installed away from the checkout."""

import os
import subprocess
import sys

from tests.support.needs import ROOT
from tests.support.terminal import terminal_running


def test_the_demo_opens_from_an_installed_wheel(tmp_path):
    site = tmp_path / "site"
    install = "-m pip install --quiet --no-deps --no-index --no-build-isolation --target"
    subprocess.run([sys.executable, *install.split(), site, ROOT], check=True)
    styles = {path.name for path in (ROOT / "styles").iterdir()}
    assert {path.name for path in (site / "console" / "styles").iterdir()} == styles

    variables = os.environ | {"PYTHONPATH": str(site), "TABOPS_HOME": str(tmp_path / "home")}
    where = [sys.executable, "-P", "-c", "import console; print(console.__file__)"]
    assert subprocess.check_output(where, env=variables, text=True).startswith(str(site))
    demo = [site / "bin" / "tabops", "demo", "--assets", 12, "--fact-rows", 100]
    with terminal_running(demo, variables) as terminal:
        terminal.wait_for("production", "SUCCESS")
        terminal.press("q")
        terminal.wait_for("exit code 0")
