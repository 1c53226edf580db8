"""The main path: preview, guard, send, verify."""

import json

import pytest

from console.client.audit import ListVersions
from console.client.pushes import ListRowChanges, ListUserChanges, PreviewPush, PushRequest
from console.config.target import Guards
from console.errors import InputError, RefusedError
from console.sandbox import Design
from tests.support.pushing import LONG_AGO, STAFF, as_csv, running_site

MOVED = [("user0", "NA"), *STAFF[1:], ("newcomer", "NA")]


def guard_names(result):
    return [guard.name for guard in result.preview.guards]


def test_the_command_replaces_one_table_and_records_it(site):
    table = site.table()
    facts = site.sandbox.query(table.asset, 'SELECT * FROM "Extract"."Fact"')

    done = table.run("push", table.name, "--from", site.file(MOVED), "--yes", "--reason", "moves")

    assert table.holds(MOVED)
    assert site.sandbox.query(table.asset, 'SELECT * FROM "Extract"."Fact"') == facts
    assert "the server's rows" in done.stdout and "Verified" in done.stdout
    assert "cache can lag" in done.stdout
    (record,) = site.tabops.json("pushes", table.name)
    assert record["job_id"] == table.jobs()[0].id and len(record["source_hash"]) == 64
    wanted = {"state": "verified", "rows": 11, "added": 2, "removed": 1, "reason": "moves"}
    assert wanted.items() <= record.items() and record["by"]


def test_nothing_is_sent_by_a_dry_run_or_without_confirmation(site):
    table, file = site.table(), site.file(MOVED)
    shown = table.run("push", table.name, "--from", file, "--dry-run").stdout
    assert "user0 (unknown to the site) loses EMEA; gains NA" in shown
    asked = site.tabops.json("push", table.name, "--from", file, exit_code=2)
    assert (asked["state"], asked["added"]) == ("previewed", 2) and "--yes" in asked["message"]
    assert not table.jobs() and not table.trail()


def test_ad_hoc_by_name_from_stdin_shares_the_targets_guards_and_trail(site):
    table = site.table(guards=Guards(max_revoked_percent=50))
    place = ("--env", "prod", "--datasource", table.asset.name, "--table", "extract.entitlement")
    result = site.tabops.json("push", *place, "--from", "-", "--yes", input=as_csv(STAFF[:6]))
    assert (result["state"], result["rows"], result["removed"]) == ("verified", 6, 4)
    assert table.trail()[0].source == "stdin"


def test_json_is_one_value_whatever_goes_wrong(site):
    table = site.table()
    for arguments, state, exit_code in [
        ((table.name, "--from", site.folder / "absent.csv"), "failed", 2),
        ((table.name, "--from", site.file([])), "refused", 3),
    ]:
        done = table.run("push", *arguments, "--yes", "--json", exit_code=exit_code)
        assert json.loads(done.stdout)["state"] == state and done.stderr
    assert table.holds(STAFF)


def test_the_preview_lists_users_and_is_searchable(site):
    site.sandbox.estate.add_user("USER3")
    table = site.table()
    preview = table.preview([*STAFF[1:], ("user3", "Mars 100%")])
    counts = preview.users_gaining, preview.users_losing, preview.users_losing_all
    assert counts == (1, 1, 1) and preview.baseline.kind == "server"

    def users(**wanted):
        return table.call(ListUserChanges(preview=preview.id, **wanted)).users

    assert [(u.user, u.losses) for u in users(only="loses_all")] == [("user0", [["user0", "EMEA"]])]
    assert [u.user for u in users(search="mars 100%")] == ["user3"]
    assert [u.user for u in users(offset=1)] == ["user3"]
    assert not users(search="'; DROP")
    past = table.call(ListUserChanges(push=table.send(preview).push)).users
    assert [(u.user, u.gained, u.lost) for u in past] == [("user0", 0, 1), ("user3", 1, 0)]


def test_names_that_the_site_does_not_know(tmp_path):
    with running_site(tmp_path) as site:
        site.sandbox.estate.add_user("Ana")
        table = site.table([("ana", "NA")], live={"secured": False}, user_column="username")
        reader = Design(published=table.asset.content_url, extract=True)
        site.sandbox.estate.add("workbook", "Copy", content=reader, updated_at=LONG_AGO)
        site.tabops.pull("prod")
        preview = table.preview([("ana", "NA"), ("typo", "NA")])
        unknown = table.call(ListUserChanges(preview=preview.id, only="unknown")).users
        assert [user.user for user in unknown] == ["typo"]
        warnings = " ".join(preview.warnings)
        assert "no security filter" in warnings and "Copy holds its own extract" in warnings
        assert table.send(preview, force=True).links[0].name.startswith("Copy")


