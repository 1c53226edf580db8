"""Each switch stages the fault it names."""

import ssl
from concurrent.futures import ThreadPoolExecutor
from email.utils import parsedate_to_datetime

import pytest
import requests
import trustme

from console.errors import InputError
from console.sandbox import Faults
from tests.sandbox.test_sandbox_rest import Rest


@pytest.fixture
def rest(sandbox):
    for name in "ABCDE":
        sandbox.estate.add("workbook", name)
    return Rest(sandbox)


def download(sandbox, rest, name="A", **options):
    return rest.send(f"workbooks/{sandbox.estate.named(name).id}/content", **options)


def test_a_rule_picks_its_requests(sandbox, rest):
    sandbox.faults.inject("download", 403019, asset=sandbox.estate.named("B").id, skip=1, times=2)
    statuses = [download(sandbox, rest, name).status_code for name in "ABBABB"]
    assert statuses == [200, 200, 403, 200, 403, 200]
    with pytest.raises(ValueError, match="downlaod"):
        sandbox.faults.inject("downlaod", 500)


@pytest.mark.parametrize(("failure", "uploads"), [("drop", 0), ("drop_after", 1), ("cut", 1)])
def test_a_connection_breaks_before_or_after_the_effect(sandbox, rest, failure, uploads):
    sandbox.faults.inject("upload_start", failure)
    with pytest.raises(requests.RequestException):
        rest.send("fileUploads", "POST")
    assert len(sandbox.uploads) == uploads


def test_bodies_that_look_whole_but_are_not(sandbox, rest):
    whole = download(sandbox, rest).content
    for failure in ("short", "html", 502, "hang"):
        sandbox.faults.inject("download", failure)
    assert download(sandbox, rest).content == whole[: len(whole) // 2]
    for status in (200, 502):
        page = download(sandbox, rest)
        assert (page.status_code, page.headers["Content-Type"]) == (status, "text/html")
    with pytest.raises(requests.Timeout):
        download(sandbox, rest, timeout=(60, 0.05))


def test_each_form_of_retry_after(sandbox, rest):
    sandbox.faults.inject("*", 429000, times=None)
    sandbox.faults.retry_after_seconds = 7
    assert rest.send("projects").headers["Retry-After"] == "7"
    sandbox.faults.retry_after = "date"
    assert parsedate_to_datetime(rest.send("projects").headers["Retry-After"]).tzinfo
    sandbox.faults.retry_after = "absent"
    assert "Retry-After" not in rest.send("projects").headers


def test_a_gate_holds_requests_and_capacity_throttles_the_rest(sandbox, rest):
    sandbox.faults.capacity = 2
    with ThreadPoolExecutor() as pool, sandbox.faults.gate("download") as gate:
        held = [pool.submit(download, sandbox, rest) for _ in range(2)]
        gate.wait(2)
        assert rest.code("projects") == 429000
        assert not any(request.done() for request in held)
    assert [request.result().status_code for request in held] == [200, 200]


def test_random_failures_repeat_with_the_seed():
    first, second = Faults(failure_rate=0.2), Faults(failure_rate=0.2)
    staged = [first.random_failure() for _ in range(1000)]
    assert staged == [second.random_failure() for _ in range(1000)]
    assert 150 < sum(map(bool, staged)) < 250


def test_sessions_expire(sandbox, rest):
    sandbox.faults.session_requests = 2
    assert [rest.code("projects") for _ in range(3)] == [None, None, 401002]


def test_a_deletion_between_pages_hides_an_unrelated_item(sandbox, rest):
    sandbox.faults.before(
        "workbooks", lambda: sandbox.estate.delete(sandbox.estate.named("A")), page=2
    )
    pages = [rest.names(f"workbooks?pageSize=2&pageNumber={number}") for number in (1, 2)]
    assert pages == [["A", "B"], ["D", "E"]]


def test_an_inflated_total_promises_a_page_that_is_not_there(sandbox, rest):
    sandbox.faults.extra_total = 3
    assert rest.xml("workbooks?pageSize=5")[0].get("totalAvailable") == "8"
    assert rest.code("workbooks?pageSize=5&pageNumber=2") == 400006


def test_a_lagging_index_is_contradicted_by_id(sandbox, rest):
    sandbox.estate.freeze_index()
    sandbox.estate.rename(book := sandbox.estate.named("A"), "Z")
    assert rest.names("workbooks")[0] == "A"
    assert rest.xml(f"workbooks/{book.id}")[0].get("name") == "Z"
    sandbox.estate.thaw_index()
    assert rest.names("workbooks")[0] == "Z"


def test_changes_that_leave_updated_at_alone(sandbox):
    estate, book = sandbox.estate, sandbox.estate.add("workbook", "A", updated_at=1000)
    sandbox.faults.metadata_moves_updated_at = sandbox.faults.refresh_moves_updated_at = False
    estate.move(book, "Elsewhere")
    estate.refresh_extract(book)
    estate.edit(book, same_second=True)
    assert book.updated_at == 1000
    times = []
    for _ in range(3):
        estate.edit(book)
        times.append(book.updated_at)
    assert len(set(times)) == 3


def test_file_names_and_ranges(sandbox, rest):
    sandbox.estate.rename(sandbox.estate.named("A"), "Ü b")
    sandbox.faults.file_name, sandbox.faults.ranges = "encoded", False
    reply = download(sandbox, rest, "Ü b", headers={"Range": "bytes=0-9"})
    assert reply.headers["Content-Disposition"].endswith("filename*=UTF-8''\"%C3%9C+b.twb\"")
    assert reply.status_code == 200
    sandbox.faults.file_name = "missing"
    assert "Content-Disposition" not in download(sandbox, rest, "B").headers


def test_a_redirect_to_another_server(sandbox, rest, make_sandbox):
    sandbox.faults.redirect_to = (other := make_sandbox()).url
    assert rest.send("/api/2.4/serverinfo").url == f"{other.url}/api/2.4/serverinfo"


def test_a_restart_keeps_the_address_and_the_content_but_no_session(sandbox, rest):
    sandbox.stop()
    with pytest.raises(requests.ConnectionError):
        rest.send("projects")
    sandbox.start()
    assert (rest.code("projects"), len(Rest(sandbox).names("workbooks"))) == (401002, 5)


def test_tls_with_a_private_authority(make_sandbox):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    url = f"{make_sandbox(tls=context).url}/api/2.4/serverinfo"
    with authority.cert_pem.tempfile() as ca_file:
        assert requests.get(url, verify=ca_file).ok
    with pytest.raises(requests.exceptions.SSLError):
        requests.get(url)


def test_switches_are_set_from_text():
    faults = Faults()
    for name, value in {"failure-rate": "0.2", "ranges": "false", "capacity": "4"}.items():
        faults.set(name, value)
    assert (faults.failure_rate, faults.ranges, faults.capacity) == (0.2, False, 4)
    with pytest.raises(InputError, match="Choose from: filtered, unfiltered"):
        faults.set("vizql", "off")
    with pytest.raises(InputError, match="no fault '_rules'"):
        faults.set("_rules", "")
