"""Publishes a whole data source: a push in all but how it is located, sent and verified."""

import asyncio
import shutil
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace
from tableauhyperapi import TableName

from console.client.pushes import Guard
from console.config.target import Target
from console.errors import RefusedError, TabopsError
from console.push.context import PushContext
from console.push.operation import PushOperation
from console.push.plan.draft import Draft
from console.push.plan.locate import LocatedSource, find
from console.push.publish import model_checks
from console.push.publish.file import PublishFile
from console.push.publish.restored import restored_access
from console.push.request import CheckedRequest
from console.push.send import published
from console.push.send.state import OpenPush
from console.push.table import actions, readback, rows
from console.tableau.errors import OutcomeUnknownError
from console.writes.progress import WriteProgress


class PublishOperation(PushOperation):
    def __init__(
        self,
        context: PushContext,
        requests: list[CheckedRequest],
        file: PublishFile,
        place: LocatedSource,
        target_to_save: Target,
        pull: Callable[[str], Awaitable[object]],
    ) -> None:
        """There is a request for each table that grants access."""
        super().__init__(context, requests[0])
        self.requests, self._file, self._place = requests, file, place
        self._target_to_save, self._pull = target_to_save, pull

    async def locate(self) -> None:
        self._located = self._place
        if self._located.id:
            by_id = replace(self.request.target, datasource=self._located.id)
            self._located = await find(self._context, by_id)

    def _keeps_live_rows(self, draft: Draft) -> bool:
        return self._file.is_facts_only and not self._file.row_filter.is_fact(draft.layout.place)

    async def _draft_batch(self, draft: Draft) -> None:
        # A hold on the publish's target covers every table that the publish replaces.
        draft.holds += [hold for hold in draft.batch[0].holds if hold not in draft.holds]
        if self._keeps_live_rows(draft):
            await _take_live_rows(draft)
        await super()._draft_batch(draft)

    async def _check(self, draft: Draft) -> list[Guard]:
        restored = await restored_access(self._context, draft)
        return [*filter(None, [restored]), *await super()._check(draft)]

    async def _check_whole(self, drafts: list[Draft]) -> list[Guard]:
        stops = [model_checks.lost_filter(drafts[0])]
        if not self.request.overrides.get("model_checked"):
            stops.append(await model_checks.unchecked_model(self._context, drafts[0]))
        return list(filter(None, stops))

    async def _file_to_send(self) -> Path:
        """The file, with the rows that were previewed wherever those are not its own."""
        changed = [
            draft for draft in self.drafts if draft.held_rows or self._keeps_live_rows(draft)
        ]
        for draft in changed:
            kept, table = draft.space.folder / actions.PAYLOAD, TableName(*draft.layout.place)
            await draft.space.run(actions.write_table, rows.SOURCE, kept, "rows")
            await self._context.hyper.run(partial(self._file.set_rows, table=table, rows=kept))
        return await asyncio.to_thread(self._file.repacked) if changed else self._file.path

    async def _submit(
        self, write: OpenPush, saving: Awaitable[None], progress: WriteProgress
    ) -> None:
        await saving
        located, path = self._place, await self._file_to_send()
        await self._submitter.record_request()
        progress("uploading")
        try:
            with self._saving_target():
                asset = await self._context.gateway(located.environment).publish(
                    located.site,
                    path,
                    name=located.name,
                    project_id=located.project_id,
                    overwrite=bool(located.id),
                    progress=partial(progress, "uploading"),
                )
        except OutcomeUnknownError:
            return
        # The server has the file now, so a failed pull must not be taken for a failed publish.
        with suppress(TabopsError):
            await self._pull(located.environment)
        # The answer to a publish may give no size.
        size = path.stat().st_size // readback.MEGABYTE
        published.note_arrival(write, replace(asset, size_mb=asset.size_mb or size))

    @contextmanager
    def _saving_target(self) -> Iterator[None]:
        """Save first: if the answer is lost or the engine dies, `revoke` must know the table."""
        config, name = self._context.config, self.request.name or ""
        is_new = name not in config.settings.targets
        if is_new:
            config.save("targets", name, self._target_to_save)
        try:
            yield
        except TabopsError as error:
            if is_new and not isinstance(error, OutcomeUnknownError):
                config.remove("targets", name)
            raise

    async def close(self) -> None:
        shutil.rmtree(self._file.path.parent, ignore_errors=True)
        await super().close()


async def _take_live_rows(draft: Draft) -> None:
    """Put the server's rows in the place of the file's old ones."""
    baseline, label = draft.baseline, draft.layout.label
    if baseline.summary.kind != "server" and (not draft.has_baseline or baseline.is_in_doubt):
        raise RefusedError(
            f"{draft.request.source_label} was built with --facts-only, but the rows of {label} on "
            f"the server are not known. Baseline: {baseline.summary.description}. Add "
            "--read-baseline if the data source is only too large, or build with --entitlement."
        )
    columns = draft.layout.columns
    live = f"SELECT {rows.names_of(columns)} FROM {draft.before}"
    draft.rows_read = await draft.space.run(rows.fill, rows.SOURCE, columns, live)
    if baseline.summary.kind == "server":
        draft.warnings.append(f"{label} keeps the server's rows (--facts-only).")
    else:
        draft.warnings.append(
            f"{label} gets the last pushed copy (--facts-only), which undoes any change made "
            "outside tabops. --read-baseline takes the server's rows instead."
        )
