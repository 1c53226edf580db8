"""Refresh tasks, the list of jobs, and running a refresh now."""

from console.sandbox.content import parse
from console.sandbox.jobs import CANCELLED, FAILED, SUCCESS
from console.sandbox.markup import escape, tag
from console.sandbox.model import DAY, Asset, Run, Task, luid, number_in
from console.sandbox.refreshes import FLOW, FULL, INCREMENTAL
from console.sandbox.replies import ApiError, Reply, stamp, xml_reply
from console.sandbox.rest.call import Call
from console.sandbox.rest.listing import Keys, paged
from console.sandbox.rest.records import Record, optional_stamp
from console.sandbox.rest.routes import ASSET, SITE, Route

_TASKS = SITE + "/tasks/extractRefreshes"
_PRIORITY = 50
_STATUSES = {SUCCESS: "Success", FAILED: "Failed", CANCELLED: "Cancelled"}
_NOT_ALLOWED = {"workbook": 403076, "datasource": 403077}


def status(run: Run) -> str:
    if run.finish_code is None:
        return "Pending" if run.started_at is None else "InProgress"
    return _STATUSES[run.finish_code]


def progress(run: Run) -> int:
    return 0 if run.completed_at is None else 100


_KEYS: Keys[Run] = {
    "jobType": lambda run: run.job_type,
    "status": status,
    "title": lambda run: run.asset.name,
    "subtitle": lambda run: run.asset.kind.title(),
    "notes": lambda run: run.note,
    "createdAt": lambda run: run.created_at,
    "startedAt": lambda run: run.started_at,
    "completedAt": lambda run: run.completed_at,
    "priority": lambda _: _PRIORITY,
    "progress": progress,
}


@Route("GET", SITE + "/jobs", "jobs", "jobs:read", since=(3, 1), admin=True)
async def jobs(call: Call) -> Reply:
    backend, faults, site = call.backend, call.backend.faults, call.site
    if faults.job_list == "disabled":
        raise ApiError(403079, "The list of jobs is disabled.")

    def kept() -> list[Run]:
        oldest = backend.estate.now() - faults.job_list_days * DAY
        return [x for x in backend.refreshes.runs if x.asset.site is site and x.created_at > oldest]

    def write(run: Run) -> str:
        attributes: Record = {
            "id": run.id,
            "status": status(run),
            "createdAt": stamp(run.created_at),
            "startedAt": optional_stamp(run.started_at),
            "endedAt": optional_stamp(run.completed_at),
            "priority": _PRIORITY,
            "jobType": run.job_type,
        }
        if faults.job_list == "titled":
            attributes |= {"title": run.asset.name, "subtitle": run.asset.kind.title()}
        return tag("backgroundJob", attributes)

    return paged(call, "backgroundJobs", kept, write, _KEYS, variant=faults.job_list_days)


def _opening(run: Run) -> Record:
    job_type = "RunFlow" if run.job_type == FLOW else "RefreshExtract"
    return {"id": run.id, "mode": "Asynchronous", "type": job_type}


def _details(run: Run, *, named: bool = True) -> str:
    asset = run.asset
    item = tag(asset.kind, {"id": asset.id, "name": asset.name}) if named else ""
    notes = tag("notes", None, escape(run.note)) if run.note else ""
    if run.job_type == FLOW:
        return tag("runFlowJobType", {"flowRunId": run.flow_run_id}, item, notes)
    return tag("extractRefreshJob", None, item, notes)


def queued_record(run: Run) -> str:
    return tag("job", _opening(run) | {"createdAt": stamp(run.created_at)}, _details(run))


def find_run(call: Call) -> Run | None:
    run = call.backend.refreshes.find(call.request.match_info["id"])
    return run if run and run.asset.site is call.site else None


def run_reply(call: Call, run: Run) -> Reply:
    """The answer to a query for one job."""
    faults = call.backend.faults
    if run.job_type not in (FULL, INCREMENTAL, FLOW):
        raise ApiError(400031, f"There was a problem querying the job '{run.id}'.")
    if faults.jobs_vanish and run.completed_at is not None:
        raise ApiError(faults.vanished_job_code, f"The job '{run.id}' could not be found.")
    attributes = _opening(run) | {
        "progress": progress(run),
        "createdAt": stamp(run.created_at),
        "startedAt": optional_stamp(run.started_at),
        "completedAt": optional_stamp(run.completed_at),
        "finishCode": run.finish_code,
    }
    return xml_reply(tag("job", attributes, _details(run, named=faults.job_names_item)))


