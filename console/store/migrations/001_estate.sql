-- What the shallow pulls found, the queue of deep pulls, and the history of both.
-- Times are UTC text. An `id` is Tableau's LUID and a `key` is the store's own number.

CREATE TABLE environments (
    name TEXT PRIMARY KEY,
    paused INTEGER NOT NULL DEFAULT 0,
    -- Set once the initial pull has drained its queue.
    is_settled INTEGER NOT NULL DEFAULT 0,
    last_good_pull_at TEXT
) WITHOUT ROWID;

CREATE TABLE sites (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    environment TEXT NOT NULL REFERENCES environments ON DELETE CASCADE,
    id TEXT NOT NULL,
    content_url TEXT NOT NULL,
    name TEXT NOT NULL,
    -- The address at which it was last found.
    server TEXT NOT NULL,
    -- The settings no longer lead to it. Its assets are hidden, and keep their history.
    is_retired INTEGER NOT NULL DEFAULT 0,
    UNIQUE (environment, id)
);

CREATE TABLE projects (
    site_key INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE,
    id TEXT NOT NULL,
    -- Null where assets name a project that cannot be seen, or none.
    name TEXT,
    parent_id TEXT,
    -- The parent in the tree: null where `parent_id` cannot be seen.
    under TEXT,
    path TEXT NOT NULL DEFAULT '',
    -- Live assets directly inside. The triggers below keep these.
    assets INTEGER NOT NULL DEFAULT 0,
    queued INTEGER NOT NULL DEFAULT 0,
    failed INTEGER NOT NULL DEFAULT 0,
    findings INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (site_key, id)
) WITHOUT ROWID;

CREATE INDEX projects_by_parent ON projects (site_key, under);

CREATE TABLE assets (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    site_key INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE,
    deleted_at TEXT,
    -- Case-folded copies, for sorting and filtering in any script.
    folded_name TEXT NOT NULL,
    folded_project TEXT NOT NULL,
    folded_owner TEXT NOT NULL,
    folded_words TEXT NOT NULL AS (
        folded_name || char(31) || folded_project || char(31) || folded_owner
    ) STORED,
    kind TEXT NOT NULL CHECK (kind IN ('workbook', 'datasource')),
    last_result TEXT CHECK (last_result IN ('SUCCESS', 'FAILURE')),
    -- Mirrors `deep_queue`.
    queued INTEGER NOT NULL DEFAULT 0,
    is_running INTEGER NOT NULL DEFAULT 0,
    -- The last result came after the engine last started.
    is_recent INTEGER NOT NULL DEFAULT 0,
    -- Open security findings.
    findings INTEGER NOT NULL DEFAULT 0,
    -- The order of the status column: what needs attention comes first.
    urgency INTEGER NOT NULL AS (
        CASE
            WHEN is_running THEN 2 + (last_result IS NOT NULL)
            WHEN last_result = 'FAILURE' THEN NOT is_recent
            WHEN NOT is_recent THEN 4 + (last_result IS NOT NULL)
            ELSE 6
        END
    ) STORED,
    updated_at TEXT,
    id TEXT NOT NULL,
    -- Empty in a personal space.
    project_id TEXT NOT NULL,
    name TEXT NOT NULL,
    -- The project's path.
    project TEXT NOT NULL,
    owner TEXT,
    owner_id TEXT,
    content_url TEXT NOT NULL,
    url TEXT,
    -- The Repository's count of publishes, where it is known to go with `updated_at`.
    content_version TEXT,
    -- A deep pull is due even if the queue is emptied: the next shallow pull queues it again.
    is_owed INTEGER NOT NULL DEFAULT 0,
    last_pulled_at TEXT,
    error TEXT,
    cause TEXT,
    -- The inspector behind the last result.
    inspector_version INTEGER,
    -- The Unix user who last asked for a reprocess.
    reprocessed_by TEXT,
    deep_status TEXT NOT NULL AS (
        CASE
            WHEN is_running THEN iif(last_result IS NULL, 'PROCESSING', 'REPROCESSING')
            WHEN is_recent THEN last_result
            ELSE 'UNKNOWN'
        END
    ),
    UNIQUE (id, site_key, kind)
);

-- One for each sort order. With `site_key` in it, an environment's page reads no other row.
CREATE INDEX assets_by_name ON assets (folded_name, key, site_key) WHERE deleted_at IS NULL;
CREATE INDEX assets_by_status ON assets (urgency, folded_name, key, site_key)
    WHERE deleted_at IS NULL;
CREATE INDEX assets_by_kind ON assets (kind, folded_name, key, site_key) WHERE deleted_at IS NULL;
CREATE INDEX assets_by_project ON assets (folded_project, folded_name, key, site_key)
    WHERE deleted_at IS NULL;
CREATE INDEX assets_by_owner ON assets (folded_owner, folded_name, key, site_key)
    WHERE deleted_at IS NULL;
