"""How commands reach the engine."""

from console.client.blocking import Client
from console.client.launch import connect
from console.config.home import Home


def engine() -> Client:
    """A client of this home's engine, which is started if it is not running."""
    return connect(Home.from_environment())
