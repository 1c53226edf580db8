-- What deep pulls found inside the assets. Blobs are written by console/documents/examination.py.

CREATE INDEX assets_deleted ON assets (key) WHERE deleted_at IS NOT NULL;
CREATE INDEX assets_by_url_name ON assets (content_url COLLATE NOCASE, site_key)
    WHERE kind = 'datasource' AND deleted_at IS NULL;

-- The latest inspection of each asset. Here and below, `site` repeats the asset's `site_key`,
-- which never changes, so that a question about the whole estate need not read `assets`.
CREATE TABLE inspections (
    asset INTEGER PRIMARY KEY REFERENCES assets (key) ON DELETE CASCADE,
    site INTEGER NOT NULL,
    inspector_version INTEGER NOT NULL,
    content_digest TEXT NOT NULL,
    -- Whether some of its lineage could not be followed.
    unresolved INTEGER NOT NULL,
    document BLOB NOT NULL
);
CREATE INDEX inspections_unresolved ON inspections (site) WHERE unresolved;

-- One row for each table or published data source that an asset reads. Names that are looked up
-- are case-folded; a set of names is one text with U+001F around each.
CREATE TABLE dependencies (
    asset INTEGER NOT NULL REFERENCES assets (key) ON DELETE CASCADE,
    site INTEGER NOT NULL,
    -- Whether the asset is a data source, and so hands what it reads to others.
    offered INTEGER NOT NULL,
    published INTEGER NOT NULL,
    name TEXT NOT NULL,
    schema TEXT NOT NULL,
    database TEXT NOT NULL,
    server TEXT NOT NULL,
    label TEXT NOT NULL,
    -- Whether it may read columns beyond those in `used` and `doubtful`.
    opaque INTEGER NOT NULL,
    used TEXT NOT NULL,
    doubtful TEXT NOT NULL,
    idle TEXT NOT NULL,
    detail BLOB NOT NULL
);
-- Each holds all that Impact reads, so the readers of one name lie side by side on disk.
CREATE INDEX table_readers ON dependencies (
    name, schema, database, server, site, asset, published, offered, opaque, used, doubtful, label
) WHERE published = 0;
CREATE INDEX source_readers ON dependencies (
    name, site, asset, published, offered, opaque, used, doubtful
) WHERE published = 1;
CREATE INDEX dependencies_by_asset ON dependencies (asset);

-- The distinct words of each asset, under its key. They arrive split and folded.
CREATE VIRTUAL TABLE words USING fts5 (text, tokenize = ascii, detail = none, columnsize = 0);
CREATE TRIGGER inspections_forget_words AFTER DELETE ON inspections BEGIN
    DELETE FROM words WHERE rowid = old.asset;
END;

-- A deep pull that found a change of meaning, or a first one that found a security finding.
CREATE TABLE revisions (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    asset INTEGER NOT NULL REFERENCES assets (key) ON DELETE CASCADE,
    at TEXT NOT NULL,
    publisher TEXT,
    summary TEXT NOT NULL,
    -- The two sides were read by different inspectors.
    approximate INTEGER NOT NULL,
    change_count INTEGER NOT NULL,
    changes BLOB NOT NULL
);
CREATE INDEX revisions_by_asset ON revisions (asset, number);

CREATE TABLE findings (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    asset INTEGER NOT NULL REFERENCES assets (key) ON DELETE CASCADE,
    revision INTEGER REFERENCES revisions (number) ON DELETE SET NULL,
    at TEXT NOT NULL,
    kind TEXT NOT NULL,
    source TEXT NOT NULL,
    name TEXT NOT NULL,
    message TEXT NOT NULL,
    before TEXT,
    after TEXT,
    resolved_at TEXT,
    acknowledged_at TEXT,
    acknowledged_by TEXT,
    -- The document before the change, kept while it is needed to recognise a restoration.
    earlier BLOB
);
CREATE INDEX findings_by_asset ON findings (asset);
CREATE INDEX findings_by_revision ON findings (revision);
