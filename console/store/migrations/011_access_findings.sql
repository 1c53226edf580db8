-- Findings that join permissions with row filters. console/store/access_findings.py writes them.

-- Null in a finding that an inspection raised. `message` gives counts; this JSON has the names.
ALTER TABLE findings ADD names TEXT;
-- Whom it is known to affect, so that an acknowledged finding can open again for others.
ALTER TABLE findings ADD affected BLOB;
CREATE INDEX standing_access_findings ON findings (asset)
    WHERE affected IS NOT NULL AND resolved_at IS NULL;

-- The few assets that have a row filter, or an extract of a published source. `summary` is JSON.
CREATE TABLE row_filters (
    asset INTEGER PRIMARY KEY REFERENCES assets (key) ON DELETE CASCADE,
    summary TEXT NOT NULL
);

-- The inspections that `row_filters` does not reflect yet. A newer one takes a new number.
CREATE TABLE unread_inspections (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    asset INTEGER NOT NULL UNIQUE REFERENCES assets (key) ON DELETE CASCADE,
    site INTEGER NOT NULL
);
CREATE INDEX unread_inspections_by_site ON unread_inspections (site);
INSERT INTO unread_inspections (asset, site) SELECT asset, site FROM inspections;
CREATE TRIGGER inspections_note_unread AFTER INSERT ON inspections BEGIN
    REPLACE INTO unread_inspections (asset, site) VALUES (new.asset, new.site);
END;
