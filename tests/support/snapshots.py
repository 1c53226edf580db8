"""Several snapshots in one test."""

from types import SimpleNamespace


def named(snapshot, name):
    """One of several snapshots that a test takes on its way."""
    return SimpleNamespace(use_extension=lambda kind: snapshot.use_extension(kind)(name=name))
