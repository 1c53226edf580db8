import pytest

from tests.support.sandbox import repository_for, secret_file


def states(checks):
    assert all(check.fix for check in checks if check.state != "ok")
    return {check.name: check.state for check in checks}


async def test_a_healthy_environment(make_sandbox, connect, tmp_path):
    server = make_sandbox(assets=4, sites=["", "hr"])
    server.add_live_source("Sales", fact_rows=1, site="hr")
    gateway = connect(server, repository=repository_for(server, tmp_path))
    names = "address,TLS,version,sign-in,session,role,download,target Sales,Repository"
    assert states(await gateway.check([("hr", "Sales")])) == dict.fromkeys(names.split(","), "ok")


async def test_a_server_that_is_down(sandbox, gateway):
    sandbox.stop()
    assert states(await gateway.check()) == {"address": "failed"}


async def test_tls_that_fails(sandbox, connect):
    gateway = connect(sandbox, url=sandbox.url.replace("http:", "https:"))
    assert states(await gateway.check()) == {"TLS": "failed"}


async def test_each_run_tries_a_refused_secret_once(sandbox, gateway):
    sandbox.accounts.revoke_token(sandbox.token_name)
    for run in (1, 2):
        last = (await gateway.check())[-1]
        assert (last.name, last.state) == ("sign-in", "failed")
        assert sandbox.traffic.requests["signin"] == run


@pytest.mark.parametrize("cloud", [False, True])
async def test_a_wrong_site_is_named(make_sandbox, connect, cloud):
    gateway = connect(make_sandbox(sites=["hr"], cloud=cloud), sites=("hr", "Human Resources"))
    last = (await gateway.check())[-1]
    assert last.state == "failed"
    assert "'Human Resources'" in last.detail


async def test_a_viewer_on_an_old_server_with_a_dying_token(make_sandbox, connect, tmp_path):
    server = make_sandbox(assets=2, version="3.11")
    server.estate.add_user("vic", role="Viewer")
    server.permissions.allow(server.estate.assets()[0], "Read", user="vic")
    token = server.accounts.add_token("vic", "vic")
    token.days_left = 2
    file = secret_file(tmp_path / "vic", token.secret)
    found = states(await connect(server, token_name="vic", token_file=file).check())
    assert {name: state for name, state in found.items() if state != "ok"} == {
        "version": "warning",
        "session": "warning",
        "role": "warning",
        "download": "failed",
    }


async def test_rights_that_are_missing_on_a_later_site(make_sandbox, connect, tmp_path):
    server = make_sandbox(assets=8, sites=["", "hr"])
    server.estate.add_user("sam", site="", role="SiteAdministratorCreator")
    server.estate.add_user("sam", site="hr", role="Viewer")
    server.permissions.allow(server.estate.assets(site="hr")[0], "Read", user="sam")
    file = secret_file(tmp_path / "sam", server.accounts.add_token("sam", "sam").secret)
    checks = await connect(server, token_name="sam", token_file=file, sites=("", "hr")).check()
    unwell = [(check.name, check.detail[:6].lower()) for check in checks if check.state != "ok"]
    assert unwell == [("role", "on hr:"), ("download", "on hr:")]


async def test_targets_that_cannot_take_a_push(sandbox, gateway):
    for name, owner in ("Theirs", "erin"), ("Extract", "tabops"), ("Twin", "a"), ("Twin", "b"):
        sandbox.estate.add("datasource", name, owner=owner)
    expected = {"Theirs": "owner", "Extract": "not a live", "Twin": "has 2", "Absent": "has no"}
    checks = (await gateway.check([("", name) for name in expected]))[-4:]
    for check, words in zip(checks, expected.values(), strict=True):
        assert check.state == "failed"
        assert words in check.detail


async def test_a_target_is_found_as_a_push_finds_it(make_sandbox, connect):
    server = make_sandbox(sites=["", "hr"])
    server.add_live_source("Été", fact_rows=1, site="hr", project="Pay/EMEA")
    gateway = connect(server, sites=("", "hr"))
    checks = await gateway.check([("HR", "éTÉ "), (None, "pay/emea/ÉTÉ"), ("", "Été")])
    assert [check.state for check in checks[-3:]] == ["ok", "ok", "failed"]


async def test_another_servers_repository(make_sandbox, connect, tmp_path):
    gateway = connect(make_sandbox(), repository=repository_for(make_sandbox(seed=1), tmp_path))
    assert states(await gateway.check())["Repository"] == "failed"
