"""A site's people for work that cannot wait for the next sweep, such as a push."""

import asyncio
import time
from collections import defaultdict
from typing import NamedTuple

from msgspec import Struct

from console.access.facts import GROUPS, MEMBERSHIPS, USERS
from console.access.people_sweeps import GROUP_SWEEP, USER_SWEEP
from console.activity import Activity
from console.config.file import ConfigFile
from console.pull.sweeps import Sweep, SweepRun
from console.store import environments, facts, sweeps
from console.store.database import Store
from console.store.environments import StoredSite
from console.store.sweeps import SweepPass
from console.tableau.errors import TableauError
from console.tableau.gateway import Gateway, Gateways
from console.tableau.people import Group
from console.tableau.records import Priority
from console.units import unix_timestamp

_NOT_ASKED = "The groups were not asked for."
_NEWCOMERS = "Some people were not in the groups' lists when those were read."


class SiteMember(Struct, frozen=True, gc=False):
    id: str
    name: str
    role: str
    # None where the server did not say.
    full_name: str | None
    domain: str | None
    # All Users among them.
    groups: tuple[Group, ...]


class SitePeople(Struct, frozen=True):
    """With a doubt, this is what was last known, and an answer from it is `unknown`."""

    people: tuple[SiteMember, ...] = ()
    groups: tuple[Group, ...] = ()
    read_at: str | None = None
    groups_read_at: str | None = None
    # Why people may be missing or out of date.
    doubt: str | None = None
    groups_doubt: str | None = None
    # Differs whenever `people` or `groups` do.
    version: int = 0


class _Stored(NamedTuple):
    version: int
    people: tuple[SiteMember, ...]
    groups: tuple[Group, ...]


class _Reading(NamedTuple):
    at: str | None
    doubt: str | None


class PeopleReader:
    def __init__(
        self, config: ConfigFile, store: Store, gateways: Gateways, activity: Activity
    ) -> None:
        self._config = config
        self._store = store
        self._gateways = gateways
        self._activity = activity
        self._stored: dict[int, _Stored] = {}
        self._locks: defaultdict[tuple[int, str], asyncio.Lock] = defaultdict(asyncio.Lock)

    async def of_site(
        self, environment: str, site: str, *, max_age: float, groups: bool = True
    ) -> SitePeople:
        """Reads the server first, at a push's priority, if the list is older than `max_age`.

        `site` is a content URL. By REST `groups` cost a request each. A fault or a refusal of
        Tableau's is never raised: it is the doubt.
        """
        gateway = self._gateways.get(self._config.settings.environment(environment))
        oldest = time.time() - max_age
        try:
            place = await self._site(environment, gateway, site)
        except TableauError as error:
            return SitePeople(doubt=str(error), groups_doubt=str(error))

        def run() -> SweepRun:
            return SweepRun(environment, place, gateway, self._store, self._activity, Priority.PUSH)

        users = await self._freshen(run(), USER_SWEEP, oldest)
        members = _Reading(None, _NOT_ASKED)
        if groups:
            members = await self._freshen(run(), GROUP_SWEEP, oldest)
        stored = await self._read(place.key)
        # Everybody is in All Users, so whoever is in no group came after the groups were read.
        if not members.doubt and not all(person.groups for person in stored.people):
            members = await self._freshen(run(), GROUP_SWEEP, time.time())
            stored = await self._read(place.key)
            if not all(person.groups for person in stored.people):
                members = _Reading(members.at, members.doubt or _NEWCOMERS)
        return SitePeople(
            *(stored.people, stored.groups, users.at, members.at),
            *(users.doubt, members.doubt, stored.version),
        )

    async def _site(self, environment: str, gateway: Gateway, site: str) -> StoredSite:
        async with self._store.read() as db:
            found = await environments.site_at(db, environment, gateway.server, site)
        if found:
            return found
        site_id = await gateway.channel(site).call(lambda call: call.login.site_id)
        async with self._store.write() as db:
            return await environments.note_site(db, environment, site_id, site, gateway.server)

    async def _freshen(self, run: SweepRun, sweep: Sweep, oldest: float) -> _Reading:
        async def last_pass() -> SweepPass | None:
            async with self._store.read() as db:
                return await sweeps.last_ended(db, run.site.key, sweep.name)

        fault = None
        async with self._locks[run.site.key, sweep.name]:
            last = await last_pass()
            # A list that was cut short may be whole this time; a refusal is likely to stand.
            if last is None or not last.began_since(oldest) or last.state == "incomplete":
                try:
                    await run.carry_out(sweep, resume=False)
                except TableauError as error:
                    fault = str(error)
                last = await last_pass()
        doubt = fault or (last and last.note)
        return _Reading(
            unix_timestamp(last.started_at) if last and last.state != "refused" else None,
            f"The site's {sweep.name} could not all be read. {doubt}" if doubt else None,
        )

    async def _read(self, site_key: int) -> _Stored:
        async with self._store.read() as db:
            times = await facts.changed_at(db, site_key)
            version = hash((site_key, *(times.get(k.name) for k in (USERS, GROUPS, MEMBERSHIPS))))
            if (known := self._stored.get(site_key)) and known.version == version:
                return known
            users = await facts.read(db, site_key, USERS)
            groups = await facts.read(db, site_key, GROUPS)
            memberships = await facts.read(db, site_key, MEMBERSHIPS)

        def members() -> tuple[SiteMember, ...]:
            return tuple(
                SiteMember(
                    *(user.id, user.name, user.role, user.full_name, user.domain),
                    tuple(groups[key] for key in memberships.get(user.id, ()) if key in groups),
                )
                for user in users.values()
            )

        known = _Stored(version, await asyncio.to_thread(members), tuple(groups.values()))
        self._stored[site_key] = known
        return known
