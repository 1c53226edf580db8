"""Finds the user whom a typed name means, by asking the server."""

import difflib

from console.errors import InputError, RefusedError
from console.names import fold
from console.tableau import people
from console.tableau.errors import ForbiddenError
from console.tableau.link import Channel
from console.tableau.records import ServerListing, User

_PUBLISHERS = ("Creator", "ExplorerCanPublish")


async def site_users(channel: Channel) -> ServerListing[User]:
    try:
        listed = await people.users(channel)
    except ForbiddenError as error:
        raise RefusedError(
            f"tabops's account may not list the site's users. {error.problem} This takes an "
            "account that is an administrator of the site."
        ) from None
    return ServerListing([each.user for each in listed.items], listed.reason)


def qualified(user: User) -> str:
    return f"{user.domain}\\{user.name}" if user.domain else user.name


def named(typed: str, users: list[User]) -> list[User]:
    """Tableau ignores the letter case of a name."""
    wanted = fold(typed)
    return [user for user in users if wanted in (user.id, fold(user.name), fold(qualified(user)))]


def ambiguous(typed: str, users: list[User]) -> InputError:
    choices = "".join(f"\n  {user.id}  {qualified(user)}  {user.full_name or ''}" for user in users)
    return InputError(
        f'Several users are named "{typed}". Name one by its ID, or as DOMAIN\\name:{choices}'
    )


def nobody(typed: str, users: list[User], where: str) -> InputError:
    wanted, names = fold(typed), {fold(user.name): user.name for user in users}
    by_full_name = [user.name for user in users if wanted == fold(user.full_name or "")]
    close = by_full_name or [names[name] for name in difflib.get_close_matches(wanted, names, n=1)]
    advice = f"Did you mean {close[0]}?" if close else "Give the name that they sign in with."
    return InputError(f'{where} has no user "{typed}". {advice}')


def new_owner(typed: str, users: list[User], where: str) -> User:
    """Editions of Tableau's Help differ on who may own content, so the role must publish."""
    found = named(typed, users)
    if len(found) != 1:
        raise ambiguous(typed, found) if found else nobody(typed, users, where)
    (user,) = found
    if not (user.is_administrator or user.role in _PUBLISHERS):
        raise RefusedError(
            f"{user.name} has the role {user.role} on {where}, which cannot publish. Choose a new "
            "owner who is a Creator, an Explorer (can publish) or an administrator."
        )
    return user


def site_label(environment: str, site: str) -> str:
    return f"{environment}/{site}" if site else environment
