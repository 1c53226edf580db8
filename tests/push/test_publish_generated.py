"""Publishing and pushing to a model that `build --secure` wrote."""

import itertools

import pytest

from console.client.audit import ListPushes
from tests.support.engine import wait_until
from tests.support.rehearsing import rehearse
from tests.support.seeing import seen_by
from tests.writes.test_crashes import killed_at

# The facts have a `username` too, which must let nobody in.
FACTS = [(1, "EMEA", "cy"), (2, "NA", "cy"), (3, "NA", "bo"), (4, "APAC", "ann")]
ACCESS = [("ann", "EMEA"), ("ann", "NA"), ("bo", "NA"), *((f"u{n}", "APAC") for n in range(20))]
_numbers = itertools.count()


def build(site):
    path = site.folder / f"sales{next(_numbers)}.tdsx"
    site.tabops.run(
        *("build", "--fact", site.file(FACTS, ("order_id", "region", "username"))),
        *("--entitlement", site.file(ACCESS), "--secure", "--on", "region", "--out", path),
    )
    return path


def seen(site, path):
    asset = site.sandbox.estate.named(path.stem)
    return {user: "".join(seen_by(site.sandbox, asset, user)) for user in ("ann", "bo", "cy")}


def test_a_generated_model_waits_until_a_rehearsal_or_a_person_has_checked_it(site):
    site.sandbox.faults.vizql = "disabled"
    rehearse(site.tabops)
    path = build(site)
    arguments = ("publish", path, "--project", "Default", "--yes")
    refused = site.tabops.run(*arguments, "--force", exit_code=3)
    assert "Filter as User" in refused.stdout + refused.stderr
    assert path.stem not in [asset.name for asset in site.sandbox.estate.assets("datasource")]
    site.tabops.run(*arguments, "--model-checked")
    assert seen(site, path) == {"ann": "123", "bo": "23", "cy": ""}
    assert site.tabops.call(ListPushes(target=path.stem)).pushes[0].settings["model_checked"]


def test_a_push_that_would_repeat_a_fact_in_the_join_is_refused(site):
    path = build(site)
    site.tabops.run("publish", path, "--project", "Default", "--yes", "--model-checked")
    again = ("push", path.stem, "--from", site.file([("bo", "NA")]), "--mode", "append", "--yes")
    assert "count facts twice" in site.tabops.json(*again, exit_code=3)["message"]
    assert seen(site, path)["bo"] == "23"
    site.tabops.run(*again, "--force")
    assert seen(site, path)["bo"] == "2233"
    # The old repeat holds up no later change.
    later = site.file([*ACCESS[1:], ("bo", "NA")])
    site.tabops.run("push", path.stem, "--from", later, "--yes")
    assert seen(site, path)["ann"] == "23"


@pytest.mark.parametrize(
    ("request_name", "after", "outcome"),
    [("publish", True, ("verified", "yes")), ("upload_append", False, ("failed", "no"))],
)
def test_a_first_publish_cut_by_a_kill_is_settled_by_its_name(site, request_name, after, outcome):
    path = build(site)
    arguments = ("publish", path, "--project", "Default", "--yes", "--model-checked")
    with killed_at(site, lambda: site.tabops.run(*arguments), request_name, after):
        pass

    def last():
        return site.tabops.call(ListPushes(target=path.stem)).pushes[0]

    wait_until(lambda: last().state != "sending", "settling")
    assert (last().state, last().applied) == outcome
    if after:
        assert last().datasource_id == site.sandbox.estate.named(path.stem).id and last().version
    site.tabops.run(*arguments)
    assert seen(site, path) == {"ann": "123", "bo": "23", "cy": ""}
