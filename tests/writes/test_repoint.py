"""Moving connections to another host, and rotating their password."""

import itertools

import pytest

from console.client.estate import AssetFilter, ListAssets
from console.client.pulls import Reprocess
from console.client.writes import PreviewRepoint
from console.errors import InputError, RefusedError
from tests.support.sandbox import environment_for, repository_for
from tests.support.writing import killed_at, owned, person, send, undo

OLD, NEW = "old p&ss<word>", "nëw-password"
_hosts = (f"db{number}.example.com" for number in itertools.count())


def on_host(sandbox, count=1, embedded=True, host=None, user="etl", kind=None):
    host, owner = host or next(_hosts), person(sandbox)
    kinds = itertools.cycle([kind] if kind else ["datasource", "workbook"])
    assets = [owned(sandbox, owner, next(kinds)) for _ in range(count)]
    for asset in assets:
        login = {"server": host, "port": "5432", "username": user}
        sandbox.connections.update(asset, **login, password=OLD, embedded=embedded)
    return host, assets


def repoint(host, **options):
    return PreviewRepoint(
        **{"from_host": host, "to_host": f"new-{host}", "password": NEW} | options
    )


def logins(*assets):
    return {(x.server, x.username, x.embedded, x.password) for a in assets for x in a.links}


@pytest.mark.parametrize("source", ["rest", "repository"])
def test_200_connections_move_and_come_back(make_sandbox, tabops, tmp_path, source, request):
    sandbox = make_sandbox()
    host, assets = on_host(sandbox, 200)
    _, (other,) = on_host(sandbox)
    repository = None
    if source == "repository":
        request.getfixturevalue("postgres")
        repository = repository_for(sandbox, tmp_path)
    tabops.configure(
        "environments", "prod", environment_for(sandbox, tmp_path, repository=repository)
    )
    untouched, file = logins(other), tmp_path / "password.txt"
    file.write_text(f"{NEW}\r\n", encoding="utf-16")
    words = "--password-file", file, "--yes"
    done = tabops.json("repoint", "--from", host.upper(), "--to", "moved", "--port", 6543, *words)
    assert (done["state"], len(done["steps"])) == ("verified", 200)
    assert logins(*assets) == {("moved", "etl", True, NEW)} and logins(other) == untouched
    assert tabops.json("undo", done["number"], "--yes", exit_code=3)["state"] == "refused"
    file.write_text(OLD)
    assert tabops.json("undo", done["number"], *words)["state"] == "verified"
    assert logins(*assets) == {(host, "etl", True, OLD)} and assets[0].links[0].port == "5432"
    tabops.stop()
    kept = b"".join(p.read_bytes() for p in tabops.home.data.rglob("*") if p.is_file())
    assert NEW.encode() not in kept and OLD.encode() not in kept


@pytest.mark.parametrize("spreads", ["all", "login", "none"])
def test_an_item_whose_other_connections_could_be_hit_is_refused(site, spreads):
    site.sandbox.faults.connection_update_spreads = spreads
    host, (twin, mixed, prompts) = on_host(site.sandbox, 3, kind="datasource")
    _, (book,) = on_host(site.sandbox, host=host, kind="workbook")
    add = site.sandbox.connections.add
    add(twin, host, username="etl")
    add(mixed, "elsewhere", type="mysql", username="etl")
    add(prompts, host, username="etl", embedded=False)
    add(book, host, type="sqlproxy", username="")
    before = logins(mixed, prompts)
    report = send(site.tabops, repoint(host, force=True))
    assert report.state == "partial" and len(report.left) == 2 and logins(mixed, prompts) == before
    assert logins(twin) == {(f"new-{host}", "etl", True, NEW)}
    assert [link.server for link in book.links] == [f"new-{host}", host]


@pytest.mark.parametrize("survives", [True, False])
@pytest.mark.parametrize("is_reported", [True, False])
def test_no_password_is_dropped_and_none_is_newly_embedded(site, survives, is_reported):
    site.sandbox.faults.password_survives = survives
    site.sandbox.faults.embed_password_reported = is_reported
    host, (embeds,) = on_host(site.sandbox)
    _, (prompts,) = on_host(site.sandbox, host=host, embedded=False)
    assert send(site.tabops, repoint(host, password=None, force=True)).exit_code
    assert logins(embeds) == {(host, "etl", True, OLD)}
    assert send(site.tabops, repoint(host)).state == "verified"
    assert logins(embeds) == {(f"new-{host}", "etl", True, NEW)}
    assert (prompts.links[0].server, prompts.links[0].embedded) == (f"new-{host}", False)


