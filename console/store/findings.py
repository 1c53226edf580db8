"""Security findings. One is open until an inspection resolves it or someone acknowledges it."""

from console.client.insight import Finding, ListFindings
from console.store.database import Connection
from console.store.scope import PLACED, PLACED_WIDTH, place
from console.store.sql import among, array

IS_OPEN = "f.resolved_at IS NULL AND f.acknowledged_at IS NULL"

_COLUMNS = {
    "number": "f.number",
    "revision": "f.revision",
    "at": "f.at",
    "publisher": "(SELECT publisher FROM revisions WHERE number = f.revision)",
    "finding": "f.kind",
    "message": "f.message",
    "before": "f.before",
    "after": "f.after",
    "state": f"iif({IS_OPEN}, 'open', iif(f.resolved_at IS NULL, 'acknowledged', 'resolved'))",
    "acknowledged_by": "f.acknowledged_by",
    "acknowledged_at": "f.acknowledged_at",
    "resolved_at": "f.resolved_at",
}


async def list_findings(db: Connection, call: ListFindings) -> list[Finding]:
    tests = ["a.environment = ifnull(:environment, a.environment)"]
    if call.keys is not None:
        tests.append(f"f.asset IN {among('keys')}")
    if not call.closed:
        tests.append(f"{IS_OPEN} AND a.deleted_at IS NULL")
    values = {"environment": call.environment, "keys": array(call.keys or ())}
    return await _select(db, " AND ".join(tests), values)


async def findings_of_revisions(db: Connection, revisions: list[int]) -> list[Finding]:
    return await _select(db, f"f.revision IN {among('numbers')}", {"numbers": array(revisions)})


async def acknowledge(db: Connection, numbers: list[int], by: str, at: str) -> list[Finding]:
    """Close those of these findings that are open, and return them."""
    rows = await db.execute_fetchall(
        f"""UPDATE findings AS f SET acknowledged_at = :at, acknowledged_by = :by
            WHERE f.number IN {among("numbers")} AND {IS_OPEN} RETURNING number""",
        {"numbers": array(numbers), "at": at, "by": by},
    )
    closed = await _select(
        db, f"f.number IN {among('numbers')}", {"numbers": array(row[0] for row in rows)}
    )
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


async def _select(db: Connection, test: str, values: dict[str, str | None]) -> list[Finding]:
    rows = await db.execute_fetchall(
        f"""SELECT {PLACED}, {", ".join(_COLUMNS.values())}
            FROM findings f CROSS JOIN placed_assets a ON a.key = f.asset
            WHERE {test} ORDER BY f.number DESC""",
        values,
    )
    return [
        Finding(**place(row), **dict(zip(_COLUMNS, row[PLACED_WIDTH:], strict=True)))
        for row in rows
    ]
