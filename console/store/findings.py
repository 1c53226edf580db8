"""Security findings. One is open until it is resolved or someone acknowledges it."""

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from console.client.insight import Finding, ListFindings
from console.store.database import Connection
from console.store.scope import PLACED
from console.store.sql import EACH, array, records, rows

IS_OPEN = "f.resolved_at IS NULL AND f.acknowledged_at IS NULL"

_SELECT = f"""
    SELECT {PLACED}, f.number, f.revision, f.at,
        (SELECT publisher FROM revisions WHERE number = f.revision),
        f.kind, f.message, f.before, f.after,
        iif({IS_OPEN}, 'open', iif(f.resolved_at IS NULL, 'acknowledged', 'resolved')),
        f.acknowledged_by, f.acknowledged_at, f.resolved_at
    FROM findings f CROSS JOIN placed_assets a ON a.key = f.asset"""


class FindingNames(Struct, frozen=True):
    """The fields of a finding about access, for a caller who may see names. A stored format."""

    message: str
    people: list[str]
    people_count: int
    capabilities: list[str]


async def list_findings(
    db: Connection, call: ListFindings, *, sees_names: bool = False
) -> list[Finding]:
    tests, values = ["a.environment = ifnull(?, a.environment)"], [call.environment]
    if call.keys is not None:
        tests.append(f"f.asset IN {EACH}")
        values.append(array(call.keys))
    if not call.closed:
        tests.append(f"{IS_OPEN} AND a.deleted_at IS NULL")
    return await _where(db, " AND ".join(tests), *values, sees_names=sees_names)


async def findings_of_revisions(
    db: Connection, revisions: list[int], *, sees_names: bool = False
) -> list[Finding]:
    return await _where(db, f"f.revision IN {EACH}", array(revisions), sees_names=sees_names)


async def acknowledge(db: Connection, numbers: list[int], by: str, at: str) -> list[Finding]:
    """Close those of these findings that are open, and return them."""
    sql = f"""UPDATE findings AS f SET acknowledged_at = ?, acknowledged_by = ?
        WHERE f.number IN {EACH} AND {IS_OPEN} RETURNING number"""
    changed = await rows(db, sql, at, by, array(numbers))
    closed = await _where(db, f"f.number IN {EACH}", array(row[0] for row in changed))
    for asset in {each.key for each in closed}:
        await recount_findings(db, asset)
    return closed


async def recount_findings(db: Connection, asset: int) -> None:
    await db.execute_fetchall(
        f"""UPDATE assets
            SET findings = (SELECT count(*) FROM findings f WHERE asset = ?1 AND {IS_OPEN})
            WHERE key = ?1""",
        (asset,),
    )


async def _where(
    db: Connection, test: str, *values: object, sees_names: bool = False
) -> list[Finding]:
    found = await records(db, Finding, f"{_SELECT} WHERE {test} ORDER BY f.number DESC", *values)
    sql = f"SELECT number, names FROM findings WHERE number IN {EACH} AND names IS NOT NULL"
    stored = dict(await rows(db, sql, array(each.number for each in found)))

    def completed(finding: Finding) -> Finding:
        names = msgspec.json.decode(stored[finding.number], type=FindingNames)
        if sees_names:
            return replace(finding, **asdict(names))
        return replace(finding, people_count=names.people_count, capabilities=names.capabilities)

    return [completed(each) if each.number in stored else each for each in found]
