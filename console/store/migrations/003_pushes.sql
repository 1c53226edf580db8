-- Pushes, the versions that they leave, and holds. Nothing here refers to the estate's tables,
-- so all of it outlives an environment. Blobs are Parquet, written by console/push/rows.py.

-- A table on a server. It is the same table while either `environment` or `server` is the same.
CREATE TABLE pushed_tables (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    environment TEXT NOT NULL,
    server TEXT NOT NULL,
    site TEXT NOT NULL,
    datasource_id TEXT NOT NULL,
    datasource TEXT NOT NULL,
    project TEXT NOT NULL,
    -- Empty unless the data source has several connections.
    connection TEXT NOT NULL,
    schema TEXT NOT NULL,
    name TEXT NOT NULL,
    user_column TEXT
);
CREATE INDEX pushed_tables_by_datasource ON pushed_tables (datasource_id);

-- The audit trail. `record` is a PushRecord as JSON; the generated columns are for searching.
CREATE TABLE pushes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    pushed_table INTEGER REFERENCES pushed_tables,
    record TEXT NOT NULL,
    target TEXT AS (json_extract(record, '$.target')) STORED,
    environment TEXT AS (json_extract(record, '$.environment')) STORED,
    kind TEXT AS (json_extract(record, '$.kind')) STORED,
    mode TEXT AS (json_extract(record, '$.mode')) STORED,
    exit_code INTEGER AS (json_extract(record, '$.exit_code')) STORED,
    state TEXT AS (json_extract(record, '$.state')) STORED,
    applied TEXT AS (json_extract(record, '$.applied')) STORED
);
CREATE INDEX pushes_by_target ON pushes (target, id);
CREATE INDEX pushes_by_table ON pushes (pushed_table, id);

-- The rows that a push gave and took, or would have if it had not been refused.
CREATE TABLE push_changes (
    push INTEGER PRIMARY KEY REFERENCES pushes,
    columns TEXT NOT NULL,
    user_column TEXT,
    changes BLOB NOT NULL
);

-- All that is needed to settle a push after a crash. Removed together with writing its outcome.
CREATE TABLE open_pushes (
    push INTEGER PRIMARY KEY REFERENCES pushes,
    delivery TEXT NOT NULL
);

CREATE TABLE table_versions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    pushed_table INTEGER NOT NULL REFERENCES pushed_tables,
    at TEXT NOT NULL,
    origin TEXT NOT NULL CHECK (origin IN ('pushed', 'found')),
    push INTEGER REFERENCES pushes,
    row_count INTEGER NOT NULL,
    columns TEXT NOT NULL,
    -- Whether it can be rolled back to.
    is_kept INTEGER NOT NULL DEFAULT 1,
    -- Against the version before. Null where there is none with the same columns.
    changes BLOB,
    -- The whole table. Past retention it stays only where later `changes` start from it.
    rows BLOB
);
CREATE INDEX table_versions_in_order ON table_versions (pushed_table, id);

CREATE TABLE holds (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    user TEXT NOT NULL,
    -- Both null: every table. Else the hold follows the target's name and its table alike.
    target TEXT,
    pushed_table INTEGER REFERENCES pushed_tables,
    placed_at TEXT NOT NULL,
    placed_by TEXT NOT NULL,
    reason TEXT,
    released_at TEXT,
    released_by TEXT,
    release_reason TEXT
);
