"""The Repository's tables of refreshes, usage and revisions."""

from collections import defaultdict

from console.sandbox.model import DAY, Asset, Run, User, Visit
from console.sandbox.repository.tables import Rows, Server, Table, moment

_EVENT_HISTORY = 183 * DAY


@Table(
    "tasks",
    Asset,
    """id integer PRIMARY KEY, luid uuid, site_id integer, type varchar, obj_type varchar,
    obj_id integer, schedule_id integer, consecutive_failure_count integer,
    last_success_completed_at timestamp, state integer""",
)
def _tasks(server: Server, asset: Asset) -> Rows:
    if (task := asset.task) and not asset.deleted:
        extract_type = "IncrementExtractTask" if task.incremental else "RefreshExtractTask"
        yield (
            *(server.number(asset), asset.task_id, asset.site.number),
            "RunFlowTask" if asset.kind == "flow" else extract_type,
            *(asset.kind.title(), asset.number, 1),
            *(task.failures, moment(task.succeeded_at), int(task.suspended)),
        )


@Table(
    "background_jobs",
    Run,
    """id integer PRIMARY KEY, luid uuid, site_id integer, job_name varchar, progress integer,
    finish_code integer, notes text, title varchar, subtitle varchar, args text,
    created_at timestamp, started_at timestamp, completed_at timestamp, correlation_id integer,
    task_id integer, run_now boolean, creator_id integer""",
)
def _background_jobs(server: Server, run: Run) -> Rows:
    asset, kind = run.asset, run.asset.kind.title()
    task = server.number(asset) if run.scheduled else None
    yield (
        *(run.number, run.id, asset.site.number, run.job_type.replace("_", " ").title()),
        *(0 if run.completed_at is None else 100, run.finish_code, run.note),
        *(asset.name, kind, f"---\n- {kind}\n- {asset.number}\n- {asset.content_url}\n"),
        *(moment(run.created_at), moment(run.started_at), moment(run.completed_at)),
        *(task, task, not run.scheduled, asset.owner.number),
    )


@Table(
    "views_stats",
    Asset,
    """view_id integer, user_id integer, site_id integer, device_type varchar, nviews integer,
    time timestamp""",
)
def _views_stats(server: Server, book: Asset) -> Rows:
    grouped: dict[tuple[str, User], list[Visit]] = defaultdict(list)
    for visit in book.visits:
        if visit.view and visit.view in book.views:
            grouped[visit.view, visit.user].append(visit)
    for (view, user), visits in grouped.items():
        ids = server.number(book, view), user.number, book.site.number
        yield *ids, "desktop", sum(x.count for x in visits), moment(max(x.at for x in visits))


@Table(
    "_datasources_stats",
    Asset,
    "datasource_id integer, site_id integer, nviews bigint, last_access_time timestamp",
)
def _datasources_stats(server: Server, source: Asset) -> Rows:
    visits = [x for x in source.visits if server.estate.now() - x.at < _EVENT_HISTORY]
    if source.kind == "datasource" and visits:
        latest = moment(max(visit.at for visit in visits))
        yield source.number, source.site.number, sum(visit.count for visit in visits), latest


@Table(
    "workbook_versions",
    Asset,
    """workbook_id integer, site_id integer, version_number integer,
    publisher_id integer, published_at timestamp, size bigint""",
)
def _workbook_versions(_: Server, book: Asset) -> Rows:
    for number, each in enumerate(book.revisions if book.kind == "workbook" else (), 1):
        published = each.publisher.number, moment(each.published_at), each.content.size
        yield book.number, book.site.number, number, *published


@Table(
    "datasource_versions", Asset, "datasource_id integer, site_id integer, version_number integer"
)
def _datasource_versions(_: Server, source: Asset) -> Rows:
    if source.kind == "datasource":
        for number in range(1, len(source.revisions) + 1):
            yield source.number, source.site.number, number
