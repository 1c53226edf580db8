"""Signing in, and sharing the one session."""

import asyncio
import logging
from pathlib import Path

import pytest

from console.tableau.errors import (
    PassingError,
    SecretError,
    SessionLostError,
    SignInRefusedError,
    SiteError,
    UnsupportedError,
)
from tests.support.sandbox import secret_file, signed_in

SITES = ["", "finance", "hr"]


def download_all(gateway, assets):
    return asyncio.gather(*(gateway.document(a.site.content_url, a.kind, a.id) for a in assets))


@pytest.mark.parametrize(
    ("sign_in", "cloud"),
    [("token", False), ("password", False), ("jwt", False), ("token", True), ("jwt", True)],
)
async def test_each_sign_in_walks_the_sites_and_leaves_no_session(
    make_sandbox, connect, gateways, sign_in, cloud
):
    server = make_sandbox(assets=6, sites=["finance", "hr"], cloud=cloud)
    gateway = connect(server, sign_in)
    sites = await gateway.sites()
    assert [(site.id, site.name) for site in sites] == [
        (site.id, site.name) for site in server.estate.sites.values()
    ]
    for site in sites:
        assert len((await gateway.inventory(site)).assets["workbook"].items) == 2
    assert len(server.accounts.sessions) == 1
    await gateways.close()
    assert not server.accounts.sessions


async def test_sites_by_star_by_list_and_from_a_pasted_url(make_sandbox, connect):
    server = make_sandbox(sites=[*SITES, "old"])
    server.estate.suspend_site("old")

    async def chosen(**settings):
        return [site.content_url for site in await connect(server, **settings).sites()]

    assert await chosen(sites=("*",)) == SITES
    assert await chosen(sites=("hr", "hr", "finance")) == ["hr", "finance"]
    assert await chosen(sites=()) == [""]
    assert await chosen(sites=(), url=f"{server.url}/#/site/finance/home") == ["finance"]


async def test_a_mistyped_site_fails_alone(make_sandbox, connect):
    gateway = connect(make_sandbox(sites=SITES), sites=("fiance", "hr"))
    wrong, right = await gateway.sites()
    assert (await gateway.inventory(right)).projects.complete
    with pytest.raises((SiteError, SignInRefusedError), match="fiance"):
        await gateway.inventory(wrong)
    assert (await gateway.me("hr")).is_administrator


async def test_environments_and_the_doctor_share_one_sign_in(sandbox, connect):
    first, second = connect(sandbox), connect(sandbox, url=sandbox.url + "/", pull_period="1h")
    await asyncio.gather(first.sites(), second.sites(), first.check(), second.me(""))
    assert sandbox.traffic.requests["signin"] == 1


@pytest.mark.parametrize("code", [401002, 401000])
async def test_many_workers_renew_an_expired_session_once(make_sandbox, connect, code):
    server = make_sandbox(assets=16)
    server.faults.expiry_code = code
    gateway = connect(server)
    await gateway.sites()
    server.accounts.expire_sessions()
    assert len(await download_all(gateway, server.estate.assets())) == 16
    assert server.traffic.requests["signin"] == 2
    assert not gateway.health().warnings


async def test_a_session_that_never_lasts_is_not_renewed_for_ever(sandbox, gateway):
    sandbox.faults.session_requests = 0
    with pytest.raises(SessionLostError, match="token of its own"):
        await gateway.me("")
    assert sandbox.traffic.requests["signin"] == 8


async def test_another_program_on_the_token_is_reported(sandbox, gateway):
    for _ in range(4):
        await gateway.me("")
        signed_in(sandbox, token=sandbox.accounts.tokens[sandbox.token_name])
    health = gateway.health()
    assert health.evicted
    assert "another program" in health.warnings[0]


async def test_a_token_near_its_end_is_reported(sandbox, gateway):
    sandbox.accounts.tokens[sandbox.token_name].days_left = 3
    await gateway.me("")
    health = gateway.health()
    assert health.warnings[0].startswith(f"The token expires on {health.token_expires_at[:10]}")


async def test_a_wrong_secret_is_tried_once_until_a_person_asks(make_sandbox, connect):
    server = make_sandbox(assets=8)
    gateway = connect(server, "password")
    secret_file(Path(gateway.environment.password_file), "not-the-password")
    for _ in range(3):
        with pytest.raises(SignInRefusedError, match="Check the user name") as caught:
            await download_all(gateway, server.estate.assets())
    assert server.traffic.requests["signin"] == 1
    assert not caught.value.passing
    assert gateway.health().warnings == (str(caught.value),)

    server.accounts.passwords[server.username] = "not-the-password"
    gateway.ask_again()
    assert await gateway.sites()
    assert not gateway.health().warnings


