"""The form that adds an environment or changes one."""

import os
from collections.abc import Callable
from typing import Any, ClassVar

import msgspec
from textual.app import ComposeResult

from console.client.admin import Check, SaveEnvironment
from console.config.environment import Environment
from console.errors import InputError, TabopsError
from console.ui.kit.fields import Choice, FormField, TextField, Toggle
from console.ui.kit.keys import Key
from console.ui.kit.paths import typed_path
from console.ui.kit.reader import Fact, Paragraph, Reader
from console.ui.kit.screen import Page
from console.ui.kit.text import BAD, MUTED, block, joined, line, state

# Each way to sign in: the stem of its secret's settings, and what else it needs.
_SIGN_INS = {
    "token": ("token", ("token_name",)),
    "password": ("password", ("username",)),
    "connected app": ("app_secret", ("username", "app_client_id", "app_secret_id")),
}
# Each place for a secret: the end of its setting, and the label of its field.
_PLACES = {
    "paste": ("", "Secret"),
    "file": ("file", "File"),
    "variable": ("env", "Variable"),
    "command": ("command", "Command"),
}
_IDENTITY = {
    "token_name": "Token name",
    "username": "User",
    "app_client_id": "Client ID",
    "app_secret_id": "Secret ID",
}
_DEFAULT_SITE = "(default)"
_INTRODUCTION = (
    "Enter tests the connection and saves it if it works. A pasted secret goes to a file that "
    "only the engine can read."
)
_URGENCY = ("failed", "warning", "ok", "skipped")


def describe_checks(checks: list[Check]) -> list[Paragraph]:
    """What needs attention comes first, where a small pane still shows it."""
    facts: list[Paragraph] = []
    for check in sorted(checks, key=lambda check: _URGENCY.index(check.outcome)):
        facts.append(Fact(check.name, joined(state(check.outcome), check.detail)))
        if check.fix:
            facts.append(Fact("", check.fix))
    return facts


