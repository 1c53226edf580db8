"""The field of one setting of `config.toml`. Its type decides how it is shown and read."""

import csv
import os
import re
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
from msgspec import inspect as types
from textual.widget import Widget

from console.config.environment import Section
from console.errors import InputError
from console.text import plain_line
from console.ui.kit.fields import Choice, FormField, TextField, Toggle
from console.ui.kit.paths import PathField, typed_path

Table = dict[str, Any]

# Where a secret can live, and the end of the key that says so.
PLACES = {"variable": "env", "file": "file", "command": "command"}
LINE_BREAK = "¶"
# A name or a type may hold a comma, so one parts two pairs only where no other could.
_PAIRS_COMMA = re.compile(r"(=[^=;,(]*(?:\([^)]*\))?),(?=[^=;,]*=)")


class Setting(NamedTuple):
    # As in config.toml, such as `guards.allow_empty`. For a secret, the stem of its three keys.
    key: str
    label: str
    about: str
    # What an empty field means, where the default does not say it.
    unset: str = ""
    # What to type for the empty string, where that differs from no value.
    empty: str = ""
    is_path: bool = False


class LinesField(TextField):
    """Text of several lines in a field of one, with a mark for each line break."""

    def type_text(self, text: str) -> bool:
        return super().type_text(re.sub(r"\r\n?|\n", LINE_BREAK, text).replace("\t", " "))


class PlainEntry:
    """One key."""

    def __init__(self, setting: Setting, field: msgspec.structs.FieldInfo, value: Any) -> None:
        self.setting, self.keys = setting, [setting.key]
        self._annotation, self._value = field.type, value
        info = types.type_info(field.type)
        self._type = next(t for t in getattr(info, "types", (info,)) if t != types.NoneType())
        default = "" if field.default is msgspec.NODEFAULT else self._shown(field.default)
        self.control: Any
        if isinstance(self._type, types.BoolType):
            self.control = Toggle(setting.unset, bool(value))
        elif isinstance(self._type, types.LiteralType):
            self.control = Choice([setting.unset, *map(str, self._type.values)], value)
        else:
            kind = PathField if setting.is_path else LinesField if self._has_lines else TextField
            self.control = kind(self._shown(value), placeholder=setting.unset or default)
        self.controls: list[Widget] = [self.control]
        self.rows = [FormField(setting.label, self.control)]
        self._untouched = self.control.value

    def changes(self) -> Table:
        """Nothing unless it was edited, so that no value is altered by being shown."""
        typed = self.control.value
        if typed == self._untouched:
            return {}
        if isinstance(self.control, Toggle):
            return {self.setting.key: typed or None}
        if isinstance(self.control, Choice):
            return {self.setting.key: None if typed == self.setting.unset else typed}
        shown = self._shown(self._value)
        if typed and (plain_line(shown) != shown or LINE_BREAK in str(self._value)):
            raise InputError(
                f"{self.setting.label} holds characters that a field cannot show. "
                "Change it in config.toml."
            )
        return {self.setting.key: self._read(typed.strip()) if typed.strip() else None}

    @property
    def _has_lines(self) -> bool:
        return self.setting.key == "query"

    def _shown(self, value: Any) -> str:
        if isinstance(value, dict):
            return _joined([f"{key}={each}" for key, each in value.items()], ";")
        if isinstance(value, list | tuple):
            return _joined([each or self.setting.empty for each in value], ",")
        if isinstance(value, float):
            return str(value).removesuffix(".0")
        if value is None:
            return ""
        return re.sub(r"\r?\n", LINE_BREAK, str(value)) or self.setting.empty

    def _read(self, typed: str) -> Any:
        empty = self.setting.empty
        if isinstance(self._type, types.DictType):
            return self._pairs(typed)
        if isinstance(self._type, types.VarTupleType):
            return ["" if each == empty else each for each in _split(typed, ",")]
        if isinstance(self._type, types.IntType | types.FloatType):
            return self._number(typed, self._type)
        if self.setting.is_path:
            return str(typed_path(typed))
        if self._has_lines:
            return typed.replace(LINE_BREAK, "\n")
        return "" if typed == empty else typed

    def _pairs(self, typed: str) -> dict[str, str]:
        found: dict[str, str] = {}
        for pair in _split(typed if '"' in typed else _PAIRS_COMMA.sub(r"\1;", typed), ";"):
            name, _, value = (part.strip() for part in pair.rpartition("="))
            if not (name and value) or re.search(r"=[^=]*,[^=]*=", pair):
                raise InputError(f"{self.setting.label} takes pairs, written a=b; c=d, not {pair}.")
            if found.setdefault(name, value) != value:
                raise InputError(f"{self.setting.label} has {name} twice. Keep one.")
        return found

    def _number(self, typed: str, kind: types.IntType | types.FloatType) -> Any:
        is_whole = isinstance(kind, types.IntType)
        if is_whole:
            # Commas and spaces may part the thousands.
            text = re.sub(r"(?<=\d)[, ](?=\d{3}\b)", "", typed)
        else:
            # A comma before three digits could be either mark, so it is refused.
            text = re.sub(r",(?=\d\d?$)", ".", typed.rstrip(" %"))
        if re.fullmatch(r"\d{1,15}(\.\d+)?", text):
            with suppress(msgspec.ValidationError):
                return msgspec.convert(float(text), self._annotation, strict=False)
        limits = f"from {kind.ge or 0:g} " + (f"to {kind.le:g}" if kind.le else "up")
        number = "a whole number" if is_whole else "a number"
        raise InputError(f"{self.setting.label} takes {number} {limits}, not {typed}.")


