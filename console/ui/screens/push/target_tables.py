"""The tables that one target changes together."""

from typing import Any, ClassVar, NamedTuple

from textual.app import ComposeResult

from console.client.targets import GetTarget, SaveTarget, TargetState
from console.ui.kit.dialogs import Prompt, ask, confirm
from console.ui.kit.keys import Key
from console.ui.kit.rows import TableColumn
from console.ui.kit.table import Table
from console.ui.screens.push.page import PushingPage
from console.ui.screens.push.target_form import TableForm


class TargetTable(NamedTuple):
    name: str
    settings: dict[str, Any]
    is_first: bool = False

    @property
    def source(self) -> str:
        own: str | None = self.settings.get("source") or (self.settings.get("query") and "a query")
        return own or "a file, given at each push"


class TargetTablesScreen(PushingPage):
    TITLE = "Tables"
    KEYS: ClassVar[list[Key]] = [
        Key("n", "new", "Add a table of the same data source", "add", "admin"),
        Key("c", "change", "Change this table's settings", "change", "admin"),
        Key("", "forget", "Take this table out of the target", "remove", "admin"),
    ]

    def __init__(self, target: TargetState) -> None:
        super().__init__()
        self.subject, self.environment = target.name, target.environment
        columns: list[TableColumn[TargetTable]] = [
            TableColumn("Table", lambda table: table.name, 24, grow=1, most=48),
            TableColumn("Source", lambda table: table.source, 24, grow=2),
        ]
        self._tables = Table(
            f"Tables of {target.datasource} that are sent as one batch",
            columns,
            lambda table: table.name,
            load=self._read,
            topics=["targets"],
        )

    def body(self) -> ComposeResult:
        yield self._tables

    def why_not(self, action: str) -> str | None:
        table = self._tables.current
        if action in ("change", "forget") and (not table or table.is_first):
            return "The first table is the target's own. Change it with c on the push screen."
        return None

    async def action_new(self) -> None:
        if name := await ask(self.app, Prompt("Add a table", "Table", hint="As SCHEMA.TABLE.")):
            known = (await self.call(GetTarget(name=self.subject))).get("tables", {})
            self._open_form(TargetTable(name, known.get(name, {})))

    def action_change(self) -> None:
        if table := self._tables.current:
            self._open_form(table)

    async def action_forget(self) -> None:
        if not (table := self._tables.current):
            return
        question = f"Take {table.name} out of {self.subject}? Nothing changes on the server."
        if await confirm(self.app, "Remove table", question, verb="remove"):
            settings = {"tables": {table.name: None}}
            await self.call(SaveTarget(name=self.subject, settings=settings, update=True))
            self._tables.reload()

    def _open_form(self, table: TargetTable) -> None:
        form = TableForm(
            self.subject, table.name, table.settings, lambda name: self._tables.reload(find=name)
        )
        form.environment = self.environment
        self.app.push_screen(form)

    async def _read(self) -> list[TargetTable]:
        target = await self.call(GetTarget(name=self.subject))
        first = TargetTable(target.get("table", "the only table"), target, is_first=True)
        return [first, *(TargetTable(*each) for each in target.get("tables", {}).items())]
