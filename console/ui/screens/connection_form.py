"""The form that adds an environment or changes one."""

from collections.abc import Callable

import msgspec

from console.client.admin import Check, SaveEnvironment
from console.config.environment import Environment
from console.errors import InputError
from console.ui.kit.fields import Choice, FormField, TextField
from console.ui.kit.paths import typed_path
from console.ui.kit.reader import Fact, Paragraph, Reader
from console.ui.kit.text import BAD, MUTED, joined, line, state
from console.ui.screens.settings_form import SettingsForm
from console.ui.widgets.settings import PLACES, Setting, Table, nested, variables_in

# Each way to sign in: the stem of its secret's settings, and what else it needs.
SIGN_INS = {
    "token": ("token", ("token_name",)),
    "password": ("password", ("username",)),
    "connected app": ("app_secret", ("username", "app_client_id", "app_secret_id")),
}
_SERVER = (
    Setting(
        "url", "URL", "The server's address.", "the server, or any of its pages from a browser"
    ),
    Setting(
        "sites",
        "Sites",
        "Content URLs. Type (default) for the default site.",
        "the one in the URL; or several, with commas; or * for all",
        empty="(default)",
    ),
)
_IDENTITY = (
    Setting("token_name", "Token name", "The name of a personal access token."),
    Setting("username", "User", "The account that signs in."),
    Setting("app_client_id", "Client ID", "The connected app's client ID."),
    Setting("app_secret_id", "Secret ID", "The ID of the connected app's secret."),
)
_MARKS = (
    Setting("ca_file", "CA file", "Only for a private certificate authority.", is_path=True),
    Setting("production", "Production", "The console marks it.", "a write asks for its name"),
    Setting("read_only", "Read-only", "Only the engine's owner can lift it.", "refuse every write"),
)
_PERIODS = (
    Setting("pull_period", "Pull every", "The time between shallow pulls."),
    Setting("sweep_period", "Sweep every", "How often people, permissions and views are read."),
    Setting("refresh_sweep_period", "Refreshes every", "How often refresh runs are read."),
)
_LIMITS = (
    Setting("timeout", "Timeout", "The longest wait for an answer from the server."),
    Setting("max_concurrency", "Downloads", "The most downloads at once."),
    Setting("download_cap_mb", "Download cap MB", "How much data a deep pull may skip over."),
    Setting("payload_limit_mb", "Payload limit MB", "The server's limit on one update."),
    Setting("sweep_hourly_limit", "Requests an hour", "On Cloud, sweeps wait at this many a site."),
    Setting("hourly_update_limit", "Updates an hour", "On Cloud, writes stop at this many a site."),
    Setting("hourly_refresh_limit", "Runs an hour", "On Cloud, the most refreshes to start."),
)
_REPOSITORY = (
    Setting(
        "repository.host",
        "Host",
        "Tableau Server's PostgreSQL. Emptying this removes all the Repository's settings.",
        "none: list by REST",
    ),
    Setting("repository.port", "Port", "The port of that database."),
    Setting("repository.database", "Database", "The database that holds the Repository."),
    Setting("repository.user", "User", "The account that reads it."),
    Setting("repository.password", "Password from", "Where that account's password lives."),
    Setting("repository.sslmode", "SSL mode", "PostgreSQL's own, such as verify-full."),
    Setting("repository.statement_timeout", "Query timeout", "The longest that a query may take."),
)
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


class ConnectionForm(SettingsForm):
    TITLE = "Environment"

    def __init__(
        self,
        on_saved: Callable[[str, list[Paragraph]], None],
        name: str = "",
        old: Environment | None = None,
    ) -> None:
        values = msgspec.to_builtins(old) if old else {}
        super().__init__(Environment, values, Reader("Test", line(_INTRODUCTION, MUTED)))
        self.subject, self.environment = name or "new", name or None
        self._on_saved = on_saved
        self._old = old
        self._name_field = TextField(name, placeholder="a short name, such as prod")
        stem = old.secret.key if old else "token"
        way = next((way for way, (known, _) in SIGN_INS.items() if known == stem), None)
        self._sign_in = Choice(list(SIGN_INS), way, on_change=self._adapt)
        self._place = Choice(["paste", "file", "variable", "command"], on_change=self._adapt)
        kept = "leave empty to keep the present one" if old else ""
        self._secret = FormField("Secret", TextField(secret=True, placeholder=kept))
        self._reference = FormField("", TextField(placeholder=kept))
        if not old:
            self.add_section("Server", FormField("Name", self._name_field))
        self.add_section("Server", *_SERVER, FormField("Sign in with", self._sign_in), *_IDENTITY)
        self.add_section("Server", FormField("Secret from", self._place))
        self.add_section("Server", self._secret, self._reference, *_MARKS)
        self.add_section("Periods", *_PERIODS)
        self.add_section("Limits", *_LIMITS)
        self.add_section("Repository", *_REPOSITORY)
        self._adapt()

    async def save(self) -> None:
        call = self.request()
        diagnosis = await self.call(call)
        if not diagnosis.ok:
            refusal = [line("Not saved.", BAD), *describe_checks(diagnosis.checks)]
            self.result.show(refusal, rewind=True)
            return
        remarks = [check for check in diagnosis.checks if check.outcome in ("failed", "warning")]
        self._on_saved(call.name, describe_checks(remarks))
        self.result.show(f"Saved {call.name}. Press Esc to go back.")
        self.close()
        started = f"Added {call.name}. Its initial pull has started."
        self.app.say(f"Updated {call.name}." if call.update else started)

    def request(self) -> SaveEnvironment:
        name = self._required("Name", self._name_field)
        self._required("URL", self.entries["url"].control)
        changes = self.changes()
        if changes.get("sites"):
            # A content URL holds no space, so spaces part sites as commas do.
            changes["sites"] = [each for site in changes["sites"] for each in site.split() or [""]]
        secret = self._add_sign_in(changes)
        settings = nested(changes)
        if changes.get("repository.host", "") is None:
            settings["repository"] = None
        elif "repository" in settings:
            self._required("Host", self.entries["repository.host"].control)
        return SaveEnvironment(
            name=name,
            settings=settings,
            update=self._old is not None,
            secret=secret,
            variables=variables_in(changes),
        )

    def _add_sign_in(self, changes: Table) -> str | None:
        """Returns the secret, if it was pasted."""
        stem, identity = SIGN_INS[self._sign_in.value]
        is_same_way = self._old is not None and self._old.secret.key == stem
        for key, label, *_ in _IDENTITY:
            value = self._required(label, self.entries[key].control) if key in identity else None
            if not is_same_way:
                changes[key] = value
            elif key not in identity:
                changes.pop(key, None)
        place = self._place.value
        row = self._secret if place == "paste" else self._reference
        value = row.control.value.strip() if is_same_way else self._required(row.label, row.control)
        if place == "paste":
            return value or None
        if value:
            changes[f"{stem}_{PLACES[place]}"] = (
                str(typed_path(value)) if place == "file" else value
            )
        return None

    def _adapt(self) -> None:
        for each in _IDENTITY:
            self.entries[each.key].rows[0].display = each.key in SIGN_INS[self._sign_in.value][1]
        is_pasted = self._place.value == "paste"
        self._secret.display, self._reference.display = is_pasted, not is_pasted
        self._reference.rename(self._place.value.capitalize())

    def _required(self, label: str, field: TextField) -> str:
        if not (value := field.value.strip()):
            self.set_focus(field)
            raise InputError(f"{label} is empty. Fill it in, then press Enter.")
        return value
