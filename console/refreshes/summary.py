"""Works out from an item's latest runs how it stands: its failures, their cause, and its pace."""

import re
from itertools import takewhile
from statistics import median

from console.store import runs
from console.store.database import Connection
from console.store.runs import PastRun, RunSummary

_SKIPPED = "suspended: skipped"
_EXCEPTION = re.compile(r"\b(?:\w+\.)+\w*(?:Exception|Error)\b:?")
# Ids, times and long numbers differ between two failures of one cause. Hosts and ports stay.
_PARTICULAR = re.compile(
    r"\b(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}-\d\d-\d\d[T ][\d:.]+Z?|\d{6,})\b",
    re.IGNORECASE,
)
_LONGEST_CAUSE = 200
_FEWEST_TO_COMPARE = 3


def cause_of(error: str) -> str:
    """The driver's own words, without what sets one failure apart from the next."""
    words = _PARTICULAR.sub("#", _EXCEPTION.sub("", error)).split()
    return (" ".join(words) or error)[:_LONGEST_CAUSE]


def summary_of(recent: list[PastRun]) -> RunSummary:
    """`recent` starts with the latest. A cancelled run neither ends nor adds to the failures."""
    if not recent:
        return RunSummary()
    last, *earlier = recent
    since_success = takewhile(lambda run: run.state != "success", recent)
    failed = [run for run in since_success if run.state == "failed"]
    errors = [run.error for run in failed if run.error]
    # Once a task is suspended its runs say only that, and the reason is further back.
    error = min(errors, key=lambda text: _SKIPPED in text.casefold(), default=None)
    alike = (run for run in earlier if (run.state, run.job_type) == ("success", last.job_type))
    times = [run.seconds for run in alike if run.seconds is not None]
    usual = round(median(times)) if len(times) >= _FEWEST_TO_COMPARE else None
    seconds = None if last.state == "unknown" else last.seconds
    return RunSummary(
        last.state, last.at, len(failed), error, error and cause_of(error), seconds, usual
    )


async def summarize(db: Connection, site_key: int, asset_ids: list[str]) -> bool:
    recent = await runs.recent(db, site_key, asset_ids)
    summaries = {asset_id: summary_of(each) for asset_id, each in recent.items()}
    return await runs.save_summaries(db, site_key, summaries)
