"""Signing in, listing and downloading are as strict as Tableau, and shaped like its replies."""

import io
import re
import time
import uuid
import zipfile

import jwt
import pytest
import requests
import tableauserverclient as tsc
from lxml import etree

from console.sandbox import Design, Sandbox
from tests.support.needs import REST_SAMPLES, require
from tests.support.sandbox import signed_in


class Rest:
    """Plain HTTP beside a signed-in client, for what the client hides."""

    def __init__(self, sandbox, client=None):
        self.client = client or signed_in(sandbox)
        self.root = sandbox.url
        self.site = f"/api/{self.client.version}/sites/{self.client.site_id}"

    def send(self, path, method="GET", headers=None, **options):
        url = self.root + (path if path.startswith("/") else f"{self.site}/{path}")
        headers = {"X-Tableau-Auth": self.client.auth_token} | (headers or {})
        return requests.request(method, url, headers=headers, **options)

    def xml(self, path, **options):
        return etree.fromstring(self.send(path, **options).content)

    def code(self, path, **options):
        error = self.xml(path, **options).find("{*}error")
        return None if error is None else int(error.get("code"))

    def names(self, path):
        return [record.get("name") for record in self.xml(path)[1]]


@pytest.fixture(scope="module")
def served():
    with Sandbox(assets=50, sites=["", "hr"]) as sandbox:
        yield sandbox, Rest(sandbox)


def sign_in(sandbox, auth):
    client = tsc.Server(sandbox.url, use_server_version=True)
    client.auth.sign_in(auth)
    return Rest(sandbox, client)


def app_token(sandbox, scopes, **claims):
    app = sandbox.accounts.app
    usual = {"iss": app.client_id, "sub": "tabops", "aud": "tableau", "jti": str(uuid.uuid4())}
    claims = usual | {"exp": time.time() + 300, "scp": scopes} | claims
    return tsc.JWTAuth(jwt.encode(claims, app.secret, headers={"kid": app.secret_id}))


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("workbooks?pageSize=1000", None),
        ("workbooks?pageSize=1001", 403014),
        ("workbooks?pageSize=0", 400007),
        ("workbooks?pageNumber=2", 400006),
        ("workbooks?pageNumber=x", 400006),
        ("workbooks?filter=name:eq:nothing", None),
        ("workbooks?filter=id:eq:1", 400065),
        ("workbooks?filter=name:eq:a,b", 400065),
        ("workbooks?filter=updatedAt:gte:yesterday", 400065),
        ("users?filter=updatedAt:gte:2025-01-01T00:00:00Z", 400065),
        ("workbooks?sort=name", 400000),
        ("workbooks/absent", 404006),
        ("datasources/absent/content", 404004),
        ("projects/absent/permissions", 404005),
        ("jobs/absent", 404018),
        ("nonsense", 404003),
        ("/api/9.9/serverinfo", 404001),
        ("/api/2.4/serverinfo", None),
        ("/api/3.27/auth/signin", 405000),
        ("/api/3.27/sites/absent/workbooks", 404000),
    ],
)
def test_limits_and_error_codes(served, path, code):
    assert served[1].code(path) == code


def test_a_pager_sees_exactly_one_sites_assets(served):
    sandbox, rest = served
    found = [item.id for item in tsc.Pager(rest.client.workbooks, tsc.RequestOptions(pagesize=7))]
    assert found == [asset.id for asset in sandbox.estate.assets("workbook", site="")]
    assert rest.code(f"/api/3.27/sites/{sandbox.estate.site('hr').id}/workbooks") == 403010


def test_filter_sort_and_fields(served):
    sandbox, rest = served
    names = sorted(asset.name for asset in sandbox.estate.assets("workbook", site=""))
    assert rest.names("workbooks?sort=name:desc") == names[::-1]
    assert (
        rest.names(f"workbooks?sort=name:asc&filter=name:in:[{names[1]},{names[0]}]") == names[:2]
    )
    only_the_last_counts = "updatedAt:lt:2000-01-01T00:00:00Z,updatedAt:gt:2000-01-01T00:00:00Z"
    assert len(rest.names(f"workbooks?filter={only_the_last_counts}")) == len(names)
    record = rest.xml("workbooks?fields=name,owner.name")[1][0]
    assert (record.keys(), record[0].keys(), len(record)) == (["name"], ["name"], 1)


