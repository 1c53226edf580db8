"""The sites of one server, with their users and groups, and every way to change them."""

import itertools
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from console.errors import InputError
from console.sandbox.model import Domain, Grantee, Group, GroupSet, Item, Site, User, luid

ADMIN = "tabops"
ALL_USERS = "All Users"
# It can own built-in items, and no list shows it.
SYSTEM = "_system"

Listener = Callable[[list[Item]], None]


def _require_free(name: str, taken: bool) -> None:
    if taken:
        raise InputError(f"The name {name!r} is taken. Choose another.")


class Directory:
    """Sites go by content URL (None: the first), users and groups by name. A user or group
    named for the first time is created. Thread-safe."""

    def __init__(self, seed: int, cloud: bool) -> None:
        self.lock = threading.RLock()
        self.clock: Callable[[], float] = time.time
        self.sites: dict[str, Site] = {}
        self.domains: dict[str, Domain] = {}
        self.users: dict[tuple[Site, str], User] = {}
        self.groups: dict[tuple[Site, str], Group] = {}
        self.group_sets: dict[tuple[Site, str], GroupSet] = {}
        self.everyone: dict[Site, Group] = {}
        # By id. This includes those that were removed.
        self.grantees: dict[str, Grantee] = {}
        self.listeners: list[Listener] = []
        self._seed = seed
        self._cloud = cloud
        self._numbers = itertools.count(1)
        # Numbers of their own, as ids repeat across the tables of a real Repository too.
        self._group_numbers = itertools.count(1)
        self._set_numbers = itertools.count(1)
        self._pending: list[Item] | None = None

    def now(self) -> int:
        return int(self.clock())

    @contextmanager
    def batch(self) -> Iterator[None]:
        """Make many changes that listeners hear of once."""
        with self.lock:
            if self._pending is not None:
                yield
                return
            self._pending = []
            try:
                yield
            finally:
                items, self._pending = self._pending, None
                self.changed(*items)

    def changed(self, *items: Item) -> None:
        with self.lock:
            if self._pending is not None:
                self._pending.extend(items)
                return
            for listener in self.listeners:
                listener(list(items))

    def _identity(self) -> tuple[str, int]:
        number = next(self._numbers)
        return luid(self._seed, number), number

    def add_site(self, content_url: str) -> Site:
        with self.batch():
            _require_free(content_url, content_url in self.sites)
            site = Site(*self._identity(), content_url.title() or "Default", content_url)
            self.sites[content_url] = site
            self.changed(site)
            self.everyone[site] = self.add_group(ALL_USERS, site=content_url)
            self.everyone[site].everyone = True
            role = "SiteAdministratorCreator" if self._cloud else "ServerAdministrator"
            self.add_user(ADMIN, site=content_url, role=role)
            return site

    def site(self, content_url: str | None = None) -> Site:
        if content_url is None:
            return next(iter(self.sites.values()))
        if content_url not in self.sites:
            raise InputError(f"There is no site {content_url!r}. Choose from: {list(self.sites)}.")
        return self.sites[content_url]

    def suspend_site(self, content_url: str) -> None:
        with self.batch():
            self.site(content_url).active = False
            self.changed(self.site(content_url))

    def _domain(self, name: str) -> Domain:
        if name not in self.domains:
            self.domains[name] = Domain(len(self.domains) + 1, name)
            self.changed(self.domains[name])
        return self.domains[name]

    # Users

    def add_user(
        self,
        name: str,
        *,
        site: str | None = None,
        role: str | None = None,
        full_name: str | None = None,
        email: str | None = None,
        domain: str | None = None,
        last_login: int | None = None,
    ) -> User:
        """Add a user, or change what is given of one who is there. `last_login=0` is none."""
        with self.batch():
            home = self.site(site)
            user = self.users.get((home, name)) or self._new_user(home, name, name)
            user.role = role or user.role
            user.full_name = user.full_name if full_name is None else full_name
            user.email = user.email if email is None else email
            user.domain = self._domain(domain) if domain else user.domain
            user.last_login = user.last_login if last_login is None else last_login or None
            self.changed(user)
            return user

    def add_namesake(self, name: str, domain: str, *, site: str | None = None) -> User:
        """A second user of this name, whom other calls know as DOMAIN\\name."""
        with self.batch():
            key = f"{domain}\\{name}"
            if (self.site(site), key) not in self.users:
                self._new_user(self.site(site), key, name)
            return self.add_user(key, site=site, domain=domain)

    def _new_user(self, site: Site, key: str, name: str) -> User:
        full_name = name.partition("@")[0].replace(".", " ").title()
        email = name if "@" in name else f"{name}@example.com"
        domain = self._domain("TABID_WITH_MFA" if self._cloud else "local")
        user = User(*self._identity(), site, name, full_name, email, domain)
        self.users[site, key] = self.grantees[user.id] = user
        if name != SYSTEM:
            self.join(self.everyone[site], user)
        return user

    def user(self, name: User | str, site: str | None = None) -> User:
        if isinstance(name, User):
            return name
        with self.lock:
            return self.users.get((self.site(site), name)) or self.add_user(name, site=site)

    def _forget_name(self, user: User) -> None:
        del self.users[next(key for key, each in self.users.items() if each is user)]

    def rename_user(self, user: User | str, name: str, *, site: str | None = None) -> None:
        with self.batch():
            found = self.user(user, site)
            _require_free(name, self.users.get((found.site, name), found) is not found)
            self._forget_name(found)
            found.name = name
            self.users[found.site, name] = found
            self.changed(found)

    def set_role(self, user: User | str, role: str, *, site: str | None = None) -> None:
        with self.batch():
            found = self.user(user, site)
            found.role = role
            self.changed(found)

    def remove_user(self, user: User | str, *, site: str | None = None) -> None:
        """Whatever they still own is left with an owner whom no list shows."""
        with self.batch():
            found = self.user(user, site)
            for group in list(found.groups):
                self.leave(group, found)
            self._forget_name(found)
            self._remove(found)

    def _remove(self, grantee: Grantee) -> None:
        grantee.removed = True
        self.changed(grantee)

    # Groups

    def add_group(
        self,
        name: str,
        members: Sequence[str] = (),
        *,
        site: str | None = None,
        domain: str | None = None,
        minimum_role: str | None = None,
        on_demand: bool | None = None,
    ) -> Group:
        """Add a group, or change what is given of one. `minimum_role=""` is none."""
        with self.batch():
            home = self.site(site)
            if (group := self.groups.get((home, name))) is None:
                number = next(self._group_numbers)
                id = luid(home.id, name) if name == ALL_USERS else luid(home.id, "group", number)
                group = Group(id, number, home, name, self._domain("local"))
                self.groups[home, name] = self.grantees[id] = group
            group.domain = self._domain(domain) if domain else group.domain
            if minimum_role is not None:
                group.minimum_role = minimum_role or None
            group.on_demand = group.on_demand if on_demand is None else on_demand
            for member in members:
                self.join(group, member)
            self.changed(group)
            return group

    def group(self, name: Group | str, site: str | None = None) -> Group:
        if isinstance(name, Group):
            return name
        with self.lock:
            return self.groups.get((self.site(site), name)) or self.add_group(name, site=site)

    def rename_group(self, group: Group | str, name: str, *, site: str | None = None) -> None:
        with self.batch():
            found = self.group(group, site)
            _require_free(name, self.groups.get((found.site, name), found) is not found)
            self.groups[found.site, name] = self.groups.pop((found.site, found.name))
            found.name = name
            self.changed(found)

    def remove_group(self, group: Group | str, *, site: str | None = None) -> None:
        with self.batch():
            found = self.group(group, site)
            if found.everyone:
                raise InputError("All Users cannot be removed.")
            for member in list(found.members):
                self.leave(found, member)
            for each in self.group_sets.values():
                if found in each.groups:
                    each.groups.remove(found)
                    self.changed(each)
            del self.groups[found.site, found.name]
            self._remove(found)

    def join(self, group: Group | str, user: User | str, *, site: str | None = None) -> None:
        with self.lock:
            found = self.group(group, site)
            member = self.user(user, found.site.content_url)
            found.members[member] = member.groups[found] = None
            self.changed(member)

    def leave(self, group: Group | str, user: User | str, *, site: str | None = None) -> None:
        with self.lock:
            found = self.group(group, site)
            member = self.user(user, found.site.content_url)
            found.members.pop(member, None)
            member.groups.pop(found, None)
            self.changed(member)

    def add_group_set(
        self, name: str, groups: Sequence[str], *, site: str | None = None
    ) -> GroupSet:
        """Add a group set, or give one that is there these groups."""
        with self.batch():
            home = self.site(site)
            if (found := self.group_sets.get((home, name))) is None:
                number = next(self._set_numbers)
                found = GroupSet(luid(home.id, "group set", number), number, home, name, [])
                self.group_sets[home, name] = self.grantees[found.id] = found
            found.groups = [self.group(group, site) for group in groups]
            self.changed(found)
            return found
