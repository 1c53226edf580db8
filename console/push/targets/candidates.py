"""The data sources that the pulls found, as choices for a new target."""

import asyncio
from collections import Counter
from contextlib import suppress
from typing import Any

from console.client.estate import Asset, AssetFilter
from console.client.targets import Candidate, CandidateTable, ListCandidates
from console.documents.examination import unpack_document
from console.errors import InputError, TabopsError
from console.push.context import PushContext
from console.push.table.layout import Model
from console.store import assets, inspections

_PATIENCE_SECONDS = 3
_BATCH = 500


async def candidates(context: PushContext, call: ListCandidates) -> list[Candidate]:
    wanted, search = AssetFilter(environment=call.environment, kind="datasource"), call.search
    async with context.store.read() as db:
        found = await assets.get_many(db, await assets.keys(db, wanted))
    names = Counter((asset.environment, asset.name.casefold()) for asset in found)
    found = [a for a in found if search.strip().casefold() in f"{a.project}/{a.name}".casefold()]
    accounts = await _accounts(context, {(a.environment, a.site) for a in found})

    def describe(batch: list[Asset], documents: dict[int, bytes]) -> list[Candidate]:
        return [
            _candidate(
                asset,
                _model(documents.get(asset.key)),
                accounts[asset.environment, asset.site],
                by_id=names[asset.environment, asset.name.casefold()] > 1,
            )
            for asset in batch
        ]

    listed: list[Candidate] = []
    for start in range(0, len(found), _BATCH):
        batch = found[start : start + _BATCH]
        async with context.store.read() as db:
            documents = await inspections.packed_documents(db, [asset.key for asset in batch])
        listed += await asyncio.to_thread(describe, batch, documents)
    return sorted(listed, key=lambda each: each.refusal is not None)[: max(call.limit, 0)]


def _model(packed: bytes | None) -> Model | None:
    document = unpack_document(packed) if packed else None
    with suppress(InputError):
        return Model.of(document) if document else None
    return None


async def _accounts(
    context: PushContext, places: set[tuple[str, str]]
) -> dict[tuple[str, str], str | None]:
    """Who tabops is on each site. Saving a target checks again, so a slow server is left out."""

    async def account(environment: str, site: str) -> str | None:
        with suppress(TabopsError, TimeoutError):
            async with asyncio.timeout(_PATIENCE_SECONDS):
                return (await context.site_users.account(context.gateway(environment), site)).name
        return None

    names = await asyncio.gather(*(account(*place) for place in places))
    return dict(zip(places, names, strict=True))


def _candidate(asset: Asset, model: Model | None, account: str | None, by_id: bool) -> Candidate:
    refusal = model.refusal if model else "No deep pull has read it yet."
    if not refusal and account and asset.owner not in (None, account):
        refusal = f"It belongs to {asset.owner}, and only its owner may update it."
    return Candidate(
        id=asset.id,
        name=asset.name,
        environment=asset.environment,
        site=asset.site,
        project=asset.project,
        owner=asset.owner,
        refusal=refusal,
        tables=_tables(model) if model and not refusal else [],
        settings={
            "environment": asset.environment,
            "datasource": asset.id if by_id else asset.name,
        },
    )


def _tables(model: Model) -> list[CandidateTable]:
    tables = []
    for table in model.shape.tables:
        settings: dict[str, Any] = {"schema": table.schema, "table": table.name}
        if len(model.shape.connections) > 1:
            settings["connection"] = table.connection
        tables.append(
            CandidateTable(
                schema=table.schema,
                name=table.name,
                columns=[column.name for column in table.columns],
                user_column=next(iter(model.user_columns(table.schema, table.name)), None),
                settings=settings,
            )
        )
    return sorted(tables, key=lambda table: table.user_column is None)
