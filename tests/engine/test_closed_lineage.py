"""The closed lineage and the summed views follow any history, cycles and flows included."""

import random

import msgspec
import pytest

from console.documents.index import ANY, IndexDetail
from console.engine.insight.indexes import Indexes
from console.engine.insight.reach import find_reach, read_name
from console.store import usage
from console.store.database import Store
from console.store.dependencies import framed
from console.store.usage import Reading

NAMES = ["a", "b", "c"]
KINDS = ["datasource"] * 4 + ["workbook"] * 3 + ["flow"] * 2 + ["virtualconnection"]
URLS = ["one", "two", "three", "four", "five"]
QUESTIONS = [f"{table}{column}" for table in "tu" for column in ("", ".a", ".b", ".c", ".other")]


def some(rng, chance=0.4, among=NAMES):
    return {name for name in among if rng.random() < chance}


def random_row(rng, kind, published):
    used, doubtful, opaque = some(rng, 0.6), some(rng, 0.1), rng.random() < 0.1
    detail = IndexDetail(
        feeds={name: some(rng, 0.3) | some(rng, 0.1, [ANY]) for name in sorted(used)},
        may_feed={name: some(rng) for name in sorted(doubtful | ({ANY} if opaque else set()))},
    )
    name = rng.choice(URLS if published else "tu")
    project = rng.choice(["p", "q"]) if published == 2 else ""
    sets = ("".join(map(framed, each)) for each in (used, doubtful, ()))
    start = kind != "workbook", published, name, "", project, "", name, opaque
    return *start, *sets, msgspec.msgpack.encode(detail)


async def change_something(db, rng):
    key = rng.randrange(len(KINDS))
    kind, url, choice = KINDS[key], rng.choice(URLS), rng.random()
    if not await db.execute_fetchall("SELECT 1 FROM assets WHERE key = ?", (key + 1,)):
        await db.execute(
            """INSERT INTO assets (key, site_key, kind, id, folded_name, folded_url, project_id,
                folded_project, folded_owner, name, project, content_url)
            VALUES (?1, 1, ?2, ?1, ?3, ?3, 'p', '', '', '', '', '')""",
            (key + 1, kind, url),
        )
    elif choice < 0.7:
        await db.execute("REPLACE INTO inspections VALUES (?, 1, 1, '', 0, '')", (key + 1,))
        await db.execute("DELETE FROM dependencies WHERE asset = ?", (key + 1,))
        for published in (*rng.choices([0, 1, 1], k=2), *([2] if kind == "flow" else [])):
            row = key + 1, 1, *random_row(rng, kind, published)
            await db.execute(f"INSERT INTO dependencies VALUES ({','.join('?' * 14)})", row)
    else:
        deletion = "deleted_at = iif(deleted_at IS NULL, 'now', NULL)"
        edits = [deletion, f"folded_url = '{url}'", f"folded_name = '{url}'", "project_id = 'q'"]
        await db.execute(f"UPDATE assets SET {rng.choice(edits)} WHERE key = ?", (key + 1,))


async def answers(store):
    await Indexes(store).close_lineage()
    async with store.read() as db:
        found = [await find_reach(db, [1], await read_name(db, [1], name)) for name in QUESTIONS]
    return [(each.using, each.found) for each in found]


@pytest.fixture
async def store(tmp_path):
    async with Store.open(tmp_path / "store") as opened:
        async with opened.write() as db:
            await db.execute("INSERT INTO environments (name) VALUES ('prod')")
            await db.execute(
                """INSERT INTO sites (environment, id, content_url, name, server)
                VALUES ('prod', '', '', '', '')"""
            )
        yield opened


async def test_closing_after_each_change_gives_what_closing_afresh_does(store):
    rng, reached = random.Random(0), 0
    for _ in range(40):
        for _ in range(3):
            async with store.write() as db:
                await change_something(db, rng)
            await Indexes(store).close_lineage()
        followed = await answers(store)
        async with store.write() as db:
            await db.execute("INSERT INTO closure_index (closure_index) VALUES ('delete-all')")
            await db.execute("DELETE FROM closures")
            await db.execute("INSERT INTO closure_owed (asset) SELECT key FROM assets")
        assert followed == await answers(store)
        reached += sum(len(found) for _, found in followed)
    assert reached > 500


async def test_adding_up_the_views_of_what_changed_gives_those_of_the_whole_site(store):
    rng, seen = random.Random(1), set()
    counts = {str(key): Reading(2**key, None, None, "then") for key in range(1, len(KINDS) + 1)}

    async def added_up(db):
        await db.execute("INSERT OR IGNORE INTO usage_owed VALUES (1)")
        await usage.add_up(db, 1)
        return tuple(await db.execute_fetchall("SELECT * FROM usage"))

    async with store.write() as db:
        await usage.save_readings(db, 1, counts)
        for _ in range(300):
            await change_something(db, rng)
            in_part = await added_up(db)
            await usage.save_readings(db, 1, counts)
            assert in_part == await added_up(db)
            seen.add(in_part)
    assert len(seen) > 50