class ConnectionForm(Page):
    TITLE = "Environment"
    holds_draft = True
    KEYS: ClassVar[list[Key]] = [
        Key("enter", "save", "Test the connection and save it", "test and save", "admin"),
        Key("tab", "next_pane", "Next field", "next field", movement=True),
    ]

    def __init__(
        self,
        on_saved: Callable[[str, list[Paragraph]], None],
        name: str = "",
        old: Environment | None = None,
    ) -> None:
        super().__init__()
        self.subject, self.environment = name or "new", name or None
        self._on_saved = on_saved
        self._old = old
        self._is_saving = False
        self._name_field = TextField(name, placeholder="a short name, such as prod")
        self._texts = _text_fields(old)
        stem = old.secret.key if old else "token"
        way = next((way for way, (known, _) in _SIGN_INS.items() if known == stem), None)
        self._sign_in = Choice(list(_SIGN_INS), way, on_change=self._adapt)
        self._place = Choice(list(_PLACES), on_change=self._adapt)
        kept = "leave empty to keep the present one" if old else ""
        self._secret = TextField(secret=True, placeholder=kept)
        self._reference = TextField(placeholder=kept)
        self._production = Toggle("a push asks for its name", bool(old and old.production))
        self._read_only = Toggle("refuse every push", bool(old and old.read_only))
        self._result = Reader("Test", line(_INTRODUCTION, MUTED))
        self._identity = {
            key: FormField(label, self._texts[key]) for key, label in _IDENTITY.items()
        }
        self._secret_row = FormField("Secret", self._secret)
        self._reference_row = FormField("", self._reference)
        self._adapt()

    def body(self) -> ComposeResult:
        if not self._old:
            yield FormField("Name", self._name_field)
        yield FormField("URL", self._texts["url"])
        yield FormField("Sites", self._texts["sites"])
        yield FormField("Sign in with", self._sign_in)
        yield from self._identity.values()
        yield FormField("Secret from", self._place)
        yield self._secret_row
        yield self._reference_row
        yield FormField("CA file", self._texts["ca_file"])
        yield FormField("Pull every", self._texts["pull_period"])
        yield FormField("Production", self._production)
        yield FormField("Read-only", self._read_only, id="last-field")
        yield self._result

    def why_not(self, action: str) -> str | None:
        return "The test is still running." if action == "save" and self._is_saving else None

    async def action_save(self) -> None:
        call = self._request()
        self._is_saving = True
        self._result.show(line("Testing the connection…", MUTED))
        try:
            diagnosis = await self.call(call)
        except TabopsError as error:
            self._result.show(block(f"Not saved. {error}", BAD), rewind=True)
            return
        finally:
            self._is_saving = False
        if not diagnosis.ok:
            refusal = [line("Not saved.", BAD), *describe_checks(diagnosis.checks)]
            self._result.show(refusal, rewind=True)
            return
        remarks = [check for check in diagnosis.checks if check.outcome in ("failed", "warning")]
        self._on_saved(call.name, describe_checks(remarks))
        self._result.show(f"Saved {call.name}. Press Esc to go back.")
        self.close()
        started = f"Added {call.name}. Its initial pull has started."
        self.app.say(f"Updated {call.name}." if call.update else started)

    def _adapt(self) -> None:
        for key, row in self._identity.items():
            row.display = key in _SIGN_INS[self._sign_in.value][1]
        suffix, label = _PLACES[self._place.value]
        self._secret_row.display, self._reference_row.display = not suffix, bool(suffix)
        self._reference_row.rename(label)

    def _required(self, label: str, field: TextField) -> str:
        if not (value := field.value.strip()):
            self.set_focus(field)
            raise InputError(f"{label} is empty. Fill it in, then press Enter.")
        return value

    def _request(self) -> SaveEnvironment:
        name = self._required("Name", self._name_field)
        stem, identity = _SIGN_INS[self._sign_in.value]
        sites = self._texts["sites"].value.replace(",", " ").split()
        ca_file = self._texts["ca_file"].value.strip()
        settings: dict[str, Any] = {
            "url": self._required("URL", self._texts["url"]),
            "sites": ["" if site == _DEFAULT_SITE else site for site in sites],
            "ca_file": str(typed_path(ca_file)) if ca_file else None,
            "pull_period": self._texts["pull_period"].value.strip() or None,
            "production": self._production.value,
            "read_only": self._read_only.value,
            **dict.fromkeys(_IDENTITY),
            **{key: self._required(_IDENTITY[key], self._texts[key]) for key in identity},
        }
        suffix, label = _PLACES[self._place.value]
        field = self._reference if suffix else self._secret
        may_keep = self._old and self._old.secret.key == stem
        value = field.value.strip() if may_keep else self._required(label, field)
        if suffix and value:
            settings[f"{stem}_{suffix}"] = str(typed_path(value)) if suffix == "file" else value
        is_set_here = suffix == "env" and value in os.environ
        return SaveEnvironment(
            name=name,
            settings=self._changed(settings),
            update=self._old is not None,
            secret=None if suffix else value or None,
            variables={value: os.environ[value]} if is_set_here else {},
        )

    def _changed(self, settings: dict[str, Any]) -> dict[str, Any]:
        """What someone else changed while this form was open is not put back."""
        if self._old is None:
            return settings
        old = msgspec.structs.asdict(self._old) | {"sites": list(self._old.sites)}
        return {key: value for key, value in settings.items() if value != old[key]}


def _text_fields(old: Environment | None) -> dict[str, TextField]:
    hints = {
        "url": "the server, or any of its pages from a browser",
        "sites": "the one in the URL; or several, with commas; or * for all",
        "ca_file": "only for a private certificate authority",
        "pull_period": "10m",
        **dict.fromkeys(_IDENTITY, ""),
    }
    values = msgspec.structs.asdict(old) if old else {}
    values["sites"] = ", ".join(site or _DEFAULT_SITE for site in values.get("sites", ()))
    return {key: TextField(str(values.get(key) or ""), placeholder=h) for key, h in hints.items()}
