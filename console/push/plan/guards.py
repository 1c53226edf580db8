"""The guards that stop a push which looks like a mistake."""

from collections.abc import Iterator
from datetime import UTC, datetime

from tableauhyperapi import Connection, TableName

from console.client.pushes import Guard, SendOptions
from console.errors import RefusedError
from console.push.plan import batch, holds
from console.push.plan.draft import Draft
from console.push.sources import HyperColumn
from console.push.table import joins, readback, rows
from console.push.table.conditions import column_named, window_start
from console.push.table.rows import SOURCE
from console.text import counted, plain_line, shortened


def check(connection: Connection, draft: Draft) -> list[Guard]:
    """Also adds to the draft's warnings."""
    if draft.mismatch:
        return [Guard(name="schema", message=draft.mismatch, can_force=False, remedy=draft.remedy)]
    checks = (
        *(_empty, _no_match, _baseline_missing, _short_window, _appended_before),
        *(_revoked, _granted, _duplicates, _repeated_facts, _blank_users, holds.guards),
    )
    if note := unguarded_note(draft):
        advice = " --read-baseline downloads them first." if _may_download(draft) else ""
        draft.warnings.append(note + advice)
    draft.warnings += _empty_columns(connection, draft)
    if draft.request.kind == "revoke":
        return []
    return [guard for each in checks for guard in each(connection, draft)]


def unguarded_note(draft: Draft) -> str | None:
    if draft.has_baseline or draft.request.kind == "revoke" or not draft.located.id:
        return None
    return (
        f"With no baseline of {draft.layout.label}, this {draft.request.kind} is unguarded and "
        "cannot be undone: the rows that it revokes and grants are not counted, and the old rows "
        "are not kept."
    )


def _may_download(draft: Draft) -> bool:
    """Whether only its size keeps the data source from being downloaded."""
    limit = int(draft.request.target.read_back_mb * readback.MEGABYTE)
    return draft.request.kind == "push" and draft.baseline.unread == readback.too_large(limit)


def keep_only_revocations(connection: Connection, draft: Draft) -> None:
    if draft.request.mode == "delete":
        return
    if not allow_revocations(draft, []):
        raise RefusedError(
            "Revocations can be told from grants only in a push that has a baseline. "
            "Use `tabops revoke USER`, or push the whole table."
        )
    batch.keep_revocations(connection, draft)


def allow_revocations(draft: Draft, guards: list[Guard]) -> bool:
    return (
        draft.has_baseline
        and not draft.request.publication
        and not any(guard.stops(SendOptions(revocations_only=True)) for guard in guards)
    )


def repeated_rows(connection: Connection, draft: Draft) -> list[str]:
    """Without a key, a warning takes the place of the guard on duplicates."""
    if draft.key or draft.request.mode == "delete" or not draft.may_repeat:
        return []
    repeats, example = _repeats(connection, SOURCE, draft.layout.columns)
    warning = (
        f"The source repeats {counted(repeats, 'row')}, such as ({example}). "
        "A join counts such a row's facts more than once."
    )
    return [warning] if repeats else []


def _empty_columns(connection: Connection, draft: Draft) -> list[str]:
    """Warns of columns that the source leaves wholly empty, unless they are known to be so now."""
    if not draft.rows or draft.mismatch or draft.request.mode == "delete":
        return []
    empty = _without_values(connection, draft.unedited, draft.layout.columns)
    if empty and draft.has_baseline:
        empty = [c for c in empty if c not in _without_values(connection, draft.before, empty)]
    names = ", ".join(column.name for column in empty)
    return [f"Every row of the source is empty in {names}."] if empty else []


def _without_values(
    connection: Connection, table: TableName, columns: list[HyperColumn]
) -> list[HyperColumn]:
    counts = ", ".join(f"count({rows.names_of([column])})" for column in columns)
    (filled,) = rows.select(connection, f"SELECT {counts} FROM {table}")
    return [column for column, count in zip(columns, filled, strict=True) if not count]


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
    listed = ", ".join(f'"{plain_line(shortened(name))}"' for name in names)
    return f" Near matches: {listed}." if names else ""


