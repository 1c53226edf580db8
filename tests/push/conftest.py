from tests.support.cases import cases
from tests.support.loading import loader
from tests.support.pushing import shared_site, site

__all__ = ["cases", "loader", "shared_site", "site"]
