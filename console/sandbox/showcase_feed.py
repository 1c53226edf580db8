"""The demo's second feed of entitlements, whose nightly file was cut off."""

import itertools
from pathlib import Path

from console.sandbox.livemodel import REGIONS
from console.sandbox.model import Asset
from console.sandbox.server import Sandbox
from console.sandbox.showcase import JOINER, STAFF, UPDATED_AT, write_entitlements

_MANAGERS = list(zip(STAFF[-20:], itertools.cycle(REGIONS)))


def add_store_sales(sandbox: Sandbox) -> Asset:
    return sandbox.add_live_source(
        "Store Sales", fact_rows=100, entitlements=_MANAGERS, project="Sales", updated_at=UPDATED_AT
    )


def write_store_managers(cut_off: Path, whole: Path) -> None:
    """The whole file adds one person. The other ends after its first few rows."""
    write_entitlements(cut_off, _MANAGERS[:6])
    write_entitlements(whole, [*_MANAGERS, (JOINER, "EMEA")])