def _baseline_missing(connection: Connection, draft: Draft) -> Iterator[Guard]:
    request = draft.request
    if draft.has_baseline:
        return
    if request.target.require_baseline and not request.publication:
        message = "The target has require_baseline, and this push has no baseline."
        remedy = ["read_baseline"] if _may_download(draft) else []
        if remedy:
            message += " Add --read-baseline to download the data source once."
        yield Guard(name="baseline", message=message, can_force=False, remedy=remedy)
    else:
        yield from _baseline_turned_off(draft)


def _baseline_turned_off(draft: Draft) -> Iterator[Guard]:
    saved, target = draft.request.saved, draft.request.target
    if not saved:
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


def _short_window(connection: Connection, draft: Draft) -> Iterator[Guard]:
    request, today = draft.request, datetime.now(UTC).date()
    saved, target = request.saved, request.target
    if not (saved and saved.window and target.window) or request.mode == "delete":
        return
    if window_start(target.window, today) > window_start(saved.window, today):
        message = (
            f"The window {target.window} is shorter than the target's {saved.window}, so rows that "
            "the target keeps would be deleted. Leave out --window, or change it on the target."
        )
    elif (target.date_column or "").casefold() != (saved.date_column or "").casefold():
        message = (
            f"The target's window goes by {saved.date_column}, so one by {target.date_column} may "
            "delete rows that it keeps. Leave out --date-column, or change it on the target."
        )
    else:
        return
    yield Guard(name="window", message=message, can_force=True)


def _appended_before(connection: Connection, draft: Draft) -> Iterator[Guard]:
    """Finds the same file again, and with a baseline also the same rows in another file."""
    same_file = [each for each in draft.appends if each.source_hash == draft.source_hash]
    same_size = [each for each in draft.appends if each.rows == draft.rows]
    if not (draft.rows and (same_file or same_size)):
        return
    if draft.has_baseline:
        source, table = (rows.text_rows(t, draft.layout.columns) for t in (SOURCE, draft.before))
        query = f"SELECT count(*) FROM ({source} INTERSECT ALL {table}) AS both_have"
        present = rows.number(connection, query)
        # A window may have deleted the older rows of the same file since.
        is_repeat = present >= (1 if same_file and draft.request.target.window else draft.rows)
    else:
        is_repeat = bool(same_file)
    if is_repeat:
        earlier = (same_file or same_size)[0]
        how = "appended" if earlier.applied == "yes" else "may have appended"
        message = (
            f"Push {earlier.id} {how} the rows of {draft.request.source_label} already, so they "
            "would be in the table twice."
        )
        yield Guard(name="appended", message=message, can_force=True)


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
    if (draft.added or 0) <= draft.undone_removals:
        return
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
    example = ", ".join("NULL" if value is None else value for value in found[0][1:])
    return found[0][0], shortened(example)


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
    repeats, example = _repeats(connection, draft.unedited, key)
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


def _repeated_facts(connection: Connection, draft: Draft) -> Iterator[Guard]:
    model, old = draft.baseline.model, draft.baseline.served_model
    key = joins.join_key(model, draft.layout.place) if model else None
    if not key or draft.request.mode == "delete":
        return
    # Repeats on the server are news only if a publish brings the join.
    is_known = draft.has_baseline and old and joins.join_key(old, draft.layout.place) == key
    before = draft.before if is_known else None
    if message := joins.repeated_facts(connection, key, draft.after or SOURCE, before):
        yield Guard(name="repeated_facts", message=message, can_force=True)


def _blank_users(connection: Connection, draft: Draft) -> Iterator[Guard]:
    if not (column := draft.layout.user_column) or draft.request.mode == "delete":
        return
    name, spaces = rows.as_text(column), rows.literal(rows.SPACES)
    # Trimming is slow, and a name that starts with a printable ASCII character needs none.
    is_blank = (
        f"{name} IS NULL OR ({name} NOT BETWEEN '!' AND '~' AND btrim({name}, {spaces}) = '')"
    )
    blank = rows.count(connection, draft.unedited, is_blank)
    if blank and draft.has_baseline and draft.request.kind != "push":
        # A revocation empties the cell of a row that others need, and such rows are sent again.
        blank -= rows.count(connection, draft.before, is_blank)
    if blank > draft.request.target.guards.max_blank_users:
        message = f"The user is blank in {counted(blank, 'row')}, in the column {column}."
        yield Guard(name="blank_users", message=message, can_force=True)
