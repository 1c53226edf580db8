"""All that the engine may ask of one Tableau.

`site` is always a content URL. Passing faults are retried before they are raised; every failure is
a `TableauError`. Cancelling a call lets go of the session at once.

A new subject needs no line here: the functions of its module take a `channel`, or are handed to
`read_repository`.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from console.config.environment import Environment, Repository
from console.tableau import downloads, jobs, listing, lookups, replies, vizql, writes
from console.tableau.address import parse_address
from console.tableau.doctor import Doctor
from console.tableau.errors import RepositoryError, unless_refused
from console.tableau.link import Channel, ServerLink, Sessions
from console.tableau.listing import Pages, Progress
from console.tableau.records import (
    DoctorCheck,
    Download,
    Health,
    Inventory,
    Job,
    Meter,
    Priority,
    ServerAsset,
    ServerConnection,
    ServerListing,
    ServerRevision,
    ServerView,
    Site,
    Snapshot,
    User,
)
from console.tableau.sites import find_sites, named_sites

if TYPE_CHECKING:
    from console.tableau.repository import Database

T = TypeVar("T")

_MEGABYTE = 1_000_000


class Gateway:
    """One environment's Tableau."""

    def __init__(self, environment: Environment, sessions: Sessions) -> None:
        self.environment = environment
        self.server = parse_address(environment.url).server
        self.default_site = named_sites(environment)[0]
        self._link = ServerLink(environment, sessions)
        self._is_cloud: bool | None = None

    def channel(
        self, site: str, meter: Meter | None = None, priority: Priority = Priority.PUSH
    ) -> Channel:
        return Channel(self._link, site, priority, meter or Meter())

    async def read_repository(self, site_id: str, read: Callable[["Database", int], T]) -> T:
        """Run `read` in a thread and one read-only snapshot. It is handed the site's row id."""
        settings = self._repository()

        def work() -> T:
            from console.tableau import repository

            return repository.read_site(settings, site_id, read)

        return await self._link.threads.run(work)

    def _repository(self) -> Repository:
        if not (settings := self.environment.repository):
            raise RepositoryError("The environment names no Repository.", "Add one, or use REST.")
        return settings

    async def reached_limit(self, site: str) -> int | None:
        """The hour's limit on requests at which sweeps stop, once it is reached."""
        session, limit = self._link.session, self.environment.sweep_hourly_limit
        is_reached = session and session.requests_this_hour(site) >= limit
        return limit if is_reached and await self.is_cloud(site) else None

    async def is_cloud(self, site: str) -> bool:
        """True unless the server has a Repository or lists its sites, as only Server does."""
        if self._is_cloud is None and not self.environment.repository:
            listed = None
            with unless_refused():
                listed = await Pages(self.channel(site)).all("site", replies.site)
            self._is_cloud = listed is None
        return bool(self._is_cloud)

    def ask_again(self) -> None:
        """A person has asked: read the secret afresh, and give a refused one another try."""
        self._link.ask_again()

    def health(self) -> Health:
        session = self._link.session
        return session.health(named_sites(self.environment)) if session else Health()

    async def check(self, datasources: Sequence[tuple[str | None, str]] = ()) -> list[DoctorCheck]:
        """The doctor. `datasources` are the push targets, as (site if known, name or LUID)."""
        return await Doctor(self._link).examine(datasources)

    # The shallow pull.

    async def sites(self, *, meter: Meter | None = None) -> list[Site]:
        """The environment's sites. One that is named but cannot be entered has an empty id."""
        return await find_sites(
            self.environment, lambda site: self.channel(site, meter, Priority.SHALLOW)
        )

    async def inventory(
        self, site: Site, *, progress: Progress | None = None, meter: Meter | None = None
    ) -> Inventory:
        """List a site over REST. `progress` gets the assets seen and the total known so far."""
        channel = self.channel(site.content_url, meter, Priority.SHALLOW)
        return await listing.inventory(channel, self.server, site, progress)

    async def snapshot(self, unless: str | None = None) -> Snapshot:
        """Read every site from the Repository, unless its digest is still `unless`."""
        settings = self._repository()

        def read() -> Snapshot:
            from console.tableau import repository

            return repository.snapshot(self.environment, settings, unless)

        return await self._link.threads.run(read)

    async def asset(
        self,
        site: str,
        kind: str,
        asset_id: str,
        *,
        priority: Priority = Priority.SHALLOW,
        meter: Meter | None = None,
    ) -> ServerAsset | None:
        """The record now, whatever the search index says. None only if Tableau says it is gone."""
        channel = self.channel(site, meter, priority)
        found = await channel.call(lambda call: lookups.asset(call, site, kind, asset_id))
        if found and found.owner_id and not found.owner:
            return await channel.call(lambda call: lookups.with_owner(call, found))
        return found

    async def project_exists(
        self, site: str, project_id: str, *, meter: Meter | None = None
    ) -> bool:
        """False only if Tableau says it is gone."""
        channel = self.channel(site, meter, Priority.SHALLOW)
        return await channel.call(lambda call: lookups.project_exists(call, project_id))

    # The deep pull.

    async def document(
        self,
        site: str,
        kind: str,
        asset_id: str,
        *,
        priority: Priority = Priority.DEEP,
        meter: Meter | None = None,
    ) -> Download:
        """Download the asset's XML and as little else as the server allows."""
        cap = self.environment.download_cap_mb * _MEGABYTE
        return await downloads.document(self.channel(site, meter, priority), kind, asset_id, cap)

    async def latest_revision(
        self, site: str, kind: str, asset_id: str, *, meter: Meter | None = None
    ) -> ServerRevision | None:
        """Who published last. None where history is off or the account may not see it."""
        channel = self.channel(site, meter, Priority.DEEP)
        return await listing.latest_revision(channel, kind, asset_id)

    # The push.

    async def me(self, site: str, *, meter: Meter | None = None) -> User:
        return await self.channel(site, meter).call(lookups.me)

    async def users(self, site: str) -> ServerListing[User]:
        """Only administrators may ask: others get `ForbiddenError`."""
        return await Pages(self.channel(site)).all("user", replies.user)

    async def connections(self, site: str, datasource_id: str) -> list[ServerConnection]:
        channel = self.channel(site)
        return await channel.call(lambda call: lookups.connections(call, datasource_id))

    async def views(self, site: str, workbook_id: str) -> list[ServerView]:
        return await self.channel(site).call(lambda call: lookups.views(call, site, workbook_id))

    async def scheduled_refreshes(self, site: str, datasource_id: str) -> int | None:
        """How many schedules refresh the data source. None if the server will not say."""
        channel = self.channel(site)
        return await channel.call(lambda call: lookups.scheduled_refreshes(call, datasource_id))

    async def download_datasource(
        self, site: str, datasource_id: str, path: Path, *, limit: int
    ) -> None:
        """Save the file with its data, or raise `TooLargeError` at `limit` bytes."""
        await self.channel(site).call(
            lambda call: downloads.whole_datasource(call, datasource_id, path, limit)
        )

    async def query(
        self, site: str, datasource_id: str, captions: Sequence[str]
    ) -> list[list[Any]]:
        """Every row of these fields that the account may see, through VizQL Data Service."""
        channel = self.channel(site)
        return await channel.call(lambda call: vizql.query(call, datasource_id, captions))

    async def upload(self, site: str, path: Path, *, progress: Progress | None = None) -> str:
        """Upload in blocks. The id returned feeds one `submit_update`. Changes nothing."""
        return await writes.upload(self.channel(site), path, progress)

    async def submit_update(
        self,
        site: str,
        datasource_id: str,
        *,
        request_id: str,
        actions: Sequence[Mapping[str, Any]],
        upload_id: str | None = None,
        connection_id: str | None = None,
    ) -> str:
        """Start a Hyper update and return its job's id.

        After `OutcomeUnknownError` or a cancellation the server may have accepted it. After any
        other error, it surely has not accepted this call.
        """
        return await writes.submit_update(
            self.channel(site), datasource_id, connection_id, request_id, actions, upload_id
        )

    async def wait_for_job(self, site: str, job_id: str, *, timeout: float) -> Job:
        """Poll through passing faults. The job is still `running` if `timeout` passes first."""
        return await jobs.wait_for_job(self.channel(site), job_id, timeout)

    async def publish(
        self,
        site: str,
        path: Path,
        *,
        name: str,
        project_id: str,
        overwrite: bool = False,
        progress: Progress | None = None,
    ) -> ServerAsset:
        """Publish a `.hyper`, `.tdsx` or `.tds`. Errors tell the outcome as in `submit_update`."""
        channel = self.channel(site)
        return await writes.publish(channel, path, name, project_id, overwrite, progress)


class Gateways:
    """One per engine. Environments with the same server and credential share one session."""

    def __init__(self) -> None:
        self._sessions = Sessions()
        self._gateways: dict[Environment, Gateway] = {}

    def get(self, environment: Environment) -> Gateway:
        """Sends nothing. Raises `InputError` if the URL is no address."""
        if environment not in self._gateways:
            self._gateways[environment] = Gateway(environment, self._sessions)
        return self._gateways[environment]

    async def close(self) -> None:
        """Sign out, waiting a second at most. Cancel the callers first."""
        await self._sessions.close()
        self._gateways.clear()
