"""The readers, on replies from real servers."""

import pytest

from console.refreshes.summary import cause_of
from console.tableau import refreshes, replies, views
from tests.support.needs import REST_SAMPLES, require


def sample(name):
    require(REST_SAMPLES.is_dir(), "../shared/rest-samples")
    return (REST_SAMPLES / f"{name}.xml").read_bytes()


@pytest.mark.parametrize(
    ("name", "named"),
    [
        ("tasks_with_workbook", 1),
        ("tasks_with_datasource", 1),
        ("tasks_with_workbook_and_datasource", 3),
        ("tasks_with_interval", 1),
        ("tasks_without_schedule", 1),
        ("tasks_no_workbook_or_datasource", 0),
        ("tasks_with_dataacceleration_task", 0),
    ],
)
def test_tasks(name, named):
    tasks = replies.each(sample(f"operations/{name}"), "task", refreshes.read_task)
    assert len([task for task in tasks if task]) == named


@pytest.mark.parametrize(
    ("name", "state", "asset"),
    [
        ("job_get_by_id", "success", ""),
        ("job_get_by_id_completed", "success", ""),
        ("job_get_by_id_failed_workbook", "failed", "5998aaaf"),
        ("operations/workbook_refresh", "running", "3cc6cd06"),
        ("operations/flow_refresh", "running", "92967d2d"),
    ],
)
def test_one_job(name, state, asset):
    job = replies.one(sample(name), "job", refreshes.read_job)
    assert (job.state, (job.asset_id or "")[:8]) == (state, asset)
    assert (job.error is not None) == (state == "failed")
    assert not job.error or cause_of(job.error).startswith("[Microsoft][ODBC Driver 17")


def test_lists():
    page = replies.page(sample("job_get"), "backgroundJob", refreshes.read_listed_job)
    assert [(j.state, j.ended_at) for j in page.items.values()] == [
        ("success", "2018-05-22T13:00:45Z")
    ]
    runs = refreshes.read_flow_runs(sample("operations/flow_runs_get"))
    assert [(job[:4], flow[:4]) for job, flow in runs] == [("aa23", "587d"), ("1ad2", "5c36")]
    page = replies.page(sample("operations/view_get_usage"), "view", views.read_view)
    assert [view.views for view in page.items.values()] == [7, 13]
