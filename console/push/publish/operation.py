"""Publishes a whole data source: a push in all but how it is located, sent and verified."""

import shutil
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from msgspec.structs import replace
from tableauhyperapi import TableName

from console.config.target import Target
from console.errors import TabopsError
from console.push.context import PushContext
from console.push.operation import PushOperation
from console.push.plan.locate import LocatedSource, find
from console.push.publish.file import PublishFile
from console.push.request import CheckedRequest
from console.push.send.snapshots import with_version
from console.push.send.state import OpenPush
from console.push.send.verify import judge
from console.push.table import actions, readback, rows
from console.tableau.errors import OutcomeUnknownError
from console.tableau.records import Job
from console.units import timestamp
from console.writes.outcome import Outcome
from console.writes.progress import WriteProgress


class PublishOperation(PushOperation):
    def __init__(
        self,
        context: PushContext,
        request: CheckedRequest,
        file: PublishFile,
        table: TableName,
        place: LocatedSource,
        target_to_save: Target,
        pull: Callable[[str], Awaitable[object]],
    ) -> None:
        super().__init__(context, request)
        self._file, self._table, self._place = file, table, place
        self._target_to_save, self._pull = target_to_save, pull
        # The write, once the server has answered that it has the file.
        self._published: OpenPush | None = None

    async def locate(self) -> None:
        self._located = self._place
        if self._located.id:
            by_id = replace(self.request.target, datasource=self._located.id)
            self._located = await find(self._context, by_id)

    async def _submit(
        self, write: OpenPush, saving: Awaitable[None], progress: WriteProgress
    ) -> None:
        located, path, space = self._place, self._file.path, self.planned.draft.space
        await saving
        if write.record.held_rows:
            kept = space.folder / actions.PAYLOAD
            await space.run(actions.write_table, rows.SOURCE, kept, "rows")
            path = await self._context.hyper.run(
                lambda connection: self._file.with_rows(connection, self._table, kept)
            )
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
        state = write.state
        state.table = replace(state.table, datasource_id=asset.id, datasource=asset.name)
        state.unread = readback.size_problem(asset, state.read_back_bytes)
        write.record = replace(write.record, datasource_id=asset.id)
        self._published = write
        progress("verifying")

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

    async def verify(self) -> Outcome:
        if not (write := self._published):
            return await super().verify()
        check = await self._submitter.check_table(patiently=False)
        outcome = judge(Job("", "succeeded"), check, require_verified=write.state.require_verified)
        return await with_version(self._context, outcome, write, timestamp())

    async def close(self) -> None:
        shutil.rmtree(self._file.path.parent, ignore_errors=True)
        await super().close()
