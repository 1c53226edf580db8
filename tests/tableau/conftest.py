import pytest

from console.tableau.gateway import Gateways
from tests.support.sandbox import environment_for


@pytest.fixture
async def gateways():
    gateways = Gateways()
    yield gateways
    await gateways.close()


@pytest.fixture
def connect(gateways, tmp_path):
    """`connect(sandbox, sign_in="token", **settings)` is a gateway to it."""
    return lambda server, *how, **settings: gateways.get(
        environment_for(server, tmp_path, *how, **settings)
    )


@pytest.fixture
def gateway(connect, sandbox):
    return connect(sandbox)
