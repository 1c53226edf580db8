-- The keys that people gained and lost by a push, where its rows alone do not tell. Shaped as
-- push_changes.
CREATE TABLE push_key_changes (
    push INTEGER PRIMARY KEY REFERENCES writes,
    columns TEXT NOT NULL,
    user_column TEXT,
    changes BLOB NOT NULL
);

-- The data source's packed Document as pushes found it, once for each change. The audit needs the
-- filter of the time, and the estate keeps only the latest.
CREATE TABLE table_models (
    id INTEGER PRIMARY KEY,
    pushed_table INTEGER NOT NULL REFERENCES pushed_tables,
    at TEXT NOT NULL,
    document BLOB NOT NULL
);
CREATE INDEX table_models_in_order ON table_models (pushed_table, id);
