"""A large estate in which every asset is inspected, in a minute or so.

A real engine lists the sandbox. Inspecting 100,000 files would take several minutes more, so one
file of each design is really inspected, and SQL stores that result for every asset of the design.
A reader of a published source gets its own source's URL name. Views are drawn at random. The
engine then closes all the lineage itself, as it does after an upgrade.
"""

import random
import socket
import sqlite3
import time
from contextlib import closing, contextmanager
from dataclasses import replace

import msgspec

from console.client.insight import FindUses
from console.client.pulls import ListEnvironments, SteerPulls
from console.documents import model
from console.documents.examination import examine, pack, unpack_document
from console.documents.index import fold
from console.sandbox import Sandbox
from console.sandbox.designs import Designed
from console.units import timestamp
from tests.benchmarks.pull_estates import sandbox_process
from tests.support.engine import tabops_in, wait_until

_ANY_SOURCE = "AnyPublishedSource"
# So that Today has work to do: one asset in 200 has failed, and one reader in 100 has no source.
_TROUBLE = """
    UPDATE assets SET last_result = 'FAILURE', error = 'It is not XML.', cause = 'corrupt file'
    WHERE key % 200 = 0;
    UPDATE dependencies SET name = 'gone' || (asset % 7), label = 'Gone' || (asset % 7)
    WHERE published = 1 AND asset % 100 = 1;
"""


@contextmanager
def inspected_estate(folder, assets):
    """A running engine with its pulls paused. A `folder` from an earlier run is used again."""
    folder.mkdir(parents=True, exist_ok=True)
    port_file = folder / "port"
    is_built = port_file.exists()
    port = port_file.read_text() if is_built else _free_port()
    options = "--latency", "100ms", "--port", port, "--token-file", folder / "token"
    with (
        sandbox_process("--assets", assets, *options) as server,
        tabops_in(folder / "home") as tabops,
    ):
        if not is_built:
            tabops.configure("environments", "prod", server.environment())
            _list(tabops, assets)
            _store_inspections(tabops.home.store, assets)
        began = time.perf_counter()
        tabops.start().call(FindUses(name="orders", limit=1, chains=True))
        tabops.seconds_to_first_answer = time.perf_counter() - began
        tabops.call(SteerPulls(action="pause"))
        port_file.write_text(port)
        yield tabops


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return str(probe.getsockname()[1])


def _list(tabops, assets):
    def is_listed():
        time.sleep(0.2)
        state = tabops.call(ListEnvironments())[0]
        return state.counts.assets == assets and not state.shallow

    tabops.start()
    wait_until(is_listed, "the listing", seconds=1800)
    tabops.call(SteerPulls(action="pause"))
    tabops.stop()


def _results(assets):
    """Each asset's LUID, packed document, rows of lineage and examination."""
    examined = {}
    with Sandbox(assets=assets) as sandbox:
        listed = sandbox.estate.assets()
    for asset in listed:
        design, source = asset.content.base, asset.content.base.published
        if source:
            design = replace(design, caption="Published", published=_ANY_SOURCE)
        if (key := (asset.kind, repr(design))) not in examined:
            result = examine(Designed(asset.kind, design, 1).document(), None, asset.kind)
            examined[key] = result, msgspec.json.encode(unpack_document(result.document))
        result, text = examined[key]
        document, rows = result.document, result.dependencies
        if source:
            text = text.replace(_ANY_SOURCE.encode(), source.encode())
            document = pack(msgspec.json.decode(text))
            rows = [(*row[:2], fold(source), *row[3:6], source, *row[7:]) for row in rows]
        yield asset.id, document, rows, result


def _store_inspections(path, assets):
    rng, version, now = random.Random(0), model.INSPECTOR_VERSION, timestamp()
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA cache_size = -500000")
        listed = db.execute("SELECT id, key, site_key, kind = 'workbook', folded_url FROM assets")
        places = {luid: place for luid, *place in listed}
        for table in ("deep_queue", "dependencies", "inspections", "source_fields", "usage"):
            db.execute(f"DELETE FROM {table}")
        words = []
        for luid, document, rows, result in _results(assets):
            key, site, is_workbook, url_name = places[luid]
            inspection = key, site, version, result.content_digest, result.unresolved, document
            db.execute("INSERT INTO inspections VALUES (?, ?, ?, ?, ?, ?)", inspection)
            db.executemany(
                f"INSERT INTO dependencies VALUES ({', '.join('?' * 14)})",
                [(key, site, *row) for row in rows],
            )
            if result.offered_fields:
                fields = "".join(f"\x1f{name}\x1f" for name in result.offered_fields)
                source = key, site, url_name, fields
                db.execute("INSERT INTO source_fields VALUES (?, ?, ?, ?)", source)
            usage = key, site, is_workbook, int(rng.paretovariate(0.7)) - 1
            db.execute("INSERT INTO usage VALUES (?, ?, ?, 1, ?, NULL, NULL, NULL)", usage)
            words.append((key, result.words))
        db.executemany("INSERT INTO words (rowid, text) VALUES (?, ?)", sorted(words))
        db.execute(
            """UPDATE assets SET last_result = 'SUCCESS', last_pulled_at = ?, is_owed = 0,
            is_running = 0, inspector_version = ?""",
            (now, version),
        )
        db.executescript(_TROUBLE)
