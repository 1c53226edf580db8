-- An operator's word that an asset which cannot be inspected may be left out of verdicts.
CREATE TABLE set_aside (
    number INTEGER PRIMARY KEY,
    asset INTEGER NOT NULL REFERENCES assets (key) ON DELETE CASCADE,
    -- The asset's own at that time, since the word holds only for that one publish.
    updated_at TEXT,
    content_version TEXT,
    at TEXT NOT NULL,
    by TEXT NOT NULL,
    reason TEXT NOT NULL,
    taken_back_at TEXT,
    taken_back_by TEXT
);
CREATE INDEX set_aside_by_asset ON set_aside (asset);