def test_a_refusal_lists_the_waiting_revocations_which_can_go_alone(site):
    table = site.table(guards=Guards(max_revoked_percent=40, max_granted_percent=5))
    rows = [*STAFF[:6], ("newcomer", "NA")]
    done = table.run("push", table.name, "--from", site.file(rows), "--yes", exit_code=3)
    assert (done.stdout + done.stderr).count("max_granted_percent") == 1
    assert "user9 loses everything: NA" in done.stdout and "--revocations-only" in done.stderr
    assert table.holds(STAFF) and "4 rows are waiting" in table.problem()
    assert table.call(ListRowChanges(push=table.trail()[0].id)).total == 5

    result = table.push(rows, revocations_only=True)
    assert (result.state, result.added, result.removed) == ("verified", 0, 4)
    assert table.holds(STAFF[:6]) and table.problem()
    assert table.push(rows, force=True).state == "verified" and not table.problem()


@pytest.mark.parametrize(
    ("rows", "guard"),
    [
        (STAFF[:7], "revoked"),
        (STAFF + [(f"new{n}", "NA") for n in range(6)], "granted"),
        ([*STAFF, STAFF[0]], "duplicate_keys"),
        ([*STAFF, (" ", "NA")], "blank_users"),
    ],
)
def test_force_overrides_a_threshold_on_record(site, rows, guard):
    table = site.table(key=("username", "region"))
    preview = table.preview(rows)
    refused = table.send(preview)
    assert (refused.state, refused.exit_code, guard_names(refused)) == ("refused", 3, [guard])
    assert table.holds(STAFF)
    assert table.send(preview, force=True).state == "verified"
    assert (table.trail()[0].forced, table.trail()[0].guards) == (True, [guard])


def test_force_sends_neither_an_empty_source_nor_other_columns(site):
    table = site.table()
    assert "empty" in guard_names(table.push([], force=True, revocations_only=True))
    assert guard_names(table.push(STAFF, header=("username", "area"), force=True)) == ["schema"]
    wide = {"rows": [(*row, "x") for row in MOVED], "header": ("Username", "REGION", "note")}
    assert guard_names(table.push(**wide, force=True)) == ["schema"]
    assert not table.jobs()
    assert table.push(**wide, guards={"allow_extra_columns": True}).state == "verified"


def test_a_push_cannot_loosen_its_target(site):
    table = site.table()
    for settings in ({"guards": {"max_revoked_percent": 100}}, {"source": "rows.csv"}):
        with pytest.raises(InputError, match="cannot be set for one push"):
            table.preview(STAFF, **settings)
    with pytest.raises(InputError, match="user column"):
        table.preview(STAFF, user_column="region")


@pytest.mark.parametrize("mode", ["replace", "append", "upsert"])
def test_another_key_does_not_pass_the_guard_on_the_targets_own(site, mode):
    table = site.table(key=("username",))
    rows = [*STAFF * (mode == "replace"), ("user0", "APAC")]
    result = table.push(rows, mode=mode, key=["username", "region"])
    assert (result.state, guard_names(result)) == ("refused", ["duplicate_keys"])
    assert table.holds(STAFF)
    assert table.trail()[0].settings == {"mode": mode, "key": ["username", "region"]}


def test_a_push_cannot_switch_off_the_baseline_unforced(site):
    table = site.table()
    result = table.push(STAFF[:2], read_back_mb=0)
    assert (result.state, guard_names(result)) == ("refused", ["baseline"])
    assert table.holds(STAFF)
    assert table.push(STAFF[:2], read_back_mb=0, force=True).applied == "yes"
    assert (table.trail()[0].forced, table.trail()[0].guards) == (True, ["baseline"])


def test_other_types_do_not_shake_off_the_last_pushed_copy(site):
    table = site.table(read_back_mb=0)
    table.push(STAFF)
    result = table.push(STAFF[:2], columns={"region": "VARCHAR(20)"})
    assert (result.state, guard_names(result)) == ("refused", ["baseline"])
    assert table.holds(STAFF)


def test_a_then_b_then_a_applies_all_three(site):
    table = site.table(read_back_mb=0)
    for rows in (MOVED, STAFF, MOVED):
        assert table.push(rows).exit_code == 0 and table.holds(rows)
    assert len({job.request_id for job in table.jobs()}) == 3


def test_unchanged_is_said_only_of_rows_just_read(site):
    table = site.table()
    assert table.push(STAFF).state == "unchanged" and not table.jobs()
    table.configure(read_back_mb=0)
    table.write_outside("INSERT INTO {} VALUES ('intruder', 'NA')")
    result = table.push(STAFF)
    assert (result.preview.baseline.kind, result.state) == ("copy", "unverified")
    assert table.holds(STAFF)


