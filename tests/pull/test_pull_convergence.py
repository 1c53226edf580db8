"""Whatever happens during pulls, a quiet one afterwards makes the store equal to the server."""

import random
from datetime import UTC, datetime

import pytest

from console.client.pulls import StartPull, SteerPulls
from console.documents.examination import content_digest
from console.units import timestamp
from tests.support.engine import wait_until
from tests.support.estate import (
    assets,
    connect,
    history,
    in_the_past,
    query,
    served_records,
    state,
    stored_records,
    watch_asset_writes,
)
from tests.support.sandbox import repository_for

PROJECTS = ["Default", "A", "A/B", "A/B/C", "D"]


class World:
    """Each public method is one step. Changes land between the requests of running pulls."""

    def __init__(self, engine, sandbox, chance):
        self.engine, self.sandbox, self.chance = engine, sandbox, chance
        self.estate, self.faults = sandbox.estate, sandbox.faults
        self.ever_deleted = set()

    def change(self):
        chance, estate = self.chance, self.estate
        asset, name = chance.choice(estate.assets()), f"Name {chance.randrange(20)}"
        site = asset.site.content_url
        binned = [each for each in estate.all_assets.values() if each.deleted]
        chance.choice(
            [
                lambda: estate.edit(asset),
                lambda: estate.edit(asset),
                lambda: estate.rename(asset, name),
                lambda: estate.move(asset, chance.choice(PROJECTS)),
                lambda: estate.change_owner(asset, chance.choice(["ana", "bo"])),
                lambda: estate.refresh_extract(asset),
                lambda: estate.add(asset.kind, name, site=site, project=chance.choice(PROJECTS)),
                lambda: estate.rename_project(estate.project("A/B", site), name),
                lambda: (self.ever_deleted.add(asset.id), estate.delete(asset)),
                lambda: (self.ever_deleted.add(asset.id), estate.delete(asset)),
                lambda: binned and estate.restore(chance.choice(binned)),
            ]
        )()

    def pull_amid_changes(self):
        self.change()
        skip = self.chance.randint(0, 6)
        self.faults.before("*", self.change, skip=skip, times=self.chance.randint(1, 6))
        before = len(history(self.engine, kind="shallow"))
        self.engine.call(StartPull(environment="prod"))
        wait_until(lambda: len(history(self.engine, kind="shallow")) > before, "the pull to begin")

    def switch_faults(self):
        self.faults.failure_rate = self.chance.choice([0, 0.1, 0.3])
        self.faults.shifting_pages = self.chance.random() < 0.5
        self.faults.metadata_moves_updated_at = self.chance.random() < 0.5
        self.chance.choice([self.estate.freeze_index, self.estate.thaw_index])()

    def expire_sessions(self):
        self.sandbox.accounts.expire_sessions()

    def cancel(self):
        self.engine.call(SteerPulls(action="cancel"))

    def restart(self):
        self.chance.choice([self.engine.kill, self.engine.stop])()
        self.engine.start()


@pytest.mark.parametrize(("source", "seed"), [("rest", 1), ("repository", 2)])
def test_the_store_ends_up_equal_to_the_server(engine, make_sandbox, tmp_path, source, seed):
    sandbox = in_the_past(make_sandbox(assets=60, seed=seed, sites=["", "hr"]))
    settings = {"repository": repository_for(sandbox, tmp_path)} if source == "repository" else {}
    world = World(engine, sandbox, random.Random(seed))
    steps = [
        *[world.change] * 20,
        *[world.pull_amid_changes] * 16,
        *[world.switch_faults] * 6,
        *[world.expire_sessions, world.cancel, world.restart] * 2,
    ]
    random.Random(seed).shuffle(steps)
    written = watch_asset_writes(engine)
    connect(engine, sandbox, **settings)
    for step in steps:
        step()
    sandbox.faults.reset()
    sandbox.estate.thaw_index()
    (quiet,) = engine.pull("prod")
    assert set() < {luid for luid, is_deleted in written() if is_deleted} <= world.ever_deleted
    served = sandbox.estate.assets()
    assert (quiet.state, quiet.source) == ("done", source)
    assert stored_records(engine) == served_records(sandbox)
    assert {(a.id, a.updated_at, a.last_result) for a in assets(engine).values()} == {
        (a.id, timestamp(datetime.fromtimestamp(a.updated_at, UTC)), "SUCCESS") for a in served
    }
    digests = "SELECT id, content_digest FROM assets JOIN inspections ON asset = key"
    assert dict(query(engine, f"{digests} WHERE deleted_at IS NULL")) == {
        asset.id: content_digest(asset.content.document()) for asset in served
    }
    counts = state(engine).counts
    assert (counts.assets, counts.queued, counts.failed) == (len(served), 0, 0)
