"""Gives each revision the names of what it changed, so that the feed can be filtered by them."""

import sqlite3
import zlib

import msgspec

from console.store.revisions import changed_names


def script(db: sqlite3.Connection) -> str:
    db.create_function("changed_names", 1, _names_if_readable)
    return """
        ALTER TABLE revisions ADD COLUMN folded_names TEXT NOT NULL DEFAULT '';
        UPDATE revisions SET folded_names = changed_names(changes)
    """


def _names_if_readable(packed: bytes) -> str:
    """One damaged revision must not keep the store from opening."""
    try:
        return changed_names(packed)
    except (zlib.error, msgspec.DecodeError):
        return ""
