"""What every stage of a push works with."""

import secrets
from dataclasses import dataclass, field

from console.access.people import PeopleReader
from console.activity import Activity
from console.config.file import ConfigFile
from console.config.home import Home
from console.push.site_users import SiteUsers
from console.push.table.workspace import Hyper, Workspace
from console.store.database import Store
from console.tableau.gateway import Gateway, Gateways
from console.writes.journal import Subject
from console.writes.steps import Writes


@dataclass
class PushContext:
    home: Home
    config: ConfigFile
    store: Store
    gateways: Gateways
    activity: Activity
    writes: Writes
    people: PeopleReader
    hyper: Hyper = field(default_factory=Hyper)
    # By target: why its schedule cannot take its file.
    file_problems: dict[str, str | None] = field(default_factory=dict)
    # By table: the digest of the last download that was verified, and the version that it held.
    verified_digests: dict[int, tuple[str, int]] = field(default_factory=dict)
    # The data sources whose rows could be read at their last push.
    small_sources: set[Subject] = field(default_factory=set)
    site_users: SiteUsers = field(default_factory=SiteUsers)

    def gateway(self, environment: str) -> Gateway:
        return self.gateways.get(self.config.settings.environment(environment))

    def workspace(self, name: str | None = None) -> Workspace:
        return Workspace(self.hyper, self.home.pushes / (name or secrets.token_hex(8)))
