"""A table and the details of its row: side by side on a wide terminal, else stacked."""

from textual.widget import Widget

# From this many columns a page has the class `-wide`.
WIDE = 120


class Split(Widget):
    def __init__(self, table: Widget, detail: Widget) -> None:
        super().__init__(table, detail)
        table.add_class("split-table")
        detail.add_class("split-detail")
