"""The HTTP side of the sandbox: one module for each family of routes."""
