"""Turns a request into a batch of actions, and works out the table that the batch will leave."""

from datetime import UTC, datetime

from tableauhyperapi import Connection, TableName

from console.errors import InputError
from console.push.plan import held
from console.push.plan.draft import Draft
from console.push.sources import HyperColumn
from console.push.table import actions, changes, conditions, rows
from console.push.table.actions import UpdateAction
from console.push.table.conditions import column_named, combine
from console.push.table.rows import AFTER, CHANGES, NEAR, NEAR_AFTER, SEEN, SOURCE
from console.text import counted

_GONE, _HELD_OUT, _UNEDITED = (
    TableName("pg_temp", name) for name in ("gone", "held_out", "unedited")
)


def draft_batch(connection: Connection, draft: Draft) -> None:
    """SOURCE holds the request's rows, if it has any."""
    if draft.mismatch:
        return
    draft.rows = draft.rows_read
    if draft.request.kind == "revoke":
        _draft_revocation(connection, draft)
    elif draft.request.replaces:
        _draft_replace(connection, draft)
    else:
        _draft_change(connection, draft)
    draft.warnings += draft.held.kept


def _compare(connection: Connection, draft: Draft, old: TableName, new: TableName | None) -> None:
    """Fill CHANGES from the part of the table that changes. Without a baseline it is empty."""
    columns = draft.layout.columns
    if draft.has_baseline and new:
        sides = rows.text_rows(old, columns), rows.text_rows(new, columns)
        if new == SOURCE and not any(each.collation for each in columns):
            draft.may_repeat = rows.make_changes(connection, *sides, len(columns))
        else:
            rows.make(connection, CHANGES, rows.difference(*sides, len(columns)))
        draft.added, draft.removed = rows.totals(connection, CHANGES)
        draft.rows_after = (draft.baseline.summary.rows or 0) + draft.added - draft.removed
    else:
        changes.no_changes(connection, draft.header)


def keep_revocations(connection: Connection, draft: Draft) -> None:
    """Change the batch so that it takes away all that it did, and grants nothing."""
    columns, names = draft.layout.columns, rows.names_of(draft.layout.columns)
    exact = ", ".join(map(_exactly, columns))
    # A row that only loses a held name is no grant to the others in it, so holds come first.
    removals = held.removals(connection, draft.held, [draft.before], guess=True)
    rows.fill(connection, _HELD_OUT, columns, f"SELECT {names} FROM {draft.before}")
    held.apply(connection, draft.held, removals, _HELD_OUT)
    old, new = f"SELECT {exact} FROM {_HELD_OUT}", f"SELECT {exact} FROM {draft.after}"
    if draft.request.replaces:
        # A replace also removes rows that the baseline knows nothing of.
        draft.rows = rows.fill(connection, AFTER, columns, f"{old} INTERSECT ALL {new}")
        draft.actions = [UpdateAction("replace", AFTER)]
    else:
        rows.fill(connection, _GONE, columns, f"{old} EXCEPT {new}")
        deletes = [
            UpdateAction("delete", _GONE, conditions.matching(columns)),
            *_changed_rows(draft),
            *(action for action in draft.actions if action.verb == "delete"),
        ]
        draft.actions, draft.rows = [*removals, *deletes], 0
        rows.fill(connection, AFTER, columns, f"SELECT {names} FROM {_HELD_OUT}")
        for action in deletes:
            actions.apply(connection, action, AFTER, columns)
    draft.after = AFTER
    _compare(connection, draft, draft.before, AFTER)


def _exactly(column: HyperColumn) -> str:
    name = rows.names_of([column])
    return f'{name} COLLATE "binary"' if column.collation else name


def _changed_rows(draft: Draft) -> list[UpdateAction]:
    """Deletes the rows that an update would change, even those that the baseline lacks."""
    update = draft.actions[0]
    others = [column for column in draft.layout.columns if column not in draft.key]
    if not (update.condition and others):
        return []
    differs = combine("or", (conditions.paired("neq", column) for column in others))
    return [UpdateAction("delete", SOURCE, combine("and", [update.condition, differs]))]


