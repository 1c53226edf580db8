-- What needs a person now. `entry` is a TodayEntry as JSON, and goes when its problem does.
CREATE TABLE today (key TEXT PRIMARY KEY, entry TEXT NOT NULL);

-- Each time that somebody acknowledged, snoozed or reopened an item. `item` is a TodayItem as JSON.
CREATE TABLE today_marks (number INTEGER PRIMARY KEY, item TEXT NOT NULL);

-- The alerts that a receiver has yet to take, in the order of sending. `alert` is an Alert as JSON.
CREATE TABLE outbox (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    receiver TEXT NOT NULL,
    alert TEXT NOT NULL
);
CREATE INDEX outbox_by_receiver ON outbox (receiver);

CREATE TABLE receivers (
    name TEXT PRIMARY KEY,
    last_sent_at TEXT,
    -- When its last digest was made, or else when it began to wait for its first.
    digest_at TEXT,
    -- In a row, and the reason for the last.
    failures INTEGER NOT NULL DEFAULT 0,
    problem TEXT
) WITHOUT ROWID;