def test_a_token_carries_one_session(sandbox):
    token = sandbox.accounts.tokens[sandbox.token_name]
    first, second = (Rest(sandbox, signed_in(sandbox, token=token)) for _ in range(2))
    assert (first.code("projects"), second.code("projects")) == (401002, None)
    assert second.code("projects", headers={"X-Tableau-Auth": ""}) == 401000


def test_passwords_run_side_by_side_and_lock_out(sandbox):
    good = tsc.TableauAuth(sandbox.username, sandbox.password)
    assert [rest.code("projects") for rest in [sign_in(sandbox, good) for _ in "ab"]] == [None] * 2
    for auth in [tsc.TableauAuth(sandbox.username, "wrong")] * 5 + [good]:
        with pytest.raises(tsc.FailedSignInError, match="401001"):
            sign_in(sandbox, auth)


def test_a_connected_app_is_held_to_its_scopes(sandbox):
    book, auth = sandbox.estate.add("workbook", "A"), app_token(sandbox, ["tableau:content:read"])
    rest = sign_in(sandbox, auth)
    assert (rest.code("workbooks"), rest.code(f"workbooks/{book.id}/content")) == (None, 401002)
    for refused in (auth, app_token(sandbox, [], exp=1), app_token(sandbox, [], aud="other")):
        with pytest.raises(tsc.FailedSignInError, match=r"\(100\d\d\)"):
            sign_in(sandbox, refused)


def test_switching_sites_ends_the_old_session(make_sandbox):
    rest = Rest(sandbox := make_sandbox(sites=["", "hr"]))

    def switch(site):
        body = f'<tsRequest><site contentUrl="{site}"/></tsRequest>'
        return rest.code("/api/3.27/auth/switchSite", method="POST", data=body)

    assert [switch(site) for site in ("", "absent", "hr", "hr")] == [403070, 401003, None, 401002]
    assert len(sandbox.accounts.sessions) == 1


def test_cloud_lists_no_sites_and_takes_no_password(make_sandbox):
    cloud = make_sandbox(cloud=True)
    assert Rest(cloud).code("/api/3.27/sites") == 403069
    with pytest.raises(tsc.FailedSignInError):
        sign_in(cloud, tsc.TableauAuth(cloud.username, cloud.password, "acme"))


def test_listings_follow_every_change(sandbox):
    estate, rest = sandbox.estate, Rest(sandbox)
    book = estate.add("workbook", "Old", project="A")

    def listed():
        return [(w.name, w.project_name, w.owner_id) for w in rest.client.workbooks.get()[0]]

    assert listed() == [("Old", "A", book.owner.id)]
    estate.rename(book, name := 'a, b/[c] <&"> 🎉')
    estate.rename_project("A", "B")
    estate.change_owner(book, "ana")
    assert listed() == [(name, "B", estate.user("ana").id)]
    estate.move(book, None)
    assert listed()[0][1] is None
    estate.delete(book)
    assert (listed(), rest.code(f"workbooks/{book.id}")) == ([], 404006)
    estate.restore(book)
    estate.hide(book)
    assert (listed(), rest.code(f"workbooks/{book.id}")) == ([], 403004)


def test_revisions_and_extracts(sandbox):
    rest, book = Rest(sandbox), sandbox.estate.add("workbook", "A", Design(extract=True))
    before = rest.send(f"workbooks/{book.id}/content").content
    bare = rest.send(f"workbooks/{book.id}/content?includeExtract=false").content
    sandbox.estate.edit(book, by="ana")
    item = rest.client.workbooks.get_by_id(book.id)
    rest.client.workbooks.populate_revisions(item)
    assert [(r.user_name, r.current) for r in item.revisions] == [("tabops", False), ("ana", True)]
    assert rest.send(f"workbooks/{book.id}/revisions/1/content").content == bare
    assert rest.code(f"workbooks/{book.id}/revisions/2/content") == 400000
    light = rest.client.workbooks.download(book.id, io.BytesIO(), include_extract=False)
    assert zipfile.ZipFile(light).namelist() == ["document.twb"]
    assert len(zipfile.ZipFile(io.BytesIO(before)).namelist()) == 2
    assert sandbox.traffic.downloads[book.id] == 5


def test_refresh_tasks(sandbox):
    sandbox.estate.schedule_refresh(source := sandbox.estate.add("datasource", "A"))
    assert [task.target.id for task in signed_in(sandbox).tasks.get()[0]] == [source.id]


