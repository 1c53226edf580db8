from tests.pull.conftest import engine, shared_engine
from tests.support.pushing import shared_site, site

__all__ = ["engine", "shared_engine", "shared_site", "site"]
