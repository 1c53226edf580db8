"""Turns a request into a batch of actions, and works out the table that the batch will leave."""

from contextlib import suppress
from datetime import UTC, datetime

from tableauhyperapi import Connection, TableName

from console.errors import InputError
from console.push.plan.draft import Draft
from console.push.sources import HyperColumn
from console.push.table import actions, changes, conditions, rows
from console.push.table.actions import UpdateAction
from console.push.table.conditions import Condition, column_named, combine
from console.push.table.rows import AFTER, CHANGES, SEEN, SOURCE
from console.text import counted

_GONE = TableName("pg_temp", "gone")


def draft_batch(connection: Connection, draft: Draft, *, has_seen: bool) -> None:
    """SOURCE holds the request's rows, if it has any. With `has_seen`, SEEN holds visible users."""
    if draft.mismatch:
        return
    draft.rows = draft.rows_read
    if draft.request.replaces:
        _draft_replace(connection, draft)
    else:
        _draft_change(connection, draft, has_seen)
    compare(connection, draft)


def compare(connection: Connection, draft: Draft) -> None:
    """Fill CHANGES. Without a baseline it is empty."""
    columns = draft.layout.columns
    if draft.has_baseline and draft.after:
        old, new = rows.text_rows(draft.before, columns), rows.text_rows(draft.after, columns)
        rows.make(connection, CHANGES, rows.difference(old, new, len(columns)))
        draft.added, draft.removed = rows.totals(connection, CHANGES)
        draft.rows_after = (draft.baseline.summary.rows or 0) + draft.added - draft.removed
    else:
        changes.no_changes(connection, draft.header)


def keep_revocations(connection: Connection, draft: Draft) -> None:
    """Change the batch so that it takes away all that it did, and grants nothing."""
    columns, names = draft.layout.columns, rows.names_of(draft.layout.columns)
    exact = ", ".join(map(_exactly, columns))
    old, new = f"SELECT {exact} FROM {draft.before}", f"SELECT {exact} FROM {draft.after}"
    if draft.request.replaces:
        # A replace also removes rows that the baseline knows nothing of.
        draft.rows = rows.fill(connection, AFTER, columns, f"{old} INTERSECT ALL {new}")
        draft.actions = [UpdateAction("replace", AFTER)]
    else:
        rows.fill(connection, _GONE, columns, f"{old} EXCEPT {new}")
        draft.actions = [
            UpdateAction("delete", _GONE, conditions.matching(columns)),
            *_changed_rows(draft),
            *(action for action in draft.actions if action.verb == "delete"),
        ]
        draft.rows = 0
        rows.fill(connection, AFTER, columns, f"SELECT {names} FROM {draft.before}")
        for action in draft.actions:
            actions.apply(connection, action, AFTER, columns)
    draft.after = AFTER
    compare(connection, draft)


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


def _draft_replace(connection: Connection, draft: Draft) -> None:
    if window := _window(connection, draft):
        draft.rows -= actions.apply(connection, window, SOURCE, draft.layout.columns)
    if is_held := _is_held(draft):
        deleted = connection.execute_command(f"DELETE FROM {SOURCE} WHERE {is_held}")
        draft.held_rows = int(deleted or 0)
        draft.rows -= draft.held_rows
    draft.actions = [UpdateAction("replace", SOURCE)]
    draft.after, draft.rows_after = SOURCE, draft.rows


def _draft_change(connection: Connection, draft: Draft, has_seen: bool) -> None:
    request, columns = draft.request, draft.layout.columns
    adds_rows = request.mode != "delete"
    is_filled = {SOURCE: adds_rows, draft.before: draft.has_baseline, SEEN: has_seen}
    tables = [table for table in is_filled if is_filled[table]]
    if adds_rows and (is_held := _is_held(draft)):
        draft.held_rows = rows.count(connection, SOURCE, is_held)
        draft.rows -= draft.held_rows
    # Held users are deleted last in the same atomic batch, not left out of the source: an update
    # that moves a row to one of them must still take it from whoever had it.
    batch = (_main_action(draft), _window(connection, draft), _hold(connection, draft, tables))
    draft.actions = [action for action in batch if action]
    if draft.has_baseline:
        rows.fill(connection, AFTER, columns, f"SELECT * FROM {draft.before}")
        deleted = [actions.apply(connection, action, AFTER, columns) for action in draft.actions]
        draft.after, draft.matched = AFTER, None if adds_rows else deleted[0]
    if request.user:
        _look_for_user(connection, draft, request.user, tables)
    elif draft.matched is not None:
        _look_for_keys(connection, draft)
        if named := _users_named(draft):
            draft.spared = changes.near_matches(
                connection, AFTER, draft.layout.user_column or "", named, likeness=rows.folded
            )


def _main_action(draft: Draft) -> UpdateAction | None:
    request, columns = draft.request, draft.layout.columns
    if request.user:
        return None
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


def _held_users(draft: Draft) -> list[str]:
    users = [hold.user for hold in draft.holds] + (
        [draft.request.user] if draft.request.user else []
    )
    return users if draft.layout.user_column else []


def _is_held(draft: Draft) -> str | None:
    if not (users := _held_users(draft)):
        return None
    return " OR ".join(rows.is_among(rows.as_text(c), users) for c in draft.layout.user_columns)


def _hold(connection: Connection, draft: Draft, tables: list[TableName]) -> UpdateAction | None:
    matches = [
        match
        for name in draft.layout.user_columns
        for match in _held_in(connection, draft, tables, column_named(draft.layout.columns, name))
    ]
    return UpdateAction("delete", condition=combine("or", matches)) if matches else None


def _held_in(
    connection: Connection, draft: Draft, tables: list[TableName], column: HyperColumn
) -> list[Condition]:
    """Tableau compares exactly, so this lists every spelling that is known or likely."""
    users = _held_users(draft)
    names = set(
        changes.spellings(connection, _having(draft, tables, column.name), column.name, users)
    )
    for user in users:
        names |= {user, user.lower(), user.upper(), user.title()}
    matches: list[Condition] = []
    for name in sorted(names):
        # A name that is no number cannot be in a column of numbers.
        with suppress(InputError):
            matches.append(conditions.constant("eq", column, name))
    if draft.request.user and not matches:
        # This raises the error that says why the name does not fit the column.
        conditions.constant("eq", column, draft.request.user)
    return matches


def _having(draft: Draft, tables: list[TableName], column: str) -> list[TableName]:
    """SEEN holds the user column alone."""
    return [table for table in tables if table != SEEN or column == draft.layout.user_column]


def _look_for_user(
    connection: Connection, draft: Draft, user: str, tables: list[TableName]
) -> None:
    column = draft.layout.user_column or ""
    draft.knows_user = any(
        user in changes.spellings(connection, _having(draft, tables, name), name, [user])
        for name in draft.layout.user_columns
    )
    for table in tables:
        near = changes.near_matches(connection, table, column, f"SELECT {rows.literal(user)}")
        draft.near_matches += [name for name in near if name not in draft.near_matches]
    if draft.knows_user:
        draft.near_matches = [n for n in draft.near_matches if rows.fold(n) != rows.fold(user)]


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
