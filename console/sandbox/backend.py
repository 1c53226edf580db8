"""The state that the routes share."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from console.sandbox.accounts import Accounts
from console.sandbox.estate import Estate
from console.sandbox.faults import Faults
from console.sandbox.model import Asset, Item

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
        self.requests.clear()
        self.downloads.clear()
        self.statuses.clear()
        self.downloaded_bytes.clear()
        self.peak_in_flight = self.in_flight


class Backend:
    def __init__(self, *, seed: int, cloud: bool, version: str, latency: float) -> None:
        self.cloud = cloud
        self.version = parse_version(version)
        self.latency = latency
        self.url = ""
        self.faults = Faults()
        self.faults.seed(seed)
        role = "SiteAdministratorCreator" if cloud else "ServerAdministrator"
        self.estate = Estate(self.faults, seed, role)
        self.accounts = Accounts(self.faults)
        self.traffic = Traffic()
        # A listing is filtered and sorted once, not once a page, and a record is written once.
        self.listings: dict[Hashable, Sequence[Any]] = {}
        self.records: dict[Hashable, dict[Asset, str]] = {}
        self.estate.listeners.append(self._forget)

    def _forget(self, items: list[Item]) -> None:
        self.listings.clear()
        for item in items:
            if not isinstance(item, Asset):
                self.records.clear()
                return
            for written in self.records.values():
                written.pop(item, None)
