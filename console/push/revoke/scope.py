"""Which tables a revocation changes, which sources it only reads, and what it cannot check."""

import asyncio
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from console.access.rows import Place
from console.client.estate import Asset, AssetFilter, Kind
from console.client.holds import UncheckedContent
from console.config.target import Target
from console.documents.examination import unpack_document
from console.documents.model import DataPolicy, SecurityRule
from console.errors import InputError
from console.push.context import PushContext
from console.push.plan.locate import LocatedSource, targets_of
from console.push.table.layout import Model
from console.store import assets, inspections, pulls, pushed_tables

_BATCH = 500


class ScopedTable(NamedTuple):
    # None for a table that has no target.
    name: str | None
    target: Target


class SecuredContent(NamedTuple):
    # Each secured live-to-Hyper source that the pulls found, with one table to read it by.
    sources: list[tuple[Asset, Target]]
    not_checked: list[UncheckedContent]


class _Security(msgspec.Struct):
    """The only fields of a stored `Document` that most assets need to have read."""

    security: list[SecurityRule] = []
    policies: list[DataPolicy] = []


def chosen_targets(context: PushContext, names: Sequence[str]) -> dict[str, Target]:
    """The named targets, or all if none is named."""
    settings = context.config.settings
    return {name: settings.target(name) for name in names or settings.targets}


async def tables_to_change(context: PushContext, names: Sequence[str]) -> list[ScopedTable]:
    """With no names, also the tables that have only been pushed to without a target."""
    scoped = [
        ScopedTable(name, table)
        for name, target in chosen_targets(context, names).items()
        for table in target.each_table()
    ]
    async with context.store.read() as db:
        pushed = [] if names else await pushed_tables.every(db)
    for table in pushed:
        if table.environment not in context.config.settings.environments:
            continue
        target = Target(
            environment=table.environment,
            datasource=table.datasource_id,
            site=table.site,
            connection=table.connection or None,
            schema=table.schema,
            table=table.name,
        )
        located = LocatedSource(
            environment=table.environment,
            server=table.server,
            site=table.site,
            id=table.datasource_id,
            name=table.datasource,
            project=table.project,
        )
        if not targets_of(context, located, target):
            scoped.append(ScopedTable(None, target))
    return scoped


def covers(
    context: PushContext, located: LocatedSource, place: Place, scope: Sequence[ScopedTable]
) -> bool:
    """Whether a table of this data source is among those that are changed."""
    like = Target(
        environment=located.environment, datasource=located.id, schema=place[0], table=place[1]
    )
    saved = targets_of(context, located, like)
    return any(
        name in saved
        if name
        else (target.datasource, target.schema, target.table) == (located.id, *place)
        for name, target in scope
    )


def has_table_of(context: PushContext, asset: Asset, scope: Sequence[ScopedTable]) -> bool:
    """Whether any table of this data source is among those that are changed."""
    source = LocatedSource(
        environment=asset.environment,
        server=context.gateway(asset.environment).server,
        site=asset.site,
        id=asset.id,
        name=asset.name,
        project=asset.project,
    )
    anywhere = Target(environment=source.environment, datasource=source.id)
    saved = targets_of(context, source, anywhere)
    return any(name in saved if name else target.datasource == source.id for name, target in scope)


async def secured_content(context: PushContext, kind: Kind) -> SecuredContent:
    """What the pulls know of one kind of asset, in the environments that are configured."""
    found = SecuredContent([], [])
    for environment in context.config.settings.environments:
        async with context.store.read() as db:
            keys = await assets.keys(db, AssetFilter(environment=environment, kind=kind))
            pull = await pulls.last_shallow(db, environment)
        if kind == "datasource" and (not pull or pull.state not in ("done", "running")):
            reason = "its last pull did not finish" if pull else "it has never been pulled"
            found.not_checked.append(
                UncheckedContent(
                    environment=environment,
                    kind="environment",
                    project="",
                    name=environment,
                    reason=reason,
                )
            )
        for start in range(0, len(keys), _BATCH):
            async with context.store.read() as db:
                batch = await assets.get_many(db, keys[start : start + _BATCH])
                documents = await inspections.packed_documents(db, [each.key for each in batch])
            await asyncio.to_thread(_sort_out, batch, documents, found)
    return found


def _sort_out(batch: list[Asset], documents: dict[int, bytes], found: SecuredContent) -> None:
    for asset in batch:
        packed = documents.get(asset.key)
        if packed and not _has_security(packed):
            continue
        document = unpack_document(packed) if packed else None
        if not document:
            reason = "no deep pull has read it"
        elif document.policies:
            reason = "a data policy may decide who sees its rows"
        elif asset.kind != "datasource":
            reason = "it has a user filter of its own"
        else:
            try:
                model = Model.of(document)
            except InputError:
                continue
            if not model.rows.has_filter:
                continue
            if model.shape.live_to_hyper and model.shape.tables:
                found.sources.append((asset, _first_table(asset, model)))
                continue
            reason = "it is an extract" if model.shape.extract else "it reads a live database"
        found.not_checked.append(
            UncheckedContent(
                environment=asset.environment,
                kind=asset.kind,
                project=asset.project,
                name=asset.name,
                reason=reason,
            )
        )


def _has_security(packed: bytes) -> bool:
    try:
        found = msgspec.msgpack.decode(zlib.decompress(packed), type=_Security)
    except msgspec.ValidationError:
        return True
    return bool(found.policies) or any(rule.state != "unused" for rule in found.security)


def _first_table(asset: Asset, model: Model) -> Target:
    shape = model.shape
    deciding = [t for t in shape.tables if (t.schema, t.name) in model.rows.entitlements]
    table = (deciding or shape.tables)[0]
    return Target(
        environment=asset.environment,
        datasource=asset.id,
        site=asset.site,
        connection=table.connection if len(shape.connections) > 1 else None,
        schema=table.schema,
        table=table.name,
    )
