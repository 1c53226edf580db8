from tests.support.loading import loader
from tests.support.pushing import shared_site, site

__all__ = ["loader", "shared_site", "site"]
