"""The data sources that a rehearsal makes. Each is on record before it is published."""

import secrets
from functools import partial
from pathlib import Path

from msgspec import Struct

from console.client.rehearsal import RehearsalRecord
from console.config.file import ConfigFile
from console.errors import TabopsError
from console.tableau import trials
from console.tableau.errors import ForbiddenError, OutcomeUnknownError, TableauError
from console.tableau.gateway import Gateway
from console.tableau.records import ServerAsset
from console.units import seconds_since, timestamp
from console.writes.journal import OpenWrite, Subject

PREFIX = "tabops-rehearsal"
# A publish whose answer was lost may still finish, and lists lag behind it.
_APPEARS_WITHIN_SECONDS = 3600


class Throwaway(Struct):
    name: str
    sent_at: str
    # None until the server has answered.
    id: str | None = None


class RehearsalState(Struct):
    subject: Subject
    project_id: str
    # Those that may be on the server.
    made: list[Throwaway] = []


OpenRehearsal = OpenWrite[RehearsalRecord, RehearsalState]


def _new_name() -> str:
    return f"{PREFIX}-{secrets.token_hex(8)}"


class Throwaways:
    def __init__(self, config: ConfigFile, gateway: Gateway, write: OpenRehearsal) -> None:
        self.gateway, self.site = gateway, write.record.site
        self.channel = gateway.channel(self.site)
        self._config, self._write, self._state = config, write, write.state

    def require_writable(self) -> None:
        self._config.require_writable(self._write.record.environment)

    async def publish(self, path: Path, over: str | None = None) -> ServerAsset:
        """Under a name that nothing else has, or `over` the throwaway with that id."""
        self.require_writable()
        made = Throwaway(self._with_id(over).name if over else _new_name(), timestamp())
        self._state.made.append(made)
        await self._write.save()
        try:
            asset = await self.gateway.publish(
                self.site,
                path,
                name=made.name,
                project_id=self._state.project_id,
                overwrite=bool(over),
            )
        except TableauError as error:
            if not isinstance(error, OutcomeUnknownError):
                self._state.made.remove(made)
            raise
        made.id = asset.id
        if asset.id == over:
            self._state.made.pop()
        await self._write.save()
        return asset

    async def rename(self, datasource_id: str) -> None:
        self.require_writable()
        made, name = self._with_id(datasource_id), _new_name()
        await self.channel.call(lambda call: trials.rename_datasource(call, datasource_id, name))
        made.name = name
        await self._write.save()

    async def remove(self) -> list[str]:
        """Returns what Tableau refuses to delete, and why. Raises if a later try may do more."""
        refused, passing = [], None
        for made in list(self._state.made):
            try:
                await self._remove(made)
                self._state.made.remove(made)
            except ForbiddenError as error:
                refused.append(f"{made.name}: {error.problem}")
            except TabopsError as error:
                passing = error
        if passing:
            raise passing
        return refused

    def _with_id(self, datasource_id: str) -> Throwaway:
        return next(each for each in self._state.made if each.id == datasource_id)

    async def _remove(self, made: Throwaway) -> None:
        self.require_writable()
        if not (datasource_id := made.id or await self._find(made)):
            if seconds_since(made.sent_at) < _APPEARS_WITHIN_SECONDS:
                raise TabopsError(f"The data source {made.name} is not listed, but may yet appear.")
            return
        await self.channel.call(partial(trials.delete_datasource, datasource_id=datasource_id))
        if await self.gateway.asset(self.site, "datasource", datasource_id):
            raise TabopsError(f"The data source {made.name} is still there after its deletion.")

    async def _find(self, made: Throwaway) -> str | None:
        find = partial(trials.own_datasources, name=made.name, project_id=self._state.project_id)
        made.id = next((asset.id for asset in await self.channel.call(find)), None)
        await self._write.save()
        return made.id
