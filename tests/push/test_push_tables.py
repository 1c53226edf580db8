"""A target with several tables: one preview, one batch, one rollback."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from console.client.audit import ListPushes, ListVersions
from console.client.pushes import (
    ListRowChanges,
    PreviewPush,
    PushRequest,
    RunPush,
    SendOptions,
    SendPush,
    TableUpload,
)
from console.client.targets import ListTargets
from console.config.target import Guards, TableSettings
from console.errors import InputError
from tests.support.cases import case_file, case_rows
from tests.support.engine import wait_until
from tests.support.pushing import STAFF, running_site

LENIENT = Guards(max_revoked_percent=50)


class Roles:
    """The model of users, roles and regions, with one target on both of its tables of access."""

    def __init__(self, case, regions=None, **settings):
        self.case, self.call, self.site = case, case.call, case.site
        tables = {"Extract.RoleRegion": regions or TableSettings(guards=LENIENT)}
        self.name = case.target(tables=tables, guards=LENIENT, **settings)
        self.first = self.served()

    def served(self):
        return self.case.served(), self.case.served("RoleRegion")

    def sizes(self):
        """How many rows each table has gained."""
        return tuple(a.total() - b.total() for a, b in zip(self.served(), self.first, strict=True))

    def fewer_users(self, gone=1):
        header, rows = case_rows("roles.csv")
        return self.site.file(rows[gone:], header)

    def request(self, **files):
        upload = self.site.tabops.client.upload_file
        uploads = [TableUpload(table=t, upload=upload(case_file(f)).id) for t, f in files.items()]
        return PushRequest(target=self.name, uploads=uploads)

    def both(self, gone=1):
        return self.request(Entitlement=self.fewer_users(gone), RoleRegion="role-regions-less.csv")

    def push(self, request):
        return self.call(RunPush(request=request))

    def roll_back(self, version=None):
        request = PushRequest(target=self.name, rollback=True, version=version)
        return self.call(RunPush(request=request, options=SendOptions(force=True)))

    def jobs(self):
        return [job for job in self.site.sandbox.jobs.values() if job.asset is self.case.asset]

    def trail(self):
        return self.call(ListPushes(target=self.name)).pushes

    def problem(self):
        return next(each.problem for each in self.call(ListTargets()) if each.name == self.name)


@pytest.fixture
def roles(cases):
    return Roles(cases.serve("roles"))


def test_both_tables_go_in_one_job_and_come_back_in_one(roles):
    preview = roles.call(PreviewPush(request=roles.both()))
    [regions] = preview.other_tables
    assert (preview.removed, regions.table, regions.removed) == (1, "Extract.RoleRegion", 1)
    assert roles.call(ListRowChanges(preview=regions.id)).columns == regions.columns

    result = roles.call(SendPush(preview=preview.id))
    assert (result.state, result.removed, roles.sizes()) == ("verified", 2, (-1, -1))
    part, first = roles.trail()
    assert len(roles.jobs()) == 1 and (part.part_of, part.table) == (first.id, regions.table)
    assert (part.state, part.job_id) == ("verified", first.job_id) and part.version

    assert roles.roll_back().state == "verified"
    assert roles.served() == roles.first and len(roles.jobs()) == 2


def test_a_guard_on_one_table_stops_both(cases):
    roles = Roles(cases.serve("roles"), TableSettings(guards=Guards(max_revoked_percent=1)))
    result = roles.push(roles.both())
    assert result.exit_code == 3 and result.message.startswith("Extract.RoleRegion: 1 row")
    assert roles.served() == roles.first and not roles.jobs()
    assert [record.state for record in roles.trail()] == ["refused", "refused"]

    roles.push(roles.request(Entitlement=roles.fewer_users()))
    assert roles.sizes() == (-1, 0) and "was refused" in roles.problem()


def test_a_failed_job_changes_neither_table(roles, site):
    site.sandbox.faults.job_outcome = "fail"
    result = roles.push(roles.both())
    assert (result.state, result.applied) == ("failed", "no") and roles.served() == roles.first


def test_a_job_that_did_nothing_is_found_out_by_the_second_table(roles, site):
    site.sandbox.faults.job_outcome = "ignored"
    result = roles.push(roles.request(Entitlement="roles.csv", RoleRegion="role-regions-less.csv"))
    assert (result.state, result.applied) == ("failed", "no") and "RoleRegion" in result.message


def test_a_change_to_the_second_table_makes_the_preview_stale(roles):
    preview = roles.call(PreviewPush(request=roles.both()))
    roles.case.republish("facts.csv", "roles.csv", "role-regions-less.csv")
    assert roles.call(SendPush(preview=preview.id)).stale and roles.sizes() == (0, -1)


def test_a_rollback_undoes_the_last_push_or_goes_back_to_one_moment(roles):
    roles.push(roles.request(RoleRegion="role-regions-less.csv"))
    roles.push(roles.request(Entitlement=roles.fewer_users()))
    roles.roll_back()
    assert roles.sizes() == (0, -1)
    roles.push(roles.request(Entitlement=roles.fewer_users(2), RoleRegion="role-regions.csv"))
    versions = roles.call(ListVersions(target=roles.name))
    assert roles.roll_back(versions[-1].id).state == "verified" and roles.served() == roles.first
    for version in versions[:2]:
        roles.push(roles.both())
        assert roles.roll_back(version.id).state == "verified" and roles.sizes() == (-2, 0)


def test_a_huge_source_is_guarded_by_the_copies_of_both_tables(cases):
    roles = Roles(cases.serve("roles"), read_back_mb=0)
    request = roles.both()
    first = PushRequest(target=roles.name, uploads=request.uploads, read_baseline=True)
    assert roles.push(first).removed == 2
    assert roles.push(roles.both(gone=-1)).exit_code == 3 and roles.sizes() == (-1, -1)
    assert roles.roll_back().exit_code == 0 and roles.served() == roles.first


def test_naming_the_second_table_takes_on_its_guards(cases):
    roles = Roles(cases.serve("roles"), TableSettings(guards=Guards(max_revoked_percent=1)))
    place = "--env", "prod", "--datasource", roles.case.asset.id, "--table", "RoleRegion"
    done = roles.case.run(
        "push", *place, "--from", case_file("role-regions-less.csv"), "--yes", exit_code=3
    )
    assert "max_revoked_percent is 1." in done.stderr


def test_a_file_must_say_which_table_it_is_for(roles):
    upload = roles.site.tabops.client.upload_file(case_file("roles.csv")).id
    with pytest.raises(InputError, match="TABLE=FILE"):
        roles.push(PushRequest(target=roles.name, upload=upload))
    with pytest.raises(InputError, match="not one table"):
        roles.push(roles.request(Fact="facts.csv"))


def test_the_commands_add_a_table_and_push_both(cases):
    case = cases.serve("roles")
    name, (header, rows) = case.target(), case_rows("roles.csv")
    regions = case_file("role-regions-less.csv")
    case.run("target", "add-table", name, "Extract.Nowhere", exit_code=2)
    case.run("target", "add-table", name, "Extract.RoleRegion", "--max-revoked-percent", "50")
    files = f"entitlement={case.site.file(rows[1:], header)}", f"RoleRegion={regions}"
    said = case.run("push", name, "--from", files[0], "--from", files[1], "--yes").stdout
    assert "Extract.Entitlement of" in said and "Extract.RoleRegion of" in said
    assert case.served().total() == len(rows) - 1
    assert case.served("RoleRegion").total() == len(case_rows(regions)[1])
    case.run("target", "remove-table", name, "RoleRegion")
    assert "tables" not in json.loads(case.run("target", "show", name).stdout)


def test_a_batch_that_a_kill_cut_off_is_settled_for_both_tables(roles, site):
    preview = roles.call(PreviewPush(request=roles.both()))
    with ThreadPoolExecutor() as pool, site.sandbox.faults.gate("update", after=True) as gate:
        pool.submit(roles.call, SendPush(preview=preview.id))
        gate.wait()
        site.tabops.kill()
    site.tabops.start()
    wait_until(lambda: {record.state for record in roles.trail()} == {"verified"})
    assert roles.sizes() == (-1, -1) and all(record.version for record in roles.trail())
    assert roles.roll_back().state == "verified" and roles.served() == roles.first


def test_push_all_goes_on_after_a_refusal(tmp_path):
    with running_site(tmp_path) as site:
        cut, good = (site.table(source=str(site.file(rows))) for rows in (STAFF[:1], STAFF[1:]))
        by_hand = site.table()
        done = site.tabops.run("push", "--all", "--yes", "--json", exit_code=3)
        states = [(each["target"], each["state"]) for each in json.loads(done.stdout)]
        assert states == [(cut.name, "refused"), (good.name, "verified")]
        assert cut.holds(STAFF) and good.holds(STAFF[1:])
        assert f"Skipped {by_hand.name}" in done.stderr
