"""Gives each revision the names of what it changed, so that the feed can be filtered by them."""

import sqlite3

from console.store.revisions import changed_names


def script(db: sqlite3.Connection) -> str:
    db.create_function("changed_names", 1, changed_names)
    return """
        ALTER TABLE revisions ADD COLUMN folded_names TEXT NOT NULL DEFAULT '';
        UPDATE revisions SET folded_names = changed_names(changes)
    """
