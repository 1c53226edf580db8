"""Finds the leaver on every site in scope, by asking the server."""

from typing import NamedTuple

from msgspec.structs import replace

from console.client.writes import Step
from console.content import users
from console.errors import RefusedError, TabopsError
from console.names import fold
from console.store import trail
from console.tableau.records import User
from console.writes.actions import Batch


class SiteAccount(NamedTuple):
    environment: str
    site: str
    user: User
    # All users of the site.
    among: list[User]


class Leaver(NamedTuple):
    # As the server spells it.
    name: str
    accounts: list[SiteAccount]
    # A step for each site on which it is unknown whether they have an account.
    unread: list[Step]
    # Other people of the same name, each with their environment.
    namesakes: list[tuple[str, User]]


async def find_leaver(batch: Batch, typed: str, environments: list[str]) -> Leaver:
    listed, errors = await _list_users(batch, environments)
    if errors and not listed:
        raise next(iter(errors.values()))
    everyone = [user for site_users in listed.values() for user in site_users]
    matches = users.named(typed, everyone)
    # An id stands for one site's account, and the same person has another on each other site.
    by_id = [user for user in matches if user.id == fold(typed)]
    wanted = users.qualified(by_id[0]) if by_id else typed
    accounts = [
        SiteAccount(*place, user, site_users)
        for place, site_users in listed.items()
        for user in [u for u in site_users if u in by_id] or _spelled(wanted, site_users)
    ]
    _require_one_person(typed, accounts)
    if accounts:
        name = accounts[0].user.name
    elif removed := users.named(typed, await _removed(batch, environments)):
        name = removed[0].name
    elif errors:
        raise next(iter(errors.values()))
    else:
        error = users.nobody(typed, everyone, " or ".join(environments))
        raise type(error)(f"{error} To take away the rows of someone who is gone: `tabops revoke`.")
    for account in accounts:
        await _require_other_than_own(batch, account)
    unread = [
        Step(action="unlicense", environment=environment, site=site, kind="user", id="", name=name)
        for environment, site in errors
    ]
    theirs = [account.user for account in accounts]
    return Leaver(
        name,
        accounts,
        [
            replace(step, state="unknown", note=str(e))
            for step, e in zip(unread, errors.values(), strict=True)
        ],
        [
            (environment, user)
            for (environment, _), site_users in listed.items()
            for user in site_users
            if fold(user.name) == fold(name) and user not in theirs
        ],
    )


def _spelled(wanted: str, site_users: list[User]) -> list[User]:
    """On Tableau Cloud a name is an email address, and the domain is only a way of signing in."""
    name = wanted.rpartition("\\")[2]
    return users.named(wanted, site_users) or (users.named(name, site_users) if "@" in name else [])


async def _list_users(
    batch: Batch, environments: list[str]
) -> tuple[dict[tuple[str, str], list[User]], dict[tuple[str, str], TabopsError]]:
    """By environment and site. One that cannot be read must not keep the leaver on the others."""
    listed, errors = {}, {}
    for environment in environments:
        gateway = batch.context.gateway(environment)
        try:
            sites = await gateway.sites()
        except TabopsError as error:
            errors[environment, ""] = error
            continue
        for site in sites:
            place = environment, site.content_url
            try:
                listing = await users.site_users(gateway.channel(site.content_url))
            except TabopsError as error:
                errors[place] = error
                continue
            listed[place] = listing.items
            if listing.doubt:
                errors[place] = TabopsError(f"Users may be missing. {listing.doubt} Try again.")
    return listed, errors


def _require_one_person(typed: str, accounts: list[SiteAccount]) -> None:
    for account in accounts:
        others = [
            other.user
            for other in accounts
            if other.environment == account.environment
            and other.user.id != account.user.id
            and (
                other.site == account.site
                or ("@" not in other.user.name and other.user.domain != account.user.domain)
            )
        ]
        if others:
            raise users.ambiguous(typed, [account.user, *others])


async def _require_other_than_own(batch: Batch, account: SiteAccount) -> None:
    me = await batch.context.gateway(account.environment).me(account.site)
    if me.id == account.user.id:
        raise RefusedError(
            f"{me.name} is the account that tabops signs in to {account.environment} with. Give "
            "the environment another with `tabops env update`, then offboard this one."
        )


async def _removed(batch: Batch, environments: list[str]) -> list[User]:
    """Those whom an earlier offboarding removed, so that running it again is no error."""
    async with batch.context.store.read() as db:
        steps = await trail.steps_of_action(db, "remove")
    return [
        User(step.id, step.values["name"], "", domain=step.values["domain"])
        for step in steps
        if step.state == "done" and step.environment in environments
    ]
