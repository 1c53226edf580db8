"""Refresh tasks and their runs by REST, and starting one. Only administrators may list jobs."""

from collections.abc import AsyncIterator
from functools import partial
from itertools import count
from typing import NamedTuple

from msgspec import Struct

from console.config.secrets import mask
from console.documents import redact
from console.kinds import KINDS
from console.tableau import replies
from console.tableau.errors import UnsupportedError
from console.tableau.link import Channel
from console.tableau.listing import PAGE_SIZE, Pages
from console.tableau.records import ServerListing
from console.tableau.replies import NS, Element
from console.tableau.wire import HttpAttempt

FLOW_RUN = "run_flow"
JOB_TYPES = ("refresh_extracts", "increment_extracts", FLOW_RUN)
_OF_REFRESHES = f"jobType:in:[{','.join(JOB_TYPES)}]"
_ITEM_TAGS = [f"{NS}{kind}" for kind in ("workbook", "datasource", "flow")]
_STATUSES = {
    "Pending": "running",
    "InProgress": "running",
    "Success": "success",
    "Failed": "failed",
    "Cancelled": "cancelled",
}
_FINISH_CODES = {0: "success", 2: "cancelled", 3: "success"}
_LONGEST_ERROR = 1000


class RefreshTask(NamedTuple):
    """A standing order to refresh one item."""

    asset_id: str
    # In a row.
    failures: int
    # None by REST, which does not say.
    is_suspended: bool | None = None


class RefreshRun(Struct, frozen=True, gc=False):
    """One background job. REST's list gives neither its asset nor its error."""

    id: str
    job_type: str
    state: str
    created_at: str
    started_at: str | None = None
    ended_at: str | None = None
    asset_id: str | None = None
    error: str | None = None
    # The item's name and kind, on the servers that list them.
    title: str | None = None
    subtitle: str | None = None


def state_of(finish_code: int | None, ended_at: str | None) -> str:
    """A job that is still running may show a finish code."""
    if ended_at is None:
        return "running"
    return "unknown" if finish_code is None else _FINISH_CODES.get(finish_code, "failed")


def error_text(notes: str | None) -> str | None:
    """A driver's message may quote its connection string."""
    text = redact.text(mask(notes or ""))
    return " ".join(text.split())[:_LONGEST_ERROR] or None


def _item_id(parent: Element) -> str | None:
    return next((item.get("id") for item in parent.iter(*_ITEM_TAGS)), None)


def read_task(task: Element) -> RefreshTask | None:
    """None for other work, and for a virtual connection's task, which names no item."""
    order = next(task.iterchildren(f"{NS}extractRefresh", f"{NS}flowRun"), None)
    if order is None or not (asset_id := _item_id(order)):
        return None
    return RefreshTask(asset_id, int(order.get("consecutiveFailedCount") or 0))


def read_listed_job(job: Element) -> RefreshRun:
    get = job.get
    created, started, ended = map(replies.moment, map(get, ("createdAt", "startedAt", "endedAt")))
    if created is None:
        raise ValueError
    state = _STATUSES.get(get("status", ""), "unknown")
    return RefreshRun(
        *(str(job.attrib["id"]), get("jobType", ""), state, created, started, ended),
        title=get("title"),
        subtitle=get("subtitle"),
    )


def read_job(job: Element) -> RefreshRun:
    """The reply for one job does not tell a full refresh from an incremental one."""
    get, code = job.get, job.get("finishCode")
    times = map(get, ("createdAt", "startedAt", "completedAt"))
    created, started, ended = map(replies.moment, times)
    state = state_of(int(code) if code else None, ended)
    notes = " ".join(each.text or "" for each in job.iter(f"{NS}notes"))
    job_type = FLOW_RUN if get("type") == "RunFlow" else JOB_TYPES[0]
    error = error_text(notes) if state == "failed" else None
    return RefreshRun(
        str(job.attrib["id"]), job_type, state, created or "", started, ended, _item_id(job), error
    )


def read_flow_runs(body: bytes) -> list[tuple[str | None, str]]:
    """Each run's background job, which only recent ones name, and its flow."""
    with replies.understood():
        runs = replies.parse(body).findall(f"{NS}flowRuns")[0]
        return [(run.get("backgroundJobId"), str(run.attrib["flowId"])) for run in runs]


