"""Runs pushes, and the targets that push unattended."""

from console.activity import Activity
from console.client.admin import TargetHealth
from console.config.file import ConfigFile
from console.config.home import Home
from console.store.database import Store
from console.tableau.gateway import Gateways


class PushService:
    def __init__(
        self, home: Home, config: ConfigFile, store: Store, gateways: Gateways, activity: Activity
    ) -> None:
        self._config = config

    async def start(self) -> None:
        """Settle what the last stop left open, and follow `config.on_change` from here on."""

    async def stop(self) -> None: ...

    async def health(self) -> list[TargetHealth]:
        return []

    async def datasources_of(self, environment: str) -> list[tuple[str, str]]:
        """The site and LUID of each target's data source, for the doctor."""
        return []
