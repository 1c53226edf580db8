"""A stand-in Tableau Server, as strict as the real one. See docs/sandbox.md."""

from console.sandbox.designs import Design
from console.sandbox.faults import Faults
from console.sandbox.flows import FlowDesign
from console.sandbox.server import Sandbox
from console.sandbox.virtual import VirtualDesign

__all__ = ["Design", "Faults", "FlowDesign", "Sandbox", "VirtualDesign"]
