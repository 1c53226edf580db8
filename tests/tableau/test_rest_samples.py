"""The readers against replies recorded from Tableau."""

from datetime import timedelta

import pytest
import requests
from lxml import etree

from console.tableau import faults, jobs, replies, writes
from console.tableau.errors import GarbledReplyError, SessionLostError
from console.tableau.records import ServerAsset, ServerRevision, ServerView, User
from tests.support.needs import REST_SAMPLES, require

PAGE = "https://bi/#/site/s"
WORKBOOK = replies.asset_reader("workbook", PAGE)
DATASOURCE = replies.asset_reader("datasource", PAGE)
LISTS = {
    "workbook": (
        WORKBOOK,
        ["", "_all_fields", "_empty", "_invalid_date", "_page_1", "_page_2", "_page_3"],
    ),
    "datasource": (DATASOURCE, ["", "_all_fields", "_empty", "_no_owner"]),
    "project": (replies.project, ["", "_all_fields"]),
    "user": (replies.user, ["", "_all_fields", "_empty"]),
    "site": (replies.site, [""]),
}


def sample(name):
    require(REST_SAMPLES.is_dir(), "../shared/rest-samples")
    return (REST_SAMPLES / f"{name}.xml").read_bytes()


def listed(name, tag):
    return list(replies.page(sample(name), tag, LISTS[tag][0]).items.values())


@pytest.mark.parametrize(("tag", "end"), [(tag, e) for tag in LISTS for e in LISTS[tag][1]])
def test_every_list_gives_every_record(tag, end):
    name = f"{tag}_get{end}"
    expected = etree.fromstring(sample(name)).findall(f"{{*}}{tag}s/{{*}}{tag}")
    assert {(r.id, r.name) for r in listed(name, tag)} == {
        (e.get("id"), e.get("name")) for e in expected
    }


@pytest.mark.parametrize(
    ("name", "tag", "expected"),
    [
        ("workbook_get_by_id", "workbook", "SafariSample"),
        ("datasource_get_by_id", "datasource", "Sample datasource"),
        ("datasource_publish", "datasource", "SampleDS"),
        ("site_get_by_id", "site", "Default"),
        ("site_get_by_name", "site", "testsite"),
    ],
)
def test_single_records(name, tag, expected):
    assert replies.one(sample(name), tag, LISTS[tag][0]).name == expected


def test_a_workbook_in_full_links_to_our_address_not_the_servers_own():
    assert listed("workbook_get_all_fields", "workbook")[0] == ServerAsset(
        "9df3e2d1-070e-497a-9578-8cc557ced9df",
        "workbook",
        "Superstore",
        "Superstore",
        "669ca36b-492e-4ccf-bca1-3614fe6a9d7a",
        "ee8bc9ca-77fe-4ae0-8093-cf77f0ee67a9",
        "bob@example.com",
        "2024-02-14T04:42:10Z",
        2,
        f"{PAGE}/workbooks/265605",
    )


def test_a_missing_project_or_owner_is_not_invented():
    personal = replies.one(sample("workbook_get_by_id_personal"), "workbook", WORKBOOK)
    orphan = listed("datasource_get_no_owner", "datasource")[0]
    assert (personal.project_id, orphan.project_id, orphan.owner_id) == (None, None, None)


def test_projects_know_their_parent():
    _, parent, child = listed("project_get", "project")
    assert (parent.parent_id, child.parent_id) == (None, parent.id)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2026-01-31T08:00:00.750Z", "2026-01-31T08:00:00Z"),
        ("2026-01-31T09:00:00+01:00", "2026-01-31T08:00:00Z"),
        ("2016-06-31T20:34:04Z", None),
        (None, None),
    ],
)
def test_times_in_other_forms(text, expected):
    assert replies.moment(text) == expected


def test_versions_are_number_pairs():
    assert replies.one(sample("server_info_get"), "serverInfo", replies.server_info)[1] == (3, 10)
    assert replies.one(sample("server_info_25"), "serverInfo", replies.server_info)[1] == (2, 5)
    assert replies.error_of(sample("server_info_404"))[0] == "404003"


def test_a_sign_in_with_and_without_a_token_lifetime():
    plain = sample("auth_sign_in")
    timed = plain.replace(b"<credentials", b'<credentials estimatedTimeToExpiration="12:03:45"')
    assert replies.one(plain, "credentials", replies.token_lifetime) is None
    assert replies.one(timed, "credentials", replies.token_lifetime) == timedelta(12, 13500)


def test_a_refused_sign_in():
    response = requests.Response()
    response.status_code = 401
    error = faults.refusal(response, sample("auth_sign_in_error"))
    assert (type(error), error.code) == (SessionLostError, "401001")


@pytest.mark.parametrize("kind", ["workbook", "datasource"])
def test_revisions(kind):
    page = replies.page(sample(f"{kind}_revision"), "revision", replies.revision, "revisionNumber")
    assert page.items["2"].publisher is None
    assert page.items["3"] == ServerRevision(3, "2016-07-28T20:34:56Z", "Cassie")


def test_connections_views_and_a_user():
    found = replies.each(
        sample("datasource_populate_connections"), "connection", replies.connection
    )
    assert [connection.type for connection in found] == ["textscan", "sqlserver"]
    views = replies.each(sample("workbook_populate_views"), "view", replies.view_reader(PAGE))
    assert views[0] == ServerView("GDP per capita", f"{PAGE}/views/RESTAPISample/GDPpercapita")
    assert replies.one(sample("user_get_by_id"), "user", replies.user) == User(
        "dd2239f6-ddf1-4107-981a-4cf94e415794", "alice", "Publisher", "Alice", "local"
    )


def test_upload_ids():
    assert writes.upload_id(sample("fileupload_initialize")).startswith("7720:170fe6b1")
    assert writes.upload_id(sample("fileupload_append")).endswith("-1:0")


def test_an_accepted_update_in_xml_or_json():
    assert writes.job_id(sample("datasource_data_update")) == "5c0ba560-c959-424e-b08a-f32ef0bfb737"
    assert writes.job_id(b'{"jobId": "a"}') == writes.job_id(b'{"job": {"id": "a"}}') == "a"


@pytest.mark.parametrize(
    ("name", "state"),
    [
        ("job_get_by_id", "succeeded"),
        ("job_get_by_id_completed", "succeeded"),
        ("job_get_by_id_failed", "failed"),
        ("job_get_by_id_failed_workbook", "failed"),
        ("job_get_by_id_inprogress", "running"),
    ],
)
def test_jobs(name, state):
    assert jobs.parse_job(sample(name)).state == state


def test_a_finish_code_counts_only_once_the_job_has_completed():
    running = sample("job_get_by_id_inprogress").replace(b"<job ", b'<job finishCode="1" ')
    assert jobs.parse_job(running).state == "running"


@pytest.mark.parametrize(
    "body",
    [b"", b"<html><body>Sign in</body></html>", b'<tsResponse xmlns="http://tableau.com/api"/>'],
)
def test_what_is_not_a_list_is_never_an_empty_list(body):
    with pytest.raises(GarbledReplyError):
        replies.page(body, "workbook", WORKBOOK)
