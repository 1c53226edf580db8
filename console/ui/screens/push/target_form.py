"""The form that adds a target or changes one."""

import os
import re
from collections.abc import Callable
from typing import Any, ClassVar

from textual.app import ComposeResult

from console.client.targets import Candidate, CandidateTable, SaveTarget
from console.config.target import Guards
from console.errors import InputError, TabopsError
from console.ui.kit.fields import Choice, FormField, TextField, Toggle
from console.ui.kit.keys import Key
from console.ui.kit.paths import PathField, typed_path
from console.ui.kit.reader import Fact, Reader, facts
from console.ui.kit.text import BAD, MUTED, block, line
from console.ui.screens.push.page import PushingPage
from console.ui.screens.push.source_form import MODES, names_in

_NO_SOURCE, _FILE, _QUERY = "given at each push", "a file", "a query"
# Where the query's URL is kept, since it holds a password.
_URL_KEYS = {
    "variable": "source_url_env",
    "file": "source_url_file",
    "command": "source_url_command",
}
_LIMITS = {"max_revoked_percent": "Most revoked %", "max_granted_percent": "Most granted %"}
_HINTS = {
    "user_column": "the one compared with USERNAME()",
    "key": "the columns that tell rows apart, with commas",
    "query": "SELECT ...",
    "period": "never; or such as 15m",
    "max_age": "never; or such as 1d",
}


class TargetForm(PushingPage):
    TITLE = "Target"
    DEFAULT_CLASSES = "form"
    holds_draft = True
    KEYS: ClassVar[list[Key]] = [
        Key("enter", "save", "Check it against the server and save it", "check and save", "admin"),
        Key("tab", "next_pane", "Next field", "next field", movement=True),
    ]

    def __init__(
        self,
        name: str,
        old: dict[str, Any],
        on_saved: Callable[[str], None],
        candidate: Candidate | None = None,
    ) -> None:
        super().__init__()
        self.subject, self.environment = "new" if candidate else name, old["environment"]
        self._old = old
        self._on_saved = on_saved
        self._candidate = candidate
        self._is_saving = False
        self._name_field = TextField(name, replace=True)
        self._tables = _by_label(candidate.tables if candidate else [])
        likely = next((label for label, t in self._tables.items() if t.user_column), None)
        self._table = Choice(list(self._tables), likely, on_change=self._adapt)
        self._mode = Choice(list(MODES), old.get("mode") or ("append" if "window" in old else None))
        kind = _QUERY if old.get("query") else _FILE if old.get("source") else _NO_SOURCE
        self._kind = Choice([_NO_SOURCE, _FILE, _QUERY], kind, on_change=self._adapt)
        place = next((place for place, key in _URL_KEYS.items() if old.get(key)), "variable")
        self._url_place = Choice(list(_URL_KEYS), place)
        self._watch = Toggle("push when the file has changed", bool(old.get("watch")))
        self._texts = _text_fields(old, _URL_KEYS[place])
        self._rows = {
            FormField("Source", self._kind): (_NO_SOURCE, _FILE, _QUERY),
            FormField("File", self._texts["source"]): (_FILE,),
            FormField("Watch", self._watch): (_FILE,),
            FormField("Query", self._texts["query"]): (_QUERY,),
            FormField("Its URL from", self._url_place): (_QUERY,),
            FormField("Which is", self._texts["url"]): (_QUERY,),
            FormField("Push every", self._texts["period"]): (_FILE, _QUERY),
        }
        self._result = Reader("")
        self._adapt()
        self._untouched = self._settings()

    def body(self) -> ComposeResult:
        if self._candidate:
            yield FormField("Name", self._name_field)
            yield FormField("Table", self._table)
        yield FormField("User column", self._texts["user_column"])
        yield FormField("Key", self._texts["key"])
        yield FormField("Mode", self._mode)
        yield from self._rows
        yield FormField("Overdue after", self._texts["max_age"])
        for key, label in _LIMITS.items():
            yield FormField(label, self._texts[key])
        yield self._result

    def why_not(self, action: str) -> str | None:
        return "The check is still running." if action == "save" and self._is_saving else None

    async def action_save(self) -> None:
        self._is_saving = True
        self._result.show(line("Checking it against the server…", MUTED))
        try:
            saved = await self.call(self._request())
        except TabopsError as error:
            self._result.show(block(f"Not saved. {error}", BAD), rewind=True)
            return
        finally:
            self._is_saving = False
        self._on_saved(saved.name)
        self._result.show(f"Saved {saved.name}.")
        if self.is_active:
            self.app.action_visit("push")
        self.app.say(f"Saved {saved.name}. Enter previews a push to it.")

    def _adapt(self) -> None:
        for row, kinds in self._rows.items():
            row.display = self._kind.value in kinds
        table = self._tables.get(self._table.value)
        content = facts(
            Fact("Table", self._table.value or self._old.get("table")),
            Fact("Columns", table and ", ".join(table.columns)),
            Fact("Users", table and (table.user_column or "no column is compared with USERNAME()")),
            Fact("More", "config.toml takes the other guards, a window and a webhook."),
        )
        title = self._candidate.name if self._candidate else self._old["datasource"]
        self._result.show(content, title=title, rewind=True)

    def _settings(self) -> dict[str, Any]:
        typed = {key: field.value.strip() for key, field in self._texts.items()}
        is_file, is_query = self._kind.value == _FILE, self._kind.value == _QUERY
        settings = {
            "user_column": typed["user_column"],
            "key": names_in(typed["key"]),
            "mode": self._mode.value,
            "source": is_file and typed["source"],
            "watch": is_file and self._watch.value,
            "query": is_query and typed["query"],
            **dict.fromkeys(_URL_KEYS.values()),
            _URL_KEYS[self._url_place.value]: is_query and typed["url"],
            "period": (is_file or is_query) and typed["period"],
            "max_age": typed["max_age"],
            **{key: typed[key] for key in _LIMITS},
        }
        return {key: value or None for key, value in settings.items()}

    def _request(self) -> SaveTarget:
        """Only what was changed here is sent, so that nobody else's change is put back."""
        typed = self._settings()
        for kind, key in ((_FILE, "source"), (_QUERY, "query")):
            if self._kind.value == kind and not typed[key]:
                self.set_focus(self._texts[key])
                raise InputError(f"Name {kind}, or choose another source.")
        settings = {key: value for key, value in typed.items() if value != self._untouched[key]}
        if settings.get("query") and "\n" in self._old.get("query", "").strip():
            raise InputError("This query has several lines. Change it in config.toml.")
        for key in ("source", "source_url_file"):
            if settings.get(key):
                settings[key] = str(typed_path(settings[key]))
        if limits := {key: _percent(key, settings.pop(key)) for key in _LIMITS if key in settings}:
            settings["guards"] = limits
        if table := self._tables.get(self._table.value):
            settings = self._old | table.settings | settings
        variable = settings.get("source_url_env") or ""
        return SaveTarget(
            name=self._name_field.value.strip(),
            settings=settings,
            update=self._candidate is None,
            variables={variable: os.environ[variable]} if variable in os.environ else {},
        )


