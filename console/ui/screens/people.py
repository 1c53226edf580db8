"""The tables about people: users, who can see an asset, and what one person can open."""

from typing import ClassVar

from console.client.pulls import StartPull
from console.ui.kit.dialogs import Prompt
from console.ui.kit.keys import Key
from console.ui.screens.table import TableScreen


class PeopleScreen(TableScreen):
    KEYS: ClassVar[list[Key]] = [
        Key("b", "block", "Offboard this person", "offboard", "admin"),
        Key("p", "pull", "Read the users and permissions from the server now", "read now",
            "operator", common=True, words="sweep"),
    ]  # fmt: skip

    @property
    def _person(self) -> str | None:
        return self.fields.get("user") or self.table.named().person

    def why_not(self, action: str) -> str | None:
        return "This row names no person." if action == "block" and not self._person else None

    def action_block(self) -> None:
        row = self.table.current
        name = self.about if "user" in self.fields else row and self.table.columns[0].cell(row)
        self.app.open("offboard", user=self._person, name=name)

    async def action_pull(self) -> None:
        await self.call(StartPull(environment=self.fields.get("environment"), sweep=True))
        self.app.say("Pulling, then sweeping. The table follows.")


class AskingForm(Prompt):
    """Asks for the one field that a table needs, and opens it."""

    def __init__(self, table: str, field: str, title: str, hint: str) -> None:
        super().__init__(title, field.title(), hint=hint)
        self._table, self._field = table, field

    def close(self, answer: str | None = None) -> None:
        app = self.app
        super().close(answer)
        if answer:
            app.open(self._table, **{self._field: answer})
