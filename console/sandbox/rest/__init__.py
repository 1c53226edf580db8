"""The HTTP side of the sandbox: one module for each family of routes."""

# Importing a module adds its routes.
from console.sandbox.rest import catalog, downloads, signin, updates, uploads, vizql  # noqa: F401
