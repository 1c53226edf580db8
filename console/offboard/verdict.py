"""Reads the server once more, and says whether the leaver is out and what is left."""

from msgspec.structs import replace

from console.client.pushes import State
from console.client.writes import Step, tally
from console.errors import TabopsError
from console.offboard import holdings
from console.offboard.accounts import UNLICENSED
from console.tableau import edits
from console.tableau.errors import PassingError
from console.text import counted
from console.writes.actions import Batch, marked
from console.writes.batch_report import applied, left_to_do
from console.writes.outcome import Outcome

_HAS_ROWS = "They may still have rows."
_NOT_COVERED = "They may also own what tabops cannot list, such as collections."


async def conclude_offboarding(batch: Batch) -> Outcome:
    """It is `verified` once no site lets them sign in, as rows alone open nothing."""
    for position, step in enumerate(list(batch.steps)):
        if step.action == "unlicense" and step.id:
            try:
                batch.steps[position] = await _read_again(batch, step)
            except PassingError:
                raise
            except TabopsError as error:
                batch.steps[position] = marked(step, "unknown", str(error))
    batch.steps[:] = map(_warning_of_rows, batch.steps)
    steps, was_applied = batch.steps, applied(batch.steps)
    accounts = [step for step in steps if step.action == "unlicense"]
    has_rows = any(step.action == "revoke" and not step.is_finished for step in steps)
    rows = f"{_HAS_ROWS} " if has_rows else ""
    left = left_to_do(steps)
    rest = f"{counted(len(left), 'thing')} left to do. " if left else ""
    summary = f"{rows}Steps: {tally(steps) or 'none'}. {rest}{_NOT_COVERED}"
    if places := ", ".join(dict.fromkeys(s.place for s in accounts if not s.is_finished)):
        state: State = "partial" if was_applied == "yes" else "failed"
        return Outcome(state, was_applied, f"They MAY STILL SIGN IN to {places}. {summary}")
    places = ", ".join(step.place for step in accounts) or "every site in scope"
    out = f"They are unlicensed on, or gone from, {places}. {summary}"
    return Outcome("verified" if was_applied == "yes" else "unchanged", was_applied, out, 0)


def _warning_of_rows(step: Step) -> Step:
    """The revocation is the first step, so this leads the list of what is left to do."""
    if step.action != "revoke" or step.is_finished or (step.note or "").startswith(_HAS_ROWS):
        return step
    advice = "Run this again or `tabops revoke`, before they get a licence back."
    return replace(step, note=" ".join(filter(None, [_HAS_ROWS, step.note, advice])))


async def _read_again(batch: Batch, account: Step) -> Step:
    """Returns the step as the server has it, and adds steps for what has turned up since."""
    user = await edits.user(batch.channel(account), account.id)
    if user is None:
        # A removal takes the role and the groups with it.
        for position, step in enumerate(batch.steps):
            if step.action == "leave" and step.place == account.place and not step.is_finished:
                batch.steps[position] = replace(step, state="done", note=None)
        return account if account.is_finished else replace(account, state="done", note=None)
    groups = await holdings.memberships(batch, account)
    found = [holdings.leaving(account, group) for group in groups if not group.is_everyone]
    found += await _still_owned(batch, account)
    listed = {
        (s.action, s.id) for s in batch.steps if s.place == account.place and not s.is_finished
    }
    batch.steps += [
        marked(step, "left", "It turned up after the preview. Run this again.")
        if step.state == "planned"
        else step
        for step in found
        if (step.action, step.id) not in listed
    ]
    if user.role != UNLICENSED:
        note = f"The role is {user.role} again. A directory sync may have put it back."
        return marked(account, "failed", note) if account.is_finished else account
    if granting := ", ".join(group.name for group in groups if group.minimum_role):
        note = f"They are Unlicensed, but get a role at their next sign-in through: {granting}."
        return marked(account, "failed", note)
    return account if account.is_finished else replace(account, state="unchanged", note=None)


async def _still_owned(batch: Batch, account: Step) -> list[Step]:
    """A list may still show what was just handed over, so the item itself is asked."""
    owned = []
    for step in await holdings.owned_items(batch, account):
        if step.state == "planned":
            now = await edits.ownership(batch.channel(step), step.kind, step.id)
            if not now or now.owner_id != account.id:
                continue
        owned.append(step)
    return owned
