"""Addresses as people paste them, and the pages of a server."""

import re
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from console.errors import InputError

_SITE = re.compile(r"(?:^|#)/(?:site|t)/([^/?#]+)")
# Paths that are Tableau's own. Any other is kept: a proxy may serve Tableau under a prefix.
_OWN_PATH = re.compile(r"/(?:api|t|site|views|authoring|vizportal|signin|index\.html)(?:/.*)?$")
_DEFAULT_PORTS = {"http": 80, "https": 443}


class Address(NamedTuple):
    server: str
    # The content URL of the site that the address names, if it names one.
    site: str | None


def parse_address(text: str) -> Address:
    """`Tableau.example.com/#/site/hr/home` is `https://tableau.example.com` and `hr`."""
    text = text.strip().strip("<>\"'")
    advice = "Copy it from the browser, as in https://tableau.example.com."
    try:
        parts = urlsplit(text if "://" in text else f"https://{text}")
        host, port = parts.hostname or "", parts.port
        host.encode("idna")
    except ValueError:
        raise InputError(f"The server's URL is not a valid address. {advice}") from None
    if parts.username or parts.password:
        raise InputError(f"The server's URL must not hold a user name or password. {advice}")
    if parts.scheme not in _DEFAULT_PORTS or not re.fullmatch(r"[\w:][\w.:-]*", host):
        raise InputError(f"The server's URL is not an http or https address. {advice}")
    server = f"{parts.scheme}://" + (f"[{host}]" if ":" in host else host)
    if port not in (None, _DEFAULT_PORTS[parts.scheme]):
        server += f":{port}"
    site = _SITE.search(f"{parts.path}#{parts.fragment}")
    prefix = _OWN_PATH.sub("", parts.path).rstrip("/")
    return Address(server + prefix, unquote(site[1]) if site else None)


def site_page(server: str, site: str) -> str:
    """What the browser address of everything on a site starts with."""
    return f"{server}/#/site/{quote(site, safe='')}" if site else f"{server}/#"
