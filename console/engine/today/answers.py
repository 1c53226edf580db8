"""The list of Today with the words that go with it, which never call an unknown well."""

from console.client.table_page import TablePage
from console.client.today import ALL_WELL, NOT_ALL_KNOWN, ListToday, TodayItem
from console.moments import start_of
from console.text import counted
from console.units import timestamp


def page_of(call: ListToday, items: list[TodayItem], unknowns: list[str]) -> TablePage[TodayItem]:
    """`items` are all that there are, hidden or not."""
    wanted = [each for each in items if (each.state != "open") == call.hidden]
    since = timestamp(start_of(call.since, "--since")) if call.since is not None else ""
    rows = [each for each in wanted if each.since >= since]
    notes = []
    if older := len(wanted) - len(rows):
        still = "hidden" if call.hidden else "still open"
        notes.append(f"{counted(older, 'older item is', 'older items are')} {still}.")
    if call.hidden:
        remarks = [] if wanted else ["Nothing is acknowledged or snoozed."]
        return TablePage(rows=rows, total=len(rows), notes=notes, remarks=remarks)
    hidden = len(items) - len(wanted)
    remarks = (
        [f"{counted(hidden, 'item is', 'items are')} acknowledged or snoozed."] if hidden else []
    )
    if unknowns:
        # Beside a list of items, the count of gaps is warning enough.
        first = "" if rows else f" {unknowns[0]}"
        notes.append(f"{NOT_ALL_KNOWN} ({counted(len(unknowns), 'gap')}).{first}")
    if rows:
        return TablePage(rows=rows, total=len(rows), notes=notes, remarks=remarks)
    if notes:
        start = f"Nothing is new since {since}." if older else "Nothing needs you so far."
        return TablePage(rows=[], total=0, notes=[" ".join([start, *remarks, *notes])])
    line = f"Nothing else needs you. {remarks[0]}" if hidden else ALL_WELL
    return TablePage(rows=[], total=0, remarks=[line])
