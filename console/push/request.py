"""What has been asked for, once it is checked against the settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from console.client.pushes import PushKind, PushRequest, Trigger
from console.config.settings import Settings, canonical_key, read_section
from console.config.target import Target
from console.documents.model import Document
from console.errors import InputError
from console.push.sources import FileSource
from console.push.table.layout import split_table
from console.units import timestamp

_PLACE_KEYS = ("environment", "datasource", "site", "project", "connection", "schema", "table")
_PUSH_KEYS = (
    *("sheet", "source_table", "encoding", "date_order", "decimal_mark", "mode", "key"),
    *("user_column", "window", "date_column", "columns", "guards", "read_back_mb", "job_timeout"),
    "map",
)
_ALLOWANCES = {"allow_empty", "allow_extra_columns"}
# What a push that names no target takes over from a saved target on the same table.
_SHARED_KEYS = (
    *("key", "user_column", "columns", "guards", "read_back_mb", "require_verified"),
    *("require_baseline", "job_timeout", "keep_versions"),
)
# These describe the columns or the rows of one table, so they cannot be set for several at once.
_ONE_TABLE_KEYS = ("key", "user_column", "window", "date_column", "columns")


@dataclass(frozen=True)
class Publication:
    """A whole data source to publish, as far as planning its entitlement table needs it."""

    document: Document | None
    source: FileSource
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class CheckedRequest:
    kind: PushKind
    by: str
    name: str | None
    # The saved target with `overrides` laid over it.
    target: Target
    overrides: dict[str, Any] = field(default_factory=dict)
    # The saved target by itself, for the guards that `overrides` must not get around.
    saved: Target | None = None
    trigger: Trigger = "manual"
    at: str = field(default_factory=timestamp)
    # A file in the engine's own keeping. Unset: the target's own source.
    file: Path | None = None
    file_name: str = ""
    # Known beforehand for a watched file, so that even a failure is on record under it.
    file_hash: str | None = None
    # For a target with several tables: the hash of each watched file, by its path.
    file_hashes: Mapping[str, str] = field(default_factory=dict)
    # The tables that were asked for, by their place in the target, each with its file and the
    # file's name. Empty: all of them.
    chosen: Mapping[int, tuple[Path | None, str]] = field(default_factory=dict)
    read_baseline: bool = False
    where: tuple[str, ...] = ()
    version: int | None = None
    # Whom a revocation is about.
    users: tuple[str, ...] = ()
    # It is planned to look at the table, and never sent.
    only_reads: bool = False
    # Somebody waits for an all-clear, so the site's people are read again.
    needs_fresh_people: bool = False
    publication: Publication | None = None

    @property
    def mode(self) -> str:
        modes = {"push": self.target.effective_mode, "revoke": "delete", "rollback": "replace"}
        return modes.get(self.kind, "publish")

    @property
    def replaces(self) -> bool:
        return self.mode in ("replace", "publish")

    @property
    def reads_source(self) -> bool:
        by_condition = self.mode == "delete" and self.where and not self.file
        return self.kind in ("push", "publish") and not by_condition

    @property
    def source_label(self) -> str:
        if self.kind == "rollback":
            return f"version {self.version}" if self.version else "the version before"
        if not self.reads_source:
            return "a revocation" if self.kind == "revoke" else " and ".join(self.where)
        if self.publication:
            return self.publication.source.name
        return self.file_name or self.target.source or "query"

    def each_table(self) -> list["CheckedRequest"]:
        """A request for each table that takes part. A push leaves out those with no source."""
        tables = (self.saved or self.target).each_table()
        if len(tables) == 1:
            return [self]
        usual = [n for n, t in enumerate(tables) if self.kind != "push" or t.source or t.query]
        chosen = self.chosen or dict.fromkeys(usual or [0], (None, ""))
        overrides = self.overrides
        if not chosen.keys() >= set(usual or range(len(tables))):
            # The trail must not take this for a push that brought the whole target up to date.
            overrides = overrides | {"tables": [tables[n].table for n in sorted(chosen)]}
        return [
            replace(
                self,
                target=_overridden(tables[n], self.overrides),
                overrides=overrides,
                saved=tables[n],
                file=file,
                file_name=name,
                file_hash=self.file_hashes.get(tables[n].source or ""),
            )
            for n, (file, name) in sorted(chosen.items())
        ]

    def sharing(self, name: str, saved: Target) -> "CheckedRequest":
        """Take on a saved target's settings, so that naming its table skips none of its guards."""
        shared = {key: getattr(saved, key) for key in _SHARED_KEYS}
        target = _overridden(msgspec.structs.replace(self.target, **shared), self.overrides)
        return replace(self, name=name, target=target, saved=saved)


