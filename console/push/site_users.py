"""What a push asks about a site, kept for a few minutes: who we are, and who else is there."""

import asyncio
import csv
import secrets
from pathlib import Path
from time import monotonic

from console.access.people import SitePeople
from console.access.rows import People, Person
from console.files import replacing
from console.tableau.gateway import Gateway
from console.tableau.people import Group
from console.tableau.records import User

_FRESH_SECONDS = 300


class SiteUsers:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._accounts: dict[tuple[Gateway, str], tuple[float, User]] = {}
        self._users: dict[tuple[Gateway, str], tuple[float, Path]] = {}
        self._people: dict[tuple[str, str], tuple[object, People]] = {}

    def people(self, environment: str, site: str, found: SitePeople) -> People:
        """The site's people as a filter sees them, converted once for each state of the list."""
        state = found.version, found.doubt is None, found.groups_doubt is None
        known_state, people = self._people.get((environment, site), (None, None))
        if people is None or known_state != state:
            persons = [
                Person(
                    *(each.name, each.full_name, each.domain),
                    None if found.groups_doubt else frozenset(map(_written, each.groups)),
                )
                for each in found.people
            ]
            people = People(persons, is_complete=found.doubt is None)
            self._people[environment, site] = state, people
        return people

    async def account(self, gateway: Gateway, site: str, *, afresh: bool = False) -> User:
        expiry, user = self._accounts.get((gateway, site), (0, None))
        if afresh or user is None or expiry < monotonic():
            user = await gateway.me(site)
            self._accounts[gateway, site] = monotonic() + _FRESH_SECONDS, user
        return user

    async def user_names(self, gateway: Gateway, site: str) -> Path | None:
        """A CSV file of every name that USERNAME() could give. None if the list is incomplete."""
        expiry, path = self._users.get((gateway, site), (0, self._folder / secrets.token_hex(8)))
        if expiry < monotonic():
            listing = await gateway.users(site)
            if not listing.complete:
                return None
            await asyncio.to_thread(_write_names, path, listing.items)
            self._users[gateway, site] = monotonic() + _FRESH_SECONDS, path
        return path


def _written(group: Group) -> str:
    """A group's name as ISMEMBEROF takes it."""
    is_local = group.domain in (None, "", "local")
    return group.name if is_local else f"{group.domain}\\{group.name}"


def _write_names(path: Path, users: list[User]) -> None:
    names = [user.name for user in users]
    names += [f"{user.domain}\\{user.name}" for user in users if user.domain]
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(zip(names))
