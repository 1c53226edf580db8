"""Revocation, holds, rollback and the audit trail."""

import csv
import io

import pytest
from msgspec.structs import replace

from console.client.admin import RemoveEnvironment
from console.client.audit import GetAccess, ListVersions
from console.client.holds import ListHolds, Release, Revoke
from console.client.targets import RemoveTarget
from console.errors import InputError
from console.units import timestamp
from tests.support.engine import wait_until
from tests.support.pushing import STAFF, running_site
from tests.support.sandbox import environment_for


def test_a_revoked_user_stays_out_of_every_mode_until_released(site):
    table = site.table([*STAFF, (" User0", "NA")])
    assert site.tabops.json("revoke", "user0", table.name)["state"] == "verified"
    assert table.holds(STAFF[1:])

    assert table.push([*STAFF, ("USER0\xa0", "NA")], force=True).preview.held_rows == 2
    table.push([("uSer0", "NA")], mode="append")
    table.roll_back()
    place = ("--env", "prod", "--datasource", table.asset.name, "--table", "Entitlement")
    table.run("push", *place, "--from", site.file(STAFF), "--yes")
    assert table.holds(STAFF[1:])

    table.run("release", "USER0", table.name)
    assert table.push(STAFF).added == 1 and table.holds(STAFF)


def test_a_row_that_moves_to_a_held_user_leaves_its_old_user(site):
    table = site.table([("ana", "NA"), ("ben", "EMEA")], key=("region",))
    table.revoke("ben")
    table.push([("ben", "NA")], mode="upsert", force=True)
    assert table.holds([])


def test_a_name_that_no_row_has_is_refused_with_near_matches(site):
    table = site.table([("Ana", "NA"), ("ana@corp.example", "NA"), ("ben", "NA")])
    done = table.run("revoke", "ana", table.name, exit_code=3)
    assert '"Ana", "ana@corp.example"' in done.stderr
    assert not table.jobs() and not table.problem()
    assert "ana" not in [hold.user for hold in table.call(ListHolds())]


def test_a_huge_source_with_no_baseline_is_revoked_by_condition(site):
    table = site.table([*STAFF, ("o'neil", "NA"), ("o'nEIL ", "NA")], read_back_mb=0)
    site.sandbox.faults.vizql = "unfiltered"
    revocation = table.revoke("o'neil")
    assert (revocation.state, revocation.exit_code) == ("unverified", 0) and table.holds(STAFF)


def test_a_stale_copy_causes_no_missed_revocation(site):
    table = site.table(read_back_mb=0)
    table.push(STAFF)
    table.write_outside("INSERT INTO {} VALUES ('intruder', 'NA'), ('other', 'NA')")
    revocation = table.revoke("intruder")
    assert (revocation.held, revocation.exit_code) == (True, 3)
    assert table.holds([*STAFF, ("other", "NA")])
    table.push([*STAFF[1:], ("newcomer", "NA")], revocations_only=True)
    assert table.holds(STAFF[1:])


def test_revoking_everywhere_goes_on_past_a_failure(tmp_path):
    with running_site(tmp_path) as site:
        broken, good, unnamed = site.table(), site.table(), site.table()
        site.table(table="Extract.Fact")
        unnamed.push(STAFF[:9])
        unnamed.run("target", "remove", unnamed.name)
        site.sandbox.faults.inject("update", 403032, times=None, asset=broken.asset.id)

        revocation = site.tabops.call(Revoke(user="user1"))

        assert (revocation.state, revocation.exit_code, len(revocation.results)) == ("failed", 1, 3)
        assert "MAY STILL HAVE ACCESS" in revocation.message and broken.problem()
        assert ("user1", "NA") not in good.served() + unnamed.served()
        assert site.table().push(STAFF).removed == 1
        with pytest.raises(InputError, match="every table"):
            site.tabops.call(Release(user="user1", targets=[good.name]))

        environment = environment_for(site.sandbox, tmp_path)
        preview = good.preview(STAFF[:9])
        site.tabops.configure("environments", "prod", replace(environment, read_only=True))
        stopped = good.send(preview), good.push(STAFF[:9]), good.roll_back(), good.revoke("user2")
        assert {(each.state, each.exit_code) for each in stopped} == {("refused", 3)}
        assert len(good.jobs()) == 1

        trail = site.tabops.json("pushes")
        for name in [state["name"] for state in site.tabops.json("target", "list")]:
            site.tabops.call(RemoveTarget(name=name))
        site.tabops.call(RemoveEnvironment(name="prod"))
        exported = csv.DictReader(io.StringIO(site.tabops.run("pushes", "--csv").stdout))
        assert [row["id"] for row in exported] == [str(record["id"]) for record in trail]
        assert site.tabops.call(GetAccess(user="user3", target=good.name))[0].rows


def test_a_hold_cannot_be_passed_by_for_want_of_a_user_column(site):
    table = site.table(live={"secured": False})
    assert "user_column" in table.revoke("user4").results[0].message
    assert table.push(STAFF, force=True).preview.guards[0].name == "hold"
    assert table.push(STAFF, user_column="username").removed == 1


def test_history_answers_for_times_whose_versions_are_gone(site):
    table, moments = site.table(keep_versions=1), {}
    for region in ("NA", "LATAM", "APAC", "EMEA"):
        table.push([("user0", region), *STAFF[1:]])
        if region == "LATAM":
            moments[region] = timestamp()
            wait_until(lambda: timestamp() > moments["LATAM"])

    def rows(at):
        return table.call(GetAccess(user="USER0", at=at, target=table.name))[0].rows

    assert rows(moments["LATAM"]) == [["user0", "LATAM"]]
    assert rows(None) == [["user0", "EMEA"]] and rows("2001-01-01") is None
    assert ["user0", "LATAM"] in rows(moments["LATAM"][:10])

    newest, older = table.call(ListVersions(target=table.name))
    assert "kept" in table.roll_back(older.id - 1).message
    done = table.run("rollback", table.name, "--yes")
    assert f"version {older.id}" in done.stdout and table.holds([("user0", "APAC"), *STAFF[1:]])
    assert table.roll_back(newest.id).state == "verified" and table.holds(STAFF)