class SecretEntry:
    """The three keys of which one says where a secret lives."""

    def __init__(self, setting: Setting, values: Table) -> None:
        self.setting = setting
        self._key_of = {place: f"{setting.key}_{end}" for place, end in PLACES.items()}
        self.keys = list(self._key_of.values())
        known = {place: value_at(values, key) for place, key in self._key_of.items()}
        place = next((place for place, value in known.items() if value), "variable")
        self._place = Choice(list(PLACES), place, on_change=self._adapt)
        self.control = TextField(known[place] or "", placeholder=setting.unset)
        self.controls: list[Widget] = [self._place, self.control]
        self.rows = [FormField(setting.label, self._place), FormField(f"  {place}", self.control)]
        self._untouched = place, self.control.value

    def changes(self) -> Table:
        place, typed = self._place.value, self.control.value.strip()
        if (place, self.control.value) == self._untouched or not (typed or self._untouched[1]):
            return {}
        value = str(typed_path(typed)) if typed and place == "file" else typed
        return dict.fromkeys(self.keys) | {self._key_of[place]: value or None}

    def _adapt(self) -> None:
        self.rows[1].rename(f"  {self._place.value}")


Entry = PlainEntry | SecretEntry


def entry_for(setting: Setting, section: type[Section], values: Table) -> Entry:
    *holders, key = setting.key.split(".")
    for holder in holders:
        info = types.type_info(_fields(section)[holder].type)
        section = getattr(info, "types", (info,))[0].cls  # type: ignore[union-attr]
    if field := _fields(section).get(key):
        return PlainEntry(setting, field, value_at(values, setting.key))
    return SecretEntry(setting, values)


def value_at(values: Table, key: str) -> Any:
    holder, dot, inner = key.partition(".")
    return value_at(values.get(holder) or {}, inner) if dot else values.get(key)


def nested(changes: Table) -> Table:
    """`{"a.b": 1}` is `{"a": {"b": 1}}`."""
    table: Table = {}
    for key, value in changes.items():
        holder, dot, inner = key.partition(".")
        table[holder] = table.get(holder, {}) | {inner: value} if dot else value
    return table


def variables_in(changes: Table) -> dict[str, str]:
    """The variables that were named and are set here, which a running engine cannot inherit."""
    named = (value for key, value in changes.items() if key.endswith("_env"))
    return {name: os.environ[name] for name in named if name and name in os.environ}


def _fields(section: type[Section]) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.name: field for field in msgspec.structs.fields(section)}


def _joined(items: list[str], mark: str) -> str:
    quoted = ('"' + e.replace('"', '""') + '"' if mark in e or '"' in e else e for e in items)
    return f"{mark} ".join(quoted)


def _split(typed: str, mark: str) -> list[str]:
    (items,) = csv.reader([typed], delimiter=mark, skipinitialspace=True)
    return [item.strip() for item in items if item.strip()]
