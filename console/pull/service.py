"""Runs the pulls of every environment."""

from console.activity import Activity
from console.client.pulls import EnvironmentState
from console.config.file import ConfigFile
from console.store.database import Store
from console.tableau.gateway import Gateways


class PullService:
    def __init__(
        self, config: ConfigFile, store: Store, gateways: Gateways, activity: Activity
    ) -> None:
        self._config = config

    async def start(self) -> None:
        """Recover from the last stop, and follow `config.on_change` from here on."""

    async def stop(self) -> None: ...

    async def states(self) -> list[EnvironmentState]:
        environments = self._config.settings.environments
        return [EnvironmentState(name=name, url=env.url) for name, env in environments.items()]

    async def forget(self, environment: str) -> None:
        """Stop pulling an environment that was removed, and delete what was pulled from it."""
