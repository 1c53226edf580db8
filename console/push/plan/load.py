"""Loads a request's rows into SOURCE."""

import asyncio
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace
from tableauhyperapi import Connection

from console.errors import TabopsError
from console.hyper import drop_table
from console.limits import LONGEST_USER_NAME, PUSHED_FILE
from console.push import sources
from console.push.request import CheckedRequest
from console.push.sources import FileSource, HyperColumn, Loaded, QuerySource, ReadOptions, Source
from console.push.sources.sizes import check_cells
from console.push.sources.watching import snapshot
from console.push.table import rows
from console.push.table.conditions import column_named
from console.push.table.layout import Layout
from console.push.table.rows import SOURCE
from console.push.table.workspace import Workspace
from console.writes.progress import WriteProgress


def key_columns(request: CheckedRequest, columns: Sequence[HyperColumn]) -> list[HyperColumn]:
    return list(dict.fromkeys(column_named(columns, name) for name in request.target.key))


class Loader:
    """Can start on a guess at the columns, and loads again only if the guess was wrong."""

    def __init__(self, space: Workspace, request: CheckedRequest, progress: WriteProgress) -> None:
        self._space, self._request = space, request
        self._count_rows = partial(progress, "reading")
        self._source: Source | None = request.publication.source if request.publication else None
        self._outcomes: dict[frozenset[HyperColumn], Loaded | TabopsError] = {}

    async def load(self, layout: Layout) -> Loaded:
        columns = self._wanted(layout)
        if (outcome := self._outcomes.get(frozenset(columns))) is None:
            try:
                outcome = await self._space.run(self._load, columns, await self._open())
            except TabopsError as error:
                outcome = error
            self._outcomes = {frozenset(columns): outcome}
        if isinstance(outcome, TabopsError):
            raise outcome
        return outcome

    async def check_names(self, layout: Layout) -> None:
        """A column that the filter compares whole with a user's name holds nothing longer."""
        for column in self._wanted(layout):
            if column.name == layout.plain_user_column and column.is_text:
                label, cell = self._request.source_label, {rows.names_of([column]): column.name}
                await self._space.run(
                    check_cells, label, str(SOURCE), cell, LONGEST_USER_NAME, "a user's name"
                )

    async def load_as_found(self) -> tuple[Loaded, list[HyperColumn]]:
        source, types = await self._open(), self._request.target.columns

        def load(connection: Connection) -> tuple[Loaded, list[HyperColumn]]:
            drop_table(connection, SOURCE)
            loaded = sources.load_as_found(connection, SOURCE, source, types, self._count_rows)
            return loaded, sources.table_columns(connection, SOURCE)

        return await self._space.run(load)

    def _wanted(self, layout: Layout) -> list[HyperColumn]:
        columns = layout.columns
        if self._request.mode == "delete":
            # Tableau refuses a delete whose source has a column that the condition does not use.
            columns = key_columns(self._request, columns) or columns
        # A blank user is for its guard to report.
        return [replace(c, nullable=True) if c.name == layout.user_column else c for c in columns]

    def _load(self, connection: Connection, columns: list[HyperColumn], source: Source) -> Loaded:
        target = self._request.target
        by_key = self._request.mode == "delete" and bool(target.key)
        drop_table(connection, SOURCE)
        return sources.load(
            connection,
            SOURCE,
            columns,
            source,
            self._count_rows,
            ignore_extra=by_key or target.guards.allow_extra_columns,
        )

    async def _open(self) -> Source:
        request, target = self._request, self._request.target
        options = ReadOptions(
            sheet=target.sheet,
            table=target.source_table,
            encoding=target.encoding,
            date_order=target.date_order,
            decimal_mark=target.decimal_mark,
            column_map=target.map,
            is_pushed=True,
        )
        if self._source:
            return self._source
        if request.file:
            PUSHED_FILE.check(request.file.stat().st_size, request.file_name or "The file")
            self._source = FileSource(request.file, request.file_name, options)
        elif target.source:
            copy = self._space.folder / "source"
            await asyncio.to_thread(snapshot, target.source, copy)
            self._source = FileSource(copy, target.source, options)
        else:
            url = await asyncio.to_thread(target.source_url.read)
            self._source = QuerySource(url, target.query or "", options=options)
        return self._source
