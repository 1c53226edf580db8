"""Who holds a capability on one item."""

import asyncio
from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from console.access.audience import Audience
from console.access.content import Item, capabilities_of, noun
from console.access.evaluator import Holders, Step, holders, steps, who_holds
from console.access.reasons import STEP_TITLES, explain
from console.access.stored import AccessReader
from console.client.access import Holder, ListHolders
from console.client.table_page import TablePage
from console.engine.access.connect import connect_remarks
from console.engine.access.items import find_item
from console.engine.access.pages import page_of
from console.errors import InputError
from console.names import fold
from console.tableau.capabilities import LATER, rest_name, shown_name
from console.text import counted

_VERDICTS = {True: "yes", False: "no", None: "unknown"}


async def who(reader: AccessReader, call: ListHolders, *, sees_names: bool) -> TablePage[Holder]:
    site, item, views, remark = await find_item(reader, call)
    row = partial(Holder, environment=site.environment, site=site.site.content_url)
    row = partial(row, as_of=site.as_of())
    audience, notes = await site.audience(), site.gaps()
    remarks = list(filter(None, [site.age(), remark]))
    capability = _capability(call.capability, item)
    if item is None or audience.doubt:
        why = audience.doubt or "No sweep had seen it by then, so it may not have existed."
        unknown = row(key="", allowed=None, why=f"Unknown. {why}", people=None)
        return TablePage(rows=[unknown], total=1, notes=notes or [why], remarks=remarks)

    in_order = list(steps(audience, item.policy, item.owner_id, capability))
    found = holders(in_order)
    notes += _cautions(audience, item, views, capability, found)
    remarks.insert(0, _summary(item, capability, found))
    subject = item.name
    rows = []
    if (users := site.passes["users"]) and users.note:
        why = f"Unknown. The list of users is incomplete. {users.note}"
        rows.append(row(key="", allowed=None, why=why, people=None))
    if not sees_names:
        rows += [
            row(key=f"{step} {allowed}", allowed=allowed, why=why, step=step, people=count)
            for allowed, step, why, count in _counts(in_order, found)
            if call.all or allowed is not False
        ]
        page, total = page_of(rows, _ROW_CELLS, call)
        return TablePage(rows=[*page], total=total, notes=notes, remarks=remarks, subject=subject)

    readers = who_holds(audience, item.policy, item.owner_id, "Read")
    about_data = await connect_remarks(site, audience, item)

    def holder(user_id: str) -> Holder:
        if not user_id:
            return rows[0]
        user = audience.directory.users[user_id]
        allowed, step, why = explain(audience, user_id, item, capability, in_order)
        if allowed and readers.verdict(audience.user(user_id)) is False:
            why += " They lack View, without which it may be of no use."
        if capability == "Read" and allowed is not False:
            why += about_data(user_id)
        named = row(key=user_id, user=user.name, allowed=allowed, why=why, step=step)
        person = {"full_name": user.full_name, "domain": user.domain, "site_role": user.role}
        return replace(named, user_id=user_id, **person)

    def answer() -> tuple[list[Holder], int]:
        chosen = audience.everyone if call.all else found.allowed | found.unknown
        ids = [each.key for each in rows] + audience.ids_in(chosen)
        if call.text or call.sort:
            page, total = page_of([*map(holder, ids)], _ROW_CELLS, call)
            return [*page], total
        return [*map(holder, page_of(ids, {}, call)[0])], len(ids)

    listed, total = await asyncio.to_thread(answer)
    return TablePage(rows=listed, total=total, notes=notes, remarks=remarks, subject=subject)


_ROW_CELLS = {
    "user": lambda row: (row.user or "").casefold(),
    "role": lambda row: (row.site_role or "").casefold(),
    "allowed": lambda row: _VERDICTS[row.allowed],
    "why": lambda row: row.why.casefold(),
}


def _capability(typed: str, item: Item | None) -> str:
    if item is None:
        return typed
    known = [*capabilities_of(item.policy), *LATER.get(item.kind, ())]
    wanted = fold(rest_name(typed) or typed)
    if found := next((name for name in known if fold(name) == wanted), None):
        return found
    choices = ", ".join(
        name if fold(name) == fold(shown_name(name)) else f"{name} ({shown_name(name)})"
        for name in capabilities_of(item.policy)
    )
    raise InputError(f"A {noun(item.kind)} has no capability {typed!r}. Choose from: {choices}.")


def _summary(item: Item, capability: str, found: Holders) -> str:
    people = counted(found.allowed.bit_count(), "person holds", "people hold")
    unknown = f" For {found.unknown.bit_count():,} more it is unknown." if found.unknown else ""
    return f"{people} {shown_name(capability)} on the {noun(item.kind)} {item.name}.{unknown}"


def _counts(
    in_order: list[Step], found: Holders
) -> Iterator[tuple[bool | None, int | None, str, int]]:
    if found.unknown:
        yield None, None, "Unknown.", found.unknown.bit_count()
    undecided, decided = ~found.unknown, dict[tuple[int, bool], int]()
    for step in in_order:
        key = step.number, step.allows
        decided[key] = decided.get(key, 0) + (step.people & undecided).bit_count()
        undecided &= ~step.people
    for (number, allows), count in decided.items():
        if count:
            yield allows, number, f"Step {number}: {STEP_TITLES[number]}.", count


def _cautions(
    audience: Audience, item: Item, views: tuple[Item, ...], capability: str, found: Holders
) -> Iterator[str]:
    """The ways in that the rows do not show."""
    for view in views:
        if capability in capabilities_of(view.policy):
            on_view = who_holds(audience, view.policy, view.owner_id, capability)
            if more := (on_view.allowed | on_view.unknown) & ~found.allowed:
                people = counted(more.bit_count(), "more person", "more people")
                yield f"The view {view.name} has rules of its own, which may let in {people}."
            elif on_view != found:
                yield f"The view {view.name} has rules of its own, which let in fewer people."
    groups = audience.directory.groups
    named = (groups.get(r.grantee_id) for r in item.policy.rules if r.says(capability, True))
    if any(group and group.is_on_demand for group in named):
        yield "A rule allows a group with on-demand access, whose visitors are in no user list."
