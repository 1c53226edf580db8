"""Turns the text of `config.toml` into settings, or into a message about what to fix."""

import difflib
import re
import tomllib
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from console.config.environment import Environment, Positive, Section
from console.config.receiver import Receiver
from console.config.target import Target
from console.errors import InputError

Table = dict[str, Any]
S = TypeVar("S", bound=Section)

_PULL_PERIOD_ALIAS = "tab.env.pull.period"
_TOP_LEVEL_KEYS = ("engine", "roles", "environments", "targets", "alerts", "pull_period")
_SECRET_KEYS = {"token", "token_secret", "token_value", "password", "app_secret", "secret"}
_VALUE_OR_RESIDUE = re.compile(
    r"""(?P<kept>"{3}(?:\\.|[^\\])*?"{3,5}|'{3}.*?'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|#[^\n]*)"""
    r"|[\xa0\u200b\u202f\u3000]|^```\w*$",
    re.DOTALL | re.MULTILINE,
)


class EngineSettings(Section, frozen=True, kw_only=True):
    # The Unix group that may open the socket. Unset, only the engine's owner may. It is read at
    # the start.
    socket_group: str | None = None
    # For how many days the history of pulls is kept. The audit trail is kept for ever.
    history_days: Positive = 90
    # How many processes parse documents. Unset, there is one a core, up to four. It is read at
    # the start.
    parse_workers: Positive | None = None


class Roles(Section, frozen=True, kw_only=True):
    """Unix users, and groups written `@name`. Whoever else can open the socket is a viewer."""

    # Unix users and `@groups` who may only look, as may anyone else who can open the socket.
    viewer: tuple[str, ...] = ()
    # Those who may also pull, refresh and see who has access.
    operator: tuple[str, ...] = ()
    # Those who may also see entitlement rows, push and revoke.
    pusher: tuple[str, ...] = ()
    # Those who may also change settings, content and people.
    admin: tuple[str, ...] = ()


class Settings(Struct, frozen=True):
    engine: EngineSettings = EngineSettings()
    roles: Roles = Roles()
    environments: dict[str, Environment] = {}
    targets: dict[str, Target] = {}
    # What is wrong with each environment, target or receiver that is left out, by (group, name).
    broken: dict[tuple[str, str], str] = {}
    alerts: dict[str, Receiver] = {}

    @property
    def environment_names(self) -> list[str]:
        """The broken ones too, since an answer must say that it leaves them out."""
        return [*self.environments, *(n for group, n in self.broken if group == "environments")]

    def environment(self, name: str) -> Environment:
        return self._named(self.environments, "environment", name, "tabops env add")

    def target(self, name: str) -> Target:
        return self._named(self.targets, "target", name, "tabops target add")

    def _named(self, sections: dict[str, S], noun: str, name: str, add_command: str) -> S:
        if problem := self.broken.get((f"{noun}s", name)):
            raise InputError(problem)
        if name in sections:
            return sections[name]
        known = ", ".join(sections)
        advice = f"Choose from: {known}." if known else f"Add one with `{add_command}`."
        raise InputError(f"There is no {noun} named {name!r}. {advice}")


def as_typed(text: str) -> str:
    """Without what copying from a page adds: odd spaces and code fences outside of values."""
    text = re.sub(r"\r+\n?", "\n", text)
    return _VALUE_OR_RESIDUE.sub(lambda match: match["kept"] or " ", text)


def parse_settings(text: str, file: str) -> Settings:
    """A bad environment, target or receiver lands in `broken`; any other mistake raises."""
    top = _tidy(_parse_toml(text, file), file)
    for key in top:
        if key not in _TOP_LEVEL_KEYS:
            raise InputError(f"{file}: {_unknown_key(key, _TOP_LEVEL_KEYS)}")
    shared = {"pull_period": top["pull_period"]} if "pull_period" in top else {}
    broken: dict[tuple[str, str], str] = {}

    def read_group(group: str, kind: type[S], defaults: Table) -> dict[str, S]:
        tables = top.get(group, {})
        if not isinstance(tables, dict) or not all(isinstance(t, dict) for t in tables.values()):
            raise InputError(f"{file}: give each of the {group} a heading like [{group}.NAME].")
        sections = {}
        for name, table in tables.items():
            where = f"{file}, [{group}.{name}]"
            try:
                sections[name] = read_section(kind, defaults | _tidy(table, where), where)
            except InputError as error:
                broken[group, name] = str(error)
        return sections

    return Settings(
        read_section(EngineSettings, top.get("engine", {}), f"{file}, [engine]"),
        read_section(Roles, top.get("roles", {}), f"{file}, [roles]"),
        read_group("environments", Environment, shared),
        read_group("targets", Target, {}),
        broken,
        read_group("alerts", Receiver, {}),
    )


