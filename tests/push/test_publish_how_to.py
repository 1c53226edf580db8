"""Runs the how-to of docs/publish.md, and asks the served file who sees what after each step."""

import re
import subprocess
import sys
from pathlib import Path

from console.sandbox import showcase
from tests.support.estate import connect
from tests.support.needs import ROOT

REGIONS = ("EMEA", "NA", "LATAM", "APAC")
PUBLISHED = {
    "ana.silva": {"EMEA", "NA"},
    "ben.okafor": {"NA"},
    "chloe.martin": {"EMEA", "APAC"},
    "dev.patel": {"APAC", "LATAM"},
    "erin.walsh": {"LATAM"},
}


def how_to_steps():
    text = (ROOT / "docs" / "publish.md").read_text().split("\n## ")[1]
    return dict(enumerate(re.findall(r"```\w+\n(.*?)```", text, re.DOTALL), 1))


def without(user, access):
    return {name: regions for name, regions in access.items() if name != user}


def orders_of(access):
    return sorted(
        (user, order, order * 1.25)
        for user, regions in access.items()
        for order in range(1, 1001)
        if REGIONS[order % 4] in regions
    )


def test_the_how_to_shows_each_user_exactly_their_rows(tabops, sandbox, postgres, tmp_path):
    # Step 1 is the demo. This is its model and project, on a sandbox that the test can look into.
    showcase.write_model(sandbox, tabops.home.data / "model.tdsx")
    sandbox.estate.add_project("Certified Data")
    connect(tabops, sandbox, "production", production=True)
    login = f"{postgres.user}:{postgres.password}@{postgres.host}:{postgres.port}"
    variables = tabops.variables | {"WAREHOUSE_URL": f"postgresql://{login}/{postgres.name}"}
    variables["PATH"] = f"{Path(sys.executable).parent}:{variables['PATH']}"
    steps = how_to_steps()

    def run(step):
        done = subprocess.run(
            ["sh", "-ec", steps[step]],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            cwd=tmp_path,
            env=variables,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert postgres.password not in done.stdout + done.stderr
        return done.stdout

    def seen():
        join = """SELECT username, order_id, amount
            FROM "Extract"."Fact" JOIN "Extract"."Entitlement" USING (region)"""
        return sorted(sandbox.query(sandbox.estate.named("Secure Sales"), join))

    postgres.execute(steps[2])
    run(3)
    assert seen() == orders_of(PUBLISHED)

    postgres.execute(steps[4])
    preview = run(5)
    assert "erin.walsh" in preview
    assert "olu.adeyemi" in preview
    assert seen() == orders_of(PUBLISHED)

    run(6)
    pushed = without("erin.walsh", PUBLISHED) | {"olu.adeyemi": {"EMEA"}}
    assert seen() == orders_of(pushed)

    run(7)
    assert seen() == orders_of(without("ben.okafor", pushed))

    run(8)
    assert seen() == orders_of(without("ben.okafor", PUBLISHED))
    assert [(push["kind"], push["state"]) for push in reversed(tabops.json("pushes"))] == [
        ("publish", "verified"),
        ("push", "verified"),
        ("revoke", "verified"),
        ("push", "unchanged"),
        ("rollback", "verified"),
    ]
    assert postgres.password not in tabops.home.config_file.read_text()
