import pytest
import pytest_textual_snapshot

from tests.support.engine import tabops_in
from tests.support.needs import ROOT
from tests.support.postgres import cluster_ends, postgres
from tests.support.sandbox import make_sandbox, sandbox

__all__ = ["cluster_ends", "make_sandbox", "postgres", "sandbox"]


def snapshot_folder(cls, *, test_location):
    return str(ROOT / "snapshots" / test_location.basename)


pytest_textual_snapshot.SVGImageExtension.dirname = classmethod(snapshot_folder)


def pytest_collection_modifyitems(items):
    """A test that needs more than the usual time starts first, so that others run beside it."""
    items.sort(key=lambda item: item.get_closest_marker("timeout") is None)


@pytest.fixture(autouse=True, scope="session")
def plain_surroundings(tmp_path_factory):
    """No test depends on, or reaches, the tester's own terminal settings, home or proxy."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("NO_COLOR", "TABOPS_SOCKET", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"):
            patch.delenv(name, raising=False)
            patch.delenv(name.lower(), raising=False)
        patch.setenv("TABOPS_BACKOFF_SCALE", "0.01")
        patch.setenv("TABOPS_HOME", str(tmp_path_factory.mktemp("stray-home")))
        yield


@pytest.fixture
def tabops(tmp_path):
    with tabops_in(tmp_path / "home") as tabops:
        yield tabops