@Route("PUT", SITE + "/jobs/{id}", "cancel_job", "jobs:update", scope_since=(3, 27), admin=True)
async def cancel(call: Call) -> Reply:
    if (id := call.request.match_info["id"]) in call.backend.jobs:
        raise ApiError(403081, "A job of this type cannot be cancelled.")
    if (run := find_run(call)) is None:
        raise ApiError(404018, f"The job '{id}' could not be found.")
    if run.completed_at is not None:
        raise ApiError(403091, "The job has finished already.")
    call.backend.refreshes.end(run, "cancelled")
    return Reply(200)


def _task_record(call: Call, asset: Asset, task: Task) -> str:
    midnight = stamp((call.backend.estate.now() // DAY + 1) * DAY)
    timing = {"frequency": "Daily", "nextRunAt": midnight}
    if call.backend.cloud:
        intervals = tag("intervals", None, tag("interval", {"hours": 24}))
        details = tag("frequencyDetails", {"start": "00:00:00", "end": "00:00:00"}, intervals)
        schedule = tag("schedule", timing, details)
    else:
        shared = {"id": luid(call.site.id, "nightly"), "name": "Nightly", "state": "Active"}
        schedule = tag("schedule", shared | {"type": "Extract"} | timing)
    attributes: Record = {
        "id": asset.task_id,
        "priority": _PRIORITY,
        "consecutiveFailedCount": task.failures,
        "type": "IncrementExtractTask" if task.incremental else "RefreshExtractTask",
    }
    refresh = tag("extractRefresh", attributes, schedule, tag(asset.kind, {"id": asset.id}))
    return tag("task", None, refresh)


def _require_task_scope(call: Call) -> None:
    backend = call.backend
    has_scope = backend.cloud and backend.version >= (3, 20)
    if call.session.identity.scopes is not None and not has_scope:
        raise ApiError(401002, "Invalid authentication credentials were provided.")


@Route("GET", _TASKS, "tasks", "tasks:read", since=(2, 6))
async def tasks(call: Call) -> Reply:
    _require_task_scope(call)
    on_site = (
        x for x in call.backend.estate.assets(site=call.site.content_url) if x.kind != "flow"
    )
    mine = (asset for asset in on_site if call.user.is_admin or asset.owner is call.user)
    return xml_reply(tag("tasks", None, *(_task_record(call, a, a.task) for a in mine if a.task)))


def _find_task(call: Call) -> tuple[Asset, Task]:
    id = call.request.match_info["id"]
    asset = call.backend.estate.numbered_assets.get(number_in(id))
    if (
        asset
        and asset.task
        and (asset.task_id, asset.site, asset.deleted) == (id, call.site, False)
    ):
        return asset, asset.task
    raise ApiError(404026, f"The task '{id}' could not be found.")


@Route("GET", _TASKS + "/{id}", "task", "tasks:read", since=(2, 6))
async def task(call: Call) -> Reply:
    _require_task_scope(call)
    return xml_reply(_task_record(call, *_find_task(call)))


def _submit(call: Call, asset: Asset, incremental: bool) -> Run:
    backend = call.backend
    if backend.faults.run_now == "forbidden":
        raise ApiError(409082, "Run now is not allowed on this site.")
    if asset.owner is not call.user and not backend.permissions.leads(call.user, asset.project):
        raise ApiError(_NOT_ALLOWED[asset.kind], f"'{call.user.name}' may not refresh this.")
    if not asset.content.has_extract and b"<extract " not in asset.content.document():
        raise ApiError(403104, f"'{asset.name}' has a live connection and no extract.")
    if backend.refreshes.is_busy_with(asset):
        raise ApiError(409093, f"A refresh of '{asset.name}' is already queued or running.")
    run = backend.refreshes.submit(asset, incremental)
    if backend.faults.run_now == "refused_but_queued":
        raise ApiError(403004, f"'{call.user.name}' may not query the job.")
    return run


@Route("POST", ASSET + "/refresh", "refresh", "tasks:run", since=(2, 8))
async def refresh(call: Call) -> Reply:
    if (body := parse(await call.request.read())) is None:
        raise ApiError(400000, "The request body is missing or not well-formed XML.")
    incremental = body.find("{*}extractRefresh[@incremental='true']") is not None
    return xml_reply(queued_record(_submit(call, call.asset(), incremental)), status=202)


@Route("POST", _TASKS + "/{id}/runNow", "refresh", "tasks:run", since=(2, 6))
async def run_task(call: Call) -> Reply:
    asset, found = _find_task(call)
    return xml_reply(tag("job", _opening(_submit(call, asset, found.incremental))))
