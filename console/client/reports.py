"""Answers as flat rows. A command's JSON and CSV and the console's exports are all these."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import asdict

from console.client.contents import AssetColumns, Column
from console.client.insight import (
    Chain,
    Change,
    Dependent,
    Finding,
    Hit,
    Idle,
    Match,
    Placed,
    Revision,
    TargetUse,
    UseOwner,
)
from console.client.protocol import Record

Row = dict[str, Any]

STEP = " > "

_ASSET = ("id", "kind", "name", "environment", "site", "project", "owner", "url")
# Where `name` is that of the thing inside, the asset's own is `asset`.
_HOLDER = tuple("asset" if name == "name" else name for name in _ASSET)

_USAGE = ("views", "last_viewed")
_CHAIN = ("certainty", "path", "sheet", "way", "table", "server")
USE_COLUMNS = (*_ASSET, *_CHAIN, *_USAGE, "dashboards")
OWNER_COLUMNS = ("owner", "full_name", "email", "assets", "may_use", "views", "names")
HIT_COLUMNS = (*_HOLDER, *Match.__struct_fields__)
IDLE_COLUMNS = Idle.__struct_fields__[1:]
FINDING_COLUMNS = Finding.__struct_fields__[1:]
USAGE_COLUMNS = (*_ASSET, *Column.__struct_fields__)
# In the order that was released, since a script may read a CSV by position.
PUSH_COLUMNS = (
    *("id", "started_at", "finished_at", "by", "trigger", "kind", "mode", "target", "environment"),
    *("datasource", "datasource_id", "table", "state", "applied", "exit_code", "message", "reason"),
    *("user", "source", "source_hash", "baseline", "rows", "added", "removed", "held_rows"),
    *("guards", "forced", "revocations_only", "request_id", "job_id", "version", "settings"),
    *("part_of", "approved_by", "approval_reason"),
)
CHANGE_COLUMNS = (
    *("revision", "at", "publisher"),
    *_HOLDER,
    *Change.__struct_fields__,
    *("approximate", "findings"),
)


def use_rows(dependents: Iterable[Dependent], targets: Iterable[TargetUse] = ()) -> Iterator[Row]:
    """One for each chain."""
    for each in dependents:
        for chain in each.chains or [Chain(certainty=each.certainty, path=[])]:
            yield _asset(each) | _chain(chain, {name: getattr(each, name) for name in _USAGE})
    for target in targets:
        known = {"id": target.name, "kind": "target", "name": target.name}
        place = dict.fromkeys(_ASSET) | known | {"environment": target.environment}
        yield place | _chain(target.chain, dict.fromkeys(_USAGE))


def owner_rows(owners: Iterable[UseOwner]) -> Iterator[Row]:
    return ({name: getattr(each, name) for name in OWNER_COLUMNS} for each in owners)


def hit_rows(hits: Iterable[Hit]) -> Iterator[Row]:
    for hit in hits:
        for match in hit.matches or [Match(object=hit.kind, name=hit.name)]:
            yield _asset(hit, _HOLDER) | asdict(match)


def usage_rows(assets: Iterable[AssetColumns]) -> Iterator[Row]:
    return (_asset(each) | asdict(column) for each in assets for column in each.columns)


def change_rows(revisions: Iterable[Revision]) -> Iterator[Row]:
    """One for each change, with the findings of its revision."""
    for each in revisions:
        start = {"revision": each.number, "at": each.at, "publisher": each.publisher}
        end = {"approximate": each.approximate, "findings": [f.message for f in each.findings]}
        for change in each.changes:
            yield start | _asset(each, _HOLDER) | asdict(change) | end


def without_key(record: Record) -> Row:
    """The store's own number means nothing outside it."""
    return {name: value for name, value in asdict(record).items() if name != "key"}


def _chain(chain: Chain, usage: Row) -> Row:
    return (
        {name: getattr(chain, name) for name in _CHAIN} | usage | {"dashboards": chain.dashboards}
    )


def _asset(asset: Placed, names: tuple[str, ...] = _ASSET) -> Row:
    return {name: getattr(asset, own) for name, own in zip(names, _ASSET, strict=True)}