def test_a_password_rotates_for_one_account_only(site):
    host, assets = on_host(site.sandbox, 2)
    _, (other,) = on_host(site.sandbox, host=host, user="reports")
    with pytest.raises(RefusedError, match="several accounts: etl, reports"):
        site.tabops.call(repoint(host, to_host=host))
    call = repoint(host, to_host=host, only_user="ETL", limit=1)
    assert [send(site.tabops, call).state for _ in assets] == ["partial", "partial"]
    assert logins(*assets) == {(host, "etl", True, NEW)}
    assert logins(other) == {(host, "reports", True, OLD)}


@pytest.mark.parametrize("fault", ["refused", "drops the password"])
def test_the_rest_wait_for_the_first(site, fault):
    host, assets = on_host(site.sandbox, 3, kind="datasource")
    if fault == "refused":
        site.sandbox.faults.inject("update_connection", 403029)
    else:
        drop = lambda: site.sandbox.connections.update(assets[0], embedded=False)  # noqa: E731
        site.sandbox.faults.before("update_connection", drop, after=True)
    report = send(site.tabops, repoint(host))
    first = "failed" if fault == "refused" else "unknown"
    assert [step.state for step in report.steps] == [first, "left", "left"] and report.exit_code
    assert logins(*assets[1:]) == {(host, "etl", True, OLD)}
    assert ("Embed the password" in report.left[0]) == (first == "unknown")


@pytest.mark.parametrize("is_on", [True, False])
def test_its_own_change_raises_no_finding_but_another_does(site, is_on):
    faults = site.sandbox.faults
    faults.connection_update_moves_updated_at = faults.connection_update_adds_revision = is_on
    host, (source,) = on_host(site.sandbox)
    faults.connection_update_in_download = is_on
    wanted = AssetFilter(ids=[source.id])

    def findings():
        site.tabops.pull()
        site.tabops.call(Reprocess(filter=wanted, wait=True))
        return site.tabops.call(ListAssets(filter=wanted)).assets[0].findings

    assert findings() == 0
    report = send(site.tabops, repoint(host))
    assert (report.state, findings()) == ("verified", 0)
    assert (undo(site.tabops, report, password=OLD).state, findings()) == ("verified", 0)
    faults.connection_update_in_download = True
    site.sandbox.connections.update(source, server=f"new-{host}")
    assert findings() == 1


@pytest.mark.parametrize("after", [False, True])
def test_kill_9_closes_it_as_partial(site, after):
    host, assets = on_host(site.sandbox, 3, kind="datasource")
    call = repoint(host)
    report = killed_at(site.tabops, site.sandbox, call, "update_connection", after=after, skip=1)
    moved = {asset.id for asset in assets if asset.links[0].server != host}
    assert report.state == "partial" and {s.id for s in report.steps if s.state == "done"} == moved
    assert send(site.tabops, call).state == "verified"
    assert logins(*assets) == {(f"new-{host}", "etl", True, NEW)}


def test_an_item_cut_between_its_two_connections_is_finished_next_time(site):
    site.sandbox.faults.connection_update_spreads = "none"
    host, (source,) = on_host(site.sandbox)
    site.sandbox.connections.add(source, host, username="etl")
    site.sandbox.faults.inject("update_connection", 400033, skip=1)
    assert send(site.tabops, repoint(host)).steps[0].state == "unknown"
    assert send(site.tabops, repoint(host)).state == "verified"
    assert logins(source) == {(f"new-{host}", "etl", True, NEW)}


def test_what_cannot_be_read_is_no_all_clear(site):
    host, (source,) = on_host(site.sandbox)
    site.sandbox.faults.inject("connections", 403004, times=None, asset=source.id)
    report = send(site.tabops, repoint(host))
    assert report.exit_code and "could not be read" in report.left[0]


@pytest.mark.parametrize(
    "options",
    [
        {"to_host": "db:5432"},
        {"to_host": " "},
        {"to_host": "A", "password": None},
        {"password": "a\nb"},
    ],
)
def test_bad_input(site, options):
    with pytest.raises(InputError):
        site.tabops.call(repoint("a", **options))
