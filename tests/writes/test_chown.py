"""A change of owner, and through it all that writes of several steps share."""

import asyncio

import pytest

from console.client.writes import ListWrites, PreviewChown, PreviewUndo, SendWrite
from console.errors import InputError, RefusedError
from console.store import trail
from console.store.database import Store
from tests.support.pushing import STAFF
from tests.support.sandbox import environment_for
from tests.support.writing import killed_at, owned, person, send, states, undo


def handover(site, count=1, **details):
    old, new = person(site.sandbox), person(site.sandbox)
    assets = [owned(site.sandbox, old, **details) for _ in range(count)]
    site.tabops.pull()
    return old, new, assets


def chown(assets, user, **options):
    return PreviewChown(assets=[asset.id for asset in assets], to=user.name, **options)


def test_the_command_previews_sends_lists_and_undoes(site):
    old, new, (book,) = handover(site)
    words = "chown", book.name.upper(), "--to", new.name
    assert f"{old.name} -> {new.name}" in site.tabops.run(*words, "--dry-run").stdout
    assert "--yes" in site.tabops.run(*words, exit_code=2).stderr and book.owner is old
    done = site.tabops.json(*words, "--yes", "--reason", "new team")
    assert done["state"] == "verified" and book.owner is new
    row = site.tabops.json("writes")[0]
    assert (row["number"], row["kind"], row["reason"]) == (done["number"], "chown", "new team")
    assert send(site.tabops, chown([book], new)).state == "unchanged"
    assert site.tabops.json("undo", done["number"], "--yes")["state"] == "verified"
    assert book.owner is old
    assert book.name in site.tabops.run("steps", done["number"]).stdout


def test_other_edits_since_the_preview_stay(site):
    _, new, (renamed, taken) = handover(site, 2)
    preview, other = site.tabops.call(chown([renamed, taken], new)), person(site.sandbox)
    site.sandbox.estate.rename(renamed, "Renamed meanwhile")
    site.sandbox.estate.change_owner(taken, other)
    report = site.tabops.call(SendWrite(preview=preview.id))
    assert (report.state, report.exit_code) == ("partial", 1)
    assert (renamed.name, renamed.owner, taken.owner) == ("Renamed meanwhile", new, other)
    site.sandbox.estate.change_owner(renamed, other)
    assert undo(site.tabops, report).state == "refused" and renamed.owner is other


@pytest.mark.parametrize("drops", [True, False])
@pytest.mark.parametrize("is_reported", [True, False])
def test_embedded_credentials_take_force_and_are_looked_for_afterwards(site, drops, is_reported):
    site.sandbox.faults.new_owner_drops_passwords = drops
    site.sandbox.faults.embed_password_reported = is_reported
    old, new, assets = handover(site, kind="datasource", embedded=True)
    report = send(site.tabops, chown(assets, new))
    assert (report.state, report.exit_code, assets[0].owner) == ("refused", 3, old)
    report = send(site.tabops, chown(assets, new, force=True))
    assert (report.state, assets[0].owner) == ("verified", new)
    assert bool(report.left) == (drops or not is_reported)
    back = undo(site.tabops, report, force=True)
    assert assets[0].owner is old and bool(back.left) == bool(report.left)


def test_a_push_target_takes_force_but_may_come_back(site):
    table, new = site.table(), person(site.sandbox)
    table.configure(datasource=table.asset.name.lower())
    site.tabops.pull()
    report = send(site.tabops, chown([table.asset], new))
    assert report.state == "refused" and f"Pushes to {table.name}" in report.left[0]
    report = send(site.tabops, chown([table.asset], new, force=True))
    assert report.state == "verified" and f"Pushes to {table.name}" in report.left[0]
    assert undo(site.tabops, report).left == []
    assert table.push([*STAFF, ("ana", "NA")]).state == "verified"


