"""The HTTP side of the sandbox: one module for each family of routes."""

# Importing a module adds its routes.
from console.sandbox.rest import (  # noqa: F401
    catalog,
    changes,
    connections,
    downloads,
    flows,
    offboarding,
    people,
    permissions,
    refreshes,
    revisions,
    signin,
    updates,
    uploads,
    views,
    virtual,
    vizql,
)
