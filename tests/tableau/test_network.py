"""Retries, throttling, redirects, TLS and proxies."""

import ssl
from types import SimpleNamespace

import pytest
import trustme
from tenacity import RetryCallState

from console.tableau import errors
from console.tableau.pace import backoff
from console.tableau.records import Meter

PASSING = [500000, 502, 503, 429, 429000, 404, "html", "drop", "cut", "short"]


@pytest.mark.parametrize("failure", PASSING)
async def test_a_passing_fault_is_retried_and_metered(sandbox, gateway, failure):
    sandbox.faults.inject("user", failure, times=2)
    meter = Meter()
    assert (await gateway.me("", meter=meter)).name == sandbox.username
    assert meter.requests == sandbox.traffic.requests.total() == 5
    assert meter.bytes > 0


@pytest.mark.parametrize(
    ("failure", "cause"),
    [(502, "server error"), ("html", "unexpected reply"), ("drop", "connection lost")],
)
async def test_a_fault_that_stays_is_passing_and_holds_no_raw_reply(
    sandbox, gateway, failure, cause, monkeypatch
):
    monkeypatch.setenv("TABOPS_BACKOFF_SCALE", "0")
    sandbox.faults.inject("user", failure, times=None)
    with pytest.raises(errors.PassingError) as caught:
        await gateway.me("")
    assert caught.value.cause == cause
    assert "<" not in str(caught.value)


async def test_a_refusal_is_not_retried(sandbox, gateway):
    sandbox.faults.inject("user", 403004, times=None)
    with pytest.raises(errors.ForbiddenError, match="403004"):
        await gateway.me("")
    assert sandbox.traffic.requests["user"] == 1


async def test_a_silent_server_times_out(sandbox, connect):
    await connect(sandbox).me("")
    sandbox.faults.inject("user", "hang", times=None)
    with pytest.raises(errors.TimedOutError, match="timeout"):
        await connect(sandbox, timeout="50ms").me("")


async def test_a_restart_of_the_server_is_survived(sandbox, gateway):
    await gateway.me("")
    sandbox.stop()
    with pytest.raises(errors.UnreachableError, match="refused"):
        await gateway.me("")
    sandbox.start()
    assert await gateway.me("")


@pytest.mark.parametrize("form", ["seconds", "date"])
async def test_nothing_is_sent_during_a_long_retry_after(sandbox, gateway, form):
    sandbox.faults.retry_after, sandbox.faults.retry_after_seconds = form, 3000
    sandbox.faults.inject("user", 429000)
    for _ in range(2):
        with pytest.raises(errors.ThrottledError) as caught:
            await gateway.me("")
        assert caught.value.retry_after == pytest.approx(3000, abs=100)
    assert sandbox.traffic.requests["user"] == 1
    assert "no more requests" in gateway.health().warnings[0]


def test_waits_grow_with_jitter_and_never_undercut_retry_after(monkeypatch):
    monkeypatch.delenv("TABOPS_BACKOFF_SCALE")

    def waits(attempt, retry_after=None):
        error = errors.ServerFaultError("Failed.", "")
        error.retry_after = retry_after
        state = RetryCallState(SimpleNamespace(), None, (), {})
        state.attempt_number = attempt
        state.set_exception((type(error), error, None))
        return {backoff(state) for _ in range(20)}

    assert len(waits(1)) > 1
    assert max(waits(1)) < min(waits(3)) < max(waits(30)) <= 5
    assert min(waits(1, retry_after=7)) >= 7


@pytest.mark.parametrize("operation", ["serverinfo", "signin", "user"])
async def test_a_redirect_takes_nothing_to_another_server(make_sandbox, connect, operation):
    server, other = make_sandbox(), make_sandbox()

    def redirect():
        server.faults.redirect_to = other.url

    if earlier := {"signin": "serverinfo", "user": "signin"}.get(operation):
        server.faults.before(earlier, redirect)
    else:
        redirect()
    with pytest.raises(errors.RedirectedError, match=other.url):
        await connect(server).me("")
    assert server.traffic.requests[operation] == 1
    assert other.traffic.requests.total() == 0


async def test_a_loop_of_redirects_ends(sandbox, gateway, monkeypatch):
    monkeypatch.setenv("TABOPS_BACKOFF_SCALE", "0")
    sandbox.faults.redirect_to = sandbox.url
    with pytest.raises(errors.GarbledReplyError, match="loop"):
        await gateway.me("")


async def test_an_address_without_the_api(sandbox, connect):
    with pytest.raises(errors.AddressError, match="no Tableau REST API"):
        await connect(sandbox, url=f"{sandbox.url}/wiki").sites()


async def test_a_private_ca(make_sandbox, connect, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(ca_file := str(tmp_path / "ca.pem"))
    server = make_sandbox(tls=context)

    with pytest.raises(errors.TlsError, match=r"not trusted.*ca_file"):
        await connect(server).sites()
    with pytest.raises(errors.TlsError, match="no PEM certificate"):
        await connect(server, ca_file=__file__).sites()
    assert await connect(server, ca_file=ca_file, url=server.url.removeprefix("https://")).sites()
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", ca_file)
    assert await connect(server, pull_period="1h").sites()


async def test_tls_to_a_plain_port(sandbox, connect):
    with pytest.raises(errors.TlsError, match="http://"):
        await connect(sandbox, url=sandbox.url.replace("http:", "https:")).sites()


async def test_proxy_variables(make_sandbox, connect, monkeypatch):
    # The sandbox serves a request whatever host it names, which is all that a plain proxy shows.
    proxy, behind = make_sandbox(), make_sandbox()
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    assert await connect(proxy, url=behind.url).sites()
    assert behind.traffic.requests.total() == 0

    proxy.stop()
    with pytest.raises(errors.UnreachableError, match="proxy"):
        await connect(behind).sites()
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert await connect(behind, pull_period="1h").sites()
