-- What makes questions quick at any size. All of it is worked out from the other tables.

-- The assets whose lineage is to be closed again, in the order in which that became so.
CREATE TABLE closure_owed (number INTEGER PRIMARY KEY, asset INTEGER NOT NULL);
INSERT INTO closure_owed (asset) SELECT asset FROM inspections;

-- Under each asset's key, a term for every column that it depends on, however many published
-- sources lie between. console/store/closures.py gives the terms.
CREATE VIRTUAL TABLE closure_index USING fts5 (
    text, content = '', tokenize = ascii, detail = none, columnsize = 0
);
CREATE VIRTUAL TABLE closure_terms USING fts5vocab (closure_index, row);
CREATE VIRTUAL TABLE closure_entries USING fts5vocab (closure_index, instance);

CREATE TABLE closures (
    asset INTEGER PRIMARY KEY,
    site INTEGER NOT NULL,
    -- Its lineage stops short: at SQL, or at a published source that is not there.
    unresolved INTEGER NOT NULL,
    -- Of what it hands on to other assets. Theirs is closed again when this changes.
    digest BLOB,
    -- Its text in `closure_index`, compressed. The index needs it to forget the asset.
    terms BLOB NOT NULL
);
CREATE INDEX closures_unresolved ON closures (site) WHERE unresolved;

-- The folded tables that the terms name. One may outlive its last reader.
CREATE TABLE read_tables (
    id TEXT PRIMARY KEY,
    site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE,
    server TEXT NOT NULL,
    database TEXT NOT NULL,
    schema TEXT NOT NULL,
    name TEXT NOT NULL,
    label TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX read_tables_by_name ON read_tables (name);

-- Impact no longer reads the sets of columns from this index, so a pull need not write them twice.
DROP INDEX table_readers;
CREATE INDEX table_readers ON dependencies (name, schema, database, server, site, asset, published)
    WHERE published = 0;

CREATE TRIGGER close_inspected_asset AFTER INSERT ON inspections
BEGIN
    INSERT INTO closure_owed (asset) VALUES (new.asset);
END;

CREATE TRIGGER close_removed_asset AFTER DELETE ON inspections
BEGIN
    INSERT INTO closure_owed (asset) VALUES (old.asset);
END;

-- A source that is not inspected counts too, once an asset reads it or a flow writes it.
CREATE TRIGGER close_new_source AFTER INSERT ON assets
WHEN new.kind != 'workbook' AND (
    EXISTS (
        SELECT 1 FROM dependencies
        WHERE published = 1 AND name = new.folded_url AND site = new.site_key
    ) OR EXISTS (
        SELECT 1 FROM dependencies
        WHERE published = 2 AND name = new.folded_name AND site = new.site_key
    )
)
BEGIN
    INSERT INTO closure_owed (asset) VALUES (new.key);
END;

CREATE TRIGGER close_removed_source AFTER DELETE ON assets WHEN old.kind != 'workbook'
BEGIN
    INSERT INTO closure_owed (asset) VALUES (old.key);
END;

CREATE TRIGGER close_changed_asset
AFTER UPDATE OF deleted_at, folded_url, folded_name, project_id ON assets
WHEN new.deleted_at IS NOT old.deleted_at OR (new.kind != 'workbook' AND (
    new.folded_url != old.folded_url OR new.folded_name != old.folded_name
    OR new.project_id != old.project_id
))
BEGIN
    INSERT INTO closure_owed (asset) VALUES (new.key);
END;

-- Which sources a flow writes depends on whether the project that it names is known.
CREATE TRIGGER close_flows_of_new_project AFTER INSERT ON projects
BEGIN
    INSERT INTO closure_owed (asset)
    SELECT asset FROM dependencies INDEXED BY flow_outputs
    WHERE published = 2 AND site = new.site_key AND database = new.id;
END;

-- The assets that changed last, for the engine's catalogue to follow. One that has fallen behind
-- the oldest row reads every asset again.
CREATE TABLE asset_log (number INTEGER PRIMARY KEY, asset INTEGER NOT NULL);

CREATE TRIGGER shorten_asset_log AFTER INSERT ON asset_log WHEN new.number % 1000 = 0
BEGIN
    DELETE FROM asset_log WHERE number < new.number - 20000;
END;

CREATE TRIGGER log_new_asset AFTER INSERT ON assets
BEGIN
    INSERT INTO asset_log (asset) VALUES (new.key);
END;

CREATE TRIGGER log_changed_asset AFTER UPDATE OF
    deleted_at, folded_name, folded_project, folded_owner, owner, owner_id, project_id,
    last_result, queued, is_running, is_recent, findings
ON assets
BEGIN
    INSERT INTO asset_log (asset) VALUES (new.key);
END;

CREATE TRIGGER log_removed_asset AFTER DELETE ON assets
BEGIN
    INSERT INTO asset_log (asset) VALUES (old.key);
END;

CREATE TRIGGER log_new_usage AFTER INSERT ON usage WHEN new.views IS NOT NULL
BEGIN
    INSERT INTO asset_log (asset) VALUES (new.asset);
END;

CREATE TRIGGER log_changed_usage AFTER UPDATE OF views, last_viewed ON usage
WHEN new.views IS NOT old.views OR new.last_viewed IS NOT old.last_viewed
BEGIN
    INSERT INTO asset_log (asset) VALUES (new.asset);
END;

CREATE TRIGGER log_removed_usage AFTER DELETE ON usage
BEGIN
    INSERT INTO asset_log (asset) VALUES (old.asset);
END;