async def test_many_sites_do_not_lock_the_account(make_sandbox, connect):
    server = make_sandbox(sites=[f"site{n}" for n in range(9)])
    gateway = connect(server, "password")
    secret_file(Path(gateway.environment.password_file), "not-the-password")
    with pytest.raises(SignInRefusedError):
        await gateway.sites()
    assert server.traffic.requests["signin"] < server.faults.lock_out_after


async def test_a_rotated_token_takes_over_by_itself(sandbox, gateway, monkeypatch):
    monkeypatch.setenv("TABOPS_BACKOFF_SCALE", "0")
    await gateway.me("")
    token = sandbox.accounts.add_token(sandbox.token_name)
    secret_file(Path(gateway.environment.token_file), token.secret + "\r\n")
    assert (await gateway.me("")).name == sandbox.username


async def test_trying_a_wrong_token_of_the_same_name_leaves_the_session_alone(
    sandbox, connect, tmp_path
):
    working = connect(sandbox)
    await working.me("")
    candidate = connect(sandbox, token_file=secret_file(tmp_path / "new", "mistyped-secret"))
    with pytest.raises(SignInRefusedError):
        await candidate.me("")
    await working.me("")
    assert sandbox.traffic.requests["signin"] == 2


async def test_an_unreadable_secret_says_which(sandbox, gateway):
    Path(gateway.environment.token_file).chmod(0o644)
    with pytest.raises(SecretError, match="chmod 600"):
        await gateway.sites()


async def test_versions_are_negotiated(make_sandbox, connect):
    assert await connect(make_sandbox(version="3.9")).sites()
    assert await connect(make_sandbox(version="3.40")).sites()
    with pytest.raises(UnsupportedError, match="too old"):
        await connect(make_sandbox(version="3.12"), "jwt").sites()


async def test_a_web_page_for_the_version_does_not_stick(sandbox, gateway):
    sandbox.faults.inject("serverinfo", "html")
    sandbox.faults.inject("signin", "html")
    assert await gateway.sites()


@pytest.mark.parametrize("failure", ["drop_after", "cut", "html", 503])
async def test_a_lost_switch_is_recovered(make_sandbox, connect, failure):
    server = make_sandbox(sites=SITES)
    gateway = connect(server)
    await gateway.me("")
    server.faults.inject("switch_site", failure)
    assert (await gateway.me("hr")).id == server.estate.user(server.username, "hr").id


async def test_closing_on_a_dead_session_is_quiet(sandbox, gateway, gateways):
    await gateway.me("")
    sandbox.accounts.expire_sessions()
    await gateways.close()
    assert sandbox.traffic.requests["signout"] == 1


@pytest.mark.parametrize("sign_in", ["token", "password", "jwt"])
async def test_no_secret_reaches_a_log(sandbox, connect, caplog, sign_in):
    caplog.set_level(logging.DEBUG)
    await connect(sandbox, sign_in).check()
    secrets = [sandbox.token_secret, sandbox.password, *sandbox.accounts.sessions, "eyJ"]
    assert caplog.text
    assert not [secret for secret in secrets if secret in caplog.text]


async def test_three_sites_on_one_token_through_faults_and_expiry(make_sandbox, connect):
    server = make_sandbox(assets=150, sites=SITES)
    server.faults.failure_rate, server.faults.session_requests = 0.2, 40
    assets = server.estate.assets()
    gateway, given_up = connect(server), []

    async def download(asset):
        try:
            return await gateway.document(asset.site.content_url, asset.kind, asset.id)
        except PassingError:  # Eight faults in a row: the pull would queue it again.
            given_up.append(asset)
            return await download(asset)

    downloads = await asyncio.gather(*map(download, assets))
    assert len(given_up) < 5
    assert [d.content for d in downloads] == [asset.content.document() for asset in assets]


async def test_a_live_session_outlasts_a_secret_that_cannot_be_read(sandbox, gateway, monkeypatch):
    monkeypatch.setattr("console.tableau.link._SECRET_AGE", 0)
    await gateway.me("")
    Path(gateway.environment.token_file).unlink()
    assert await gateway.me("")
    gateway.ask_again()
    with pytest.raises(SecretError, match="Cannot read the token file"):
        await gateway.me("")
