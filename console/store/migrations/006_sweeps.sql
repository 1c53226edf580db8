-- What sweeps have read. Times here are Unix times, as two sweeps can fall in one second.

-- One pass of one sweep over one site.
CREATE TABLE sweeps (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    site_key INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE,
    name TEXT NOT NULL,
    started_at REAL NOT NULL,
    -- Null until its last batch is stored.
    ended_at REAL,
    state TEXT NOT NULL,
    source TEXT NOT NULL,
    requests INTEGER NOT NULL,
    note TEXT,
    -- Where the sweep goes on. Each sweep has its own format.
    cursor TEXT
);
CREATE INDEX sweeps_in_order ON sweeps (site_key, name);

-- Users, groups and permission rules, each with the span in which sweeps saw it so.
-- `value` is JSON; console/access/facts.py names the record of each kind.
CREATE TABLE facts (
    site_key INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE,
    kind TEXT NOT NULL,
    id TEXT NOT NULL,
    since REAL NOT NULL,
    until REAL,
    value TEXT NOT NULL
);
CREATE UNIQUE INDEX current_facts ON facts (site_key, kind, id) WHERE until IS NULL;
CREATE INDEX past_facts ON facts (site_key, kind, id);

-- When a fact of the kind last began or ended.
CREATE TABLE fact_changes (
    site_key INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE,
    kind TEXT NOT NULL,
    changed_at REAL NOT NULL,
    PRIMARY KEY (site_key, kind)
) WITHOUT ROWID;

-- The assets, beside its own, in whose history a change of access stands.
CREATE TABLE revision_assets (
    asset INTEGER NOT NULL REFERENCES assets (key) ON DELETE CASCADE,
    revision INTEGER NOT NULL REFERENCES revisions (number) ON DELETE CASCADE,
    PRIMARY KEY (asset, revision)
) WITHOUT ROWID;
CREATE INDEX revision_assets_by_revision ON revision_assets (revision);
