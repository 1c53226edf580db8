"""Makes a plan: surveys the server while the source loads, then compares and checks."""

import asyncio
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace
from tableauhyperapi import Connection

from console.client.holds import Hold
from console.client.pushes import Downstream, Guard
from console.errors import InputError, TabopsError
from console.push.context import PushContext, WriteProgress
from console.push.plan import batch, guards
from console.push.plan.baseline import BaselineReader, TableBaseline
from console.push.plan.draft import Draft, Plan
from console.push.plan.load import Loader, key_columns
from console.push.plan.locate import LocatedSource, targets_of
from console.push.plan.preview import outline
from console.push.publish.publication import Publication
from console.push.request import CheckedRequest
from console.push.site_users import SiteUsers
from console.push.sources import HyperColumn, Loaded, SchemaMismatchError
from console.push.sources.watching import StillWrittenError
from console.push.table import actions, changes, readback, rows, versions
from console.push.table.conditions import column_named
from console.push.table.layout import Model, describe, split_table
from console.push.table.workspace import Workspace
from console.store import dependencies, holds, pushed_tables
from console.tableau.errors import TableauError


class NoUsersError(InputError):
    """The table is known to have no user column, so there is nobody in it to revoke."""


class HiddenUserError(InputError):
    """A table with no known user column names the user who is being revoked."""


class Planner:
    def __init__(self, context: PushContext) -> None:
        self._context = context
        self.site_users = SiteUsers(context.scratch)
        # The data sources whose rows could be read at their last push.
        self._small: set[tuple[str, str]] = set()

    async def plan(
        self, request: CheckedRequest, located: LocatedSource, progress: WriteProgress
    ) -> Plan:
        """Call it with the data source's lock held."""
        progress("reading")
        space = self._context.workspace()
        site_users = asyncio.create_task(self._site_users(request, located))
        try:
            draft = await self._read(request, located, space, progress)
            progress("comparing")
            has_seen = await self._read_visible_users(draft)
            if not draft.mismatch:
                await space.run(batch.draft_batch, draft, has_seen=has_seen)
            return await self._finish(draft, site_users)
        except BaseException:
            site_users.cancel()
            await space.close()
            raise

    async def read_baseline(self, request: CheckedRequest, located: LocatedSource) -> TableBaseline:
        """Check a target against the server without pushing to it."""
        async with self._context.workspace().closing() as space:
            reader = BaselineReader(self._context, self.site_users, space, request, located)
            await reader.recall()
            await reader.fetch(was_small=False)
            return await reader.conclude()

    async def holds_on(self, request: CheckedRequest, baseline: TableBaseline) -> list[Hold]:
        place = replace(request.target, schema=baseline.layout.schema, table=baseline.layout.name)
        names = {request.name or "", *targets_of(self._context, baseline.located, place)}
        async with self._context.store.read() as db:
            saved = await pushed_tables.find(db, baseline.table)
            return await holds.covering(db, saved.id if saved else None, names)

    async def _read(
        self,
        request: CheckedRequest,
        located: LocatedSource,
        space: Workspace,
        progress: WriteProgress,
    ) -> Draft:
        reader = BaselineReader(self._context, self.site_users, space, request, located)
        loader = Loader(space, request, progress)
        guess = await reader.recall()
        if request.publication:
            return await self._read_publication(request, request.publication, space, reader, loader)
        place = located.server, located.id
        fetching = asyncio.create_task(reader.fetch(was_small=place in self._small))
        try:
            if guess and request.reads_source:
                with suppress(TabopsError):
                    await loader.load(guess)
            await fetching
        finally:
            fetching.cancel()
        baseline = await reader.conclude()
        (self._small.discard if baseline.unread else self._small.add)(place)
        draft = Draft(request, space, baseline, await self.holds_on(request, baseline))
        try:
            await self._load(draft, loader)
        except SchemaMismatchError as error:
            hint = "" if error.missing else " To leave those out, add --allow-extra-columns."
            if error.missing and request.mode == "delete" and not request.target.key:
                hint = " To delete by some of the columns, name them with --key."
            draft.mismatch = f"{error}{hint}"
        if request.kind != "revoke" and draft.layout.columns:
            draft.key = key_columns(request, draft.layout.columns)
        return draft

    async def _load(self, draft: Draft, loader: Loader) -> None:
        request, layout = draft.request, draft.layout
        if request.kind == "rollback":
            await self._load_version(draft)
        elif request.user:
            await draft.space.run(_require_users, draft, request.user)
        elif layout.columns and request.reads_source:
            _note_load(draft, await loader.load(layout))
        elif request.reads_source:
            loaded, columns = await loader.load_as_found()
            if request.mode == "delete" and request.target.key:
                columns = key_columns(request, columns)
                loaded = await loader.load(replace(layout, columns=columns))
            user = layout.user_column and column_named(columns, layout.user_column).name
            draft.baseline.layout = replace(layout, columns=columns, user_column=user)
            _note_load(draft, loaded)
            draft.warnings.append(
                "The table's columns cannot be read, so the source's own are sent. If the job "
                "fails on a type, set it in the target's columns."
            )
        elif not layout.columns:
            named = [HyperColumn(name, kind) for name, kind in request.target.columns.items()]
            if not named:
                raise InputError("The table's columns cannot be read. Set the target's columns.")
            draft.baseline.layout = replace(layout, columns=named)

    async def _load_version(self, draft: Draft) -> None:
        async with self._context.store.read() as db:
            kept = await pushed_tables.versions(db, draft.baseline.table.id)
        version = versions.choose_version(
            kept, draft.request.version, is_in_doubt=draft.baseline.is_in_doubt
        )
        columns = draft.layout.columns
        if not rows.same_columns(versions.columns_of(version), columns):
            draft.mismatch = f"Version {version.id} has other columns than the table has now."
            return
        draft.request = draft.request.of_version(version.id)
        draft.rows_read = await versions.restore(
            self._context.store, draft.space, version, rows.SOURCE, columns
        )

    async def _read_publication(
        self,
        request: CheckedRequest,
        publication: Publication,
        space: Workspace,
        reader: BaselineReader,
        loader: Loader,
    ) -> Draft:
        loaded, columns = await loader.load_as_found()
        if publication.existing:
            await reader.fetch(was_small=False)
        schema, name = split_table(request.target)
        schema, name = schema or "Extract", name or "Extract"
        model = Model.of(publication.document) if publication.document else None
        remembered = reader.remembered_user_column(schema, name)
        known = remembered if any(column.name == remembered for column in columns) else None
        layout = describe(schema, name, columns, model, (request.target.user_column, known))
        baseline = await reader.conclude_publication(layout)
        draft = Draft(request, space, baseline, await self.holds_on(request, baseline))
        draft.key, draft.warnings = key_columns(request, columns), list(publication.warnings)
        _note_load(draft, loaded)
        return draft

    async def _read_visible_users(self, draft: Draft) -> bool:
        """A revocation that cannot download still looks for spellings among the visible rows."""
        layout, located = draft.layout, draft.baseline.located
        if not (draft.request.user and draft.baseline.unread and layout.captions):
            return False
        column = column_named(layout.columns, layout.user_column or "")
        caption = layout.captions[layout.columns.index(column)]
        with suppress(TabopsError):
            seen = await self._context.gateway(located.environment).query(
                located.site, located.id, [caption]
            )
            await draft.space.run(readback.load_seen, seen, [column], draft.space.folder)
            return True
        return False

    async def _site_users(self, request: CheckedRequest, located: LocatedSource) -> Path | None:
        if request.mode == "delete":
            return None
        with suppress(TableauError):
            return await self.site_users.user_names(
                self._context.gateway(located.environment), located.site
            )
        return None

    async def _finish(self, draft: Draft, site_users: "asyncio.Task[Path | None]") -> Plan:
        located = draft.baseline.located
        environment = self._context.config.settings.environment(located.environment)
        stops = await draft.space.run(_check, draft, environment.payload_limit_mb)
        async with self._context.store.read() as db:
            readers = (
                await dependencies.downstream_workbooks(db, located.key) if located.key else []
            )
        downstream = [
            Downstream(id=w.id, name=w.name, project=w.project, url=w.url, has_extract=w.extract)
            for w in readers
        ]
        preview = outline(draft, stops, environment, downstream)
        dashboards = {workbook.id: workbook.dashboards for workbook in readers}
        return Plan(draft, preview, dashboards, site_users)


