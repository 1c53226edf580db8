"""The state that the routes share."""

import threading
import zipfile
from collections import Counter
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from console.sandbox.accounts import Accounts
from console.sandbox.connections import Connections
from console.sandbox.content import Stored
from console.sandbox.estate import Estate
from console.sandbox.faults import Faults
from console.sandbox.folder import Folder
from console.sandbox.hyperhost import HyperHost
from console.sandbox.jobs import Backgrounder, Job
from console.sandbox.limits import Limits
from console.sandbox.live import LiveContent, unpack_live
from console.sandbox.model import Asset, Item, Project, Site, User
from console.sandbox.permissions import Permissions
from console.sandbox.refreshes import Refreshes

Version = tuple[int, int]


def parse_version(text: str) -> Version:
    major, minor = text.split(".")
    return int(major), int(minor)


@dataclass
class Traffic:
    """What the sandbox has been asked. A request counts when it arrives, however it ends."""

    requests: Counter[str] = field(default_factory=Counter)
    downloads: Counter[str] = field(default_factory=Counter)
    statuses: Counter[int] = field(default_factory=Counter)
    # Bytes of downloads handed to the network, by asset id.
    downloaded_bytes: Counter[str] = field(default_factory=Counter)
    in_flight: int = 0
    peak_in_flight: int = 0

    def reset(self) -> None:
        for counter in (self.requests, self.downloads, self.statuses, self.downloaded_bytes):
            counter.clear()
        self.peak_in_flight = self.in_flight


@dataclass
class Upload:
    id: str
    site: Site
    path: Path
    blocks: int = 0


class Backend:
    def __init__(
        self, *, seed: int, cloud: bool, version: str, latency: float, scratch: Path | None
    ) -> None:
        self.cloud = cloud
        self.version = parse_version(version)
        self.latency = latency
        self.url = ""
        self.folder: Folder | None = None
        self.faults = Faults()
        self.faults.seed(seed)
        self.estate = Estate(self.faults, seed, cloud)
        self.permissions = Permissions(self.estate, self.faults)
        self.connections = Connections(self.estate, self.faults)
        self.refreshes = Refreshes(self.estate, self.faults, self.connections)
        self.limits = Limits(self.estate, self.faults)
        self.accounts = Accounts(self.faults)
        self.traffic = Traffic()
        self.hyper = HyperHost(scratch)
        self.backgrounder = Backgrounder(self.estate, self.faults, self.hyper)
        self.jobs = self.backgrounder.jobs
        self.uploads: dict[str, Upload] = {}
        # For each RequestID, when it was first seen and the job that it started.
        self.request_ids: dict[str, tuple[int, Job | None]] = {}
        self._unpacking = threading.Lock()
        # A listing is filtered and sorted once, not once a page, and a record is written once.
        self.listings: dict[Hashable, Sequence[Any]] = {}
        self.records: dict[Hashable, dict[Asset, str]] = {}
        self.estate.listeners.append(self._forget)

    def live_content(self, asset: Asset) -> LiveContent | None:
        """The asset's live Hyper data. A stored .tdsx gets its private copy here."""
        with self._unpacking:
            revision = asset.revisions[-1]
            if isinstance(revision.content, Stored) and asset.kind == "datasource":
                with suppress(zipfile.BadZipFile, ValueError):
                    if live := unpack_live(self.hyper, revision.content.open()):
                        revision.content = live
            return revision.content if isinstance(revision.content, LiveContent) else None

    def _forget(self, items: list[Item]) -> None:
        self.listings.clear()
        for item in items:
            if isinstance(item, Site | User | Project):
                self.records.clear()
                return
            if isinstance(item, Asset):
                for written in self.records.values():
                    written.pop(item, None)