def check_request(
    settings: Settings, by: str, request: PushRequest, files: Mapping[str, Path]
) -> CheckedRequest:
    """`files` are the request's uploads, by their ids."""
    given = {canonical_key(k): value for k, value in request.settings.items() if value is not None}
    place = {key: given.pop(key) for key in _PLACE_KEYS if key in given}
    _require_per_push(given)
    has_tables = bool(request.target and settings.target(request.target).tables)
    table = place.pop("table", None) if has_tables else None
    if request.target and place:
        raise InputError(f"{request.target} names its own table, so leave out {', '.join(place)}.")
    if not request.target and not {"environment", "datasource"} <= place.keys():
        raise InputError("Name a target, or give --env, --datasource, --table and --from.")
    saved = settings.target(request.target) if request.target else _read(place)
    settings.environment(saved.environment)
    file = files.get(request.upload or "")
    checked = CheckedRequest(
        kind="rollback" if request.rollback else "push",
        by=by,
        name=request.target,
        target=_overridden(saved, given),
        overrides=given,
        saved=saved if request.target else None,
        file=file,
        file_name=request.upload_name if file else "",
        chosen=_chosen(saved, request, table, files),
        read_baseline=request.read_baseline,
        where=tuple(request.where),
        version=request.version,
    )
    each = checked.each_table()
    if len(each) > 1 and (request.where or given.keys() & set(_ONE_TABLE_KEYS)):
        raise InputError(
            f"{request.target} has several tables, and these options are about one. "
            "Choose it with --table."
        )
    for one in each:
        _require_sense(one)
    return checked


def _chosen(
    saved: Target, request: PushRequest, table: str | None, files: Mapping[str, Path]
) -> dict[int, tuple[Path | None, str]]:
    labels = ", ".join(each.table or "" for each in saved.each_table())
    if request.uploads and not saved.tables:
        raise InputError("There is one table to push to, so give one file, as --from FILE.")
    if request.uploads and (table or request.upload):
        raise InputError("Give every file as --from TABLE=FILE, and leave out --table.")
    if saved.tables and request.upload and not table:
        raise InputError(
            f"{request.target} has several tables: {labels}. Say which one the file is for, "
            "as --from TABLE=FILE."
        )
    asked = [(each.table, each.upload, each.name) for each in request.uploads]
    if table:
        asked = [(table, request.upload or "", request.upload_name if request.upload else "")]
    chosen: dict[int, tuple[Path | None, str]] = {}
    for typed, upload, name in asked:
        like = msgspec.structs.replace(saved, schema=None, table=typed)
        places = [n for n, each in enumerate(saved.each_table()) if same_table(each, like)]
        if len(places) != 1:
            raise InputError(
                f"{typed!r} is not one table of {request.target}. Choose from: {labels}."
            )
        if places[0] in chosen:
            raise InputError(f"{typed} is given two files. Keep one.")
        chosen[places[0]] = files.get(upload), name
    return chosen


def same_table(one: Target, other: Target) -> bool:
    """Whether they may mean the same table. A part that is left out agrees with any."""
    return all(
        a is None or b is None or a.casefold() == b.casefold()
        for a, b in zip(split_table(one), split_table(other), strict=True)
    )


def _read(table: dict[str, Any]) -> Target:
    return read_section(Target, table, "This push")


def _require_per_push(given: dict[str, Any]) -> None:
    guards = given.get("guards", {})
    allowed = isinstance(guards, dict) and guards.keys() <= _ALLOWANCES
    if keys := [key for key in given if key not in _PUSH_KEYS] or ([] if allowed else ["guards"]):
        raise InputError(f"{', '.join(keys)} cannot be set for one push. Set it on a target.")


def _overridden(saved: Target, given: dict[str, Any]) -> Target:
    table = msgspec.json.decode(msgspec.json.encode(saved))
    # Holds go by the user column, so one push may supply it but never move it.
    changes = {key: value for key, value in given.items() if key != "user_column"}
    guards = table.get("guards", {}) | given.get("guards", {})
    return _read(table | changes | {"guards": guards})


def _require_sense(checked: CheckedRequest) -> None:
    target = checked.target
    if checked.kind == "rollback":
        if checked.file or checked.where:
            raise InputError("A rollback takes its rows from a kept version. Leave out the rest.")
        return
    if checked.where and checked.mode not in ("delete", "update"):
        raise InputError(
            "--where goes with --mode delete or --mode update. Add one.", remedy=["where", "mode"]
        )
    if checked.reads_source and not (checked.file or target.source or target.query):
        hint, remedy = (", or --where", ["where"]) if checked.mode == "delete" else ("", [])
        file = "TABLE=FILE" if "tables" in checked.overrides else "FILE"
        raise InputError(f"There is no source to push. Add --from {file}{hint}.", remedy=remedy)
