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
from console.push.plan.locate import LocatedSource, split_table, targets_of
from console.push.plan.preview import outline
from console.push.plan.site_users import SiteUsers
from console.push.publish.publication import Publication
from console.push.request import CheckedRequest
from console.push.sources import HyperColumn, Loaded, SchemaMismatchError
from console.push.table import actions, changes, readback, rows, versions
from console.push.table.conditions import column_named
from console.push.table.layout import Model, describe
from console.push.table.workspace import Workspace
from console.push.targets.watching import StillWrittenError
from console.store import dependencies, holds, pushed_tables
from console.tableau.errors import TableauError


class NoUsersError(InputError):
    """The table is known to have no user column, so there is nobody in it to revoke."""


class HiddenUserError(InputError):
    """A table with no known user column names the user who is being revoked."""


class Planner:
    def __init__(self, parts: PushContext) -> None:
        self._parts = parts
        self.sites = SiteUsers(parts.scratch)
        # The data sources whose rows could be read at their last push.
        self._small: set[tuple[str, str]] = set()

    async def plan(
        self, order: CheckedRequest, found: LocatedSource, report: WriteProgress
    ) -> Plan:
        """Call it with the data source's lock held."""
        report("reading")
        space = self._parts.workspace()
        site_users = asyncio.create_task(self._site_users(order, found))
        try:
            draft = await self._read(order, found, space, report)
            report("comparing")
            has_seen = await self._read_visible_users(draft)
            if not draft.mismatch:
                await space.run(batch.draft_batch, draft, has_seen=has_seen)
            return await self._finish(draft, site_users)
        except BaseException:
            site_users.cancel()
            await space.close()
            raise

    async def survey(self, order: CheckedRequest, found: LocatedSource) -> TableBaseline:
        """Check a target against the server without pushing to it."""
        async with self._parts.workspace().closing() as space:
            surveyor = BaselineReader(self._parts, self.sites, space, order, found)
            await surveyor.recall()
            await surveyor.fetch(was_small=False)
            return await surveyor.conclude()

    async def holds_on(self, order: CheckedRequest, survey: TableBaseline) -> list[Hold]:
        place = replace(order.target, schema=survey.layout.schema, table=survey.layout.name)
        names = {order.name or "", *targets_of(self._parts, survey.found, place)}
        async with self._parts.store.read() as db:
            saved = await pushed_tables.find(db, survey.table)
            return await holds.covering(db, saved.id if saved else None, names)

    async def _read(
        self, order: CheckedRequest, found: LocatedSource, space: Workspace, report: WriteProgress
    ) -> Draft:
        surveyor = BaselineReader(self._parts, self.sites, space, order, found)
        loader = Loader(space, order, report)
        guess = await surveyor.recall()
        if order.publication:
            return await self._read_publication(order, order.publication, space, surveyor, loader)
        place = found.server, found.id
        fetching = asyncio.create_task(surveyor.fetch(was_small=place in self._small))
        try:
            if guess and order.reads_source:
                with suppress(TabopsError):
                    await loader.load(guess)
            await fetching
        finally:
            fetching.cancel()
        survey = await surveyor.conclude()
        (self._small.discard if survey.unread else self._small.add)(place)
        draft = Draft(order, space, survey, await self.holds_on(order, survey))
        try:
            await self._load(draft, loader)
        except SchemaMismatchError as error:
            hint = "" if error.missing else " To leave those out, add --allow-extra-columns."
            if error.missing and order.mode == "delete" and not order.target.key:
                hint = " To delete by some of the columns, name them with --key."
            draft.mismatch = f"{error}{hint}"
        if order.kind != "revoke" and draft.layout.columns:
            draft.key = key_columns(order, draft.layout.columns)
        return draft

    async def _load(self, draft: Draft, loader: Loader) -> None:
        order, layout = draft.order, draft.layout
        if order.kind == "rollback":
            await self._load_version(draft)
        elif order.user:
            await draft.space.run(_require_users, draft, order.user)
        elif layout.columns and order.reads_source:
            _note_load(draft, await loader.load(layout))
        elif order.reads_source:
            loaded, columns = await loader.load_as_found()
            if order.mode == "delete" and order.target.key:
                columns = key_columns(order, columns)
                loaded = await loader.load(replace(layout, columns=columns))
            user = layout.user_column and column_named(columns, layout.user_column).name
            draft.survey.layout = replace(layout, columns=columns, user_column=user)
            _note_load(draft, loaded)
            draft.warnings.append(
                "The table's columns cannot be read, so the source's own are sent. If the job "
                "fails on a type, set it in the target's columns."
            )
        elif not layout.columns:
            named = [HyperColumn(name, kind) for name, kind in order.target.columns.items()]
            if not named:
                raise InputError("The table's columns cannot be read. Set the target's columns.")
            draft.survey.layout = replace(layout, columns=named)

    async def _load_version(self, draft: Draft) -> None:
        async with self._parts.store.read() as db:
            kept = await pushed_tables.versions(db, draft.survey.table.id)
        version = versions.choose_version(
            kept, draft.order.version, is_in_doubt=draft.survey.is_in_doubt
        )
        columns = draft.layout.columns
        if not rows.same_columns(versions.columns_of(version), columns):
            draft.mismatch = f"Version {version.id} has other columns than the table has now."
            return
        draft.order = draft.order.of_version(version.id)
        draft.rows_read = await versions.restore(
            self._parts, draft.space, version, rows.SOURCE, columns
        )

    async def _read_publication(
        self,
        order: CheckedRequest,
        publication: Publication,
        space: Workspace,
        surveyor: BaselineReader,
        loader: Loader,
    ) -> Draft:
        loaded, columns = await loader.load_as_found()
        if publication.existing:
            await surveyor.fetch(was_small=False)
        schema, name = split_table(order.target)
        schema, name = schema or "Extract", name or "Extract"
        model = Model.of(publication.document) if publication.document else None
        remembered = surveyor.remembered_user_column(schema, name)
        known = remembered if any(column.name == remembered for column in columns) else None
        layout = describe(schema, name, columns, model, (order.target.user_column, known))
        survey = await surveyor.conclude_publication(layout)
        draft = Draft(order, space, survey, await self.holds_on(order, survey))
        draft.key, draft.warnings = key_columns(order, columns), list(publication.warnings)
        _note_load(draft, loaded)
        return draft

    async def _read_visible_users(self, draft: Draft) -> bool:
        """A revocation that cannot download still looks for spellings among the visible rows."""
        layout, found = draft.layout, draft.survey.found
        if not (draft.order.user and draft.survey.unread and layout.captions):
            return False
        column = column_named(layout.columns, layout.user_column or "")
        caption = layout.captions[layout.columns.index(column)]
        with suppress(TabopsError):
            seen = await self._parts.gateway(found.environment).query(
                found.site, found.id, [caption]
            )
            await draft.space.run(readback.load_seen, seen, [column], draft.space.folder)
            return True
        return False

    async def _site_users(self, order: CheckedRequest, found: LocatedSource) -> Path | None:
        if order.mode == "delete":
            return None
        with suppress(TableauError):
            return await self.sites.user_names(self._parts.gateway(found.environment), found.site)
        return None

    async def _finish(self, draft: Draft, site_users: "asyncio.Task[Path | None]") -> Plan:
        found = draft.survey.found
        environment = self._parts.config.settings.environment(found.environment)
        stops = await draft.space.run(_check, draft, environment.payload_limit_mb)
        async with self._parts.store.read() as db:
            readers = await dependencies.downstream_workbooks(db, found.key) if found.key else []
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
        problem = f"{layout.label} of {draft.survey.found.name} has no known user column"
        for column in layout.columns if layout.may_hide_users and draft.has_baseline else ():
            if column.is_text and changes.spellings(
                connection, [draft.before], column.name, [user]
            ):
                raise HiddenUserError(
                    f"{problem}, and its column {column.name} names the user. Set user_column on "
                    'a target for it ("" for none).'
                )
        is_clear = not layout.may_hide_users or draft.survey.baseline.kind == "server"
        raise (NoUsersError if is_clear else InputError)(
            f"{problem}. Set the target's user_column."
        )
    if not layout.columns:
        kind_of = draft.order.target.columns.get(layout.user_column, "TEXT")
        draft.survey.layout = replace(layout, columns=[HyperColumn(layout.user_column, kind_of)])


def _note_load(draft: Draft, loaded: Loaded) -> None:
    if draft.order.file_hash not in (None, loaded.sha256):
        # It was whole when it was noticed, and has been written to since.
        raise StillWrittenError(draft.order.source_label)
    draft.rows_read, draft.source_hash = loaded.rows, loaded.sha256
    draft.warnings += loaded.notes


def _check(connection: Connection, draft: Draft, limit_mb: int) -> list[Guard]:
    stops = guards.check(connection, draft)
    if draft.mismatch or draft.order.publication:
        return stops
    size = actions.write_payload(connection, draft.actions, draft.space.folder)
    return stops + guards.payload(size, limit_mb)