CREATE INDEX assets_by_updated ON assets (ifnull(updated_at, ''), key, site_key)
    WHERE deleted_at IS NULL;

-- What filters test, without the rest of the row, and in the usual order.
CREATE INDEX assets_to_filter ON assets (
    folded_name, key, folded_words, site_key, kind, last_result, queued, is_running, is_recent,
    findings, project_id
) WHERE deleted_at IS NULL;

CREATE INDEX assets_by_place ON assets (site_key, project_id);
CREATE INDEX assets_by_content_url ON assets (site_key, content_url) WHERE kind = 'datasource';
CREATE INDEX assets_owed ON assets (site_key) WHERE is_owed AND NOT queued AND deleted_at IS NULL;

-- An asset with its environment and its site's content URL.
CREATE VIEW placed_assets AS
SELECT assets.*, sites.environment, sites.content_url AS site
FROM assets JOIN sites ON sites.key = assets.site_key
WHERE NOT sites.is_retired;

CREATE TRIGGER count_new_asset AFTER INSERT ON assets WHEN new.deleted_at IS NULL
BEGIN
    INSERT INTO projects (site_key, id, assets, queued, failed, findings)
    VALUES (
        new.site_key, new.project_id, 1, new.queued, new.last_result IS 'FAILURE', new.findings
    )
    ON CONFLICT DO UPDATE SET
        assets = assets + 1,
        queued = queued + excluded.queued,
        failed = failed + excluded.failed,
        findings = findings + excluded.findings;
END;

CREATE TRIGGER count_changed_asset
AFTER UPDATE OF project_id, deleted_at, queued, last_result, findings ON assets
BEGIN
    UPDATE projects SET
        assets = assets - 1,
        queued = queued - old.queued,
        failed = failed - (old.last_result IS 'FAILURE'),
        findings = findings - old.findings
    WHERE site_key = old.site_key AND id = old.project_id AND old.deleted_at IS NULL;

    INSERT INTO projects (site_key, id, assets, queued, failed, findings)
    SELECT new.site_key, new.project_id, 1, new.queued, new.last_result IS 'FAILURE', new.findings
    WHERE new.deleted_at IS NULL
    ON CONFLICT DO UPDATE SET
        assets = assets + 1,
        queued = queued + excluded.queued,
        failed = failed + excluded.failed,
        findings = findings + excluded.findings;
END;

-- New whenever the listed part of an asset changes. A deep pull's result leaves it alone.
CREATE TABLE listing (version INTEGER NOT NULL);
INSERT INTO listing VALUES (random());

CREATE TRIGGER relist_new_asset AFTER INSERT ON assets
BEGIN
    UPDATE listing SET version = random();
END;

CREATE TRIGGER relist_changed_asset
AFTER UPDATE OF deleted_at, folded_name, folded_project, folded_owner, updated_at, project_id
ON assets
BEGIN
    UPDATE listing SET version = random();
END;

CREATE TRIGGER relist_removed_asset AFTER DELETE ON assets
BEGIN
    UPDATE listing SET version = random();
END;

CREATE TABLE deep_queue (
    asset_key INTEGER PRIMARY KEY REFERENCES assets ON DELETE CASCADE,
    environment TEXT NOT NULL,
    site_key INTEGER NOT NULL,
    -- 0: a reprocess. 1: a change. 2: the backlog.
    priority INTEGER NOT NULL,
    -- Sites alternate by turns of many assets, since each switch of site drains the session.
    turn INTEGER NOT NULL,
    -- New each time the asset is queued, so that a pull under way cannot answer a later request.
    ticket INTEGER NOT NULL DEFAULT (random()),
    attempts INTEGER NOT NULL DEFAULT 0,
    -- Unix time.
    not_before REAL NOT NULL DEFAULT 0
);

CREATE INDEX deep_queue_in_order ON deep_queue (environment, priority, turn, site_key);

CREATE TRIGGER mark_queued AFTER INSERT ON deep_queue
BEGIN
    UPDATE assets SET queued = 1 WHERE key = new.asset_key;
END;

CREATE TRIGGER mark_unqueued AFTER DELETE ON deep_queue
BEGIN
    UPDATE assets SET queued = 0 WHERE key = old.asset_key;
END;

CREATE TABLE pulls (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    environment TEXT NOT NULL REFERENCES environments ON DELETE CASCADE,
    kind TEXT NOT NULL CHECK (kind IN ('shallow', 'deep')),
    trigger TEXT NOT NULL,
    state TEXT NOT NULL,
    started_at TEXT NOT NULL,
    duration REAL NOT NULL,
    source TEXT NOT NULL,
    by TEXT,
    seen INTEGER NOT NULL,
    new INTEGER NOT NULL,
    changed INTEGER NOT NULL,
    deleted INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    requests INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    note TEXT
);

CREATE INDEX pulls_by_environment ON pulls (environment, id);
CREATE INDEX pulls_by_age ON pulls (started_at);
