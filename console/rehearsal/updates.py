"""Tries each kind of Hyper update, and judges it by the rows that the table then holds."""

import uuid
from collections import Counter
from typing import Any, NamedTuple

from console.rehearsal.observations import Observation, Observations
from console.rehearsal.table import INSERT, SOURCE, Row, TrialTable, has_failed
from console.tableau.errors import DuplicateRequestError
from console.tableau.records import Job


class UpdateTrial(NamedTuple):
    check: str
    # What needs it.
    used_by: str
    action: dict[str, Any]
    payload: list[Row]
    removes: list[Row]
    adds: list[Row]


def _by_name(verb: str, operator: str = "eq") -> dict[str, Any]:
    condition = {"op": operator, "source-col": "name", "target-col": "name"}
    return {"action": verb, **SOURCE, "condition": condition}


_REPLACE = {"action": "replace", **SOURCE}
_IS_E = {"op": "eq", "target-col": "name", "const": {"type": "string", "v": "e"}}
FIRST_ROWS: list[Row] = [(name, "old") for name in ("b", "c", "d", "e", None)]
# Each has rows of its own, so that one which fails does not spoil the next.
_TRIALS = (
    UpdateTrial("insert", "Appending", INSERT, [("a", "new")], [], [("a", "new")]),
    UpdateTrial(
        "update", "Updating", _by_name("update"), [("b", "new")], [("b", "old")], [("b", "new")]
    ),
    UpdateTrial(
        "upsert",
        "Upserting",
        _by_name("upsert"),
        [("c", "new"), ("f", "new")],
        [("c", "old")],
        [("c", "new"), ("f", "new")],
    ),
    UpdateTrial("delete", "Deleting by key", _by_name("delete"), [("d",)], [("d", "old")], []),
    UpdateTrial(
        "delete by value",
        "Deleting by a condition",
        {"action": "delete", "condition": _IS_E},
        [],
        [("e", "old")],
        [],
    ),
    UpdateTrial(
        "blank keys",
        "Matching a key that is blank",
        _by_name("delete", "is"),
        [(None,)],
        [(None, "old")],
        [],
    ),
)
_NEEDS_INSERT = "It was not tried, as no insert was seen to work."


class UpdateTrials:
    def __init__(self, table: TrialTable, observations: Observations) -> None:
        self._table, self._observations = table, observations
        self._jobs: list[Job] = []

    async def run(self) -> None:
        observe = self._observations.observe
        for trial in _TRIALS:
            await observe(trial.check, self._try(trial), f"{trial.used_by} will not work")
        await observe("replace", self._replace(), "Replacing a table will not work")
        await observe("atomic batch", self._atomic(), "A batch could not be tried")
        await observe("repeated request id", self._repeat(), "A request could not be repeated")
        self._observations.add("job status", self._job_status())

    async def _finished(self, job_id: str) -> Job:
        self._jobs.append(job := await self._table.finished(job_id))
        return job

    async def _replace(self) -> Observation:
        old, new = list((await self._table.rows_if_shown() or Counter()).elements()), [("g", "new")]
        return await self._try(
            UpdateTrial("replace", "Replacing a table", _REPLACE, [*new], old, [*new])
        )

    async def _try(self, trial: UpdateTrial) -> Observation:
        before = await self._table.rows_if_shown()
        job = await self._finished(await self._table.submit([trial.action], trial.payload))
        if has_failed(job):
            meaning = f"{trial.used_by} will not work: Tableau's job ended as {job.state}."
            return Observation("failed", meaning, job.notes)
        if before is None or (after := await self._table.rows_if_shown()) is None:
            return Observation("unavailable", "Tableau took it, but no download shows the rows.")
        if after + Counter(trial.removes) != before + Counter(trial.adds):
            meaning = f"{trial.used_by} leaves the wrong rows, though Tableau reports no failure."
            return Observation("failed", f"{meaning} Trust only a verified push.")
        return Observation("ok", f"{trial.used_by} works.")

    async def _atomic(self) -> Observation:
        if not self._observations.is_ok("insert"):
            return Observation("unavailable", _NEEDS_INSERT)
        before = await self._table.rows()
        actions = [INSERT, INSERT | {"source-table": "missing"}]
        job = await self._finished(await self._table.submit(actions, [("h", "new")]))
        if await self._table.rows() != before:
            meaning = "A batch that fails still changes the table. Roll back after a failed push."
            return Observation("failed", meaning)
        if job.state == "succeeded":
            meaning = "A batch that cannot work is reported as done. Trust only a verified push."
            return Observation("failed", meaning)
        return Observation("ok", "A batch that fails changes nothing, so no push is half done.")

    async def _repeat(self) -> Observation:
        if not self._observations.is_ok("insert"):
            return Observation("unavailable", _NEEDS_INSERT)
        row, request_id = ("i", "new"), str(uuid.uuid4())
        first = await self._finished(await self._table.submit([INSERT], [row], request_id))
        try:
            second = await self._finished(await self._table.submit([INSERT], [row], request_id))
        except DuplicateRequestError:
            second = None
        if not (rows := await self._table.rows())[row]:
            return Observation(
                "failed", "The row is lost. Trust only a verified push.", first.notes
            )
        if rows[row] > 1:
            meaning = "It is applied again, so an append that is resent can double its rows."
            return Observation("failed", f"{meaning} Push with replace or upsert.")
        if second and second.id == first.id:
            return Observation("ok", "It gives the first job, so a lost answer is recovered.")
        answer = "gives a new job that does nothing" if second else "is refused"
        meaning = f"It {answer}, so after a lost answer only the table's rows tell what happened."
        return Observation("differs", meaning)

    def _job_status(self) -> Observation:
        if not self._jobs:
            return Observation("unavailable", "No update started a job.")
        if lost := next((job for job in self._jobs if job.state == "vanished"), None):
            meaning = (
                "Tableau does not show how a job ended, so a push whose rows cannot be read back "
                "ends as unknown. Jobs are shown only to administrators."
            )
            return Observation("differs", meaning, lost.notes)
        return Observation("ok", "A push can follow its job to the end.")
