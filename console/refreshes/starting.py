"""The step that starts a refresh. It is done once the server shows the job."""

from datetime import datetime

from msgspec.structs import replace

from console.client.writes import Step
from console.tableau import lookups, refreshes
from console.tableau.errors import PassingError, TableauError, unless_refused
from console.tableau.link import Channel
from console.tableau.refreshes import RefreshRun
from console.tableau.wire import HttpAttempt
from console.units import unix_timestamp
from console.writes.actions import Action, Batch, marked

_QUEUED_ALREADY = "409093"
# With these, Tableau has surely queued nothing. After another 403 it has been known to.
_REFUSALS = {
    "409082": "The site does not allow Run Now. A site administrator can turn that on.",
    "403104": "It has no extract to refresh.",
    "403076": "The account may not refresh it. That takes its owner or a project leader.",
    "403077": "The account may not refresh it. That takes its owner or a project leader.",
    "400149": "The flow needs a parameter. Run it from the browser.",
}
# The clocks of a server's nodes can differ a little.
_CLOCK_MARGIN_SECONDS = 2


async def _look(batch: Batch, step: Step) -> Step:
    channel = batch.channel(step)
    if step.state == "sending":
        return await _sent(channel, step)
    if step.kind == "virtualconnection":
        return marked(step, "skipped", "A virtual connection can be refreshed only in Tableau.")

    def ask(call: HttpAttempt) -> tuple[bool, str]:
        return bool(lookups.asset(call, step.site, step.kind, step.id)), call.server_time

    exists, now = await channel.call(ask)
    if not exists:
        return marked(step, "skipped", "It was deleted.")
    # If the reply is lost, the job is looked for from this time, by the server's own clock.
    since = unix_timestamp(datetime.fromisoformat(now).timestamp() - _CLOCK_MARGIN_SECONDS)
    return replace(step, values={"since": since})


async def _sent(channel: Channel, step: Step) -> Step:
    """Returns the step as it came only if the server surely has no job for it."""
    is_sure = True
    async for listing in refreshes.runs_since(channel, step.values["since"]):
        job, is_named = await _job_of(channel, step, listing.items)
        if job:
            return _queued(step, job)
        is_sure &= is_named and listing.complete
    if not is_sure:
        raise TableauError("The server does not say whose its jobs are.", "See `tabops refreshes`.")
    return step


async def _job_of(
    channel: Channel, step: Step, listed: list[RefreshRun]
) -> tuple[RefreshRun | None, bool]:
    """The asset's newest job among these, and whether all that were read named their asset."""
    is_named = True
    for each in reversed(listed):
        job = each
        with unless_refused():
            job = await refreshes.run_in_full(channel, each.id)
        if job.asset_id == step.id:
            return job, True
        is_named &= job.asset_id is not None
    return None, is_named


def _queued(step: Step, job: RefreshRun) -> Step:
    step = replace(step, values=step.values | {"job": job.id})
    return marked(step, "done", f"Queued as job {job.id}.")


async def _send(batch: Batch, step: Step) -> Step:
    channel = batch.channel(step)
    try:
        return _queued(step, await refreshes.start(channel, step.kind, step.id))
    except PassingError:
        raise
    except TableauError as error:
        if error.code in _REFUSALS:
            return marked(step, "failed", _REFUSALS[error.code])
        if error.code != _QUEUED_ALREADY:
            raise
    with unless_refused():
        job, _ = await _job_of(channel, step, await refreshes.unfinished_runs(channel))
        step = _queued(step, job) if job else step
    return marked(step, "unchanged", "A refresh of it is queued or running already.")


REFRESH = Action(
    _look, _send, lambda _: "A refresh cannot be undone.", hourly_limit="hourly_refresh_limit"
)
