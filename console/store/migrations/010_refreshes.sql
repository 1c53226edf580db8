-- Refreshes and usage. Times are UTC text. What a sweep read is kept by LUID, as the asset may be
-- one that no pull has listed yet.

-- One background job that refreshed an extract or ran a flow.
CREATE TABLE runs (
    site_key INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE,
    id TEXT NOT NULL,
    job_type TEXT NOT NULL,
    state TEXT NOT NULL,
    created_at TEXT NOT NULL,
    started_at TEXT,
    ended_at TEXT,
    -- Null while it is not known whose run it was.
    asset_id TEXT,
    error TEXT,
    title TEXT,
    subtitle TEXT,
    -- Its detail has yet to be asked for.
    is_unread INTEGER NOT NULL,
    UNIQUE (id, site_key)
);
CREATE INDEX runs_by_asset ON runs (site_key, asset_id, created_at);
CREATE INDEX runs_by_time ON runs (site_key, created_at);
CREATE INDEX runs_unread ON runs (site_key, state != 'success', created_at) WHERE is_unread;
CREATE INDEX runs_going_on ON runs (site_key, created_at) WHERE state = 'running';
CREATE INDEX runs_failed_unplaced ON runs (site_key, ended_at)
    WHERE asset_id IS NULL AND state = 'failed';

-- One row for each item that has a task or a run, so that no question reads `runs`.
CREATE TABLE refreshes (
    site_key INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE,
    asset_id TEXT NOT NULL,
    -- The live asset and its `usage.views`. The triggers below keep these.
    asset INTEGER,
    views INTEGER,
    -- Both are null without a task, and the second is by REST.
    task_failures INTEGER,
    task_is_suspended INTEGER,
    -- A run has changed since the next seven columns were worked out.
    is_owed INTEGER NOT NULL DEFAULT 0,
    run_state TEXT,
    at TEXT,
    run_failures INTEGER NOT NULL DEFAULT 0,
    error TEXT,
    run_cause TEXT,
    seconds INTEGER,
    usual_seconds INTEGER,
    -- A later run than the last one known may have failed.
    is_doubtful INTEGER NOT NULL DEFAULT 0,
    state TEXT NOT NULL AS (
        CASE
            WHEN run_state IS NOT NULL AND NOT is_doubtful THEN run_state
            WHEN task_failures > 0 THEN 'failed'
            ELSE 'unknown'
        END
    ) STORED,
    failures INTEGER NOT NULL AS (
        CASE
            WHEN is_doubtful THEN ifnull(task_failures, 0)
            WHEN run_state = 'success' THEN 0
            ELSE max(run_failures, ifnull(task_failures, 0))
        END
    ) STORED,
    -- By default, Tableau suspends a task at its fifth failure in a row.
    suspended TEXT AS (
        CASE
            WHEN task_is_suspended THEN 'yes'
            WHEN task_is_suspended IS NULL AND task_failures >= 5 THEN 'probably'
        END
    ) STORED,
    cause TEXT AS (
        CASE
            WHEN failures > 0 THEN ifnull(run_cause, 'unknown')
            WHEN suspended IS NOT NULL THEN 'its schedule is suspended'
        END
    ) STORED,
    is_slow INTEGER NOT NULL AS (
        ifnull(NOT is_doubtful AND seconds >= max(3 * usual_seconds, usual_seconds + 300), 0)
    ) STORED,
    urgency INTEGER NOT NULL AS (
        CASE
            WHEN cause IS NOT NULL THEN 0
            WHEN is_slow THEN 1
            WHEN state != 'success' THEN 2
            ELSE 3
        END
    ) STORED,
    UNIQUE (site_key, asset_id)
);
CREATE INDEX refreshes_worst_first ON refreshes (urgency, views DESC, asset, site_key)
    WHERE asset IS NOT NULL;
CREATE INDEX refreshes_by_asset ON refreshes (asset, task_failures, task_is_suspended);
CREATE INDEX refreshes_owed ON refreshes (site_key) WHERE is_owed;

