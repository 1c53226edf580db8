"""What rehearsals have learned of each server. They are lines of the audit trail."""

from typing import Literal

from console.client.rehearsal import FRESH_READ, ROW_FILTER, CheckResult, RehearsalRecord
from console.store import writes
from console.store.database import Connection


async def newest_first(db: Connection, environment: str) -> list[RehearsalRecord]:
    rows = await db.execute_fetchall(
        "SELECT id, record FROM writes WHERE environment = ? AND kind = 'rehearsal' "
        "AND json_extract(record, '$.state') != 'refused' ORDER BY id DESC",
        (environment,),
    )
    return [writes.decode(number, text, RehearsalRecord) for number, text in rows]


async def learned(
    db: Connection,
    environment: str,
    server: str,
    release: str,
    signed_in: tuple[str, str] | None = None,
) -> dict[str, CheckResult]:
    """The last rehearsal's results by check, or none if the server is no longer the same.

    `signed_in` is a site and an account, for results that may hold for those alone.
    """
    for record in await newest_first(db, environment):
        if record.checks and signed_in in (None, (record.site, record.account)):
            is_current = (record.server, record.release) == (server, release)
            return {each.check: each.result for each in record.checks if is_current}
    return {}


async def what_queries_show(
    db: Connection, environment: str, server: str, release: str, site: str, account: str
) -> Literal["every row", "old rows"] | None:
    """What VizQL Data Service was seen to show this account of a secured source, if either."""
    results = await learned(db, environment, server, release, (site, account))
    if results.get(FRESH_READ) == "differs":
        return "old rows"
    sees_through = (results.get(FRESH_READ), results.get(ROW_FILTER)) == ("ok", "differs")
    return "every row" if sees_through else None


async def has_passed(
    db: Connection, environment: str, server: str, release: str, check: str
) -> bool:
    return (await learned(db, environment, server, release)).get(check) == "ok"
