"""Lets assets and pulls be of any kind, and finds a published source by its URL in any script."""

import re
import sqlite3

from console.documents.index import fold


def script(db: sqlite3.Connection) -> str:
    db.create_function("fold", 1, fold)
    return f"""
        {_without_check_on_kind(db, "assets")};
        {_without_check_on_kind(db, "pulls")};
        ALTER TABLE assets ADD folded_url TEXT NOT NULL DEFAULT '';
        UPDATE assets SET folded_url = fold(content_url);
        DROP INDEX assets_by_url_name;
        CREATE INDEX assets_by_url_name ON assets (folded_url, site_key)
            WHERE kind = 'datasource' AND deleted_at IS NULL
    """


def _without_check_on_kind(db: sqlite3.Connection, table: str) -> str:
    """SQLite cannot drop a CHECK, so the table is made again from its own definition."""
    schema = "SELECT sql FROM sqlite_master WHERE tbl_name = ? AND sql NOT NULL ORDER BY rowid"
    definition, *indexes_and_triggers = (sql for (sql,) in db.execute(schema, (table,)))
    # This pragma leaves out the generated columns.
    columns = ", ".join(f'"{row[1]}"' for row in db.execute(f"PRAGMA table_info({table})"))
    statements = [
        # With this, the view, the foreign keys and other tables' triggers do not follow the rename.
        "PRAGMA legacy_alter_table = ON",
        f"ALTER TABLE {table} RENAME TO former",
        "PRAGMA legacy_alter_table = OFF",
        re.sub(r" CHECK \(kind IN \(.*?\)\)", "", definition),
        f"UPDATE sqlite_sequence SET name = '{table}' WHERE name = 'former'",
        f"INSERT INTO {table} ({columns}) SELECT {columns} FROM former",
        "DROP TABLE former",
    ]
    return ";\n".join(statements + indexes_and_triggers)
