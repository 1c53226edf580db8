"""What a job and a look at the table add up to. Doubt never counts as success."""

from msgspec import Struct

from console.client.pushes import Applied, State
from console.push.send.verify import TableCheck
from console.tableau.records import Job


class Outcome(Struct, frozen=True):
    state: State
    applied: Applied
    message: str
    exit_code: int = 1


def judge(job: Job | None, check: TableCheck, *, require_verified: bool) -> Outcome:
    """`job` is None when the server has not said what became of the request."""
    if job and job.state in ("failed", "cancelled"):
        return _after_failure(job, check)
    if check.table == "new":
        message = f"The server holds exactly the expected rows, by {check.detail}."
        return Outcome("verified", "yes", message, 0)
    if not job:
        looked = "not checked, as" if check.table == "unseen" else "not the expected one:"
        message = (
            "Tableau does not say what became of the update, and the table is "
            f"{looked} {check.detail}. Look at the data source, or push the whole table again."
        )
        return Outcome("failed", "unknown", message)
    if check.table == "unseen":
        message = f"Tableau reports success. The rows were not checked, as {check.detail}."
        return Outcome("unverified", "yes", message, int(require_verified))
    message = (
        f"Tableau reports success, but the table is not the expected one: {check.detail}. "
        "Check whether something else writes to it, and push again."
    )
    return Outcome("failed", "no" if check.table == "old" else "unknown", message)


def _after_failure(job: Job, check: TableCheck) -> Outcome:
    what = "Tableau's job was cancelled" if job.state == "cancelled" else "Tableau's job failed"
    what += f": {job.notes.rstrip('.')}." if job.notes else ", and gave no reason."
    if check.table == "new":
        return Outcome("failed", "yes", f"{what} The server holds the new rows all the same.")
    if check.table == "old":
        return Outcome("failed", "no", f"{what} The table is as it was. Push again.")
    if check.table == "other":
        advice = "Push again, or restore it with `tabops rollback`."
        message = f"{what} The table may be damaged: {check.detail}. {advice}"
        return Outcome("failed", "unknown", message)
    message = (
        f"{what} A failed job should change nothing, but that was not checked, as {check.detail}. "
        "Push again."
    )
    return Outcome("failed", "no", message)
