"""Sets the entitlement rows that pushes have put on record against the site's people."""

import asyncio
from collections.abc import Collection
from contextlib import aclosing
from typing import NamedTuple

from tableauhyperapi import Connection

from console.access.audience import Audience
from console.access.findings.secured import SecuredContent
from console.access.findings.subjects import Subjects
from console.access.findings.verdicts import Sentence, Verdict, people
from console.access.rows import Person, RowFilter, Tables, reach
from console.access.rows.sql import literal
from console.access.rows.strangers import strangers
from console.push.audit import past
from console.push.context import PushContext
from console.push.table import versions
from console.push.table.workspace import HyperError, Workspace
from console.store import pushed_tables
from console.store.access_findings import Affected
from console.store.pushed_tables import PushedTable

STALE, MISSING = "entitlement_stale", "entitlement_missing"

# Some filters have to be tried for every person on every row.
_MOST_SECONDS = 60
# A table that serves several sites may have a million names that this one lacks. The rest are
# only counted, as each name takes the engine's memory.
_MOST_NAMED = 10_000


class Entitled(NamedTuple):
    """Sets of people are bits of the audience."""

    as_of: str
    without_rows: int
    # Those of whom it cannot be told.
    unknown: int
    # The unlicensed people whom a row names, and those whom one may.
    unlicensed: int
    maybe_unlicensed: int
    # The names in rows that are nobody's on the site.
    strangers: frozenset[str]
    more_strangers: int


async def entitled(
    context: PushContext, tables: list[PushedTable], audience: Audience
) -> Entitled | str | None:
    """A text says why it is unknown. None means that the filter reads no entitlement table."""
    span = versions.parse_span(None)
    models = await past.filters_of(context, tables, span)
    if not models or not (model := models[-1]).entitlements:
        return None
    deciding = [table for table in tables if (table.schema, table.name) in model.entitlements]
    async with context.store.read() as db:
        latest = [await pushed_tables.latest_version(db, table.id) for table in deciding]
    if not latest or not all(latest):
        return "its entitlements of today are not on record"
    async with aclosing(Workspace(context.hyper, context.home.data / "review")) as space:
        try:
            async with asyncio.timeout(_MOST_SECONDS):
                kept = [await past.kept_table(context, space, table, span) for table in deciding]
                if any(each.caveats for each in kept):
                    return "its last push was not verified"
                as_of = min(each.as_of or "" for each in kept)
                return await space.run(_compare, model, past.latest_rows(kept), audience, as_of)
        except HyperError as error:
            return f"Hyper could not try its filter ({error.problem})"
        except TimeoutError:
            return "trying its filter for everyone takes too long"


def _compare(
    connection: Connection, model: RowFilter, tables: Tables, audience: Audience, as_of: str
) -> Entitled:
    users = list(audience.directory.users.values())
    persons = [_person(audience, user.id) for user in users]
    without = unknown = named = maybe_named = 0
    for user, answer in zip(users, reach(connection, model, tables, persons), strict=True):
        if answer.state == "none":
            without |= audience.user(user.id)
        elif answer.state == "unknown":
            unknown |= audience.user(user.id)
        cells = [entry.is_sure for entry in answer.entries if entry.kind == "cell"]
        if user.role == "Unlicensed" and any(cells):
            named |= audience.user(user.id)
        elif user.role == "Unlicensed" and cells:
            maybe_named |= audience.user(user.id)
    return Entitled(
        as_of, without, unknown, named, maybe_named, *_strangers(connection, model, tables)
    )


def _strangers(
    connection: Connection, model: RowFilter, tables: Tables
) -> tuple[frozenset[str], int]:
    """The first of their names, and how many more there are."""
    if not (query := strangers(model, tables)):
        return frozenset(), 0
    # A value that the filter itself tests for, such as `*`, is no person's name.
    terms = (term for way in model.ways for term in way.conditions)
    tested = {str(value) for term in terms for value in term.values_of("constant")}
    is_name = " AND ".join(f"lower(name) <> lower({literal(each)})" for each in tested) or "true"
    found = connection.execute_list_query(
        f"WITH names AS (SELECT name FROM ({query}) AS strangers WHERE {is_name}) "
        f"SELECT name, (SELECT count(*) FROM names) FROM names ORDER BY name LIMIT {_MOST_NAMED}"
    )
    more = int(str(found[0][1])) - len(found) if found else 0
    return frozenset(str(name) for name, _ in found), more


def _person(audience: Audience, user_id: str) -> Person:
    directory = audience.directory
    user, groups = directory.users[user_id], None
    if not directory.groups_doubt and user_id in directory.memberships:
        groups = frozenset(group.qualified_name for group in directory.groups_of(user_id))
    return Person(user.name, user.full_name, user.domain, groups)


def stale_rows(
    key: int, found: Entitled, subjects: Subjects, listed_at: str, earlier: Collection[str]
) -> Verdict:
    """`listed_at` is when the users were read, and `earlier` whom the finding names so far."""
    audience = subjects.audience
    unlicensed = sorted(audience.directory.users[k].name for k in audience.ids_in(found.unlicensed))
    # A name that came after the list was read may be a newcomer's.
    is_list_newer = subjects.is_whole and listed_at >= found.as_of
    gone = sorted(name for name in found.strangers if is_list_newer or name in earlier)
    more = found.more_strangers if is_list_newer else 0
    groups = [
        (unlicensed, len(unlicensed), "with no licence"),
        (gone, len(gone) + more, "whom the site does not have"),
    ]
    sentences = [
        Sentence(f"Entitlement rows name {people(count)} {state}", names, count)
        for names, count, state in groups
        if names
    ]
    has_doubt = bool(
        found.maybe_unlicensed
        or len(gone) + more < len(found.strangers) + found.more_strangers
        or not subjects.is_whole
    )
    names = sorted({*unlicensed, *gone})
    return Verdict((key, STALE, ""), sentences, has_doubt, Affected(names=frozenset(names)), names)


def missing_rows(key: int, found: Entitled, subjects: Subjects, content: SecuredContent) -> Verdict:
    sure = possible = 0
    for workbook in content.workbooks[key]:
        readers = subjects.holding(content.items.get(workbook), "Read")
        sure |= readers.allowed & found.without_rows
        possible |= (readers.allowed | readers.unknown) & (found.without_rows | found.unknown)
    users, count = subjects.audience.directory.users, sure.bit_count()
    names = sorted(users[each].name for each in subjects.audience.ids_in(sure))
    text = f"{people(count)} can open a workbook on it and reach no row"
    sentences = [Sentence(text, names, count)] if sure else []
    has_doubt = bool(possible & ~sure) or not subjects.is_whole
    return Verdict((key, MISSING, ""), sentences, has_doubt, Affected(sure), names)
