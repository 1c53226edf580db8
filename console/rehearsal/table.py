"""The one small table that the updates are tried on."""

import secrets
import uuid
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tableauhyperapi import Connection, Inserter, TableName

from console.errors import TabopsError
from console.push.table import readback
from console.push.table.workspace import Workspace
from console.rehearsal.throwaways import Throwaways
from console.tableau.records import Job, ServerAsset

Row = tuple[str | None, ...]

COLUMNS = ("name", "value")
TARGET = {"target-schema": "Extract", "target-table": "Rehearsal"}
SOURCE = {"source-schema": "public", "source-table": "rows"}
INSERT = {"action": "insert", **SOURCE}
_JOB_SECONDS = 600
_LARGEST_DOWNLOAD = 10 * readback.MEGABYTE


def write_file(
    connection: Connection,
    folder: Path,
    schema: str,
    tables: Mapping[str, tuple[Sequence[str], Sequence[Row]]],
) -> Path:
    """A new Hyper file. Each table is its columns, all of text, and its rows."""
    path = folder / f"{secrets.token_hex(4)}.hyper"
    connection.catalog.create_database(path)
    connection.catalog.attach_database(path, "made")
    connection.execute_command(f'CREATE SCHEMA IF NOT EXISTS made."{schema}"')
    for name, (columns, rows) in tables.items():
        table = TableName("made", schema, name)
        described = ", ".join(f'"{column}" TEXT' for column in columns)
        connection.execute_command(f"CREATE TABLE {table} ({described})")
        with Inserter(connection, table) as inserter:
            inserter.add_rows(rows)
            inserter.execute()
    connection.catalog.detach_database("made")
    return path


async def _whole_file(space: Workspace, rows: Sequence[Row]) -> Path:
    tables = {TARGET["target-table"]: (COLUMNS, rows)}
    return await space.run(write_file, space.folder, TARGET["target-schema"], tables)


def has_failed(job: Job) -> bool:
    return job.state in ("failed", "cancelled")


class TrialTable:
    def __init__(self, throwaways: Throwaways, space: Workspace, asset: ServerAsset) -> None:
        self.throwaways, self.gateway, self.site = throwaways, throwaways.gateway, throwaways.site
        self.asset, self._space = asset, space

    @classmethod
    async def publish(
        cls, throwaways: Throwaways, space: Workspace, rows: Sequence[Row]
    ) -> "TrialTable":
        return cls(throwaways, space, await throwaways.publish(await _whole_file(space, rows)))

    async def republish(self, rows: Sequence[Row]) -> None:
        path = await _whole_file(self._space, rows)
        self.asset = await self.throwaways.publish(path, over=self.asset.id)

    async def submit(
        self, actions: Sequence[Mapping[str, Any]], rows: Sequence[Row], request_id: str = ""
    ) -> str:
        """`rows` are the payload, which has as many of the columns as they have values."""
        self.throwaways.require_writable()
        upload_id = None
        if rows:
            tables = {SOURCE["source-table"]: (COLUMNS[: len(rows[0])], rows)}
            path = await self._space.run(write_file, self._space.folder, "public", tables)
            upload_id = await self.gateway.upload(self.site, path)
        return await self.gateway.submit_update(
            self.site,
            self.asset.id,
            request_id=request_id or str(uuid.uuid4()),
            actions=[TARGET | dict(action) for action in actions],
            upload_id=upload_id,
        )

    async def finished(self, job_id: str) -> Job:
        job = await self.gateway.wait_for_job(self.site, job_id, timeout=_JOB_SECONDS)
        if job.state == "running":
            raise TabopsError(
                "Tableau's job did not finish in ten minutes. Check its backgrounders."
            )
        return job

    async def add_row(self) -> Row | None:
        """A new row, or None if the update is known not to have added it."""
        row = (secrets.token_hex(4), "new")
        if has_failed(await self.finished(await self.submit([INSERT], [row]))):
            return None
        rows = await self.rows_if_shown()
        return row if rows is None or row in rows else None

    async def rows_if_shown(self) -> Counter[Row] | None:
        try:
            return await self.rows()
        except readback.UnreadableError:
            return None

    async def rows(self) -> Counter[Row]:
        """What a download holds."""
        package = await readback.download(
            self.gateway, self.site, self.asset.id, _LARGEST_DOWNLOAD, self._space.folder
        )
        return await self._space.run(_rows_in, package)


def _rows_in(connection: Connection, package: readback.Package) -> Counter[Row]:
    for table in readback.served_tables(connection, package):
        if table.name == TARGET["target-table"]:
            found = connection.execute_list_query(f"SELECT * FROM {table.attached}")
            return Counter(map(tuple, found))  # type: ignore[arg-type]
    raise readback.UnreadableError("the download does not hold the table's data")
