"""A revocation outlasts the engine, drift is found, and unattended pushes know when to stop."""

import threading
from collections import Counter
from contextlib import suppress

import pytest

from console.client.admin import GetStatus
from console.client.audit import ListPushes
from console.client.holds import ListHolds, Revoke, Verify
from console.client.targets import ListTargets, PauseTargets, ResumeTargets, SaveTarget
from console.errors import TabopsError
from console.units import timestamp
from tests.support.cases import Cases, case_rows
from tests.support.engine import wait_until
from tests.support.pushing import STAFF, as_csv, running_site

FAST = {"period": "10ms", "quiet_time": "10ms"}


def in_background(work):
    def run():
        with suppress(TabopsError):
            work()

    threading.Thread(target=run, daemon=True).start()


def state_of(table):
    return next(state for state in table.call(ListTargets()) if state.name == table.name)


def verify(table, **options):
    (result,) = table.call(Verify(targets=[table.name], **options))
    return result


def let_schedules_run(site):
    """Waits until a schedule that nothing stops has pushed twice."""
    ticking = site.table(source=str(site.file(STAFF)), **FAST)
    wait_until(lambda: len(ticking.trail()) > 1, "two periodic pushes")
    ticking.configure()


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_revocation_that_waits_behind_a_push_is_finished_by_the_next_engine(site, ending):
    table, tabops = site.table(), site.tabops

    def is_unfinished():
        return any("revocation of 1 user" in each for each in tabops.call(GetStatus()).problems)

    with site.sandbox.faults.gate("job_run"):
        in_background(lambda: table.push([*STAFF, ("newcomer", "NA")]))
        wait_until(table.jobs, "the push")
        in_background(lambda: table.revoke("user0"))
        wait_until(is_unfinished, "the intent")
        assert ("user0", table.name) in [(h.user, h.target) for h in table.call(ListHolds())]
        getattr(tabops, ending)()
        tabops.start()
        assert is_unfinished() and ("user0", "EMEA") in table.served()
    wait_until(lambda: not is_unfinished(), "the revocation")
    assert table.holds([*STAFF[1:], ("newcomer", "NA")])
    last = table.trail()[0]
    assert (last.kind, last.user, last.state) == ("revoke", "user0", "verified")


def test_a_push_that_honours_the_new_hold_first_does_not_undo_the_revocation(site):
    table, endings = site.table(), []
    with site.sandbox.faults.gate("download", times=1, asset=table.asset.id) as gate:
        in_background(lambda: table.push(STAFF))
        wait_until(lambda: gate.arrivals, "the push")
        in_background(lambda: endings.append(table.revoke("user0")))
        wait_until(lambda: any(h.target == table.name for h in table.call(ListHolds())), "the hold")
    (revocation,) = wait_until(lambda: endings, "the revocation")
    assert (revocation.exit_code, revocation.held, revocation.state) == (0, True, "unchanged")
    table.push(STAFF)
    assert table.holds(STAFF[1:])


def test_a_check_that_met_a_revocation_half_way_is_made_again_after_it(site):
    table, checks = site.table(), []
    table.push(STAFF[1:])
    table.revoke("user1")
    table.write_outside("""INSERT INTO "Extract"."Entitlement" VALUES ('user1', 'EMEA')""")
    with site.sandbox.faults.gate("download", times=1, asset=table.asset.id) as gate:
        in_background(lambda: checks.append(verify(table)))
        wait_until(lambda: gate.arrivals, "the check")
        in_background(lambda: table.revoke("user1"))
        wait_until(lambda: any("revocation" in p for p in table.call(GetStatus()).problems))
    assert wait_until(lambda: checks, "its result")[0].awaits_revocation
    wait_until(lambda: not state_of(table).warnings, "the next check")
    assert table.holds(STAFF[2:])


@pytest.mark.parametrize("loss", ["deleted", "emptied"])
def test_a_lost_store_stops_unattended_pushes_until_a_person_says_go(tmp_path, loss):
    with running_site(tmp_path) as site:
        tabops, table = site.tabops, site.table()
        table.revoke("user0")
        tabops.stop()
        table.configure(source=str(site.file(STAFF)), **FAST)
        for path in tabops.home.data.glob("store.db*"):
            path.unlink()
        if loss == "emptied":
            tabops.home.store.touch()
        tabops.start().kill()
        tabops.start()
        let_schedules_run(site)
        assert table.holds(STAFF[1:])
        assert f"tabops target resume {table.name}" in tabops.run("status", exit_code=1).stdout
        tabops.run("target", "resume", "--all")
        wait_until(lambda: table.served() == Counter(STAFF), "the push")


def test_a_fresh_home_pushes_at_once_and_an_emptied_config_fails_status(tmp_path):
    with running_site(tmp_path) as site:
        tabops = site.tabops
        asset = site.sandbox.add_live_source("Sales", entitlements=STAFF, fact_rows=8)
        place = {"environment": "prod", "datasource": asset.id, "table": "Entitlement"}
        settings = place | {"source": str(site.file(STAFF)), "watch": True, "quiet_time": "10ms"}
        tabops.call(SaveTarget(name="sales", settings=settings))
        tabops.stop()
        tabops.start().pull()
        wait_until(lambda: tabops.call(ListPushes()).total, "the push")
        assert tabops.call(GetStatus()).healthy

        tabops.home.config_file.write_text("")
        wait_until(lambda: "is empty" in " ".join(tabops.call(GetStatus()).problems), "the problem")
        tabops.run("env", "remove", "prod", "--yes")
        assert tabops.call(GetStatus()).healthy


