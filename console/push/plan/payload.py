"""Writes the one file that the actions on all tables of a push read their rows from."""

from pathlib import Path

from tableauhyperapi import Connection

from console.client.pushes import Guard
from console.push.plan.draft import Draft
from console.push.sources import create_database
from console.push.table import actions
from console.units import format_bytes


async def write(drafts: list[Draft], limit_mb: int) -> list[Guard]:
    """Returns the guard on its size, if the server would not take it."""
    path = drafts[0].space.folder / actions.PAYLOAD
    path.unlink(missing_ok=True)
    if len(drafts) > 1 and any(action.source for draft in drafts for action in draft.actions):
        # The file's format has to suit every table, not only the first that is written to it.
        columns = [column for draft in drafts for column in draft.layout.columns]
        await drafts[0].space.run(create_database, path, columns)
    for draft in drafts:
        await draft.space.run(_add, draft, path)
    size = path.stat().st_size if path.exists() else 0
    if size <= limit_mb * 2**20:
        return []
    message = (
        f"The payload is {format_bytes(size)}, and the server takes {limit_mb} MB at most. Split, "
        "it would show users half a table. Push only what changed (--mode upsert), publish the "
        "data source again, or raise the server's limit and payload_limit_mb."
    )
    return [Guard(name="payload", message=message, can_force=False, remedy=["mode"])]


def _add(connection: Connection, draft: Draft, path: Path) -> None:
    draft.actions = [actions.with_plain_equality(connection, each) for each in draft.actions]
    actions.add_to_payload(connection, draft.actions, path, draft.payload_suffix)
