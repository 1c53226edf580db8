"""How far an answer that rests on one sweep can be trusted, site by site."""

from typing import NamedTuple

from console.store import environments, sweeps
from console.store.database import Connection
from console.store.sweeps import SweepPass
from console.units import unix_timestamp


class SweptSite(NamedTuple):
    key: int
    environment: str
    label: str
    # The newest pass that has ended.
    last: SweepPass | None


class Swept(NamedTuple):
    sites: list[SweptSite]
    notes: list[str]
    remarks: list[str]

    @property
    def site_keys(self) -> list[int]:
        return [site.key for site in self.sites]


async def swept(db: Connection, sweep: str, environment: str | None, pulled: list[str]) -> Swept:
    """`pulled` are the environments in the settings, which may have no site yet."""
    sites = [
        SweptSite(
            *(site.key, name, "/".join(filter(None, (name, site.content_url)))),
            await sweeps.last_ended(db, site.key, sweep),
        )
        for name, site in await environments.live_sites(db, environment)
    ]
    known = {site.environment for site in sites}
    unswept = [name for name in pulled if environment in (None, name) and name not in known]
    unswept += [site.label for site in sites if not site.last]
    passes = [(site.label, site.last) for site in sites if site.last]
    notes = [f"{label}: {' '.join(last.note.splitlines())}" for label, last in passes if last.note]
    if unswept:
        where = ", ".join(unswept)
        notes.append(f"Unknown for {where}: no sweep of {sweep} yet. Run `tabops pull --sweep`.")
    elif not sites:
        notes.append("Nothing has been pulled yet. Start with `tabops env add`.")
    oldest = min((last.started_at for _, last in passes), default=None)
    remarks = [f"As of the sweep at {unix_timestamp(oldest)}."] if oldest else []
    return Swept(sites, notes, remarks)
