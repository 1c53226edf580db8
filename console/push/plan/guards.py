"""The guards that stop a push which looks like a mistake."""

from collections.abc import Iterator

from tableauhyperapi import Connection, TableName

from console.client.pushes import Guard, Preview, SendOptions
from console.errors import RefusedError
from console.push.plan import batch
from console.push.plan.draft import Draft
from console.push.sources import HyperColumn
from console.push.table import actions, changes, rows
from console.push.table.conditions import column_named
from console.push.table.rows import SOURCE
from console.text import counted
from console.units import format_bytes


def check(connection: Connection, draft: Draft, limit_mb: int) -> list[Guard]:
    """Also writes the payload, as its size is one of the things to check."""
    if draft.mismatch:
        return [Guard(name="schema", message=draft.mismatch, can_force=False, remedy=draft.remedy)]
    checks = (
        *(_empty, _no_match, _baseline_turned_off, _revoked, _granted),
        *(_duplicates, _blank_users, _hidden_holds),
    )
    stops = [] if draft.request.user else [g for each in checks for g in each(connection, draft)]
    return stops if draft.request.publication else stops + _payload(connection, draft, limit_mb)


def refusal_message(preview: Preview, stops: list[Guard]) -> str:
    message = " ".join(guard.message for guard in stops) + " Nothing was sent."
    if all(guard.can_force for guard in stops):
        message += " If this is meant, add --force."
    if preview.can_send_revocations:
        message += (
            f" Revocations of {counted(preview.removed or 0, 'row')} are waiting: "
            "--revocations-only applies them without any grant."
        )
    return message


def keep_only_revocations(connection: Connection, draft: Draft, limit_mb: int) -> None:
    if draft.request.mode == "delete":
        return
    if not allow_revocations(draft, []):
        raise RefusedError(
            "Revocations can be told from grants only in a push that has a baseline. "
            "Use `tabops revoke USER`, or push the whole table."
        )
    batch.keep_revocations(connection, draft)
    if too_large := _payload(connection, draft, limit_mb):
        raise RefusedError(too_large[0].message)


def _payload(connection: Connection, draft: Draft, limit_mb: int) -> list[Guard]:
    size = actions.write_payload(connection, draft.actions, draft.space.folder)
    if size <= limit_mb * 2**20:
        return []
    message = (
        f"The payload is {format_bytes(size)}, and the server takes {limit_mb} MB at most. Split, "
        "it would show users half a table. Push only what changed (--mode upsert), publish the "
        "data source again, or raise the server's limit and payload_limit_mb."
    )
    return [Guard(name="payload", message=message, can_force=False, remedy=["mode"])]


def allow_revocations(draft: Draft, guards: list[Guard]) -> bool:
    return (
        draft.has_baseline
        and not draft.request.publication
        and not any(guard.stops(SendOptions(revocations_only=True)) for guard in guards)
    )


def repeated_rows(connection: Connection, draft: Draft) -> list[str]:
    """Without a key, a warning takes the place of the guard on duplicates."""
    if draft.key or draft.request.mode == "delete":
        return []
    repeats, example = _repeats(connection, SOURCE, draft.layout.columns)
    warning = (
        f"The source repeats {counted(repeats, 'row')}, such as ({example}). "
        "A join counts such a row's facts more than once."
    )
    return [warning] if repeats else []


def _empty(connection: Connection, draft: Draft) -> Iterator[Guard]:
    request = draft.request
    if request.reads_source and not draft.rows_read and not request.target.guards.allow_empty:
        message = (
            f"{request.source_label} is empty: it has no rows. If that is meant, add --allow-empty."
        )
        yield Guard(name="empty", message=message, can_force=False, remedy=["allow_empty"])


def _no_match(connection: Connection, draft: Draft) -> Iterator[Guard]:
    if draft.matched == 0 and (draft.rows_read or not draft.request.reads_source):
        message = "The delete matches no known row." + near_matches_note(draft.near_matches)
        if draft.baseline.summary.kind == "copy":
            message += " The server may hold rows that the last pushed copy lacks."
        yield Guard(name="no_match", message=message, can_force=True)
    elif draft.spared:
        message = "The delete leaves users whose names differ only in letter case or spaces."
        message += near_matches_note(draft.spared)
        yield Guard(name="no_match", message=message, can_force=True)


def near_matches_note(names: list[str]) -> str:
    # Not `repr`, which would double the backslash after a domain.
    return " Near matches: " + ", ".join(f'"{name}"' for name in names) + "." if names else ""