def _require_users(connection: Connection, draft: Draft, user: str) -> None:
    layout = draft.layout
    if not layout.user_column:
        problem = f"{layout.label} of {draft.baseline.located.name} has no known user column"
        for column in layout.columns if layout.may_hide_users and draft.has_baseline else ():
            if column.is_text and changes.spellings(
                connection, [draft.before], column.name, [user]
            ):
                raise HiddenUserError(
                    f"{problem}, and its column {column.name} names the user. Set user_column on "
                    'a target for it ("" for none).'
                )
        is_clear = not layout.may_hide_users or draft.baseline.summary.kind == "server"
        raise (NoUsersError if is_clear else InputError)(
            f"{problem}. Set the target's user_column."
        )
    if not layout.columns:
        kind_of = draft.request.target.columns.get(layout.user_column, "TEXT")
        draft.baseline.layout = replace(layout, columns=[HyperColumn(layout.user_column, kind_of)])


def _note_load(draft: Draft, loaded: Loaded) -> None:
    if draft.request.file_hash not in (None, loaded.sha256):
        # It was whole when it was noticed, and has been written to since.
        raise StillWrittenError(draft.request.source_label)
    draft.rows_read, draft.source_hash = loaded.rows, loaded.sha256
    draft.warnings += loaded.notes


def _check(connection: Connection, draft: Draft, limit_mb: int) -> list[Guard]:
    stops = guards.check(connection, draft)
    if draft.mismatch or draft.request.publication:
        return stops
    size = actions.write_payload(connection, draft.actions, draft.space.folder)
    return stops + guards.payload(size, limit_mb)
