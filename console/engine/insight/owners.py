"""The owners of some assets, with the addresses at which to tell them."""

from collections import defaultdict

from console.access.facts import EMAILS, USERS
from console.client.insight import UseOwner
from console.engine.insight.tree import ranked
from console.store import facts
from console.store.catalogue import Catalogue
from console.store.database import Connection
from console.store.scope import names_of

_ASSETS_NAMED = 50


async def owners_of(
    db: Connection, catalogue: Catalogue, assets: set[int], using: set[int], *, sees_names: bool
) -> list[UseOwner]:
    """One for each name and address, as one person can have an account on several sites."""
    owned = {
        owner: keys for owner, every in catalogue.owners.keys.items() if (keys := every & assets)
    }
    ids: dict[int, set[str]] = defaultdict(set)
    for site, user, *_ in owned if sees_names else ():
        ids[site].add(user or "")
    emails = {site: await facts.read(db, site, EMAILS, ids=ids[site]) for site in ids}
    users = {site: await facts.read(db, site, USERS, ids=ids[site]) for site in ids}
    people: dict[tuple[str, str | None], tuple[str | None, str | None, set[int]]] = {}
    for (site, user, name, folded), keys in owned.items():
        (email,) = emails.get(site, {}).get(user or "", (None,))
        account = users.get(site, {}).get(user or "")
        person = name, account.full_name if account else None, set[int]()
        people.setdefault((folded, email), person)[2].update(keys)
    found = [
        UseOwner(
            owner=name,
            full_name=full_name,
            email=email,
            assets=len(keys),
            may_use=len(keys - using),
            views=_views(catalogue, keys),
            keys=ranked(keys, catalogue.rank, 0, _ASSETS_NAMED),
            names=[],
        )
        for (_, email), (name, full_name, keys) in people.items()
    ]
    names = await names_of(db, [key for each in found for key in each.keys])
    for each in found:
        each.names.extend(names.get(key, "") for key in each.keys)
    return sorted(found, key=lambda each: (-each.assets, (each.owner or "").casefold()))


def _views(catalogue: Catalogue, keys: set[int]) -> int | None:
    """A source has the views of its workbooks, so a sum would count those again."""
    return max(map(catalogue.views.__getitem__, catalogue.views.keys() & keys), default=None)