def _draft_revocation(connection: Connection, draft: Draft) -> None:
    """Works on NEAR, so that its time does not grow with the table."""
    is_filled = {NEAR: draft.has_baseline, SEEN: draft.has_seen}
    known = [table for table in is_filled if is_filled[table]]
    draft.actions = held.removals(connection, draft.held, known, guess=True)
    if draft.has_baseline:
        columns = draft.layout.columns
        # Hyper spells a collation's name in several ways, and will not unite two of them.
        names = ", ".join(f"{_exactly(each)} AS {rows.names_of([each])}" for each in columns)
        rows.fill(connection, NEAR_AFTER, columns, f"SELECT * FROM {NEAR}")
        for action in draft.actions:
            actions.apply(connection, action, NEAR_AFTER, draft.held.columns)
        # These columns alone decide whether a row is in NEAR.
        is_near = f"SELECT 1 FROM {NEAR} AS s WHERE {rows.same_text(draft.held.columns)}"
        draft.after = rows.Derived(
            f"SELECT {names} FROM {draft.before} AS t WHERE NOT EXISTS ({is_near}) "
            f"UNION ALL SELECT {names} FROM {NEAR_AFTER}"
        )
    _compare(connection, draft, NEAR, NEAR_AFTER)


def _draft_replace(connection: Connection, draft: Draft) -> None:
    if window := _window(connection, draft):
        draft.rows -= actions.apply(connection, window, SOURCE, draft.layout.columns)
    for action in held.removals(connection, draft.held, [SOURCE]):
        if action.verb == "update":
            rows.fill(connection, _UNEDITED, draft.layout.columns, f"SELECT * FROM {SOURCE}")
            draft.unedited = _UNEDITED
        draft.held_rows += held.apply(connection, draft.held, [action], SOURCE)
        draft.rows = rows.count(connection, SOURCE)
    draft.actions = [UpdateAction("replace", SOURCE)]
    draft.after, draft.rows_after = SOURCE, draft.rows
    _compare(connection, draft, draft.before, SOURCE)


def _draft_change(connection: Connection, draft: Draft) -> None:
    request, columns = draft.request, draft.layout.columns
    adds_rows = request.mode != "delete"
    draft.actions = [each for each in (_main_action(draft), _window(connection, draft)) if each]
    # Held users go last in the same atomic batch, and are not left out of the source: an update
    # that moves a row to one of them must still take it from whoever had it.
    is_filled = {SOURCE: adds_rows, draft.before: draft.has_baseline}
    known = [table for table in is_filled if is_filled[table]]
    removals = held.removals(connection, draft.held, known, guess=True)
    if adds_rows:
        draft.held_rows = held.count(connection, removals, SOURCE)
        draft.rows -= held.count(connection, [r for r in removals if r.verb == "delete"], SOURCE)
    if draft.has_baseline and request.mode == "upsert" and removals:
        _skip_edited_rows(connection, draft, removals[-1])
    if draft.has_baseline:
        rows.fill(connection, AFTER, columns, f"SELECT * FROM {draft.before}")
        deleted = [actions.apply(connection, action, AFTER, columns) for action in draft.actions]
        held.apply(connection, draft.held, removals, AFTER)
        draft.after, draft.matched = AFTER, next(iter([] if adds_rows else deleted), None)
    draft.actions += removals
    if draft.matched is not None:
        _look_for_keys(connection, draft)
        if named := _users_named(draft):
            draft.spared = changes.near_matches(
                connection, AFTER, draft.layout.user_column or "", named, likeness=rows.folded
            )
    _compare(connection, draft, draft.before, draft.after)


