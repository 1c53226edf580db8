from tests.support.pushing import shared_site, site

__all__ = ["shared_site", "site"]
