"""Which sites an environment means."""

from collections.abc import Callable

from console.config.environment import ALL_SITES, Environment
from console.tableau import replies
from console.tableau.address import parse_address
from console.tableau.errors import ForbiddenError, SignInRefusedError, SiteError
from console.tableau.link import Channel
from console.tableau.listing import Pages
from console.tableau.records import ServerListing, Site
from console.tableau.wire import HttpAttempt

_NO_ENTRY = (SignInRefusedError, SiteError)


def named_sites(environment: Environment) -> tuple[str, ...]:
    """The content URLs that the settings spell out, or else the site in the URL. Never empty."""
    named = {site.lower(): site for site in environment.sites if site != ALL_SITES}
    return tuple(named.values()) or (parse_address(environment.url).site or "",)


def choose(environment: Environment, known: list[Site]) -> list[Site]:
    """The environment's sites among `known`. One that is not there gets an empty id."""
    by_url = {site.content_url.lower(): site for site in known}
    if ALL_SITES in environment.sites:
        return sorted(known, key=lambda site: site.content_url)
    return [by_url.get(name.lower(), Site("", name, name)) for name in named_sites(environment)]


async def find_sites(environment: Environment, channel: Callable[[str], Channel]) -> list[Site]:
    """Raises only if none of the named sites can be entered."""
    refusals = []
    entered: list[Site] = []
    for name in named_sites(environment):
        try:
            if not entered and (listed := await _listed(channel(name))):
                return choose(environment, listed)
            entered.append(await channel(name).call(_this_site))
        except _NO_ENTRY as error:
            refusals.append(error)
    if not entered:
        raise refusals[0]
    return choose(environment, entered)


async def _listed(channel: Channel) -> list[Site]:
    try:
        listing: ServerListing[Site] = await Pages(channel).all("site", replies.site)
    except ForbiddenError:  # Tableau Cloud.
        return []
    return listing.items


def _this_site(call: HttpAttempt) -> Site:
    login = call.login
    try:
        call.require_new_scopes()
        site = replies.one(call.get(), "site", replies.site)
    except ForbiddenError:  # Only administrators may read a site's name.
        site = None
    return site or Site(login.site_id, login.site or "Default", login.site)