async def extract_tasks(channel: Channel, *, is_cloud: bool) -> list[RefreshTask]:
    def ask(call: HttpAttempt) -> bytes:
        if call.login.is_connected_app and not is_cloud:
            problem = "Tableau Server does not show refresh tasks to a connected app."
            raise UnsupportedError(problem, "Use a personal access token, or add the Repository.")
        return call.get("tasks", "extractRefreshes")

    return _tasks_in(await channel.call(ask))


async def flow_tasks(channel: Channel) -> list[RefreshTask]:
    await channel.call(HttpAttempt.require_new_scopes)
    return _tasks_in(await channel.call(lambda call: call.get("tasks", "runFlow")))


def _tasks_in(body: bytes) -> list[RefreshTask]:
    return [task for task in replies.each(body, "task", read_task) if task]


async def runs_since(
    channel: Channel, since: str | None
) -> AsyncIterator[ServerListing[RefreshRun]]:
    """Oldest first, a page at a time. A page with a doubt is the last.

    Jobs come and go while they are listed, so each page is asked for by time and not by number.
    """
    clause = since and f"createdAt:gte:{since}"
    while True:
        page = await channel.call(partial(_first_jobs, clause))
        runs = [run for run in page.items.values() if run]
        if len(runs) >= page.total:
            yield ServerListing(runs)
            return
        times = [run.created_at for run in runs]
        if not runs or times != sorted(times) or clause == f"createdAt:gt:{times[-1]}":
            yield ServerListing(runs, "the server did not list its jobs in order")
            return
        # A schedule makes many jobs in one second, and the page may end among them.
        tied = await _jobs(channel, f"createdAt:eq:{times[-1]}")
        earlier = [run for run in runs if run.created_at < times[-1]]
        yield ServerListing(earlier + tied.items, tied.reason)
        if not tied.complete:
            return
        clause = f"createdAt:gt:{times[-1]}"


def _first_jobs(clause: str | None, call: HttpAttempt) -> replies.ListingPage[RefreshRun]:
    wanted = ",".join(filter(None, (_OF_REFRESHES, clause)))
    query = {"filter": wanted, "sort": "createdAt:asc", "pageSize": PAGE_SIZE}
    body = call.send("GET", call.on_site("jobs"), params=query).content
    return replies.page(body, "backgroundJob", read_listed_job)


async def _jobs(channel: Channel, clause: str) -> ServerListing[RefreshRun]:
    wanted = f"{_OF_REFRESHES},{clause}"
    return await Pages(channel).all("backgroundJob", read_listed_job, "jobs", filter=wanted)


async def unfinished_runs(channel: Channel) -> list[RefreshRun]:
    listings = [await _jobs(channel, f"status:eq:{each}") for each in ("Pending", "InProgress")]
    return [run for listing in listings for run in listing.items]


async def run_in_full(channel: Channel, job_id: str) -> RefreshRun:
    return await channel.call(lambda call: replies.one(call.get("jobs", job_id), "job", read_job))


async def flows_by_job(channel: Channel, since: str) -> dict[str, str]:
    """This list does not say how long it is, so it is read until a short page."""

    def ask(number: int, call: HttpAttempt) -> list[tuple[str | None, str]]:
        call.require_new_scopes()
        query = {"filter": f"startedAt:gte:{since}", "pageSize": PAGE_SIZE, "pageNumber": number}
        return read_flow_runs(call.send("GET", call.on_site("flows", "runs"), params=query).content)

    found: dict[str, str] = {}
    for number in count(1):
        page = await channel.call(partial(ask, number))
        found |= {job_id: flow_id for job_id, flow_id in page if job_id}
        if len(page) < PAGE_SIZE:
            break
    return found


async def start(channel: Channel, kind: str, asset_id: str) -> RefreshRun:
    """A full refresh, or a run of a flow. The library's call hides that one is queued already."""

    def send(call: HttpAttempt) -> RefreshRun:
        if kind == "flow":
            call.require_new_scopes()
        url = call.on_site(KINDS[kind].rest_path, asset_id, "run" if kind == "flow" else "refresh")
        reply = call.send("POST", url, data=b"<tsRequest/>", headers={"Content-Type": "text/xml"})
        return replies.one(reply.content, "job", read_job)

    return await channel.call(send, repeatable=False)
