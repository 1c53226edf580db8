"""Security findings. One is open until an inspection resolves it or someone acknowledges it."""

from console.store.database import Connection


async def recount_findings(db: Connection, asset: int) -> None:
    await db.execute_fetchall(
        """UPDATE assets SET findings = (
               SELECT count(*) FROM findings
               WHERE asset = ?1 AND resolved_at IS NULL AND acknowledged_at IS NULL
           ) WHERE key = ?1""",
        (asset,),
    )
