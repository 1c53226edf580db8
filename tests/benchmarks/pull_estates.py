"""The servers that the pull benchmarks run against."""

import io
import json
import re
import subprocess
import zipfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

import requests

from console.config.environment import Environment, Repository
from console.documents.container import is_document_member
from console.sandbox.content import Packing, Stored, pack
from tests.support.engine import COMMAND
from tests.support.needs import corpus_files

FORMULA = re.compile(rb"""<calculation class=.tableau. formula=['"]""")
CUSTOM_SQL = re.compile(rb"""relation [^<>]*type=.text.[^<>]*(?<!/)>(?:<!\[CDATA\[)?""")


def varied(xml, number):
    """No document, formula or query is the same in two copies, so no cache can help."""
    for start in (FORMULA, CUSTOM_SQL):
        xml = start.sub(lambda found: found[0] + b"/* %d */ " % number, xml)
    return xml + b"\n<!-- copy %d -->\n" % number


@cache
def members_of(path):
    """As a server sends it without extracts, so that the sandbox need not pack it each time."""
    with zipfile.ZipFile(io.BytesIO(Stored(path).download(Packing(extract=False)))) as archive:
        return [(name, archive.read(name)) for name in archive.namelist()]


def write_copy(folder, originals, number):
    path = originals[number % len(originals)]
    if zipfile.is_zipfile(path):
        members = members_of(path)
        data = pack([(n, varied(d, number) if is_document_member(n) else d) for n, d in members])
    else:
        data = varied(path.read_bytes(), number)
    project = folder / f"Project {number // 100}"
    project.mkdir(parents=True, exist_ok=True)
    (project / f"{path.stem} {number}{path.suffix}").write_bytes(data)


def corpus_copies(folder, count):
    if not (originals := corpus_files()):
        raise SystemExit("This benchmark needs ../shared/corpus.")
    with ProcessPoolExecutor() as pool:
        list(pool.map(partial(write_copy, folder, originals), range(count), chunksize=50))
    return folder


class Server:
    def __init__(self, facts, pid):
        self.facts, self.pid = facts, pid

    def environment(self, *, repository=False):
        facts = self.facts
        return Environment(
            **{key: facts[key] for key in ("url", "token_name", "token_file")},
            repository=Repository(**facts["repository"]) if repository else None,
        )

    def control(self, method, path):
        secret = Path(self.facts["token_file"]).read_text().strip()
        with requests.Session() as session:
            session.trust_env = False
            reply = session.request(
                method,
                f"{self.facts['url']}/sandbox/{path}",
                headers={"Authorization": f"Bearer {secret}"},
            )
        reply.raise_for_status()
        return reply.json()

    def take_traffic(self):
        """What was asked since the last call."""
        return self.control("DELETE", "traffic")


@contextmanager
def sandbox_process(*options):
    command = [*COMMAND, "sandbox", "--json", *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Server(json.loads(process.stdout.readline()), process.pid)
        finally:
            process.terminate()
