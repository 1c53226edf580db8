-- The steps of a write that has several. `step` is a Step as JSON.
CREATE TABLE write_steps (
    write INTEGER NOT NULL REFERENCES writes,
    position INTEGER NOT NULL,
    step TEXT NOT NULL,
    sent_at TEXT AS (json_extract(step, '$.sent_at')) STORED,
    PRIMARY KEY (write, position)
);
CREATE INDEX write_steps_by_time ON write_steps (sent_at);
