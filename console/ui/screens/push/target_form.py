"""The forms that add or change a target, and one of its further tables."""

from collections.abc import Callable
from typing import Any

from console.client.targets import Candidate, CandidateTable, SaveTarget
from console.config.target import TableSettings, Target
from console.ui.kit.fields import Choice, FormField, TextField
from console.ui.kit.reader import Fact, Reader, facts
from console.ui.screens.push import target_settings as fields
from console.ui.screens.settings_form import SettingsForm
from console.ui.widgets.settings import nested, variables_in


class TargetForm(SettingsForm):
    TITLE = "Target"

    def __init__(
        self,
        name: str,
        old: dict[str, Any],
        on_saved: Callable[[str], None],
        candidate: Candidate | None = None,
    ) -> None:
        super().__init__(Target, old, Reader(candidate.name if candidate else old["datasource"]))
        self.subject, self.environment = "new" if candidate else name, old["environment"]
        self._old = old
        self._on_saved = on_saved
        self._is_new = candidate is not None
        self._name_field = TextField(name, replace=True)
        self._tables = _by_label(candidate.tables if candidate else [])
        likely = next((label for label, t in self._tables.items() if t.user_column), None)
        self._table = Choice(list(self._tables), likely, on_change=self._describe)
        if candidate:
            self.add_section(
                "Source", FormField("Name", self._name_field), FormField("Table", self._table)
            )
        self.add_section("Source", *fields.SOURCE)
        self.add_section("Rows", *fields.ROWS)
        self.add_section("Reading", *fields.READING)
        self.add_section("Guards", *fields.GUARDS)
        self.add_section("Schedule", *fields.SCHEDULE)
        self.add_section("Safety", *fields.SAFETY)
        if not candidate:
            self.add_section("Place", *fields.PLACE, *fields.TABLE)
        self._describe()

    async def save(self) -> None:
        changes = self.changes()
        settings = nested(changes)
        if table := self._tables.get(self._table.value):
            settings = self._old | table.settings | settings
        saved = await self.call(
            SaveTarget(
                name=self._name_field.value.strip(),
                settings=settings,
                update=not self._is_new,
                variables=variables_in(changes),
            )
        )
        self._on_saved(saved.name)
        self.result.show(f"Saved {saved.name}.")
        if self.is_active:
            self.app.action_visit("push")
        self.app.say(f"Saved {saved.name}. Enter previews a push to it.")

    def _describe(self) -> None:
        table = self._tables.get(self._table.value)
        further = ", ".join(self._old.get("tables", ())) or "none"
        content = facts(
            Fact("Table", self._table.value or self._old.get("table")),
            Fact("Columns", table and ", ".join(table.columns)),
            Fact("Users", table and (table.user_column or "no column is compared with USERNAME()")),
            Fact("Further tables", f"{further}. On the push screen, :tables has their forms."),
        )
        self.result.show(content, rewind=True)


class TableForm(SettingsForm):
    """One of a target's further tables."""

    TITLE = "Table"

    def __init__(
        self, target: str, table: str, old: dict[str, Any], on_saved: Callable[[str], None]
    ) -> None:
        about = f"It is sent in one batch with the first table of {target}, on its schedule."
        super().__init__(TableSettings, old, Reader(table, about))
        self.subject = f"{table} of {target}"
        self._target, self._table, self._on_saved = target, table, on_saved
        self.add_section("Source", *fields.SOURCE)
        self.add_section("Rows", *fields.ROWS)
        self.add_section("Reading", *fields.READING)
        self.add_section("Guards", *fields.GUARDS)

    async def save(self) -> None:
        changes = self.changes()
        await self.call(
            SaveTarget(
                name=self._target,
                settings={"tables": {self._table: nested(changes)}},
                update=True,
                variables=variables_in(changes),
            )
        )
        self._on_saved(self._table)
        self.result.show(f"Saved {self._table}.")
        self.close()
        self.app.say(f"Saved {self._table}.")


def _by_label(tables: list[CandidateTable]) -> dict[str, CandidateTable]:
    """Two connections may each have a table of the same name."""
    labelled: dict[str, CandidateTable] = {}
    for number, table in enumerate(tables, 1):
        label = f"{table.schema}.{table.name}"
        labelled[f"{label} ({number})" if label in labelled else label] = table
    return labelled
