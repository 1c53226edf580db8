"""Hands an asset or a project to a new owner."""

from msgspec.structs import replace

from console.client.writes import PreviewChown, Step
from console.content import items, users
from console.tableau import edits
from console.tableau.errors import ForbiddenError, unless_refused
from console.tableau.records import User
from console.writes.actions import Action, Batch, marked

_FORCE = "Add --force to hand it over all the same."


async def plan_chown(call: PreviewChown, batch: Batch) -> str:
    owners: dict[str, User] = {}
    steps, what = await items.asset_steps(batch, "chown", call)
    for step in steps:
        if step.place not in owners:
            listed = await users.site_users(batch.channel(step))
            owners[step.place] = users.new_owner(call.to, listed.items, step.place)
        owner = owners[step.place]
        batch.steps.append(replace(step, after=owner.name, values=step.values | {"to": owner.id}))
    return f"{what} to {batch.steps[0].after}"


async def _look(batch: Batch, step: Step) -> Step:
    channel = batch.channel(step)
    now = await edits.ownership(channel, step.kind, step.id)
    if now is None:
        return marked(step, "unchanged" if "from" in step.values else "skipped", "It was deleted.")
    if now.owner_id == step.values["to"]:
        return await _handed_over(batch, step)
    if "from" not in step.values and now.owner_id:
        # The last pull may be behind, and an undo needs the true owner.
        owner = await edits.user(channel, now.owner_id)
        before = owner.name if owner else now.owner_id
        step = replace(step, before=before, values=step.values | {"from": now.owner_id})
    if now.owner_id != step.values.get("from"):
        return marked(step, "skipped", f"It is no longer {step.before}'s, so it is left alone.")
    if step.state == "sending":
        return step
    if step.kind == "project":
        return replace(step, note=f"{step.after} gains every right over all that is in it.")
    step, risks = await _with_passwords(batch, step)
    risks += await _stopped_pushes(batch, step)
    if risks and not batch.force:
        return marked(step, "skipped", " ".join([*risks, _FORCE]))
    return replace(step, note=" ".join(risks) or step.note)


async def _with_passwords(batch: Batch, step: Step) -> tuple[Step, list[str]]:
    """Notes in the step which passwords are at stake, so that they are looked for afterwards."""
    labels = await _embedded(batch, step)
    if not labels:
        return step, []
    risk = f"A new owner can drop its embedded credentials: {', '.join(labels)}."
    return replace(step, values=step.values | {"embedded": "\n".join(labels)}), [risk]


async def _embedded(batch: Batch, step: Step) -> list[str]:
    """Those that may be embedded end in a bracket that says why it is not known."""
    with unless_refused():
        return [
            login.label if login.is_embedded else f"{login.label} (if embedded)"
            for login in await edits.connection_logins(batch.channel(step), step.kind, step.id)
            if login.may_embed
        ]
    return ["any (its connections could not be read)"]


async def _handed_over(batch: Batch, step: Step) -> Step:
    todo = [step.todo] if step.todo else []
    if step.state == "sending":
        if before := step.values.get("embedded", "").splitlines():
            kept = [label for label in await _embedded(batch, step) if not label.endswith(")")]
            lost = [label for label in before if label not in kept]
            step = replace(step, values=step.values | {"embedded": "\n".join(lost)})
            if lost:
                todo.append(f"{step.after} must embed the credentials again: {', '.join(lost)}.")
        todo += await _stopped_pushes(batch, step)
    return replace(step, state="done", note=None, todo=" ".join(todo) or None)


async def _stopped_pushes(batch: Batch, step: Step) -> list[str]:
    """Tableau may let nobody but the owner update a data source's rows."""
    if step.kind != "datasource":
        return []
    stopped = []
    for name, target in items.targets_of(batch, step, items.project_of(step)).items():
        me = await batch.context.gateway(target.environment).me(step.site)
        if me.id != step.values["to"]:
            stopped.append(f"Pushes to {name} can stop unless {me.name} owns it.")
    return stopped


async def _send(batch: Batch, step: Step) -> Step | None:
    try:
        await edits.set_owner(batch.channel(step), step.kind, step.id, step.values["to"])
    except ForbiddenError as error:
        if "personal" not in step.values:
            raise
        advice = "It is in a Personal Space: move it to a project, or delete it."
        return marked(step, "failed", f"{error.problem} {advice}")
    return None


def _undo(step: Step) -> Step | str:
    if "from" not in step.values:
        return "Its earlier owner is not known."
    lost = step.values.get("embedded", "").replace("\n", ", ")
    return replace(
        step,
        values=step.values | {"from": step.values["to"], "to": step.values["from"], "embedded": ""},
        todo=f"No undo puts back credentials. Embed these again: {lost}." if lost else None,
    )


# An unlicensed user can own nothing, so an undo gives the role back first.
CHOWN = Action(_look, _send, _undo, needs="relicense", hourly_limit="hourly_update_limit")
