"""Following a job. The library's wait starts slowly, cannot be stopped and ends at one bad poll."""

import asyncio
from time import monotonic

from console.config.secrets import mask
from console.tableau import replies
from console.tableau.errors import PassingError, SetupError, TableauError
from console.tableau.link import Channel
from console.tableau.records import Job
from console.tableau.wire import HttpAttempt
from console.text import plain_line

_FIRST_POLL = 0.03
# Each pause is this share of the time so far, so the end is noticed at most that much late.
_POLL_SHARE = 0.2
_SLOWEST_POLL = 10.0
_LONGEST_NOTES = 1000
_SUCCEEDED, _CANCELLED = (0, 3), 2


def parse_job(reply: bytes) -> Job:
    from tableauserverclient import JobItem

    with replies.understood():
        item = JobItem.from_response(reply, {"t": replies.NS.strip("{}")})[0]
    # A running job may show a finish code. `item.completed_at` is None for a time with a fraction.
    if not replies.one(reply, "job", lambda element: element.get("completedAt")):
        return Job(item.id, "running")
    status = item.status_notes or []
    words = [*(item.notes or []), *(note["text"] or note["value"] for note in status)]
    notes = plain_line(mask(" ".join(filter(None, words)).strip()))[:_LONGEST_NOTES]
    if item.finish_code == _CANCELLED:
        return Job(item.id, "cancelled", notes)
    succeeded = item.finish_code in _SUCCEEDED and all(n["type"] != "errorCode" for n in status)
    return Job(item.id, "succeeded" if succeeded else "failed", notes)


async def job(channel: Channel, job_id: str) -> Job:
    def ask(call: HttpAttempt) -> Job:
        return parse_job(call.get("jobs", job_id))

    try:
        return await channel.call(ask)
    except (PassingError, SetupError):
        raise
    except TableauError as error:
        return Job(job_id, "vanished", error.problem)


async def wait_for_job(channel: Channel, job_id: str, timeout: float) -> Job:
    began = monotonic()
    while True:
        try:
            state = await job(channel, job_id)
        except PassingError as error:
            state = Job(job_id, "running", error.problem)
        waited = monotonic() - began
        if state.state != "running" or waited >= timeout:
            return state
        pause = min(max(_FIRST_POLL, waited * _POLL_SHARE), _SLOWEST_POLL)
        await asyncio.sleep(min(pause, timeout - waited))
