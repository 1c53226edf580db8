"""One engine and one sandbox serve every test here. Each publishes under a name of its own."""

import itertools

import pytest
from msgspec.structs import replace
from tableauhyperapi import Connection

from console.client.audit import ListPushes
from console.client.holds import Revoke
from console.client.protocol import Caller
from console.client.publishing import PreviewPublish
from console.client.pushes import DiscardPreview, SendOptions, SendPush
from console.config.file import ConfigFile
from console.config.home import Home
from console.config.target import Guards, Target
from console.engine.core import open_engine
from console.engine.handlers.publishing import preview_publish
from console.errors import InputError, RefusedError
from console.hyper import hyper_process
from console.sandbox import Sandbox
from tests.support.engine import tabops_in, wait_until
from tests.support.estate import connect
from tests.support.models import saved_model, tables_in
from tests.support.needs import corpus_file
from tests.support.sandbox import environment_for

TEN = [(f"user{number}", "NA") for number in range(10)]
_numbers = itertools.count()


class Site:
    def __init__(self, tabops, sandbox, folder):
        self.tabops, self.sandbox, self.folder = tabops, sandbox, folder
        self.ten = self.model(TEN)

    def model(self, entitlements, **options):
        path = self.folder / f"model{next(_numbers)}.tdsx"
        return saved_model(self.sandbox, path, entitlements=entitlements, **options)

    def preview(self, path, **options):
        upload = self.tabops.client.upload_file(path)
        return self.tabops.call(PreviewPublish(upload=upload.id, upload_name=path.name, **options))

    def send(self, preview, **options):
        result = self.tabops.call(SendPush(preview=preview.id, options=SendOptions(**options)))
        self.tabops.call(DiscardPreview(preview=preview.id))
        return result

    def publish(self, name, path=None):
        preview = self.preview(path or self.ten, project="Finance/Secure", datasource=name)
        assert self.send(preview).state == "verified"
        return self.sandbox.estate.named(name)

    def rows(self, asset):
        return sorted(self.sandbox.query(asset, 'SELECT * FROM "Extract"."Entitlement"'))

    @property
    def settings(self):
        return ConfigFile(self.tabops.home.config_file).settings


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("publish")
    with Sandbox(assets=0) as sandbox, tabops_in(folder / "home") as tabops:
        for project in ("Finance/Secure", "People/Secure"):
            sandbox.estate.project(project)
        connect(tabops, sandbox)
        yield Site(tabops, sandbox, folder)


def test_a_first_publish_uploads_records_and_saves_the_target(site):
    arguments = ("publish", site.ten, "--project", "finance/secure", "--datasource", "Q1, Sales")
    assert site.tabops.json(*arguments, "--dry-run")["state"] == "previewed"
    assert "q1-sales" not in site.settings.targets

    site.sandbox.traffic.reset()
    result = site.tabops.json(*arguments, "--key", "username,region", "--reason", "go", "--yes")
    assert (result["state"], result["rows"]) == ("verified", 10)
    assert site.sandbox.traffic.requests["upload_append"] == 1
    asset = site.sandbox.estate.named("Q1, Sales")
    assert (asset.project.path, site.rows(asset)) == ("Finance/Secure", TEN)
    assert site.settings.targets["q1-sales"] == Target(
        environment="prod",
        datasource="Q1, Sales",
        site="",
        project="Finance/Secure",
        schema="Extract",
        table="Entitlement",
        key=("username", "region"),
    )
    [record] = site.tabops.call(ListPushes(target="q1-sales")).pushes
    assert (record.kind, record.reason, record.datasource_id) == ("publish", "go", asset.id)
    wait_until(lambda: not list(site.tabops.home.pushes.glob("publish-*")), "the file to go")


def test_a_republish_meets_the_targets_guards_even_when_it_is_not_named(site):
    asset = site.publish("Guarded")
    strict = replace(site.settings.targets["guarded"], guards=Guards(max_revoked_percent=5))
    site.tabops.configure("targets", "guarded", strict)
    nine = site.model(TEN[1:])

    preview = site.preview(nine, datasource="guarded")
    assert (preview.target, preview.removed, preview.baseline.kind) == ("guarded", 1, "server")
    assert site.send(preview).exit_code == 3
    assert site.rows(asset) == TEN

    assert site.send(site.preview(nine, target="guarded"), force=True).state == "verified"
    assert site.rows(asset) == TEN[1:]
    assert site.settings.targets["guarded"] == strict


def test_a_held_user_is_taken_out_of_what_is_published(site):
    path = site.model([*TEN, ("leaver", "NA")])
    asset, before = site.publish("Held", path), path.read_bytes()
    early = site.preview(path, target="held")
    assert site.tabops.call(Revoke(user="leaver", targets=["held"])).exit_code == 0
    assert site.send(early).stale

    preview = site.preview(path, target="held")
    assert preview.held_rows == 1
    assert site.send(preview).state == "verified"
    assert site.rows(asset) == TEN
    assert site.sandbox.query(asset, 'SELECT count(*) FROM "Extract"."Fact"') == [(8,)]
    assert path.read_bytes() == before


