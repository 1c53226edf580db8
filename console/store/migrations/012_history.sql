-- The fields that each published data source offers, under its folded URL name. Sets of names are
-- framed as in `dependencies`. `fields` is null where its file does not list them.
CREATE TABLE source_fields (
    asset INTEGER PRIMARY KEY REFERENCES assets (key) ON DELETE CASCADE,
    site INTEGER NOT NULL,
    name TEXT NOT NULL,
    fields TEXT
);
CREATE INDEX source_fields_by_name ON source_fields (name, site);
CREATE INDEX source_fields_listed ON source_fields (site) WHERE fields IS NOT NULL;

-- The fields that an asset uses and its published source lacks. Either may since have been deleted.
CREATE TABLE lost_fields (
    asset INTEGER NOT NULL REFERENCES assets (key) ON DELETE CASCADE,
    source INTEGER NOT NULL REFERENCES assets (key) ON DELETE CASCADE,
    names TEXT NOT NULL,
    PRIMARY KEY (asset, source)
) WITHOUT ROWID;
CREATE INDEX lost_fields_by_source ON lost_fields (source);

-- The last try at reading each asset's connections. An asset with no row here is unknown.
CREATE TABLE connection_reads (
    asset INTEGER PRIMARY KEY REFERENCES assets (key) ON DELETE CASCADE,
    site INTEGER NOT NULL,
    -- Unix time. The Repository's readings leave it alone unless they find a change.
    read_at REAL NOT NULL,
    problem TEXT,
    -- Its rows of `connections` as JSON, to tell whether a reading differs.
    logins TEXT NOT NULL
);
CREATE INDEX connection_reads_by_age ON connection_reads (site, read_at) WHERE problem IS NULL;

CREATE TABLE connections (
    asset INTEGER NOT NULL REFERENCES connection_reads ON DELETE CASCADE,
    position INTEGER NOT NULL,
    site INTEGER NOT NULL,
    id TEXT NOT NULL,
    type TEXT NOT NULL,
    server TEXT,
    port INTEGER,
    user TEXT,
    embedded INTEGER,
    folded_server TEXT NOT NULL,
    PRIMARY KEY (asset, position)
) WITHOUT ROWID;
CREATE INDEX connections_by_server ON connections (site, folded_server);