def read_section(kind: type[S], table: object, where: str) -> S:
    """Check one table of settings. `where` starts the message when something is wrong."""
    if not isinstance(table, dict):
        raise InputError(f"{where}: expected a table of settings under that heading.")
    shaped = _shape(kind, table, where)
    try:
        return msgspec.convert(shaped, kind, strict=False)
    except msgspec.ValidationError as error:
        reason = str(error).replace("`$.", "`").replace("Object missing required field", "add")
        raise InputError(f"{where}: {reason.rstrip('.')}.") from None


def canonical_key(key: str) -> str:
    """`Pull-Period` and `pull_period` are one key."""
    key = key.strip().lower().replace("-", "_")
    return "pull_period" if key == _PULL_PERIOD_ALIAS else key


def _parse_toml(text: str, file: str) -> Table:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        # The line is not repeated, as someone may have typed a secret on it.
        number = re.search(r"line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1] if number else ""
        raise InputError(f"{file} is not valid TOML: {error}. {_syntax_advice(line)}") from None


def _syntax_advice(line: str) -> str:
    if re.search("[“”‘’]", line):
        return 'Replace the curly quotes there with straight ones (").'
    if "\\" in line:
        return "Put text that holds a backslash in single quotes."
    return 'Fix that line. Text needs quotes, as in pull_period = "10m".'


def _tidy(table: Table, where: str) -> Table:
    tidy: Table = {}
    for key, value in table.items():
        match key, value:
            # Without quotes, TOML reads the dotted alias as nested tables.
            case "tab", {"env": {"pull": {"period": period}}}:
                key, value = "pull_period", period
        key = canonical_key(key)
        if tidy.setdefault(key, value) != value:
            raise InputError(f"{where}: {key} is set twice, under two spellings. Keep one.")
    return tidy


def _shape(kind: type[Struct], table: Table, where: str) -> Table:
    """Accept the forms that people type, such as one name where a list is expected."""
    fields = {field.encode_name: field.type for field in msgspec.structs.fields(kind)}
    shaped: Table = {}
    for key, value in _tidy(table, where).items():
        if key == "site" and "site" not in fields and "sites" in fields:
            key = "sites"
        if key not in fields:
            raise InputError(f"{where}: {_unknown_key(key, tuple(fields))}")
        if key in shaped:
            raise InputError(f"{where}: set either site or sites, not both.")
        shaped[key] = _shape_value(fields[key], value, f"{where}, {key}")
    return shaped


def _shape_value(annotation: Any, value: object, where: str) -> object:
    info = msgspec.inspect.type_info(annotation)
    for option in getattr(info, "types", (info,)):
        if isinstance(option, msgspec.inspect.StructType) and isinstance(value, dict):
            return _shape(option.cls, value, where)
        if isinstance(option, msgspec.inspect.VarTupleType) and isinstance(value, str):
            return [part.strip() for part in value.split(",")]
        choices = option.values if isinstance(option, msgspec.inspect.LiteralType) else ()
        if choices and isinstance(value, str) and value not in choices:
            choices_text = ", ".join(map(str, choices))
            raise InputError(f"{where}: {value!r} is not known. Choose from: {choices_text}.")
        if isinstance(option, msgspec.inspect.BoolType) and isinstance(value, str):
            return {"yes": True, "no": False}.get(value.lower(), value)
    return value


def _unknown_key(key: str, known: tuple[str, ...]) -> str:
    if key in ("url", "webhook", "webhook_url") and "url_file" in known:
        return (
            f"a receiver's URL is a secret, so remove {key}. Name where it lives instead, with "
            "url_file, url_env or url_command."
        )
    if key == "from" and "sender" in known:
        return "unknown key 'from'. Did you mean sender?"
    if key in _SECRET_KEYS:
        return (
            f"the configuration never holds a secret, so remove {key}. Name where it lives "
            "instead, with a key such as token_file or password_env."
        )
    close = [name for name in known if name.startswith(key)] or difflib.get_close_matches(
        key, known
    )
    advice = f"Did you mean {close[0]}?" if close else f"Use one of: {', '.join(known)}."
    return f"unknown key {key!r}. {advice}"
