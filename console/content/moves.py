"""Moves an asset to another project, and says who gains and loses sight."""

from functools import partial

from msgspec.structs import replace

from console.access.audience import Audience
from console.access.evaluator import who_holds
from console.access.stored import AccessReader, SiteAccess
from console.client.writes import PreviewMove, Step
from console.content import items
from console.errors import InputError
from console.kinds import CORE_KINDS, KINDS
from console.names import place_projects, resolve
from console.tableau import edits, permissions
from console.text import counted
from console.writes.actions import Action, Batch, marked

_MOST_NAMED = 10


async def plan_move(call: PreviewMove, batch: Batch) -> str:
    steps, what = await items.asset_steps(batch, "move", call)
    destinations: dict[str, tuple[str, dict[str, str]]] = {}
    for step in steps:
        if step.place not in destinations:
            destinations[step.place] = await _destination(batch, step, call.project)
        path, values = destinations[step.place]
        before = items.project_of(step)
        batch.steps.append(replace(step, before=before, after=path, values=step.values | values))
    return f"{what} to {batch.steps[0].after}"


async def _destination(batch: Batch, step: Step, typed: str) -> tuple[str, dict[str, str]]:
    projects = dict((await permissions.projects(batch.channel(step))).items)
    places = place_projects({key: (each.name, each.parent_id) for key, each in projects.items()})
    found = resolve(typed, list(places), lambda key: (key, places[key].path))
    found = found or resolve(typed, list(places), lambda key: [places[key].name])
    if not found:
        raise InputError(f"{step.place} has no project {typed!r}. Make it in Tableau first.")
    if len(found) > 1:
        choices = "".join(f"\n  {key}  {places[key].path}" for key in found)
        raise InputError(f"Several projects are named {typed!r}. Give a path or an ID:{choices}")
    lock = {"locked": ""} if permissions.controlling_project(projects, found[0]) else {}
    return places[found[0]].path, {"to": found[0]} | lock


def move_action(access: AccessReader) -> Action:
    return Action(partial(_look, access), _send, _undo, hourly_limit="hourly_update_limit")


async def _look(access: AccessReader, batch: Batch, step: Step) -> Step:
    if not (now := await edits.ownership(batch.channel(step), step.kind, step.id)):
        return marked(step, "skipped", "It was deleted.")
    project_id = now.project_id or ""
    if project_id == step.values["to"]:
        return replace(step, state="done", note=step.note if step.state == "sending" else None)
    if project_id != step.values.get("from", project_id):
        return marked(step, "skipped", f"It is no longer in {step.before}, so it is left alone.")
    if step.state == "sending":
        return step
    site = next((s for s in await access.sites(step.environment) if s.title == step.place), None)
    # The last pull may be behind, and an undo needs the true project.
    paths = (await site.tree()).paths if site else {}
    before = paths.get(project_id, step.before) if project_id else items.PERSONAL_SPACE
    step = replace(step, before=before, values=step.values | {"from": project_id})
    notes = [await _sight(site, step)]
    if "locked" in step.values:
        notes.append("The project is locked, so its rules replace the asset's own for good.")
    if stopped := _stopped_pushes(batch, step):
        if not batch.force:
            return marked(step, "skipped", f"{stopped} Add --force to move it all the same.")
        step = replace(step, todo=stopped)
    return replace(step, note=" ".join(notes))


def _stopped_pushes(batch: Batch, step: Step) -> str:
    before, after = (
        items.targets_of(batch, step, project or "").keys() for project in (step.before, step.after)
    )
    names = ", ".join(sorted(before - after))
    return names and f"Pushes to {names} stop until the target names the new project."


async def _sight(site: SiteAccess | None, step: Step) -> str:
    """By the last sweep. An asset that leaves a lock keeps the rules that the lock gave it."""
    if not site or not (found := await site.asset(step.id)):
        return _unknown(site)
    if step.kind not in CORE_KINDS and "locked" in step.values:
        why = f"tabops does not read a lock's rules for {KINDS[step.kind].plural}."
        return f"Who gains and loses sight is unknown. {why}"
    (item, stored), audience = found, await site.audience()
    kept = item.policy.rules if item.policy.is_locked else stored.rules
    moved = replace(stored, project_id=step.values["to"], rules=kept, doubt=item.policy.doubt)
    policy = (await site.tree()).asset(step.id, moved).policy
    live = step.values["from"], "locked" in step.values
    if audience.doubt or (stored.project_id or "", policy.is_locked) != live:
        return _unknown(site)
    before, after = (who_holds(audience, p, item.owner_id, "Read") for p in (item.policy, policy))
    unknown = before.unknown | after.unknown
    changes = {
        "Gain sight": after.allowed & ~before.allowed & ~unknown,
        "Lose sight": before.allowed & ~after.allowed & ~unknown,
        "Unknown for": unknown,
    }
    said = [f"{words}: {_names(audience, people)}." for words, people in changes.items() if people]
    said = said or ["Nobody gains or loses sight."]
    doubt = (item.policy.doubt or policy.doubt) if unknown else None
    return " ".join(filter(None, [*said, doubt, *site.gaps(), f"As swept at {site.as_of()}."]))


def _unknown(site: SiteAccess | None) -> str:
    gaps = site.gaps() if site else []
    why = gaps[0] if gaps else "The last sweep is behind. Run `tabops pull --sweep --wait`."
    return f"Who gains and loses sight is unknown. {why}"


def _names(audience: Audience, people: int) -> str:
    ids = audience.ids_in(people)
    names = ", ".join(audience.directory.users[key].name for key in ids[:_MOST_NAMED])
    more = len(ids) - _MOST_NAMED
    return f"{names} and {counted(more, 'other')}" if more > 0 else names


async def _send(batch: Batch, step: Step) -> None:
    await edits.set_project(batch.channel(step), step.kind, step.id, step.values["to"])


def _undo(step: Step) -> Step | str:
    if not step.values.get("from"):
        return "It came from a Personal Space, and only its owner can put it back there."
    values = {"name": step.values["name"], "from": step.values["to"], "to": step.values["from"]}
    todo = f"It may keep the rules of {step.after}, whose lock replaced its own. Check them."
    return replace(step, values=values, todo=todo if "locked" in step.values else None)