def test_a_missing_filter_and_a_scheduled_refresh_are_warned_of(site):
    site.sandbox.estate.schedule_refresh(site.publish("Warned"))
    warnings = " ".join(site.preview(site.model(TEN, secured=False), target="warned").warnings)
    assert "has no security filter" in warnings
    assert "1 scheduled refresh" in warnings
    assert "security filter" not in " ".join(site.preview(site.ten, target="warned").warnings)


def test_a_bare_hyper_file_needs_foreign_keys_and_is_then_published_with_a_warning(site):
    place = {"project": "People/Secure", "datasource": "Bare", "user_column": "username"}
    with hyper_process() as process:
        tables_in(process, site.ten)
        [data] = site.ten.with_suffix(".unpacked").rglob("*.hyper")
        site.sandbox.traffic.reset()
        with pytest.raises(InputError, match=r"Tableau would refuse .* `tabops build --secure`"):
            site.preview(data, **place)
        assert not site.sandbox.traffic.requests["upload_start"]
        with Connection(process.endpoint, data) as connection:
            connection.execute_command("CREATE TABLE regions (code TEXT ASSUMED PRIMARY KEY)")
            for change in (
                'ALTER TABLE "Extract"."Entitlement" ADD ASSUMED FOREIGN KEY (region) '
                "REFERENCES regions",
                'DROP TABLE "Extract"."Fact"',
            ):
                connection.execute_command(change)
    preview = site.preview(data, **place)
    assert "has no security filter" in preview.warnings[0]
    assert site.send(preview).state == "verified"
    assert site.rows(site.sandbox.estate.named("Bare")) == TEN


def test_a_refused_publish_saves_no_target(site):
    preview = site.preview(site.ten, project="Finance/Secure", datasource="Denied")
    site.sandbox.faults.inject("publish", 403004)
    result = site.send(preview)
    assert (result.applied, bool(result.exit_code)) == ("no", True)
    assert "denied" not in site.settings.targets


def test_a_publish_whose_answer_is_lost_is_not_sent_again(site):
    preview = site.preview(site.ten, project="Finance/Secure", datasource="Lost")
    site.sandbox.traffic.reset()
    site.sandbox.faults.inject("publish", "drop_after")
    result = site.send(preview)
    assert site.sandbox.traffic.requests["publish"] == 1
    assert site.rows(site.sandbox.estate.named("Lost")) == TEN
    assert (result.state, result.applied) == ("verified", "yes")
    assert "lost" in site.settings.targets


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "say where with --project"),
        ({"project": "Secure"}, '"Finance/Secure", "People/Secure"'),
        ({"project": "Finanse"}, 'no project "Finanse". The site has "Finance"'),
        ({"project": "Finance", "site": "hr"}, 'has no site "hr"'),
        ({"project": "Finance", "table": "Access"}, '"Extract.Entitlement", "Extract.Fact"'),
        ({"project": "Finance", "table": "Fact"}, "are in Extract.Entitlement, not in"),
        ({"project": "Finance", "target": "no good"}, "cannot be a name"),
        ({"project": "Finance", "key": ["badge"]}, "badge"),
    ],
)
def test_a_doubtful_place_is_refused_and_leaves_nothing(site, options, message):
    before = set(site.tabops.home.pushes.glob("publish-*"))
    with pytest.raises(InputError, match=message):
        site.preview(site.ten, **options)
    assert set(site.tabops.home.pushes.glob("publish-*")) <= before


def test_a_target_is_never_aimed_elsewhere(site):
    site.publish("Aimed")
    with pytest.raises(InputError, match="The target 'aimed' is not"):
        site.preview(site.ten, target="aimed", datasource="Elsewhere")
    with pytest.raises(InputError, match="Use --target aimed"):
        site.preview(site.ten, target="looser", datasource="Aimed")
    with pytest.raises(InputError, match="its own key and user column"):
        site.preview(site.ten, target="aimed", user_column="region")


def test_files_that_cannot_take_pushes_are_refused(site):
    (text := site.folder / "access.csv").write_text("username,region\n")
    with pytest.raises(InputError, match="neither a"):
        site.preview(text, project="Finance")
    (cut := site.folder / "cut.tdsx").write_bytes(site.ten.read_bytes()[:-500])
    with pytest.raises(InputError, match="cut short"):
        site.preview(cut, project="Finance")
    with pytest.raises(InputError, match="is an extract"):
        site.preview(corpus_file("World Indicators.tdsx"), project="Finance")


def test_a_read_only_environment_takes_no_publish(site):
    writable = site.settings.environments["prod"]
    site.tabops.configure("environments", "prod", replace(writable, read_only=True))
    try:
        with pytest.raises(RefusedError, match="read-only"):
            site.preview(site.ten, project="Finance")
    finally:
        site.tabops.configure("environments", "prod", writable)


async def test_only_an_admin_saves_a_target(site, tmp_path):
    home = Home.at(tmp_path)
    home.create()
    config = ConfigFile(home.config_file)
    config.save("environments", "prod", environment_for(site.sandbox, tmp_path, sign_in="password"))
    pusher = Caller(name="pat", role="pusher")

    async def blocks():
        yield site.ten.read_bytes()

    async with open_engine(home, config) as engine:
        upload = await engine.uploads.receive(pusher, blocks(), 0)
        call = PreviewPublish(upload=upload.id, upload_name="new.tdsx", project="Finance")
        with pytest.raises(RefusedError, match="needs the admin role"):
            await preview_publish(engine, pusher, call)
