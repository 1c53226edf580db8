"""Looks at the data source before a push: may it be updated, what is its table, what is in it."""

import asyncio
from contextlib import suppress

from msgspec.structs import replace

from console.client.pushes import Baseline
from console.documents.model import Document, DocumentError
from console.errors import InputError, RefusedError
from console.names import is_named
from console.push.context import PushContext
from console.push.plan.locate import LocatedSource, NoSuchDataSourceError
from console.push.plan.table_baseline import TableBaseline, rehearsed, unread_baseline
from console.push.request import CheckedRequest
from console.push.sources import HyperColumn, table_columns
from console.push.table import readback, rows, versions
from console.push.table.layout import (
    Layout,
    Model,
    Route,
    choose_tables,
    describe,
    modelled_columns,
    read_model,
    split_table,
    tables_named,
    with_types,
)
from console.push.table.readback import Package, ServedTable, UnreadableError
from console.push.table.workspace import HyperError, Workspace
from console.store import inspections, pushed_tables, pushes
from console.store.pushed_tables import PushedTable
from console.tableau import listing
from console.tableau.errors import NotFoundError, PassingError, SetupError, TableauError
from console.tableau.records import Priority, ServerAsset


class BaselineReader:
    def __init__(
        self,
        context: PushContext,
        space: Workspace,
        request: CheckedRequest,
        located: LocatedSource,
    ) -> None:
        self._context, self._space = context, space
        self._request, self._target, self._located = request, request.target, located
        self._gateway = context.gateway(located.environment)
        self._limit = int(request.target.read_back_mb * readback.MEGABYTE)
        self._known: list[PushedTable] = []
        self._model: Model | None = None
        self._package: Package | None = None
        self._unread: str | None = None
        # Why the data source is not downloaded, unless a baseline is asked for.
        self._too_large: str | None = None
        self._account = ""
        self._served_model: Model | None = None
        self._tables: list[ServedTable] = []

    def share(self, first: "BaselineReader") -> None:
        """Takes the place of `recall` and `fetch`, for a further table of the same data source."""
        self._known, self._model, self._account = first._known, first._model, first._account
        self._package, self._served_model = first._package, first._served_model
        self._unread, self._too_large = first._unread, first._too_large

    async def recall(self) -> Layout | None:
        """The layout by the store alone: a guess to start loading on while the server is asked."""
        located = self._located
        async with self._context.store.read() as db:
            self._known = await pushed_tables.of_datasource(
                db, located.environment, located.server, located.id
            )
            document = await inspections.current_document(db, located.key) if located.key else None
        with suppress(InputError):
            self._model = Model.of(document) if document else None
            layout = await self._modelled(Route())
            return layout if layout.columns else None
        return None

    async def fetch(self, *, was_small: bool) -> None:
        """Ask the server. A data source that `was_small` is downloaded before its size is known."""
        is_early = was_small and self._limit and not self._request.read_baseline
        early = asyncio.create_task(self._download(self._limit)) if is_early else None
        try:
            if problem := readback.size_problem(
                await self._sized(await self._asset()), self._limit
            ):
                self._package, self._unread = None, problem
            else:
                await (early or self._download(self._limit))
            if self._request.read_baseline and self._unread == readback.too_large(self._limit):
                self._too_large = self._unread
                await self._download(readback.NO_LIMIT)
        finally:
            if early:
                early.cancel()
                await asyncio.gather(early, return_exceptions=True)

    async def conclude(self) -> TableBaseline:
        return await self._with_baseline(*await self._find_table())

    async def layout(self) -> Layout:
        """Takes the place of `conclude` where the rows are not needed."""
        return (await self._find_table())[0]

    async def _find_table(self) -> tuple[Layout, Route, ServedTable | None]:
        if not self._served_model:
            await self._read_model()
        if self._model and (refusal := self._model.refusal):
            raise RefusedError(
                f"{self._located.name} cannot take pushes. {refusal} "
                "Make one that can with `tabops build` and `tabops publish`."
            )
        route = await self._route()
        served = await self._served(route)
        if served:
            columns = await self._space.run(table_columns, served.attached)
            layout = self._describe(served.schema, served.name, columns, route)
        else:
            layout = await self._modelled(route)
        return layout, route, served

    async def read_for_publication(
        self, document: Document | None, columns: list[HyperColumn]
    ) -> TableBaseline:
        """Takes the place of `conclude`, as the new file says what the table is."""
        if self._located.id and not self._served_model:
            # The last pull's model may be older than the filter that this publish would lose.
            self._model = None
            await self._read_model()
        schema, name = (part or "Extract" for part in split_table(self._target))
        self._model = Model.of(document) if document else None
        layout = self._describe(schema, name, columns, Route())
        served = None
        if not self._located.id:
            self._unread = "the data source is new"
        elif self._package:
            with suppress(InputError):
                served = await self._served(Route())
            old = await self._space.run(table_columns, served.attached) if served else []
            if not rows.same_columns(old, columns):
                served, self._unread = None, "the published table has other columns"
        return await self._with_baseline(layout, Route(), served)

    async def _asset(self) -> ServerAsset:
        located, gateway = self._located, self._gateway
        asset, account = await asyncio.gather(
            gateway.asset(located.site, "datasource", located.id, priority=Priority.PUSH),
            self._context.site_users.account(gateway, located.site),
        )
        self._account = account.name
        if not asset or not is_named(self._target.datasource, asset.id, asset.name):
            raise NoSuchDataSourceError(
                f"{located.name} is no longer on the server. "
                "Publish it, or name another data source."
            )
        updates = not (self._request.publication or self._request.only_reads)
        if updates and asset.owner_id not in (None, account.id):
            account = await self._context.site_users.account(gateway, located.site, afresh=True)
            if asset.owner_id != account.id:
                raise RefusedError(
                    f"{located.name} belongs to {asset.owner or 'another user'}, and only its "
                    f"owner may update its data. Make {account.name} the owner in Tableau."
                )
        return asset

    async def _sized(self, asset: ServerAsset) -> ServerAsset:
        """A data source's own record may lack its size, and none must not count as small."""
        if asset.size_mb is not None or not self._limit:
            return asset
        size = await listing.size_mb(self._gateway.channel(self._located.site), asset)
        return replace(asset, size_mb=size)

    async def _download(self, limit: int) -> None:
        located, folder = self._located, self._space.folder
        try:
            self._package = await readback.download(
                self._gateway, located.site, located.id, limit, folder
            )
        except UnreadableError as error:
            self._unread = str(error)
        except PassingError as error:
            # A revocation does not wait for a baseline. Any other push needs its guards.
            if self._request.kind != "revoke":
                raise
            self._unread = f"the download failed ({error.cause})"

    async def _read_model(self) -> None:
        located = self._located
        try:
            if self._package:
                self._model = await asyncio.to_thread(read_model, self._package.xml)
            elif not self._model and not located.deep_pull_failed:
                document = await self._gateway.document(
                    located.site, "datasource", located.id, priority=Priority.PUSH
                )
                self._model = await asyncio.to_thread(read_model, document.content)
        except (PassingError, SetupError, NotFoundError):
            raise
        except (TableauError, DocumentError):
            # Pushes still work: the last copy or the target has to describe the table.
            pass
        self._served_model = self._model

    async def _route(self) -> Route:
        connections = self._model.shape.connections if self._model else []
        wanted = self._target.connection
        if len(connections) < 2:
            return Route("" if self._model else wanted or "")
        listed = await self._gateway.connections(self._located.site, self._located.id)
        tables = self._model.shape.tables if self._model else []
        holders = {each.connection for each in tables_named(tables, self._target)}
        # REST does not name a connection as the .tds does, so they are paired by their order.
        routes = [
            Route(remote.id, local.name, local.database, len(holders) > 1)
            for remote, local in zip(listed, connections, strict=False)
        ]
        chosen = [r for r in routes if (wanted in (r.id, r.name) if wanted else r.name in holders)]
        if len(chosen) != 1:
            choices = ", ".join(f"{route.name} ({route.id})" for route in routes)
            raise InputError(
                f"{self._located.name} has several connections. "
                f"Set connection to one of: {choices}."
            )
        return chosen[0]

    async def _served(self, route: Route) -> ServedTable | None:
        if not self._package:
            return None
        try:
            tables = self._tables = await self._space.run(readback.served_tables, self._package)
        except HyperError:
            self._unread = "the downloaded Hyper file cannot be opened"
            return None
        if route.file:
            tables = [table for table in tables if table.file == route.file]
        matches = choose_tables(tables, self._target, self._located.name) if tables else []
        if len(matches) != 1:
            self._unread = "the download does not hold the table's data"
            return None
        return matches[0]

    async def _modelled(self, route: Route) -> Layout:
        """The table by the .tds, the last pushed copy and the target, as far as each goes."""
        target, name = self._target, self._located.name
        tables = self._model.shape.tables if self._model else []
        tables = [table for table in tables if route.name in ("", table.connection)]
        known = tables_named(self._known, target) if target.table else []
        if tables and (tables_named(tables, target) or not known):
            modelled = choose_tables(tables, target, name)[0]
            schema, table = modelled.schema, modelled.name
            columns = modelled_columns(modelled, await self._remembered(schema, table, route))
        else:
            schema, table = (known[0].schema, known[0].name) if known else self._spelled_out()
            columns = await self._remembered(schema, table, route)
        return self._describe(schema, table, columns and with_types(columns, target), route)

    def _spelled_out(self) -> tuple[str, str]:
        schema, table = split_table(self._target)
        if not (schema and table):
            raise InputError(
                f"The tables of {self._located.name} cannot be read. Name one as SCHEMA.TABLE."
            )
        return schema, table

    async def _remembered(self, schema: str, name: str, route: Route) -> list[HyperColumn]:
        async with self._context.store.read() as db:
            version = await pushed_tables.latest_version(db, self._table(schema, name, route).id)
        return versions.columns_of(version) if version else []

    def _describe(self, schema: str, name: str, columns: list[HyperColumn], route: Route) -> Layout:
        remembered = self._table(schema, name, route).user_column
        if columns and all(column.name != remembered for column in columns):
            remembered = None
        asked = self._request.overrides.get("user_column")
        choices = self._target.user_column, remembered, asked
        layout = describe(schema, name, columns, self._model, choices)
        if asked is not None and asked.casefold() != (layout.user_column or "").casefold():
            raise InputError(
                f"The user column of {layout.label} is {layout.user_column or 'set to none'}. "
                "Only a target's user_column can change that."
            )
        return layout

    def _table(self, schema: str, name: str, route: Route) -> PushedTable:
        located, place = self._located, (route.name or route.id, schema, name)
        saved = next((t for t in self._known if (t.connection, t.schema, t.name) == place), None)
        return PushedTable(
            saved.id if saved else 0,
            *(located.environment, located.server, located.site),
            *(located.id, located.name, located.project),
            *place,
            saved.user_column if saved else None,
        )

    async def _with_baseline(
        self, layout: Layout, route: Route, served: ServedTable | None
    ) -> TableBaseline:
        table = self._table(layout.schema, layout.name, route)
        baseline = TableBaseline(
            self._located,
            replace(table, user_column=layout.user_column),
            layout,
            route,
            self._account,
            model=self._model,
            served_model=self._served_model,
            served=self._tables,
        )
        async with self._context.store.read() as db:
            baseline.version = await pushed_tables.latest_version(db, table.id)
            if last := await pushes.last_change(db, table.id):
                baseline.last_change, baseline.is_in_doubt = last.id, last.applied == "unknown"
        if self._too_large or not served:
            baseline.rehearsed = await rehearsed(self._context, baseline)
        if served and self._package:
            baseline.before = served.attached
            baseline.digest, baseline.is_fresh = self._package.digest, True
            baseline.unread = self._too_large
            size = await self._space.run(rows.count, baseline.before)
            baseline.summary = Baseline(
                kind="server", description="the server's rows, read just now", rows=size
            )
        else:
            baseline.unread = self._unread
            baseline.summary = await unread_baseline(
                self._context, self._space, self._request, baseline
            )
        return baseline