def _baseline_turned_off(connection: Connection, draft: Draft) -> Iterator[Guard]:
    saved, target = draft.request.saved, draft.request.target
    if not saved or draft.has_baseline:
        return
    if target.read_back_mb < saved.read_back_mb:
        option = "--read-back-mb"
    elif target.columns != saved.columns and draft.baseline.version:
        option = "--type"
    else:
        return
    message = (
        f"With {option} this push has no baseline, so the rows that it revokes and grants cannot "
        "be counted. Leave that out, or set it on the target."
    )
    yield Guard(name="baseline", message=message, can_force=True)


def _share(number: int | None, draft: Draft, limit: float) -> str | None:
    whole = draft.baseline.summary.rows
    if not (number and whole) or number * 100 <= limit * whole:
        return None
    return f"{counted(number, 'row')} ({number / whole:.1%} of {whole:,})"


def _revoked(connection: Connection, draft: Draft) -> Iterator[Guard]:
    limit = draft.request.target.guards.max_revoked_percent
    if share := _share(draft.removed, draft, limit):
        message = f"{share} would be revoked; max_revoked_percent is {limit:g}."
        yield Guard(name="revoked", message=message, can_force=True)


def _granted(connection: Connection, draft: Draft) -> Iterator[Guard]:
    limit = draft.request.target.guards.max_granted_percent
    if share := _share(draft.added, draft, limit):
        message = f"{share} would be granted; max_granted_percent is {limit:g}."
        yield Guard(name="granted", message=message, can_force=True)


def _repeats(connection: Connection, table: TableName, key: list[HyperColumn]) -> tuple[int, str]:
    """How many values of `key` are on several rows, and one of them."""
    names = rows.names_of(key)
    cells = ", ".join(rows.as_text(column.name) for column in key)
    found = rows.select(
        connection,
        f"SELECT count(*) OVER (), {cells} FROM {table} GROUP BY {names} HAVING count(*) > 1 "
        f"ORDER BY {names} LIMIT 1",
    )
    if not found:
        return 0, ""
    return found[0][0], ", ".join("NULL" if value is None else value for value in found[0][1:])


def _duplicates(connection: Connection, draft: Draft) -> Iterator[Guard]:
    request = draft.request
    if request.mode == "delete":
        return
    # Of several source rows with the same key, Tableau would use one and not say which.
    matches_by_key = request.mode in ("update", "upsert")
    if draft.key and (guard := _repeated(connection, draft, draft.key, matches_by_key)):
        yield guard
    elif request.saved and request.saved.key and request.saved.key != request.target.key:
        key = [column_named(draft.layout.columns, name) for name in request.saved.key]
        if guard := _repeated(connection, draft, key, False):
            yield guard


def _repeated(
    connection: Connection, draft: Draft, key: list[HyperColumn], is_matched_by: bool
) -> Guard | None:
    repeats, example = _repeats(connection, SOURCE, key)
    if draft.after and not (draft.request.replaces or is_matched_by):
        in_all, in_all_example = _repeats(connection, draft.after, key)
        repeats = max(repeats, in_all - _repeats(connection, draft.before, key)[0])
        example = example or in_all_example
    if repeats <= (0 if is_matched_by else draft.request.target.guards.max_duplicate_keys):
        return None
    message = (
        f"Duplicate keys: {counted(repeats, 'value')} of "
        f"({', '.join(column.name for column in key)}) would be on several rows, "
        f"such as ({example})."
    )
    return Guard(name="duplicate_keys", message=message, can_force=not is_matched_by)


def _blank_users(connection: Connection, draft: Draft) -> Iterator[Guard]:
    if not (column := draft.layout.user_column) or draft.request.mode == "delete":
        return
    name, spaces = rows.as_text(column), rows.literal(rows.SPACES)
    # Trimming is slow, and a name that starts with a printable ASCII character needs none.
    is_blank = (
        f"{name} IS NULL OR ({name} NOT BETWEEN '!' AND '~' AND btrim({name}, {spaces}) = '')"
    )
    blank = rows.count(connection, SOURCE, is_blank)
    if blank > draft.request.target.guards.max_blank_users:
        message = f"The user is blank in {counted(blank, 'row')}, in the column {column}."
        yield Guard(name="blank_users", message=message, can_force=True)


def _hidden_holds(connection: Connection, draft: Draft) -> Iterator[Guard]:
    """Stops a held user from getting in through a column that is not set as the user column."""
    if not (draft.layout.may_hide_users and draft.holds) or draft.request.mode == "delete":
        return
    users = [hold.user for hold in draft.holds]
    for column in draft.layout.columns:
        if column.name == draft.layout.user_column or not column.is_text:
            continue
        if changes.spellings(connection, [SOURCE], column.name, users):
            advice = "" if draft.layout.user_column else f"Add --user-column {column.name}, or "
            message = (
                f"The column {column.name} names a user who is on hold, and may give them access. "
                f'{advice}{"set" if advice else "Set"} user_column on a target ("" for none).'
            )
            yield Guard(name="hold", message=message, can_force=False)
