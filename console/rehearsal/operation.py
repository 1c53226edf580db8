"""A rehearsal as a guarded write. All that it has to settle after a crash is the removal."""

import secrets
from collections import Counter
from functools import partial
from typing import get_args

from msgspec.structs import replace

from console.activity import Activity
from console.client.rehearsal import (
    CheckResult,
    PreviewRehearsal,
    RehearsalPreview,
    RehearsalRecord,
)
from console.errors import TabopsError
from console.push.context import PushContext
from console.push.publish.place import find_place
from console.push.table.workspace import Workspace
from console.rehearsal import downloads, lists, queries
from console.rehearsal.observations import Observation, Observations, from_error
from console.rehearsal.table import TrialTable
from console.rehearsal.throwaways import PREFIX, OpenRehearsal, RehearsalState, Throwaways
from console.rehearsal.updates import FIRST_ROWS, UpdateTrials
from console.tableau import lookups, trials
from console.tableau.gateway import Gateway
from console.units import timestamp
from console.writes.journal import Subject, WriteKind
from console.writes.outcome import Outcome, StaleError
from console.writes.progress import WriteProgress

_KIND = "rehearsal"


class RehearsalOperation:
    def __init__(self, context: PushContext, by: str, call: PreviewRehearsal) -> None:
        self._context, self._call = context, call
        self._id, self._project_id = secrets.token_hex(8), ""
        # What Tableau would not delete.
        self._left: list[str] = []
        self.record = RehearsalRecord(
            started_at=timestamp(),
            by=by,
            kind=_KIND,
            target=None,
            environment=call.environment,
            state="sending",
        )

    @property
    def subject(self) -> Subject:
        """Its own, as it shares nothing on the server with any other write."""
        return self.record.server, self._id

    @property
    def _gateway(self) -> Gateway:
        return self._context.gateway(self._call.environment)

    async def locate(self) -> None:
        call, gateway = self._call, self._gateway
        self._context.config.require_writable(call.environment)
        place = await find_place(gateway, call.environment, call.site, call.project, PREFIX)
        self._project_id = place.project_id
        self.record = replace(
            self.record, server=place.server, site=place.site, project=place.project
        )

    async def plan(self, progress: WriteProgress) -> None:
        gateway, site = self._gateway, self.record.site
        await gateway.channel(site).call(trials.require_deletion)
        release = await gateway.channel(site).call(lookups.release)
        self.record = replace(self.record, account=(await gateway.me(site)).name, release=release)

    async def describe(self) -> RehearsalPreview:
        record = self.record
        site = f"the site {record.site}" if record.site else "the default site"
        description = (
            f"The account {record.account} will publish up to three tiny data sources named "
            f"{PREFIX}-... in the project {record.project} of {site} on {record.server}. It "
            "updates, reads and deletes them, and changes nothing else. One update fails on "
            "purpose. This takes a few minutes."
        )
        return RehearsalPreview(
            id=self._id,
            environment=record.environment,
            release=record.release,
            description=description,
        )

    async def guard(self) -> Outcome | None:
        return None

    async def require_current(self) -> None:
        gateway, record = self._gateway, self.record
        if (
            gateway.server != record.server
            or (await gateway.me(record.site)).name != record.account
        ):
            raise StaleError("The address or the account changed after the preview. Start again.")

    async def prepare(self) -> RehearsalState:
        return RehearsalState(self.subject, self._project_id)

    async def send(self, write: OpenRehearsal, progress: WriteProgress) -> None:
        observations = Observations(partial(progress, "running"))
        throwaways = Throwaways(self._context.config, self._gateway, write)
        space = self._context.workspace()
        try:
            await self._try_everything(throwaways, space, observations)
        except TabopsError:
            observations.add("the rest", Observation("unavailable", "Not tried. Rehearse again."))
        finally:
            await space.aclose()
        try:
            self._left = await throwaways.remove()
            observations.add("removal", _removal(self._left))
        except TabopsError as error:
            observations.add("removal", from_error(error, "Not done yet: the engine keeps trying"))
            raise
        finally:
            report = observations.report(write.record.release, self._gateway.environment.sign_in)
            write.record = replace(write.record, checks=observations.checks(), report=report)
            self.record = write.record

    async def _try_everything(
        self, throwaways: Throwaways, space: Workspace, observations: Observations
    ) -> None:
        examples = {"project": self._project_id}
        try:
            table = await TrialTable.publish(throwaways, space, FIRST_ROWS)
        except TabopsError as error:
            consequence = "Nothing that needs a data source could be tried"
            observations.add("publish", from_error(error, consequence))
        else:
            observations.add("publish", Observation("ok", "The account may publish here."))
            examples["datasource"] = table.asset.id
            await downloads.try_downloads(table, observations)
            await UpdateTrials(table, observations).run()
            await downloads.try_record(table, observations)
            await queries.try_fresh_read(table, observations)
            await queries.ModelTrial(throwaways, space, self.record.account).run(observations)
        await lists.try_lists(throwaways.channel, examples, observations)

    async def verify(self) -> Outcome:
        return _judged(self.record, self._left)

    async def result(self, record: RehearsalRecord, *, is_stale: bool) -> RehearsalRecord:
        return record

    async def close(self) -> None:
        """The plan holds nothing."""


def write_kinds(context: PushContext) -> dict[str, WriteKind]:
    settle, announce = partial(_settle, context), partial(_announce, context.activity)
    listed_by = "tabops env rehearse ENV --last"
    return {_KIND: WriteKind(RehearsalRecord, RehearsalState, settle, announce, listed_by)}


async def _settle(context: PushContext, write: OpenRehearsal, progress: WriteProgress) -> None:
    async def remove() -> Outcome:
        record, settings, name = write.record, context.config.settings, write.record.environment
        is_known = name in settings.environments or ("environments", name) in settings.broken
        if is_known and context.gateway(name).server == record.server:
            left = await Throwaways(context.config, context.gateway(name), write).remove()
        else:
            left = [f"{made.name}: the environment is gone." for made in write.state.made]
        removal = _removal(left).named("removal")
        checks = [removal if each.check == "removal" else each for each in record.checks]
        write.record = replace(record, checks=checks)
        return _judged(write.record, left)

    await write.conclude(remove())


def _removal(left: list[str]) -> Observation:
    if left:
        meaning = f"Delete what is named {PREFIX}-... in the project by hand."
        return Observation("failed", meaning, " ".join(left))
    return Observation("ok", "Nothing that the rehearsal made is left.")


def _judged(record: RehearsalRecord, left: list[str]) -> Outcome:
    counts = Counter(each.result for each in record.checks)
    summary = ", ".join(f"{counts[name]} {name}" for name in get_args(CheckResult) if counts[name])
    message = f"Rehearsal: {summary or 'broken off'}. {_removal(left).detail}"
    if counts["failed"] or not counts:
        return Outcome("failed", "yes" if left else "no", message)
    return Outcome("verified", "no", message, 0)


def _announce(activity: Activity, record: RehearsalRecord) -> None:
    if record.exit_code is not None and record.message:
        activity.log("error" if record.exit_code else "info", record.message, record.environment)