def shape(root):
    """Every element and attribute, by its path."""

    def walk(element, above):
        path = f"{above}/{etree.QName(element).localname}"
        yield from (path, *(f"{path}@{name}" for name in element.attrib))
        for child in element.iterchildren("{*}*"):
            yield from walk(child, path)

    return {path for child in root.iterchildren("{*}*") for path in walk(child, "")}


@pytest.fixture(scope="module")
def replies():
    """The sandbox's reply for each family of samples."""
    with Sandbox(assets=3) as sandbox:
        rest, estate = Rest(sandbox), sandbox.estate
        book, live = estate.assets("workbook")[0].id, sandbox.add_live_source(fact_rows=1).id
        estate.project("A/B")
        found = {
            "server_info_get": rest.xml("/api/2.4/serverinfo"),
            "server_info_404": rest.xml("nonsense"),
            "site_get": rest.xml("/api/3.27/sites"),
            "site_get_by_id": rest.xml(rest.site),
            "project_get": rest.xml("projects"),
            "user_get": rest.xml("users"),
            "user_get_by_id": rest.xml(f"users/{rest.client.user_id}"),
            "group_get": rest.xml("groups"),
            "workbook_populate_views": rest.xml(f"workbooks/{book}/views"),
            "fileupload_initialize": rest.xml("fileUploads", method="POST"),
        }
        for kind, id in (("workbook", book), ("datasource", live)):
            found[f"{kind}_get"] = rest.xml(f"{kind}s")
            found[f"{kind}_get_all_fields"] = rest.xml(f"{kind}s?fields=_all_")
            found[f"{kind}_get_empty"] = rest.xml(f"{kind}s?filter=name:eq:nothing")
            found[f"{kind}_get_by_id"] = rest.xml(f"{kind}s/{id}")
            found[f"{kind}_revision"] = rest.xml(f"{kind}s/{id}/revisions")
            found[f"{kind}_populate_connections"] = rest.xml(f"{kind}s/{id}/connections")
        sandbox.faults.job_outcome = "fail_silently"
        batch = {"actions": [{"action": "delete", "target-table": "Fact", "condition": True}]}
        with sandbox.faults.gate("job_run"):
            found["datasource_data_update"] = rest.xml(
                f"datasources/{live}/data", method="PATCH", json=batch, headers={"RequestID": "1"}
            )
            (job,) = sandbox.jobs.values()
            found["job_get_by_id_inprogress"] = rest.xml(f"jobs/{job.id}")
        while job.completed_at is None:
            time.sleep(0.005)
        found["job_get_by_id_failed"] = rest.xml(f"jobs/{job.id}")
        login = f'<tsRequest><credentials name="tabops" password="{sandbox.password}"/></tsRequest>'
        for name, body in (("auth_sign_in", login), ("auth_sign_in_error", "")):
            found[name] = rest.xml("/api/3.27/auth/signin", method="POST", data=body)
        return found


# Site settings, tags and usage figures are not simulated.
LEFT_OUT = re.compile(
    "/site@|/tags/tag|/askData|dataAccelerationConfig|@sheetCount|@shareDescription|@hasAlert"
    "|@connectedWorkbooksCount|@favoritesTotal|@useRemoteQueryAgent|@serverName"
)
# Documented, though the samples predate them.
NEWER = {
    "/projects/project@createdAt",
    "/projects/project@updatedAt",
    "/revisions/revision@sizeInBytes",
    "/connections/connection@serverPort",
}


def test_replies_are_shaped_like_the_samples(replies):
    require(REST_SAMPLES.is_dir(), "../shared/rest-samples")
    samples = {path.stem: shape(etree.parse(path).getroot()) for path in REST_SAMPLES.glob("*.xml")}

    def by_record(paths):
        return {path.split("s/", 1)[-1].lstrip("/") for path in paths}

    seen_anywhere = by_record(NEWER.union(*samples.values()))
    assert {reply.tag for reply in replies.values()} == {"{http://tableau.com/api}tsResponse"}
    problems = {}
    for name, reply in replies.items():
        missing = {p for p in samples[name] - shape(reply) if not LEFT_OUT.search(p)}
        if wrong := missing | (by_record(shape(reply)) - seen_anywhere):
            problems[name] = sorted(wrong)
    assert problems == {}
