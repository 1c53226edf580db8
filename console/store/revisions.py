"""The feed of changes. A deleted asset keeps its place in it."""

from console.client.insight import Finding, ListRevisions, Revision, RevisionPage
from console.store.database import Connection
from console.store.findings import IS_OPEN, findings_of_revisions
from console.store.scope import PLACED, PLACED_WIDTH, place
from console.store.sql import among, array

_FROM = "FROM revisions r CROSS JOIN placed_assets a ON a.key = r.asset"
_TEXT = """a.folded_name || ' ' || a.folded_project || ' ' || a.folded_owner || ' '
           || lower(ifnull(r.publisher, '') || ' ' || r.summary)"""
_MOST_WORDS = 20


async def list_revisions(db: Connection, call: ListRevisions) -> RevisionPage:
    """Without their changes, which `packed_changes` has."""
    test, values = _selection(call)
    ((total, newer, is_there),) = await db.execute_fetchall(
        f"""SELECT count(*), sum(r.number > :locate), max(r.number = :locate)
            {_FROM} WHERE {test}""",
        {**values, "locate": call.locate},
    )
    rows = await db.execute_fetchall(
        f"""SELECT {PLACED}, r.number, r.at, r.publisher, r.summary, r.approximate,
                   a.deleted_at, r.change_count
            {_FROM} WHERE {test} ORDER BY r.number DESC LIMIT :limit OFFSET :offset""",
        {**values, "limit": call.limit, "offset": call.offset},
    )
    findings: dict[int | None, list[Finding]] = {}
    for finding in await findings_of_revisions(db, [row[PLACED_WIDTH] for row in rows]):
        findings.setdefault(finding.revision, []).insert(0, finding)
    revisions = []
    for row in rows:
        number, at, publisher, summary, approximate, deleted_at, count = row[PLACED_WIDTH:]
        revisions.append(
            Revision(
                **place(row),
                number=number,
                at=at,
                publisher=publisher,
                summary=summary,
                approximate=bool(approximate),
                deleted_at=deleted_at,
                change_count=count,
                findings=findings.get(number, []),
            )
        )
    return RevisionPage(total=total, revisions=revisions, located=newer if is_there else None)


async def packed_changes(db: Connection, revisions: list[int]) -> dict[int, bytes]:
    rows = await db.execute_fetchall(
        f"SELECT number, changes FROM revisions WHERE number IN {among('numbers')}",
        {"numbers": array(revisions)},
    )
    return {row[0]: row[1] for row in rows}


def _selection(call: ListRevisions) -> tuple[str, dict[str, object]]:
    values: dict[str, object] = {
        "keys": None if call.keys is None else array(call.keys),
        "environment": call.environment,
        "since": call.since,
        "before": call.before,
    }
    by_value = {
        "keys": f"r.asset IN {among('keys')}",
        "environment": "a.environment = :environment",
        "since": "r.at >= :since",
        "before": "r.number < :before",
    }
    tests = [test for name, test in by_value.items() if values[name] is not None]
    if call.open_findings:
        tests.append(f"r.number IN (SELECT revision FROM findings f WHERE {IS_OPEN})")
        tests.append("a.deleted_at IS NULL")
    text = call.text.strip()
    words = text.removeprefix("!").casefold().split()[:_MOST_WORDS]
    if words:
        values |= {f"word{number}": word for number, word in enumerate(words)}
        found = " AND ".join(f"instr({_TEXT}, :word{number})" for number in range(len(words)))
        tests.append(f"NOT ({found})" if text.startswith("!") else found)
    return " AND ".join(tests) or "1", values