@pytest.mark.parametrize("between", ["push", "outside write", "hold"])
def test_a_preview_is_bound_to_its_baseline(site, between):
    table = site.table()
    preview = table.preview(MOVED)
    if between == "push":
        table.push(STAFF[1:])
    elif between == "hold":
        table.revoke("newcomer", force=True)
    else:
        table.write_outside("DELETE FROM {} WHERE username = 'user5'")
    served = table.served()
    result = table.send(preview, force=True)
    assert (result.state, result.stale) == ("refused", True) and table.served() == served


def test_a_preview_sends_the_rows_it_showed_and_only_once(site):
    file = site.file(MOVED)
    table = site.table(source=str(file))
    preview = table.preview()
    file.write_text(as_csv(STAFF[1:]))
    assert table.send(preview).state == "verified" and table.holds(MOVED)
    with pytest.raises(InputError, match="Make it again"):
        table.send(preview)


def test_data_sources_that_cannot_take_a_push_say_why(site):
    estate = site.sandbox.estate
    estate.add_user("olga")
    estate.add("datasource", "Plain", content=Design(extract=True))
    site.sandbox.add_live_source("Hers", owner="olga", fact_rows=1)
    twins = [site.sandbox.add_live_source("Twin", project=p, fact_rows=1) for p in "AB"]

    def preview(datasource, table="Entitlement"):
        upload = site.tabops.client.upload_file(site.file(STAFF)).id
        settings = {"environment": "prod", "datasource": datasource, "table": table}
        return site.tabops.call(PreviewPush(request=PushRequest(settings=settings, upload=upload)))

    for arguments, error, words in [
        (["Plain"], RefusedError, "ordinary extract"),
        (["Hers"], RefusedError, "belongs to olga"),
        (["Twin"], InputError, f"(?s)(?=.*{twins[0].id})(?=.*{twins[1].id})"),
        (["Nothing"], InputError, "no data source 'Nothing'"),
        (["A/Twin", "Rights"], InputError, "no table 'Rights'.*Extract.Entitlement"),
        (["A/Twin", None], InputError, "several tables"),
    ]:
        with pytest.raises(error, match=words):
            preview(*arguments)


def test_one_connection_of_several(site):
    table = site.table(live={"connections": 2})
    assert "hyper.1" in table.push(MOVED).message
    table.configure(connection="hyper.1")
    assert table.push(MOVED).state == "verified" and table.holds(STAFF)
    query = 'SELECT count(*) FROM "Extract"."Entitlement"'
    assert site.sandbox.query(table.asset, query, connection=1) == [(11,)]


def test_100_000_rows_beside_a_fact_table_that_is_never_downloaded(site):
    table = site.table(live={"fact_rows": 10_000_000})
    facts = 'SELECT count(*), sum(order_id), sum(amount) FROM "Extract"."Fact"'
    before = site.sandbox.query(table.asset, facts)
    rows = [(f"{number:06}", "NA") for number in range(100_000)]

    result = site.tabops.json("push", table.name, "--from", site.file(rows), "--yes")

    assert (result["state"], result["rows"], result["added"]) == ("unverified", 100_000, None)
    assert table.holds(rows) and site.sandbox.query(table.asset, facts) == before
    assert site.sandbox.traffic.downloaded_bytes[table.asset.id] < table.asset.content.size / 2


def test_odd_names_and_types_survive_a_push_a_revocation_and_a_rollback(site):
    table = site.table(table="Extract.O'dd", user_column='us"er')
    odd = '"Extract"."O\'dd"'
    table.write_outside(
        f'CREATE TABLE {odd} ("us""er" VARCHAR(20) COLLATE "en_US_ci" NOT NULL, delta SMALLINT, '
        'name NUMERIC(10,2), c0 DOUBLE PRECISION, "select" TIMESTAMPTZ, ok BOOLEAN, day DATE)'
    )
    for values in (
        "'ana', 1, 1.10, '0.30000000000000004', '2026-01-31 08:00:00.5+01', true, '2026-01-31'",
        "'CORP\\ben', NULL, NULL, '1e300', NULL, NULL, NULL",
    ):
        table.write_outside(f"INSERT INTO {odd} VALUES ({values})")
    query = f"SELECT * FROM {odd} ORDER BY 1"
    original = site.sandbox.query(table.asset, query)
    header = ('us"er', "delta", "name", "c0", "select", "ok", "day")
    rows = [(user, 2, "3.5", "0.3", "2026-02-01T00:00:00Z", "no", "2026-02-01") for user in "ab"]

    assert table.push(rows, header=header, force=True).state == "verified"
    recased = table.push([("A", *rows[0][1:]), rows[1]], header=header, force=True)
    assert (recased.state, recased.removed) == ("verified", 1)
    assert table.revoke("b").state == "verified"
    first = table.call(ListVersions(target=table.name))[-1]
    assert table.roll_back(first.id).state == "verified"
    assert site.sandbox.query(table.asset, query) == original
