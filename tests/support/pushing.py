"""An engine and a sandbox to push between, with a data source and a target of its own a test."""

import csv
import io
import itertools
from collections import Counter
from contextlib import contextmanager

import psutil
import pytest

from console.client.admin import Hello
from console.client.audit import ListPushes
from console.client.holds import Revoke
from console.client.pushes import PreviewPush, PushRequest, RunPush, SendOptions, SendPush
from console.client.targets import ListTargets
from console.config.target import Target
from console.sandbox import Sandbox
from tests.support.engine import tabops_in
from tests.support.sandbox import environment_for

ENTITLEMENT = '"Extract"."Entitlement"'
REGIONS = ("EMEA", "NA", "LATAM", "APAC")
STAFF = [(f"user{number}", REGIONS[number % 4]) for number in range(10)]
LONG_AGO = 1_700_000_000


def as_csv(rows, header=("username", "region")):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    return text.getvalue()


class Site:
    def __init__(self, tabops, sandbox, folder):
        self.tabops, self.sandbox, self.folder = tabops, sandbox, folder
        self._numbers = itertools.count(1)

    def file(self, rows, header=("username", "region")):
        path = self.folder / f"rows{next(self._numbers)}.csv"
        path.write_text(as_csv(rows, header))
        return path

    def table(self, rows=STAFF, live=None, **settings):
        """A new data source with these entitlements, and a target on it."""
        name = f"t{next(self._numbers)}"
        asset = self.sandbox.add_live_source(
            f"Sales {name}",
            entitlements=rows,
            updated_at=LONG_AGO,
            **{"fact_rows": 8} | (live or {}),
        )
        table = Table(self, name, asset)
        table.configure(**settings)
        return table


class Table:
    def __init__(self, site, name, asset):
        self.site, self.name, self.asset = site, name, asset
        self.call, self.run = site.tabops.call, site.tabops.run

    def configure(self, **settings):
        place = {"environment": "prod", "datasource": self.asset.id, "table": "Extract.Entitlement"}
        self.site.tabops.configure("targets", self.name, Target(**place | settings))

    def served(self):
        return Counter(self.site.sandbox.query(self.asset, f"SELECT * FROM {ENTITLEMENT}"))

    def holds(self, rows):
        assert self.served() == Counter(rows)
        return True

    def write_outside(self, sql):
        self.site.sandbox.execute(self.asset, sql.format(ENTITLEMENT))

    def jobs(self):
        return [job for job in self.site.sandbox.jobs.values() if job.asset is self.asset]

    def request(self, rows=None, header=("username", "region"), where=(), **settings):
        upload = None
        if rows is not None:
            upload = self.site.tabops.client.upload_file(self.site.file(rows, header)).id
        return PushRequest(target=self.name, settings=settings, upload=upload, where=list(where))

    def push(self, rows=None, force=False, revocations_only=False, **settings):
        options = SendOptions(force=force, revocations_only=revocations_only)
        return self.call(RunPush(request=self.request(rows, **settings), options=options))

    def preview(self, rows=None, **settings):
        return self.call(PreviewPush(request=self.request(rows, **settings)))

    def send(self, preview, **options):
        return self.call(SendPush(preview=preview.id, options=SendOptions(**options)))

    def roll_back(self, version=None):
        request = PushRequest(target=self.name, rollback=True, version=version)
        return self.call(RunPush(request=request, options=SendOptions(force=True)))

    def revoke(self, user, force=False):
        return self.call(Revoke(user=user, targets=[self.name], options=SendOptions(force=force)))

    def trail(self):
        return self.call(ListPushes(target=self.name)).pushes

    def problem(self):
        return next(state.problem for state in self.call(ListTargets()) if state.name == self.name)


def hyperds(site):
    children = psutil.Process(site.tabops.call(Hello()).pid).children()
    return [child for child in children if child.name().startswith("hyperd")]


@contextmanager
def running_site(folder, **settings):
    with Sandbox() as sandbox, tabops_in(folder / "home") as tabops:
        tabops.configure("environments", "prod", environment_for(sandbox, folder, **settings))
        yield Site(tabops.start(), sandbox, folder)


@pytest.fixture(scope="module")
def shared_site(tmp_path_factory):
    with running_site(tmp_path_factory.mktemp("pushing")) as site:
        yield site


@pytest.fixture
def site(shared_site):
    """The module's engine and sandbox, with no fault left on."""
    yield shared_site
    shared_site.sandbox.faults.reset()
