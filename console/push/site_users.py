"""What a push asks about a site, kept while it holds: who we are, and who else is there."""

import asyncio
from time import monotonic

from console.access.people import PeopleReader, SitePeople
from console.access.rows import People, Person
from console.tableau.gateway import Gateway
from console.tableau.records import User

_FRESH_SECONDS = 300


class SiteUsers:
    def __init__(self) -> None:
        self._accounts: dict[tuple[Gateway, str], tuple[float, User]] = {}
        self._people: dict[tuple[str, str, bool], tuple[object, People]] = {}

    async def account(self, gateway: Gateway, site: str, *, afresh: bool = False) -> User:
        expiry, user = self._accounts.get((gateway, site), (0, None))
        if afresh or user is None or expiry < monotonic():
            user = await gateway.me(site)
            self._accounts[gateway, site] = monotonic() + _FRESH_SECONDS, user
        return user

    async def people(
        self, reader: PeopleReader, environment: str, site: str, *, max_age: float, groups: bool
    ) -> People:
        """The site's people as a filter sees them, converted once for each state of the list."""
        found = await reader.of_site(environment, site, max_age=max_age, groups=groups)
        state = found.version, found.doubt is None, found.groups_doubt is None
        known_state, people = self._people.get((environment, site, groups), (None, None))
        if people is None or known_state != state:
            people = await asyncio.to_thread(_converted, found)
            self._people[environment, site, groups] = state, people
        return people


def _converted(found: SitePeople) -> People:
    persons = [
        Person(
            *(each.name, each.full_name, each.domain),
            None if found.groups_doubt else frozenset(g.qualified_name for g in each.groups),
        )
        for each in found.people
    ]
    return People(persons, is_complete=found.doubt is None)
