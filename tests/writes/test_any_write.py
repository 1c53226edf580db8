"""A write that is no push, to show all that a new kind must supply."""

import json
import secrets

import pytest
from msgspec import Struct

from console.activity import Activity
from console.client.audit import WriteRecord
from console.config.file import ConfigFile
from console.errors import InputError, TabopsError
from console.store import pushes
from console.store.database import Store
from console.units import timestamp
from console.writes.journal import WriteKind
from console.writes.outcome import Outcome
from console.writes.steps import Writes

DONE = Outcome("verified", "yes", "Renamed.", 0)


class RenameState(Struct):
    subject: tuple[str, str]


class Rename:
    subject = ("server", "workbook")

    def __init__(self, by="ana", is_answered=True):
        self.id, self.is_answered, self.is_closed = secrets.token_hex(4), is_answered, False
        self.record = WriteRecord(
            started_at=timestamp(), by=by, kind="rename", target=None, environment="prod",
            state="sending",
        )  # fmt: skip

    async def locate(self): ...
    async def plan(self, progress): ...
    async def guard(self): ...
    async def require_current(self): ...

    async def describe(self):
        return self

    async def prepare(self):
        return RenameState(self.subject)

    async def send(self, write, progress):
        if not self.is_answered:
            raise TabopsError("The answer was lost.")

    async def verify(self):
        return DONE

    async def result(self, record, *, is_stale):
        return record

    async def close(self):
        self.is_closed = True


async def settle(write, progress):
    await write.conclude(Rename().verify())


@pytest.fixture
async def writes(tmp_path):
    config = tmp_path / "config.toml"
    config.write_text(
        '[environments.prod]\nurl = "https://tableau.example.com"\n'
        'token_name = "t"\ntoken_file = "prod.token"\n'
    )
    async with Store.open(tmp_path / "store") as store:
        writes = Writes(ConfigFile(config), store, Activity())
        kind = WriteKind(WriteRecord, RenameState, settle, lambda record: None, "tabops writes")
        writes.journal.kinds["rename"] = kind
        yield writes


async def trail(writes):
    async with writes.journal.store.read() as db:
        rows = await db.execute_fetchall("SELECT record FROM writes ORDER BY id")
    return [json.loads(record) for (record,) in rows]


async def test_an_open_write_is_settled_before_the_next_and_is_no_push(writes):
    assert (await writes.run(Rename(is_answered=False))).state == "sending"
    assert (await writes.run(Rename())).state == "verified"
    assert [record["state"] for record in await trail(writes)] == ["verified", "verified"]
    async with writes.journal.store.read() as db:
        assert (await pushes.page(db, None, None, 0, 10)).total == 0


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE open_writes SET state = 'not JSON'",
        "UPDATE open_writes SET state = '{}'",
        "UPDATE open_writes SET format = 2",
        "UPDATE writes SET record = json_set(record, '$.kind', 'from a newer release')",
        "UPDATE writes SET record = json_remove(record, '$.started_at')",
    ],
)
async def test_an_open_write_that_cannot_be_read_is_closed_as_unknown(writes, damage):
    await writes.run(Rename(is_answered=False))
    async with writes.journal.store.write() as db:
        await db.execute(damage)
    assert await writes.journal.open_writes() == []
    (record,) = await trail(writes)
    assert (record["state"], record["applied"], record["by"]) == ("failed", "unknown", "ana")
    assert "cannot read" in record["message"]


async def test_a_preview_is_confirmed_once_and_by_its_caller_alone(writes):
    preview = await writes.preview(Rename(), "")
    with pytest.raises(InputError):
        writes.previews.get("bob", preview.id, Rename)
    operation = writes.previews.get("ana", preview.id, Rename)
    assert (await writes.confirm(preview.id, operation, "")).state == "verified"
    with pytest.raises(InputError):
        writes.previews.get("ana", preview.id, Rename)


async def test_previews_evict_only_those_of_the_same_caller(writes):
    anas = await writes.preview(Rename("ana"), "")
    bobs = [await writes.preview(Rename("bob"), "") for _ in range(17)]
    assert writes.previews.get("ana", anas.id, Rename) is anas and not anas.is_closed
    assert [each.is_closed for each in bobs] == [True] + [False] * 16
