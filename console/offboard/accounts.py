"""The steps that change a user's account on one site: role, groups and removal."""

from contextlib import suppress

from msgspec.structs import replace

from console.client.writes import Step
from console.errors import TabopsError
from console.tableau import edits, people
from console.tableau.errors import ForbiddenError, TableauError
from console.writes.actions import Action, Batch, marked

UNLICENSED = "Unlicensed"
_GONE = "The user is no longer on the site."
_WHO_MAY = (
    "A server administrator may have to do it, as a site's own cannot change one, nor anyone "
    "where the site does not let them manage users."
)


async def _look_at_unlicensing(batch: Batch, step: Step) -> Step:
    user = await edits.user(batch.channel(step), step.id)
    if not user or user.role == UNLICENSED:
        return replace(step, state="done", note=None)
    return replace(step, before=user.role)


async def _unlicense(batch: Batch, step: Step) -> Step | None:
    """Leaving a denied group widens access, so only groups that are in the way go first."""
    channel = batch.channel(step)
    try:
        await edits.set_role(channel, step.id, UNLICENSED)
        return None
    except ForbiddenError as error:
        return marked(step, "failed", f"{error.problem} {_WHO_MAY}")
    except TableauError as error:
        if error.code != edits.IN_GROUP_WITH_MINIMUM_ROLE:
            raise
    in_the_way = set(step.values["granting"].split())
    try:
        for group in await edits.groups_of(channel, step.id):
            if group.id in in_the_way:
                await edits.leave_group(channel, group.id, step.id)
        await edits.set_role(channel, step.id, UNLICENSED)
    except TableauError as error:
        if (await _look_at_unlicensing(batch, step)).state == "done":
            return None
        advice = (
            "A group grants them a site role at sign-in. Take them out of it in the directory, or "
            "turn that setting off, and run this again."
        )
        note = f"{error.problem} {advice}{await _rejoin(batch, step, in_the_way)}"
        return marked(step, "failed", note)
    return None


async def _rejoin(batch: Batch, step: Step, group_ids: set[str]) -> str:
    """Returns a warning unless the user is back in all of them."""
    channel = batch.channel(step)
    with suppress(TabopsError):
        for group_id in group_ids - {each.id for each in await edits.groups_of(channel, step.id)}:
            await edits.join_group(channel, group_id, step.id)
        return ""
    return " They may be out of a group that denied them access: check their groups."


async def _look_at_relicensing(batch: Batch, step: Step) -> Step:
    if not (user := await edits.user(batch.channel(step), step.id)):
        return marked(step, "skipped", _GONE)
    if user.role == step.after:
        return marked(step, "done")
    # A group that they have just joined again may have given them its minimum role.
    if user.role not in (UNLICENSED, *step.values["granted_roles"].split()):
        return marked(step, "skipped", f"The role is now {user.role}, so it is left alone.")
    return step


async def _relicense(batch: Batch, step: Step) -> None:
    await edits.set_role(batch.channel(step), step.id, step.after or "")


async def _is_member(batch: Batch, step: Step) -> bool | None:
    """None if the user is gone."""
    try:
        groups = await edits.groups_of(batch.channel(step), step.values["user"])
    except TableauError as error:
        if error.code != edits.NO_SUCH_USER:
            raise
        return None
    return any(group.id == step.id for group in groups)


async def _look_at_leaving(batch: Batch, step: Step) -> Step:
    if await _is_member(batch, step):
        return step
    todo = "Take them out in the directory too, or its next sync puts them back."
    return replace(step, state="done", note=None, todo=todo if "directory" in step.values else None)


async def _leave(batch: Batch, step: Step) -> Step | None:
    try:
        await edits.leave_group(batch.channel(step), step.id, step.values["user"])
    except ForbiddenError as error:
        if "directory" not in step.values:
            raise
        return marked(step, "failed", f"{error.problem} Take them out of it in the directory.")
    return None


async def _look_at_joining(batch: Batch, step: Step) -> Step:
    if (is_member := await _is_member(batch, step)) is None:
        return marked(step, "skipped", _GONE)
    return marked(step, "done") if is_member else step


async def _join(batch: Batch, step: Step) -> Step | None:
    try:
        await edits.join_group(batch.channel(step), step.id, step.values["user"])
    except TableauError as error:
        if error.code != people.GROUP_GONE:
            raise
        return marked(step, "unchanged", "The group was deleted.")
    return None


async def _look_at_removal(batch: Batch, step: Step) -> Step:
    is_there = await edits.user(batch.channel(step), step.id)
    return step if is_there else replace(step, state="done", note=None)


async def _remove(batch: Batch, step: Step) -> Step | None:
    try:
        await edits.remove_user(batch.channel(step), step.id)
    except TableauError as error:
        if error.code != edits.STILL_OWNS_CONTENT:
            raise
        advice = "Hand over or delete what they still own, such as flows and collections."
        return marked(step, "failed", f"{error.problem} {advice}")
    return None


def offboard_again(step: Step) -> str:
    return "Run `tabops offboard` again instead."


ACTIONS = {
    "unlicense": Action(_look_at_unlicensing, _unlicense, lambda s: replace(s, action="relicense")),
    "leave": Action(_look_at_leaving, _leave, lambda s: replace(s, action="join"), "unlicense"),
    "remove": Action(
        _look_at_removal,
        _remove,
        lambda step: "A removal is final. Adding them again makes a new user, with no rules.",
        needs="chown",
    ),
    "join": Action(_look_at_joining, _join, offboard_again),
    # The groups come back first, as one of them may deny access.
    "relicense": Action(_look_at_relicensing, _relicense, offboard_again, needs="join"),
}
