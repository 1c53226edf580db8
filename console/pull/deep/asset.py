"""The deep pull of one asset, from its download to a result that is ready to store."""

import asyncio
import time
from dataclasses import dataclass, field
from datetime import datetime

from console.documents import model
from console.documents.examination import Examination, StoredAsset, content_digest, examine
from console.documents.model import DocumentError
from console.errors import TabopsError
from console.pull.context import PullContext, backoff, explained
from console.pull.parsers import ParseAbortedError
from console.store import inspections
from console.store.database import StoreError
from console.store.queue import QueuedPull, QueuePriority, Result
from console.tableau.errors import (
    NotFoundError,
    PassingError,
    RedirectedError,
    SetupError,
    TableauError,
    ThrottledError,
)
from console.tableau.gateway import Gateway
from console.tableau.records import Download, Meter, ServerAsset, ServerRevision

# Each attempt is several requests, as the gateway retries too.
_ATTEMPTS = 4
_FIRST_RETRY_SECONDS = 2
# A timestamp further ahead of the server's clock than this is simply wrong.
_CLOCK_SKEW_SECONDS = 300
_NO_SUCH_PROJECT = "00000000-0000-0000-0000-000000000000"


@dataclass
class DeepResult(Result):
    meter: Meter = field(default_factory=Meter)
    # None after a failure, and where the document is the one already inspected.
    examination: Examination | None = None
    revision: ServerRevision | None = None
    # Where the download itself named the project and the owner.
    record: ServerAsset | None = None
    # Tableau has confirmed that the asset is deleted.
    is_gone: bool = False
    # A fault of the site or the engine. The asset is not to blame, and gets no result.
    obstacle: TabopsError | None = None

    def fail(self, error: Exception) -> None:
        self.examination = None
        self.error = str(explained(error))
        if isinstance(error, TableauError | ParseAbortedError):
            self.cause = error.cause
        else:
            self.cause = "corrupt file" if isinstance(error, DocumentError) else "fault in tabops"


class DeepPull:
    def __init__(
        self, context: PullContext, gateway: Gateway, job: QueuedPull, downloads: asyncio.Semaphore
    ) -> None:
        self._context = context
        self._gateway = gateway
        self.job = job
        self._downloads = downloads
        self._result = DeepResult(job)
        # The size of the document, while it is in memory.
        self.held_bytes = 0

    async def run(self) -> DeepResult:
        try:
            await self._pull()
        except (SetupError, ThrottledError, StoreError) as error:
            self._result.obstacle = error
        except Exception as error:
            self._result.fail(error)
        self.held_bytes = 0
        return self._result

    async def _pull(self) -> None:
        job, result = self.job, self._result
        try:
            async with self._downloads:
                await self._context.resources.questions_first.give_way()
                download = await self._gateway.document(
                    job.site, job.kind, job.id, meter=result.meter
                )
        except (PassingError, NotFoundError, RedirectedError) as error:
            if isinstance(error, ThrottledError):
                raise
            await self._diagnose(error)
            return
        self.held_bytes, result.record = len(download.content), download.record
        result.is_owed = self._may_lack_an_edit(download)
        baseline = await self._baseline()
        if await self._is_inspected(download.content, baseline):
            return
        await self._context.resources.questions_first.give_way()
        result.examination = await self._context.resources.parsers.run(
            examine, download.content, baseline, job.kind
        )
        if result.examination.changed:
            result.revision = await self._latest_revision()

    async def _diagnose(self, error: TableauError) -> None:
        """Tell a deleted asset, a site that is down, and a fault of this one download apart."""
        job, result = self.job, self._result
        try:
            if isinstance(error, NotFoundError):
                found = await self._gateway.asset(job.site, job.kind, job.id, meter=result.meter)
                result.is_gone = found is None
            else:
                project = job.project_id or _NO_SUCH_PROJECT
                await self._gateway.project_exists(job.site, project, meter=result.meter)
        except (PassingError, SetupError, RedirectedError) as trouble:
            if not (isinstance(error, NotFoundError) and trouble.passing):
                result.obstacle = trouble
                return
            error = trouble
        except TableauError:
            pass  # A refusal is an answer, so the site is up.
        if result.is_gone:
            return
        result.fail(error)
        result.is_owed = error.passing
        if job.attempts + 1 < _ATTEMPTS and not isinstance(error, RedirectedError):
            asked = error.retry_after if isinstance(error, PassingError) else None
            wait = (asked or 0) + backoff(_FIRST_RETRY_SECONDS, job.attempts + 1)
            result.retry_at = time.time() + wait

    def _may_lack_an_edit(self, download: Download) -> bool:
        """Whether a later edit could still get this `updated_at`, and so pass unseen over REST."""
        updated_at = self.job.updated_at
        if self.job.content_version or not updated_at or updated_at < download.server_time:
            return False
        ahead = datetime.fromisoformat(updated_at) - datetime.fromisoformat(download.server_time)
        return ahead.total_seconds() < _CLOCK_SKEW_SECONDS

    async def _baseline(self) -> StoredAsset | None:
        if self.job.last_result is None:
            return None
        async with self._context.store.read() as db:
            return await inspections.read_baseline(db, self.job.key)

    async def _is_inspected(self, xml: bytes, baseline: StoredAsset | None) -> bool:
        return (
            baseline is not None
            and self.job.priority != QueuePriority.REPROCESS
            and baseline.inspector_version == model.INSPECTOR_VERSION
            and baseline.content_digest == await asyncio.to_thread(content_digest, xml)
        )

    async def _latest_revision(self) -> ServerRevision | None:
        job = self.job
        try:
            return await self._gateway.latest_revision(
                job.site, job.kind, job.id, meter=self._result.meter
            )
        except TableauError:
            # The change is recorded even if its publisher cannot be learnt.
            return None
