"""Security findings. One is open until an inspection resolves it or someone acknowledges it."""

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


async def list_findings(db: Connection, call: ListFindings) -> list[Finding]:
    tests, values = ["a.environment = ifnull(?, a.environment)"], [call.environment]
    if call.keys is not None:
        tests.append(f"f.asset IN {EACH}")
        values.append(array(call.keys))
    if not call.closed:
        tests.append(f"{IS_OPEN} AND a.deleted_at IS NULL")
    return await _where(db, " AND ".join(tests), *values)


async def findings_of_revisions(db: Connection, revisions: list[int]) -> list[Finding]:
    return await _where(db, f"f.revision IN {EACH}", array(revisions))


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


async def _where(db: Connection, test: str, *values: object) -> list[Finding]:
    return await records(db, Finding, f"{_SELECT} WHERE {test} ORDER BY f.number DESC", *values)
