"""`tabops env test`: tries each thing that tabops needs, and says how to mend what fails."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from msgspec.structs import replace

from console.config.environment import Repository
from console.kinds import CORE_KINDS, KINDS
from console.names import asset_spellings, fold, resolve
from console.tableau import lookups, replies, signin
from console.tableau.address import parse_address, site_page
from console.tableau.errors import ForbiddenError, NotFoundError, TableauError, TlsError
from console.tableau.link import Channel, ServerLink, retrying
from console.tableau.listing import Pages
from console.tableau.records import (
    DoctorCheck,
    Meter,
    Priority,
    ServerAsset,
    Site,
    project_places,
)
from console.tableau.sites import find_sites
from console.tableau.wire import HttpAttempt, ServerRoute
from console.tableau.writes import require_updates

# The doctor retries less than a pull does, because a person is waiting.
_ATTEMPTS = 4
_LOOPBACK = ("http://127.", "http://localhost", "http://[::1]")


def _failed(name: str, error: TableauError) -> DoctorCheck:
    return DoctorCheck(name, "failed", error.problem, error.fix)


class Doctor:
    def __init__(self, link: ServerLink) -> None:
        self._link = link
        self._environment = link.environment
        self._server = parse_address(link.environment.url).server
        self._checks: list[DoctorCheck] = []
        self._sites: list[Site] = []
        # A server administrator has the same rights on every site, so one site is checked.
        self._has_every_right = False

    async def examine(self, datasources: Sequence[tuple[str | None, str]]) -> list[DoctorCheck]:
        """Checks that rest on one that failed are left out."""
        if await self._reach() and await self._try("sign-in", self._sign_in):
            self._session()
            await self._try("role", partial(self._on_each_site, self._role))
            await self._try("download", partial(self._on_each_site, self._download))
            for site, datasource in datasources:
                await self._try(f"target {datasource}", partial(self._target, site, datasource))
        if settings := self._environment.repository:
            await self._try("Repository", partial(self._repository, settings))
        return self._checks

    def _channel(self, site: str) -> Channel:
        return Channel(self._link, site, Priority.PUSH, Meter(), _ATTEMPTS)

    async def _on_each_site(
        self, check: Callable[[Channel, str], Awaitable[DoctorCheck]], name: str
    ) -> DoctorCheck:
        """The result on the first site where all is not well, or else on the last."""
        for site in self._sites:
            try:
                found = await check(self._channel(site.content_url), name)
            except TableauError as error:
                found = _failed(name, error)
            if found.state != "ok" and self._sites[1:]:
                return replace(found, detail=f"On {site.name}: {found.detail}")
            if self._has_every_right:
                break
        return found

    async def _try(self, name: str, check: Callable[[str], Awaitable[DoctorCheck]]) -> bool:
        try:
            found = await check(name)
        except TableauError as error:
            found = _failed(name, error)
        self._checks.append(found)
        return found.state != "failed"

    async def _reach(self) -> bool:
        def ask() -> signin.ServerInfo:
            return HttpAttempt(ServerRoute.to(self._environment)).run(signin.server_info)

        try:
            info = await retrying(lambda: self._link.threads.run(ask), _ATTEMPTS)
        except TableauError as error:
            self._checks.append(_failed("TLS" if isinstance(error, TlsError) else "address", error))
            return False
        self._checks += [
            DoctorCheck("address", "ok", self._server),
            self._tls(),
            self._version(info),
        ]
        return True

    def _tls(self) -> DoctorCheck:
        if self._server.startswith("https"):
            return DoctorCheck("TLS", "ok", "The certificate is trusted.")
        if self._server.startswith(_LOOPBACK):
            return DoctorCheck("TLS", "ok", "Not needed: the server is on this machine.")
        return DoctorCheck(
            "TLS", "warning", "The secret travels unencrypted.", "Use an https:// URL."
        )

    def _version(self, info: signin.ServerInfo) -> DoctorCheck:
        detail = "Tableau {}, REST API {}.{}.".format(info.product, *info.version)
        try:
            require_updates(info.version, self._environment.sign_in)
        except TableauError as error:
            return DoctorCheck("version", "warning", f"{detail} {error.problem}", error.fix)
        return DoctorCheck("version", "ok", detail)

    async def _sign_in(self, name: str) -> DoctorCheck:
        self._link.ask_again()
        self._sites = await find_sites(self._environment, self._channel)
        if absent := [repr(site.content_url) for site in self._sites if not site.id]:
            detail = f"Signed in, but cannot enter the site {', '.join(absent)}."
            return DoctorCheck(name, "failed", detail, "Use the name after /site/ in the browser.")
        return DoctorCheck(
            name, "ok", f"Signed in to {', '.join(site.name for site in self._sites)}."
        )

    def _session(self) -> None:
        if not self._link.session:
            return
        health = self._link.session.health(())
        for warning in health.warnings:
            detail, _, fix = warning.partition(". ")
            self._checks.append(DoctorCheck("session", "warning", f"{detail}.", fix))
        if health.token_expires_at and not health.warnings:
            detail = f"The token expires on {health.token_expires_at[:10]}."
            self._checks.append(DoctorCheck("session", "ok", detail))

    async def _role(self, site: Channel, name: str) -> DoctorCheck:
        fix = "Make the account a site administrator."
        try:
            me = await site.call(lookups.me)
        except ForbiddenError:
            return DoctorCheck(name, "warning", "The account is no administrator.", fix)
        self._has_every_right = me.role == "ServerAdministrator"
        if me.is_administrator:
            return DoctorCheck(name, "ok", f"{me.name} is {me.role}.")
        detail = f"{me.name} is {me.role}: it sees only what is shared with it, and no jobs."
        return DoctorCheck(name, "warning", detail, fix)

    async def _download(self, site: Channel, name: str) -> DoctorCheck:
        for kind in CORE_KINDS:
            if tried := await site.call(partial(_try_download, kind)):
                return DoctorCheck(name, "ok", f"May download {tried.name!r}.")
        return DoctorCheck(name, "ok", "The site holds nothing to try it on.")

    async def _datasources(
        self, site: str | None
    ) -> list[tuple[Channel, ServerAsset, tuple[str, ...]]]:
        """The data sources of one site or of all, each with the ways to name it."""
        found = []
        for each in self._sites:
            if site is None or fold(site) == fold(each.content_url):
                pages = Pages(channel := self._channel(each.content_url))
                places = project_places((await pages.all("project", replies.project)).items)
                for asset in (await pages.assets("datasource", self._server)).items:
                    place = places.get(asset.project_id or "")
                    path = place.path if place else ""
                    found.append((channel, asset, asset_spellings(asset.id, asset.name, path)))
        return found

    async def _target(self, site: str | None, datasource: str, name: str) -> DoctorCheck:
        matches = resolve(datasource, await self._datasources(site), lambda row: row[2])
        if len(matches) != 1:
            detail = f"The site has {len(matches) or 'no'} data sources of that name or id."
            return DoctorCheck(
                name, "failed", detail, "Set the target's data source to the right id."
            )
        [(channel, found, _)] = matches
        if found.owner_id != await channel.call(lambda call: call.login.user_id):
            detail = f"{found.name!r} belongs to another account, and only its owner may push."
            return DoctorCheck(name, "failed", detail, "In Tableau, make this account its owner.")
        connections = await channel.call(lambda call: lookups.connections(call, found.id))
        if all(connection.type != "hyper" for connection in connections):
            detail = f"{found.name!r} is not a live connection to a Hyper file."
            return DoctorCheck(name, "failed", detail, "Publish it with `tabops publish`.")
        return DoctorCheck(name, "ok", f"The account owns {found.name!r}.")

    async def _repository(self, settings: Repository, name: str) -> DoctorCheck:
        def read() -> set[str]:
            from console.tableau import repository

            return repository.site_ids(self._environment, settings)

        site_ids = await self._link.threads.run(read)
        if any(site.id and site.id not in site_ids for site in self._sites):
            detail = "Its sites are not this server's."
            return DoctorCheck(name, "failed", detail, "Set host to this server's repository node.")
        return DoctorCheck(name, "ok", f"{settings.user} may read {settings.host}:{settings.port}.")


def _try_download(kind: str, call: HttpAttempt) -> ServerAsset | None:
    """Start a few downloads and drop them. One refusal does not prove that all are refused."""
    listed = call.send("GET", call.on_site(KINDS[kind].rest_path), params={"pageSize": 3}).content
    read = replies.asset_reader(kind, site_page(call.route.server, call.login.site))
    refusal = None
    for asset in replies.each(listed, kind, read):
        url = call.on_site(KINDS[kind].rest_path, asset.id, "content")
        try:
            call.send("GET", url, params={"includeExtract": False}, stream=True).close()
        except NotFoundError:
            continue
        except ForbiddenError as error:
            refusal = error
        else:
            return asset
    if refusal:
        raise refusal
    return None