def test_a_rollback_stands_until_the_target_is_resumed(site):
    table = site.table(source=str(site.file(STAFF[1:])), **FAST)
    wait_until(lambda: table.served() == Counter(STAFF[1:]), "the push")
    done = table.run("rollback", table.name, "--yes")
    assert f"tabops target resume {table.name}" in done.stdout
    let_schedules_run(site)
    assert table.holds(STAFF) and state_of(table).paused.cause == "rollback"
    assert any("rollback" in each for each in table.call(GetStatus()).warnings)

    assert table.revoke("user5").exit_code == 0
    table.run("target", "resume", table.name)
    wait_until(lambda: table.served() == Counter([*STAFF[1:5], *STAFF[6:]]), "the push")
    assert not state_of(table).paused
    table.configure()


def test_a_paused_target_pushes_nothing_and_goes_overdue(site):
    table = site.table()
    table.push(STAFF)
    table.call(PauseTargets(names=[table.name], reason="ask user3"))
    table.configure(source=str(site.file(STAFF[1:])), max_age="10ms", **FAST)
    let_schedules_run(site)
    assert table.holds(STAFF) and "max_age" in table.problem()
    assert "user3" not in table.run("status", "--json", exit_code=1).stdout
    table.configure()
    assert [state.name for state in table.call(ResumeTargets())] == [table.name]


def test_a_file_that_is_held_open_is_reported_and_goes_overdue(site):
    path = site.folder / "open.csv"
    with path.open("w") as feed:
        feed.write(as_csv(STAFF[1:]))
        feed.flush()
        table = site.table(source=str(path), watch=True, quiet_time="10ms", max_age="2s")
        wait_until(lambda: "is held open" in (table.problem() or ""), "the problem")
        log = site.tabops.home.logs / "engine.log"
        wait_until(lambda: f"Target {table.name}: it has a max_age" in log.read_text(), "the event")
    wait_until(lambda: table.served() == Counter(STAFF[1:]), "the push")
    assert "held open" not in (table.problem() or "")
    table.configure()


def test_drift_is_a_problem_that_no_revocation_hides(site):
    table = site.table()
    assert verify(table).state == "unknown"
    table.push(STAFF[1:])
    assert verify(table).state == "clean"

    table.write_outside("INSERT INTO {} VALUES ('intruder', 'NA')")
    (result,) = site.tabops.json("verify", table.name, exit_code=1)
    assert (result["state"], result["added"], result["removed"]) == ("drift", 1, 0)
    assert "intruder" not in table.problem()

    table.revoke("user1")
    assert verify(table).added == 1
    site.sandbox.faults.inject("download", 403000, times=None, asset=table.asset.id)
    assert verify(table).state == "unknown" and table.problem()
    site.sandbox.faults.reset()

    table.push(STAFF[1:])
    assert not table.problem() and verify(table).state == "clean"


def test_a_revocation_that_failed_is_drift_until_it_is_made_again(site):
    table = site.table()
    table.push(STAFF)
    site.sandbox.faults.inject("update", 403032, asset=table.asset.id)
    assert table.revoke("user0").exit_code == 1
    assert (verify(table).state, verify(table).held_rows) == ("drift", 1)
    assert table.revoke("user0").exit_code == 0 and verify(table).state == "clean"
    assert not any("revocation" in each for each in table.call(GetStatus()).problems)


def test_what_cannot_be_read_is_unknown(site):
    table = site.table(read_back_mb=0)
    table.push(STAFF)
    assert (verify(table).state, verify(table).exit_code) == ("unknown", 0)
    assert verify(table, require_verified=True).exit_code == 1


def test_the_engine_verifies_on_a_period(site):
    table = site.table(verify_period="10ms")
    table.revoke("user0")
    table.write_outside("INSERT INTO {} VALUES ('USER0', 'NA')")
    wait_until(lambda: table.served() == Counter(STAFF[1:]), "the repair")
    table.configure()


def test_a_held_user_who_comes_back_is_removed_after_the_next_pull(tmp_path):
    with running_site(tmp_path) as site:
        small, huge = Cases(site).serve("list"), Cases(site).serve("plain")
        targets = [small.target(), huge.target(read_back_mb=0)]
        site.tabops.pull()
        assert site.tabops.call(Revoke(user="ana.silva", targets=targets)).exit_code == 0
        revoked, finished = small.served(), site.tabops.call(ListPushes()).pushes
        assert huge.served() == Counter(case_rows("plain.csv")[1][1:])
        wait_until(lambda: timestamp() > max(each.finished_at for each in finished), "a second")

        small.republish("facts-rebuilt.csv", "list.csv")
        huge.republish("facts-rebuilt.csv", "plain.csv")
        site.tabops.pull()
        wait_until(lambda: small.served() == revoked, "the repair")
        wait_until(lambda: ("ana.silva", "EMEA") not in huge.served(), "the unseen repair")
        record = site.tabops.call(ListPushes(target=small.name)).pushes[0]
        assert (record.kind, record.trigger, record.user) == ("revoke", "verify", "ana.silva")
        assert site.tabops.call(Verify(targets=[small.name]))[0].state == "clean"