def _skip_edited_rows(connection: Connection, draft: Draft, edit: UpdateAction) -> None:
    """A row whose key lost a held name no longer matches, and each upsert would add it again."""
    if edit.verb != "update" or not edit.condition:
        return
    is_same = " AND ".join(
        f"kept.{name} IS NOT DISTINCT FROM {'s' if column in draft.held.columns else 't'}.{name}"
        for column in draft.layout.columns
        for name in [rows.names_of([column])]
    )
    has_key = f"SELECT 1 FROM {draft.before} AS s WHERE {conditions.matching(draft.key).sql}"
    has_row = (
        f"SELECT 1 FROM {edit.source} AS s, {draft.before} AS kept "
        f"WHERE {edit.condition.sql} AND {is_same}"
    )
    command = f"DELETE FROM {SOURCE} AS t WHERE EXISTS ({has_row}) AND NOT EXISTS ({has_key})"
    draft.rows -= int(connection.execute_command(command) or 0)


def _main_action(draft: Draft) -> UpdateAction:
    request, columns = draft.request, draft.layout.columns
    if request.mode == "append":
        return UpdateAction("insert", SOURCE)
    if request.mode != "delete" and not draft.key:
        raise InputError(
            f"--mode {request.mode} matches rows by key. Add --key COLUMN.", remedy=["key", "mode"]
        )
    terms = [conditions.matching(draft.key or columns)] if request.reads_source else []
    terms += [conditions.parse_where(text, columns)[0] for text in request.where]
    source, condition = SOURCE if request.reads_source else None, combine("and", terms)
    if request.mode == "delete":
        return UpdateAction("delete", source, condition)
    return UpdateAction("update" if request.mode == "update" else "upsert", source, condition)


def _window(connection: Connection, draft: Draft) -> UpdateAction | None:
    request, target = draft.request, draft.request.target
    if not (target.window and target.date_column) or request.kind != "push":
        return None
    if request.mode == "delete":
        return None
    start = conditions.window_start(target.window, datetime.now(UTC).date())
    is_old = conditions.older_than(column_named(draft.layout.columns, target.date_column), start)
    note = f"The window starts on {start}; older rows are deleted."
    if old := rows.number(connection, f"SELECT count(*) FROM {SOURCE} AS t WHERE {is_old.sql}"):
        note += f" That includes {counted(old, 'row')} of the source."
    draft.warnings.append(note)
    return UpdateAction("delete", condition=is_old)


def _look_for_keys(connection: Connection, draft: Draft) -> None:
    """Finds what a delete names and the baseline lacks, and what comes near it."""
    columns = draft.layout.columns
    wanted = {
        column.name: f"SELECT {rows.literal(value)}"
        for _, column, value in (conditions.parse_where(t, columns) for t in draft.request.where)
        if column.is_text and value is not None and not draft.matched
    }
    if draft.request.reads_source:
        key = draft.key or columns
        lost = _unmatched(draft)
        if missing := rows.number(connection, f"SELECT count(*) {lost}"):
            wanted |= {c.name: f"SELECT {rows.as_text(c.name)} {lost}" for c in key if c.is_text}
            draft.warnings.append(f"No known row matches {counted(missing, 'row')} of the source.")
    for name, query in wanted.items():
        draft.near_matches += changes.near_matches(connection, draft.before, name, query)


def _unmatched(draft: Draft) -> str:
    matching = conditions.matching(draft.key or draft.layout.columns).sql
    return f"FROM {SOURCE} AS s WHERE NOT EXISTS (SELECT 1 FROM {draft.before} t WHERE {matching})"


def _users_named(draft: Draft) -> str | None:
    """A query for the users whom a delete means to remove wholly, or names in vain."""
    request, columns, user = draft.request, draft.layout.columns, draft.layout.user_column
    if request.reads_source:
        key = [column.name for column in draft.key or columns]
        if not user or user not in key or request.where:
            return None
        return f"SELECT {rows.as_text(user)} {_unmatched(draft) if key[1:] else f'FROM {SOURCE}'}"
    condition, column, value = conditions.parse_where(request.where[0], columns)
    is_one_user = len(request.where) == 1 and column.name == user and condition.json["op"] == "eq"
    return f"SELECT {rows.literal(value)}" if is_one_user and value else None