def _by_label(tables: list[CandidateTable]) -> dict[str, CandidateTable]:
    """Two connections may each have a table of the same name."""
    labelled: dict[str, CandidateTable] = {}
    for number, table in enumerate(tables, 1):
        label = f"{table.schema}.{table.name}"
        labelled[f"{label} ({number})" if label in labelled else label] = table
    return labelled


def _text_fields(old: dict[str, Any], url_key: str) -> dict[str, TextField]:
    values = old | {"key": ", ".join(old.get("key", ()))}
    fields = {
        key: TextField(str(values.get(key) or ""), placeholder=h) for key, h in _HINTS.items()
    }
    fields["source"] = PathField(old.get("source") or "", placeholder="on the engine's machine")
    fields["url"] = TextField(old.get(url_key) or "", placeholder="its name, path or command line")
    for key in _LIMITS:
        value = old.get("guards", {}).get(key)
        default = f"{getattr(Guards(), key):g}"
        fields[key] = TextField("" if value is None else f"{value:g}", placeholder=default)
    return fields


def _percent(key: str, typed: str | None) -> float | None:
    if typed is None:
        return None
    if not re.fullmatch(r"\d+([.,]\d{1,2})? ?%?", typed):
        raise InputError(f"{_LIMITS[key]} takes a number such as 20, not {typed}.")
    return float(typed.rstrip(" %").replace(",", "."))
