"""Prints previews and results."""

from collections.abc import Callable

from console.cli import output
from console.client.pushes import Preview, PushResult, Row, UserChange, UserChangePage
from console.text import counted, plain_line, shortened, some

Say = Callable[[str], None]
_SHOWN_ROWS = 3
_SHOWN_WORKBOOKS = 10


def show_preview(preview: Preview, say: Say) -> None:
    is_unmarked = preview.production and preview.environment != "production"
    marks = ", production" if is_unmarked else ""
    marks += ", read-only" if preview.read_only else ""
    rows = counted(preview.rows, "row")
    if preview.held_rows:
        rows += f" (and {preview.held_rows:,} left out for users on hold)"
    facts = [
        ("Table", f"{preview.table} of {preview.datasource} ({preview.environment}{marks})"),
        ("Source", f"{preview.source}: {rows}, {preview.mode}"),
        ("Baseline", preview.baseline.description),
    ]
    if preview.added is not None:
        sizes = f"{preview.baseline.rows:,} -> {preview.rows_after:,}"
        facts.append(("Rows", f"+{preview.added:,} -{preview.removed:,} ({sizes})"))
    if preview.users_gaining is not None:
        losing = f"{preview.users_losing:,} lose, {preview.users_losing_all:,} lose everything"
        facts.append(("Users", f"{preview.users_gaining:,} gain, {losing}"))
    if preview.downstream:
        names = [workbook.name for workbook in preview.downstream]
        facts.append(("Workbooks", some(names[:_SHOWN_WORKBOOKS], len(names))))
    facts += [("Warning", warning) for warning in preview.warnings]
    if preview.needs_approval:
        facts.append(("Approval", "another pusher must approve this before it is sent"))
    facts += [("Guard", guard.message) for guard in preview.guards]
    if preview.near_matches:
        facts.append(("Near", ", ".join(f'"{shortened(name)}"' for name in preview.near_matches)))
    for label, text in facts:
        say(f"{label + ':':<11}{plain_line(text)}")


def show_users(page: UserChangePage, say: Say) -> None:
    for change in page.users:
        say(_user_line(change))
    if (more := page.total - len(page.users)) > 0:
        say(f"  and {counted(more, 'more user')}; find one with --search")


def show_unknown(page: UserChangePage, say: Say) -> None:
    names = [change.user or "" for change in page.users]
    say(plain_line(f"Unknown to the site: {some(names, page.total)}"))


def show_losers(preview: Preview, heading: str, push: int | None) -> None:
    output.say(heading)
    for change in preview.revocations:
        output.say(_user_line(change, losses_only=True))
    if (more := (preview.users_losing or 0) - len(preview.revocations)) > 0:
        everything = f"; `tabops pushes --show {push}` lists all" if push else ""
        output.say(f"  and {counted(more, 'more user')}{everything}")


def show_lost_access(result: PushResult) -> None:
    """For a push whose preview nobody saw."""
    tables = result.preview.each_table if result.preview and result.applied != "no" else []
    heading = "Lost access:" if result.state == "verified" else "Lost access, if this was applied:"
    shown = []
    for table in tables:
        if table.users_losing and table.revocations not in shown:
            shown.append(table.revocations)
            show_losers(table, heading, result.push)


def show_result(result: PushResult) -> None:
    preview = result.preview
    # A result without a number was only previewed, so nothing waits, and its users are listed.
    if (
        result.state == "refused"
        and result.push
        and preview
        and preview.guards
        and preview.revocations
    ):
        show_losers(preview, "These revocations are waiting:", result.push)
    say = output.note if result.exit_code else output.say
    number = f" (push {result.push})" if result.push else ""
    say(f"{result.state.capitalize()}{number}: {result.message}")
    for link in result.links:
        output.say(plain_line(f"Reload {link.name}: {link.url}"))
    for note in result.notes:
        output.say(note)


def _user_line(change: UserChange, *, losses_only: bool = False) -> str:
    parts = []
    if change.lost:
        everything = " everything:" if change.rows_after == 0 else ""
        parts.append(f"loses{everything} {_rows(change, change.losses, change.lost)}")
    if change.gained and not losses_only:
        parts.append(f"gains {_rows(change, change.gains, change.gained)}")
    unknown = " (unknown to the site)" if change.unknown_to_site else ""
    return plain_line(f"  {shortened(change.user or '(no user)')}{unknown} {'; '.join(parts)}")


def _rows(change: UserChange, rows: list[Row], total: int) -> str:
    def values(row: Row) -> str:
        others = [value for value in row if value or not change.by_key]
        if change.user is not None:
            others.remove(change.user)
        return "/".join("NULL" if value is None else value for value in others) or "access"

    return some(list(map(values, rows[:_SHOWN_ROWS])), total)
