"""Tries VizQL Data Service, and through it the model that `tabops build --secure` writes."""

import secrets
from pathlib import Path

from console.client.rehearsal import FRESH_READ, GENERATED_MODEL, ROW_FILTER
from console.errors import TabopsError
from console.push.publish import generated
from console.push.sources import HyperColumn
from console.push.table.workspace import Workspace
from console.rehearsal.observations import Observation, Observations, from_error
from console.rehearsal.table import COLUMNS, TrialTable, write_file
from console.rehearsal.throwaways import Throwaways
from console.tableau.errors import ForbiddenError, UnsupportedError

_NOT_OFFERED = (UnsupportedError, ForbiddenError)
_UNVERIFIED = "A push to a source too large to download stays unverified"
_BY_HAND = "`tabops publish` stops at a generated model until you have checked it in Tableau"
_FACT, _ENTITLEMENT = ("fact", "region"), ("username", "region")
# One fact for the account, one for another user, and one for nobody.
_FACTS = [("own", "north"), ("other", "south"), ("nobody", "west")]
_OTHER_USER = "tabops-rehearsal-user"


async def try_fresh_read(table: TrialTable, observations: Observations) -> None:
    await observations.observe(FRESH_READ, _fresh_read(table), _UNVERIFIED)


async def _fresh_read(table: TrialTable) -> Observation:
    try:
        # The same query goes first, so that a cache has something to answer with.
        await table.gateway.query(table.site, table.asset.id, COLUMNS)
    except _NOT_OFFERED as error:
        return from_error(error, _UNVERIFIED, "unavailable")
    if not (row := await table.add_row()):
        return Observation("unavailable", "The update that it should show has failed.")
    if list(row) in await table.gateway.query(table.site, table.asset.id, COLUMNS):
        meaning = "VizQL Data Service shows an update at once, so it can verify a push."
        return Observation("ok", meaning)
    return Observation("differs", f"VizQL Data Service shows old rows. {_UNVERIFIED}.")


class ModelTrial:
    def __init__(self, throwaways: Throwaways, space: Workspace, account: str) -> None:
        self._throwaways, self._space, self._account = throwaways, space, account

    async def run(self, observations: Observations) -> None:
        fact, entitlement = ([HyperColumn(n) for n in names] for names in (_FACT, _ENTITLEMENT))
        model = generated.secured_model(fact, entitlement, [("region", "region")], "username")
        row_filter = Observation("unavailable", f"No filtered read was had. {_UNVERIFIED}.")
        try:
            seen = await self._facts_seen(model)
            if seen == ["other", "own"] and await self._filters_apply(model):
                row_filter = Observation(
                    "differs",
                    "VizQL Data Service shows this account the rows of other users, so it can "
                    "verify a push to a large, secured source whose tables are related.",
                )
            elif seen == ["own"]:
                row_filter = Observation(
                    "ok",
                    "VizQL Data Service shows this account only its own rows. A push to a "
                    "secured source too large to download stays unverified.",
                )
            verdict = _judge(seen, sees_through=row_filter.result == "differs")
        except _NotOfferedError as error:
            verdict = from_error(error.refusal, _BY_HAND, "unavailable")
        except TabopsError as error:
            verdict = from_error(error, _BY_HAND)
        observations.add(ROW_FILTER, row_filter)
        observations.add(GENERATED_MODEL, verdict)

    async def _filters_apply(self, model: bytes) -> bool:
        """A model whose filter Tableau ignores also shows every user's rows.

        The same model with a fixed name in place of USERNAME() tells the two apart.
        """
        fixed = model.replace(b"USERNAME()", f"&quot;{_OTHER_USER}&quot;".encode())
        return await self._facts_seen(fixed) == ["other"]

    async def _facts_seen(self, model: bytes) -> list[str]:
        """Asks for a field of the facts alone, as the sheet that a wrong model would leak does."""
        throwaways = self._throwaways
        asset = await throwaways.publish(await self._package(model))
        try:
            rows = await throwaways.gateway.query(throwaways.site, asset.id, _FACT[:1])
        except _NOT_OFFERED as error:
            raise _NotOfferedError(error) from None
        return sorted(str(value) for row in rows for value in row)

    async def _package(self, model: bytes) -> Path:
        entitled = [(self._account, "north"), (_OTHER_USER, "south")]
        tables = {"Fact": (_FACT, _FACTS), "Entitlement": (_ENTITLEMENT, entitled)}
        data = await self._space.run(write_file, self._space.folder, "Extract", tables)
        path = self._space.folder / f"{secrets.token_hex(4)}.tdsx"
        await self._space.run(lambda connection: generated.pack(model, data, path))
        return path


class _NotOfferedError(Exception):
    """Tells a query that is not allowed from a publish that is not."""

    def __init__(self, refusal: TabopsError) -> None:
        self.refusal = refusal


def _judge(seen: list[str], *, sees_through: bool) -> Observation:
    if seen == ["own"]:
        return Observation("ok", "It hides other users' rows, so `tabops publish` takes one.")
    if sees_through:
        return Observation("unavailable", f"No filtered read can be had. {_BY_HAND}.")
    if not seen:
        meaning = "It hides the account's own rows too: USERNAME() may spell names otherwise."
        return Observation("differs", f"{meaning} {_BY_HAND}.")
    return Observation("failed", f"It shows rows that it should hide. {_BY_HAND}.")