@pytest.mark.parametrize("viewers_may_own", [True, False])
def test_bad_names_and_owners_are_refused_before_anything_is_sent(site, viewers_may_own):
    site.sandbox.faults.viewers_may_own = viewers_may_own
    old, new, (book,) = handover(site)
    with pytest.raises(RefusedError, match="cannot publish"):
        site.tabops.call(chown([book], person(site.sandbox, "Viewer")))
    with pytest.raises(InputError, match="Did you mean"):
        site.tabops.call(PreviewChown(assets=[book.id], to=f"{new.name}x"))
    site.sandbox.estate.add("datasource", book.name, owner=old)
    site.tabops.pull()
    with pytest.raises(InputError, match="2 assets are named"):
        site.tabops.call(PreviewChown(assets=[book.name], to=new.name))


@pytest.mark.parametrize(
    ("failure", "expected"), [(403027, "failed"), ("drop_after", "done"), (429000, "left")]
)
def test_each_item_is_reported_as_the_server_has_it(site, failure, expected):
    _, new, assets = handover(site, 2)
    site.sandbox.faults.inject("update_asset", failure, times=None, asset=assets[1].id)
    report = send(site.tabops, chown(assets, new))
    assert states(report) == [("chown", "done"), ("chown", expected)]
    assert (assets[1].owner is new) == (expected == "done") == (report.state == "verified")


def test_it_stops_at_its_size_and_goes_on_when_run_again(site):
    _, new, assets = handover(site, 3)
    assert send(site.tabops, chown(assets, new, limit=2)).state == "partial"
    assert [asset.owner is new for asset in assets] == [True, True, False]
    report = send(site.tabops, chown(assets, new, limit=2))
    assert [step.state for step in report.steps] == ["unchanged", "unchanged", "done"]


@pytest.mark.parametrize("cloud", [True, False])
def test_the_hourly_limit_binds_on_cloud_alone_and_across_writes(
    make_sandbox, tabops, tmp_path, cloud
):
    sandbox = make_sandbox(cloud=cloud, sites=["acme"])
    new = person(sandbox)
    assets = [owned(sandbox, person(sandbox)) for _ in range(3)]
    tabops.configure(
        "environments", "prod", environment_for(sandbox, tmp_path, hourly_update_limit=2)
    )
    tabops.start().pull()
    assert send(tabops, chown(assets[:1], new)).state == "verified"
    assert send(tabops, chown(assets[1:], new)).state == ("partial" if cloud else "verified")
    assert sum(asset.owner is new for asset in assets) == (2 if cloud else 3)


@pytest.mark.parametrize("after", [False, True])
def test_kill_9_closes_it_as_partial(site, after):
    _, new, assets = handover(site, 3)
    call = chown(assets, new)
    report = killed_at(site.tabops, site.sandbox, call, "update_asset", after=after, skip=1)
    assert report.state == "partial" and report.steps[2].state == "left"
    assert [step.state == "done" for step in report.steps] == [a.owner is new for a in assets]
    assert send(site.tabops, call).state == "verified"
    assert all(asset.owner is new for asset in assets)


def test_only_the_last_push_is_undone_by_its_rollback(site):
    table = site.table()
    first = table.push([*STAFF, ("ana", "NA")])
    second = table.push([*STAFF, ("ana", "NA"), ("bo", "NA")])
    assert send(site.tabops, PreviewUndo(number=first.push)).state == "refused"
    assert send(site.tabops, PreviewUndo(number=second.push)).state == "verified"
    assert table.holds([*STAFF, ("ana", "NA")])
    assert send(site.tabops, PreviewUndo(number=second.push)).state == "unchanged"
    assert site.tabops.call(ListWrites(text=f"push {table.name}")).rows[-1].number == first.push


def test_viewers_neither_see_nor_find_names(site, tmp_path):
    _, new, assets = handover(site)
    send(site.tabops, chown(assets, new))
    site.tabops.stop()

    async def listed(text, with_names):
        async with Store.open(site.tabops.home.store) as store, store.read() as db:
            return (await trail.page(db, text, 0, 100, with_names=with_names)).rows

    try:
        assert len(asyncio.run(listed(new.name, True))) == 1
        assert asyncio.run(listed(new.name, False)) == []
        assert "person" not in str(asyncio.run(listed("chown", False)))
    finally:
        site.tabops.start()
