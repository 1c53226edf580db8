"""Pushes that need a second person. The tests run as the engine's owner, beside another pusher."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from console.client.approvals import Approve, Decline, ListApprovals
from console.client.pushes import PushRequest, RunPush, SendOptions
from console.config.target import Target
from console.errors import InputError, RefusedError
from console.sandbox import Sandbox
from tests.support.cases import pack
from tests.support.engine import wait_until
from tests.support.needs import require
from tests.support.pushing import STAFF, Site, as_csv
from tests.support.sandbox import environment_for
from tests.test_shared_host import PUSHER, SETTINGS, VIEWER, SharedHost

JOINED = [*STAFF, ("joiner", "NA")]


@pytest.fixture(scope="module")
def site():
    require(os.geteuid() == 0 and shutil.which("setpriv"), "root and setpriv")
    with Sandbox() as sandbox, tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder).chmod(0o755)
        host = SharedHost(Path(folder))
        host.home.config_file.write_text(SETTINGS + 'admin = ["sys"]\n')
        host.configure("environments", "prod", environment_for(sandbox, host.home.secrets))
        try:
            yield Site(host.start(), sandbox, Path(folder))
        finally:
            host.stop()


@pytest.fixture
def table(site):
    return site.table(require_approval=True)


def approve(site, push, user=PUSHER):
    return site.tabops.run_as(user, "approve", str(push), "--reason", "checked", "--yes")


def waiting(site, target):
    return [each for each in site.tabops.call(ListApprovals()) if each.place == target]


def waits(result):
    return result.exit_code == 3 and f"tabops approve {result.push} " in result.message


def test_another_pusher_sends_exactly_what_was_previewed(site, table):
    file = site.file(JOINED)
    table.configure(require_approval=True, source=str(file))
    asked = table.push()
    assert waits(asked) and table.holds(STAFF) and table.problem()
    file.write_text(as_csv([*STAFF, ("intruder", "NA")]))

    with pytest.raises(RefusedError, match="You asked for this push"):
        table.call(Approve(push=asked.push, reason="mine"))
    assert approve(site, asked.push, VIEWER).returncode == 3 and table.holds(STAFF)

    done = approve(site, asked.push)
    assert done.returncode == 0 and "joiner" in done.stdout, done.stderr
    record = table.trail()[0]
    assert (record.by, record.approved_by, record.approval_reason) == ("root", PUSHER, "checked")
    assert table.holds(JOINED) and not table.problem() and not waiting(site, table.name)


def test_an_approval_needs_a_reason_and_a_decline_is_on_record(site, table):
    push = "push", table.name, "--from", "-", "--yes", "--json"
    number = json.loads(site.tabops.run_as(PUSHER, *push, input=as_csv(JOINED)).stdout)["push"]
    assert [(each.push, each.by) for each in waiting(site, table.name)] == [(number, PUSHER)]
    with pytest.raises(InputError, match="reason"):
        table.call(Approve(push=number, reason=" "))
    table.call(Decline(push=number, reason="no ticket"))
    assert "root declined" in table.trail()[0].message
    with pytest.raises(InputError, match="not waiting"):
        table.call(Approve(push=number, reason="after all"))
    assert table.holds(STAFF)


def test_no_way_of_asking_gets_around_it(site, table):
    assert waits(table.push(STAFF[:1], force=True))
    assert waits(table.send(table.preview(JOINED), force=True))
    place = {"environment": "prod", "datasource": table.asset.id}
    site.tabops.configure("targets", "a-twin", Target(**place, table="Extract.Entitlement"))
    for request in ({"settings": place | {"table": "entitlement"}}, {"target": "a-twin"}):
        upload = site.tabops.client.upload_file(site.file(JOINED)).id
        assert waits(table.call(RunPush(request=PushRequest(upload=upload, **request))))
    facts = PushRequest(
        settings=place | {"table": "Fact", "mode": "delete"}, where=["order_id > 0"]
    )
    assert waits(table.call(RunPush(request=facts, options=SendOptions(force=True))))
    assert table.holds(STAFF) and not table.jobs()


def test_a_rollback_waits_and_revocations_do_not(site, table):
    assert table.push(STAFF).state == "unchanged"
    assert table.push(JOINED[1:], revocations_only=True).state == "verified"
    assert waits(table.roll_back()) and table.holds(STAFF[1:])
    assert table.revoke("user1").state == "verified" and table.holds(STAFF[2:])


def test_a_publish_waits(site, cases):
    case = cases.serve("plain")
    target, before = case.target(require_approval=True), case.served()
    file = pack(site.sandbox, "plain", site.folder / "new.tdsx", "facts-rebuilt.csv", "plain.csv")
    asked = case.run("publish", file, "--target", target, "--yes", "--force", "--json", exit_code=3)
    assert case.served("Fact").total() == 20
    assert approve(site, json.loads(asked.stdout)["push"]).returncode == 0
    assert case.served("Fact").total() == 40 and case.served() == before


def test_a_table_that_has_changed_since_is_not_overwritten(site, table):
    asked = table.push(JOINED)
    table.revoke("user1")
    done = approve(site, asked.push)
    assert done.returncode == 3 and "after the preview" in done.stderr
    assert table.holds([STAFF[0], *STAFF[2:]])


def test_a_newer_request_replaces_the_older_and_an_equal_one_keeps_its_number(site, table):
    first = table.push(JOINED)
    assert f"tabops approve {first.push} " in table.push(JOINED).message
    newer = table.push([*STAFF, ("other", "NA")])
    assert [each.push for each in waiting(site, table.name)] == [newer.push]


def test_an_unattended_push_waits_for_someone_other_than_the_files_owner(site, table):
    source = str(site.file(JOINED))
    table.configure(require_approval=True, source=source, watch=True, quiet_time=0.1)
    [asked] = wait_until(lambda: waiting(site, table.name))
    with pytest.raises(RefusedError, match="You own"):
        table.call(Approve(push=asked.push, reason="my own file"))
    assert table.holds(STAFF)
    assert approve(site, asked.push).returncode == 0 and table.holds(JOINED)


def test_only_the_engines_owner_can_switch_it_off(site, table):
    for change in (("update", table.name, "--unset", "require_approval"), ("remove", table.name)):
        done = site.tabops.run_as("sys", "target", *change)
        assert done.returncode == 3 and "Only the Unix user" in done.stderr
    assert waits(table.push(JOINED))
