"""The people whom `tabops sandbox` and the demo know, so that entitlement rows name somebody."""

from console.sandbox.estate import Estate
from console.sandbox.generate import OWNERS
from console.sandbox.model import DAY

DOMAIN = "CORP"

_VIEWERS = ("joana.silva", *(f"user{number:02}" for number in range(6, 42)))
_GROUPS = {"Sales EMEA": ("ana.silva", "erin.walsh"), "Sales NA": ("ben.okafor",)}


def add_staff(estate: Estate) -> None:
    """Add them to the first site."""
    with estate.batch():
        for index, name in enumerate((*OWNERS, *_VIEWERS)):
            role = "Creator" if name in OWNERS else "Viewer"
            estate.add_user(name, role=role, domain=DOMAIN, last_login=estate.now() - index * DAY)
        # An author has one domain on every site, as a name in another domain is another person.
        for site, name in [key for key in estate.users if key[1] in OWNERS]:
            estate.add_user(name, site=site.content_url, domain=DOMAIN)
        for name, members in _GROUPS.items():
            estate.add_group(name, members)
