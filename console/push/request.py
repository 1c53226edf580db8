"""What has been asked for, once it is checked against the settings."""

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
    *("job_timeout", "keep_versions"),
)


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
    where: tuple[str, ...] = ()
    version: int | None = None
    user: str | None = None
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
            return "a revocation" if self.user else " and ".join(self.where)
        if self.publication:
            return self.publication.source.name
        return self.file_name or self.target.source or "query"

    def sharing(self, name: str, saved: Target) -> "CheckedRequest":
        """Take on a saved target's settings, so that naming its table skips none of its guards."""
        shared = {key: getattr(saved, key) for key in _SHARED_KEYS}
        target = _overridden(msgspec.structs.replace(self.target, **shared), self.overrides)
        return replace(self, name=name, target=target, saved=saved)


def check_request(
    settings: Settings, by: str, request: PushRequest, file: Path | None
) -> CheckedRequest:
    given = {canonical_key(k): value for k, value in request.settings.items() if value is not None}
    place = {key: given.pop(key) for key in _PLACE_KEYS if key in given}
    _require_per_push(given)
    if request.target and place:
        raise InputError(f"{request.target} names its own table, so leave out {', '.join(place)}.")
    if not request.target and not {"environment", "datasource"} <= place.keys():
        raise InputError("Name a target, or give --env, --datasource, --table and --from.")
    saved = settings.target(request.target) if request.target else _read(place)
    settings.environment(saved.environment)
    checked = CheckedRequest(
        kind="rollback" if request.rollback else "push",
        by=by,
        name=request.target,
        target=_overridden(saved, given),
        overrides=given,
        saved=saved if request.target else None,
        file=file,
        file_name=request.upload_name if file else "",
        where=tuple(request.where),
        version=request.version,
    )
    _require_sense(checked)
    return checked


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
        raise InputError(f"There is no source to push. Add --from FILE{hint}.", remedy=remedy)
