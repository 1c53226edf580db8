CREATE INDEX holds_by_user ON holds (user);

-- Revocations that were asked for and have yet to reach every table. A null target is every table.
CREATE TABLE due_revocations (
    user TEXT NOT NULL,
    target TEXT,
    asked_by TEXT NOT NULL,
    reason TEXT
);
INSERT INTO due_revocations
SELECT json_extract(record, '$.user'), target, json_extract(record, '$.by'), NULL
FROM pushes
WHERE kind = 'revoke' AND state = 'failed' AND target IS NOT NULL AND NOT EXISTS (
    SELECT 1 FROM pushes AS later
    WHERE later.target = pushes.target AND later.id > pushes.id AND later.exit_code = 0
)
GROUP BY 1, 2;

-- A rollback pauses a target too. That is read from the trail, so no crash can part the two.
CREATE TABLE target_pauses (
    target TEXT PRIMARY KEY,
    -- A Pause as JSON. Null once the target has been resumed.
    pause TEXT,
    -- The last write before it was resumed. Only a later rollback pauses it again.
    resumed_after INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;

-- Has a row from the making of a store until its first engine has paused the targets beside it.
CREATE TABLE new_store (is_new INTEGER NOT NULL);
INSERT INTO new_store
SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM environments) AND NOT EXISTS (SELECT 1 FROM writes);

-- The last comparison of each target with the server.
CREATE TABLE verifications (
    target TEXT PRIMARY KEY,
    -- What the pulls knew of the data source then.
    source_stamp TEXT,
    -- The last write before it.
    after_write INTEGER NOT NULL,
    checked_at TEXT NOT NULL,
    -- A list of Verification as JSON, one for each table.
    results TEXT NOT NULL
) WITHOUT ROWID;
