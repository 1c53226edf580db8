import pytest

from console.client.admin import RemoveEnvironment
from console.config.file import ConfigFile
from tests.support.engine import tabops_in


@pytest.fixture(scope="session")
def shared_engine(tmp_path_factory):
    with tabops_in(tmp_path_factory.mktemp("pulls")) as tabops:
        yield tabops


@pytest.fixture
def engine(shared_engine, make_sandbox):
    """A running engine without environments. It outlives the test, as starting one takes long."""
    yield shared_engine.start()
    shared_engine.start()
    for name in ConfigFile(shared_engine.home.config_file).settings.environments:
        shared_engine.call(RemoveEnvironment(name=name))