CREATE TRIGGER owe_new_run AFTER INSERT ON runs WHEN new.asset_id != ''
BEGIN
    INSERT INTO refreshes (site_key, asset_id, is_owed) VALUES (new.site_key, new.asset_id, 1)
    ON CONFLICT DO UPDATE SET is_owed = 1 WHERE NOT is_owed;
END;

CREATE TRIGGER owe_changed_run AFTER UPDATE ON runs WHEN new.asset_id != ''
BEGIN
    INSERT INTO refreshes (site_key, asset_id, is_owed) VALUES (new.site_key, new.asset_id, 1)
    ON CONFLICT DO UPDATE SET is_owed = 1 WHERE NOT is_owed;
END;

CREATE TRIGGER place_new_refresh AFTER INSERT ON refreshes
BEGIN
    UPDATE refreshes SET (asset, views) = (
        SELECT a.key, u.views FROM assets a LEFT JOIN usage u ON u.asset = a.key
        WHERE a.id = new.asset_id AND a.site_key = new.site_key AND a.deleted_at IS NULL
    ) WHERE rowid = new.rowid;
END;

-- What the last sweep read of one asset alone.
CREATE TABLE view_counts (
    site_key INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE,
    asset_id TEXT NOT NULL,
    views INTEGER,
    last_viewed TEXT,
    -- It was opened at this time or later.
    opened_since TEXT,
    -- Nobody opened it from this time to the last sweep. Null if that sweep had no count of it.
    quiet_since TEXT,
    -- Of each view's count, as their sum can hide a rise.
    digest TEXT,
    PRIMARY KEY (site_key, asset_id)
) WITHOUT ROWID;

-- The same for each live asset together with all that reads it. Null means unknown.
CREATE TABLE usage (
    asset INTEGER PRIMARY KEY REFERENCES assets (key) ON DELETE CASCADE,
    site_key INTEGER NOT NULL,
    is_workbook INTEGER NOT NULL,
    workbooks INTEGER NOT NULL,
    views INTEGER,
    last_viewed TEXT,
    opened_since TEXT,
    quiet_since TEXT
);
CREATE INDEX usage_by_quiet ON usage (site_key, quiet_since, is_workbook);
CREATE INDEX usage_by_opening ON usage (site_key, opened_since);

CREATE TRIGGER rank_by_new_usage AFTER INSERT ON usage
BEGIN
    UPDATE refreshes SET views = new.views WHERE asset = new.asset;
END;

CREATE TRIGGER rank_by_changed_usage AFTER UPDATE OF views ON usage
BEGIN
    UPDATE refreshes SET views = new.views WHERE asset = new.asset;
END;

-- The sites whose `usage` is behind their counts, their assets or their lineage.
CREATE TABLE usage_owed (site_key INTEGER PRIMARY KEY);

CREATE TRIGGER owe_usage_for_new_reader AFTER INSERT ON dependencies WHEN new.published
BEGIN
    INSERT INTO usage_owed VALUES (new.site) ON CONFLICT DO NOTHING;
END;

CREATE TRIGGER owe_usage_for_lost_reader AFTER DELETE ON dependencies WHEN old.published
BEGIN
    INSERT INTO usage_owed VALUES (old.site) ON CONFLICT DO NOTHING;
END;

CREATE TRIGGER follow_new_asset AFTER INSERT ON assets WHEN new.deleted_at IS NULL
BEGIN
    UPDATE refreshes SET asset = new.key WHERE site_key = new.site_key AND asset_id = new.id;
    INSERT INTO usage_owed VALUES (new.site_key) ON CONFLICT DO NOTHING;
END;

CREATE TRIGGER follow_changed_asset AFTER UPDATE OF deleted_at, folded_url ON assets
WHEN new.deleted_at IS NOT old.deleted_at OR new.folded_url != old.folded_url
BEGIN
    UPDATE refreshes SET asset = iif(new.deleted_at IS NULL, new.key, NULL), views = NULL
    WHERE site_key = new.site_key AND asset_id = new.id;
    DELETE FROM usage WHERE asset = new.key;
    INSERT INTO usage_owed VALUES (new.site_key) ON CONFLICT DO NOTHING;
END;
