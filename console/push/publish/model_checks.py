"""Stops a publish whose model may show people more than they should see."""

from console.client.pushes import Guard
from console.client.rehearsal import GENERATED_MODEL
from console.documents.findings import findings_between
from console.push.context import PushContext
from console.push.plan.draft import Draft
from console.push.publish.generated import is_generated
from console.push.table.layout import Model
from console.store import rehearsals
from console.tableau import lookups


def lost_filter(draft: Draft) -> Guard | None:
    """Also adds to the draft's warnings."""
    old, new = draft.baseline.served_model, draft.baseline.model
    file, name = draft.request.source_label, draft.located.name
    is_secured = bool(new and new.rows.restricts)
    if not is_secured:
        draft.warnings.insert(
            0,
            f"{file} has no security filter on all its tables, so whoever can open the data source "
            "sees every fact. `tabops build --secure` writes one.",
        )
    if not draft.located.id:
        return None
    if not old:
        unread = f"The model of {name} on the server cannot be read"
        if is_secured:
            draft.warnings.append(f"{unread}, so the two security filters were not compared.")
            return None
        problem = f"{unread}, so it may have a security filter, and {file} has none."
    elif new and is_secured:
        found = findings_between(old.document, new.document)
        changes = [each.message for each in found if each.kind != "connection_moved"]
        # A filter under another name is a change. Only fewer filters are a loss.
        if _filters(new) >= _filters(old):
            draft.warnings += changes
            return None
        problem = " ".join([f"{file} has fewer security filters than {name}.", *changes])
    elif old.rows.restricts or (old.rows.has_filter and not (new and new.rows.has_filter)):
        problem = f"{name} would lose its security filter, and everyone would see every row."
    else:
        return None
    message = f"{problem} Build into the model that has the filter."
    return Guard(name="filter_lost", message=message, can_force=True)


def _filters(model: Model) -> int:
    return sum(rule.state == "enforced" for rule in model.document.security)


async def unchecked_model(context: PushContext, draft: Draft) -> Guard | None:
    """Only a server that was seen to hide rows under such a model is trusted with one."""
    model, located = draft.baseline.model, draft.located
    if not (model and is_generated(model.document)):
        return None
    release = await context.gateway(located.environment).channel(located.site).call(lookups.release)
    async with context.store.read() as db:
        place = located.environment, located.server, release
        if await rehearsals.has_passed(db, *place, GENERATED_MODEL):
            return None
    message = (
        f"tabops wrote the model of {draft.request.source_label}, and has not seen such a model "
        f"hide rows in {located.environment}. Run `tabops env rehearse {located.environment} "
        "--project PROJECT`, which tries one. Or check it yourself: open the file in Tableau "
        "Desktop, put a column of Fact on a sheet, and see that Filter as User leaves only that "
        "user's rows. Then publish with --model-checked."
    )
    return Guard(name="model_unchecked", message=message, can_force=False)
