"""A stand-in Tableau Server, as strict as the real one. See docs/sandbox.md."""

from console.sandbox.designs import Design
from console.sandbox.faults import Faults
from console.sandbox.server import Sandbox

__all__ = ["Design", "Faults", "Sandbox"]
