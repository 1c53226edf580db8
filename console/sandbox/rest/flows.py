"""Prep flows, their runs and their tasks."""

from console.sandbox.flows import FlowFile
from console.sandbox.markup import tag
from console.sandbox.model import DAY, Asset, Run, number_in
from console.sandbox.refreshes import FLOW
from console.sandbox.replies import ApiError, Reply, stamp, xml_reply
from console.sandbox.rest import changes, connections, downloads, permissions, records, refreshes
from console.sandbox.rest.call import Call
from console.sandbox.rest.catalog import OWNED_KEYS, catch_up
from console.sandbox.rest.listing import Keys, paged
from console.sandbox.rest.routes import SITE, Route

_FLOW = SITE + "/{kind:flow}s/{asset}"
_RUNS = SITE + "/flows/runs"
_FIELDS = "id,name,description,webpageUrl,createdAt,updatedAt,project.id,project.name,owner.id,tags"
_KEYS: Keys[Asset] = {
    **{name: OWNED_KEYS[name] for name in ("name", "ownerName", "createdAt", "updatedAt")},
    "projectId": lambda flow: flow.project.id if flow.project else None,
    "projectName": lambda flow: flow.project.name if flow.project else None,
}
_RUN_KEYS: Keys[Run] = {
    "flowId": lambda run: run.asset.id,
    "userId": lambda run: run.asset.owner.id,
    "progress": refreshes.progress,
    "startedAt": lambda run: run.started_at,
    "completedAt": lambda run: run.completed_at,
}


def _route(method: str, path: str, operation: str, scope: str, since: int = 3) -> Route:
    return Route(method, path, operation, scope, since=(3, since), scope_since=(3, 27))


def _record(call: Call, flow: Asset) -> str:
    default, extra = records.asset_fields(call.backend, flow)
    default["fileType"] = flow.content.file_type if isinstance(flow.content, FlowFile) else "tfl"
    return records.write("flow", (default, extra), f"{_FIELDS},fileType")


def _run_record(call: Call, run: Run, name: str) -> str:
    age = call.backend.estate.now() - run.created_at
    attributes: records.Record = {
        "id": run.flow_run_id,
        "flowId": run.asset.id,
        "status": refreshes.status(run),
        "startedAt": records.optional_stamp(run.started_at),
        "completedAt": records.optional_stamp(run.completed_at) or "",
        "progress": refreshes.progress(run),
        "backgroundJobId": run.id if age < call.backend.faults.flow_job_days * DAY else None,
    }
    return tag(name, attributes)


def _may_see(call: Call, run: Run) -> bool:
    flow = run.asset
    here = run.job_type == FLOW and flow.site is call.site and not flow.deleted
    return here and call.may(flow, "Execute")


# The routes of runs come first, as those of one flow would take "runs" for an id.
@_route("GET", _RUNS, "flow_runs", "flow_runs:read", since=10)
async def runs(call: Call) -> Reply:
    for clause in call.request.query.get("filter", "").split(","):
        id = clause.removeprefix("flowId:eq:")
        if id != clause and id not in call.backend.estate.all_assets:
            raise ApiError(404027, f"The flow '{id}' could not be found.")
    return paged(
        call,
        "flowRuns",
        lambda: (run for run in call.backend.refreshes.runs if _may_see(call, run)),
        lambda run: _run_record(call, run, "flowRuns"),
        _RUN_KEYS,
        ignored_filter="status",
        counted=False,
    )


def _find_run(call: Call) -> Run:
    id, all_runs = call.request.match_info["id"], call.backend.refreshes.runs
    number = number_in(id)
    for run in all_runs[number - 1 : number]:
        if run.flow_run_id == id and _may_see(call, run):
            return run
    raise ApiError(404000, f"The flow run '{id}' could not be found.")


@_route("GET", _RUNS + "/{id}", "flow_run", "flow_runs:read", since=10)
async def one_run(call: Call) -> Reply:
    return xml_reply(_run_record(call, _find_run(call), "flowRun"))


@_route("PUT", _RUNS + "/{id}", "cancel_job", "flow_runs:update", since=10)
async def cancel(call: Call) -> Reply:
    if (run := _find_run(call)).completed_at is not None:
        raise ApiError(403135, "The flow run has finished already.")
    call.backend.refreshes.end(run, "cancelled")
    return Reply(200)


@_route("GET", SITE + "/flows", "flows", "flows:read")
async def flows(call: Call) -> Reply:
    await catch_up(call)
    return paged(call, "flows", lambda: call.listed("flow"), lambda x: _record(call, x), _KEYS)


@_route("GET", _FLOW, "flow", "flows:read")
async def flow(call: Call) -> Reply:
    return xml_reply(_record(call, call.asset()))


@_route("PUT", _FLOW, "update_asset", "flows:update")
async def update(call: Call) -> Reply:
    return xml_reply(_record(call, await changes.change_asset(call)))


@_route("PUT", _FLOW + "/owner/{user}", "update_asset", "flows:update")
async def hand_over(call: Call) -> Reply:
    if not call.user.is_admin:
        raise ApiError(403027, "Only administrators may change the owner.")
    owner = changes.new_owner(call, call.request.match_info["user"], of_project=False)
    call.backend.estate.change_owner(call.asset(), owner)
    return Reply(200)


@_route("POST", _FLOW + "/run", "refresh", "flows:run")
async def run_now(call: Call) -> Reply:
    found, backend = call.asset(), call.backend
    if backend.faults.data_management != "licensed":
        raise ApiError(403157, "Running a flow needs Data Management.")
    if not call.may(found, "Execute"):
        raise ApiError(403004, f"'{call.user.name}' may not run '{found.name}'.")
    if backend.faults.run_now == "forbidden":
        raise ApiError(409082, "Run now is not allowed on this site.")
    if backend.faults.flow_needs_parameter:
        raise ApiError(400149, "A required parameter of the flow is missing.")
    if backend.refreshes.is_busy_with(found):
        raise ApiError(409093, f"A run of '{found.name}' is already queued or running.")
    return xml_reply(refreshes.queued_record(backend.refreshes.submit(found, incremental=False)))


@_route("GET", SITE + "/tasks/runFlow", "flow_tasks", "flow_tasks:read")
async def tasks(call: Call) -> Reply:
    midnight = stamp((call.backend.estate.now() // DAY + 1) * DAY)
    timing = {"state": "Active", "type": "Flow", "frequency": "Daily", "nextRunAt": midnight}

    def write(found: Asset, failures: int) -> str:
        attributes: records.Record = {"id": found.task_id, "priority": 50, "type": "RunFlowTask"}
        attributes["consecutiveFailedCount"] = failures
        named = tag("flow", {"id": found.id, "name": found.name})
        return tag("task", None, tag("flowRun", attributes, tag("schedule", timing), named))

    listed = (write(each, each.task.failures) for each in call.listed("flow") if each.task)
    return xml_reply(tag("tasks", None, *listed))


_route("DELETE", _FLOW, "delete", "flows:update")(changes.delete_asset)
_route("GET", _FLOW + "/content", "download", "flows:read")(downloads.download)
_route("GET", _FLOW + "/connections", "connections", "flow_connections:read")(
    connections.connections
)
_route("PUT", _FLOW + "/connections/{connection}", "update_connection", "flow_connections:update")(
    connections.update_connection
)
permissions.add_routes(_FLOW + "/permissions", "permissions", (3, 3))
