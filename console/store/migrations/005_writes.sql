-- Every kind of write shares one trail. `record` is a WriteRecord with its kind's own fields.
ALTER TABLE pushes RENAME TO writes;
CREATE VIEW pushes AS SELECT * FROM writes WHERE kind IN ('push', 'rollback', 'revoke', 'publish');

ALTER TABLE open_pushes RENAME TO open_writes;
ALTER TABLE open_writes RENAME COLUMN push TO write;
ALTER TABLE open_writes RENAME COLUMN delivery TO state;
-- The version of `state`. Each kind of write counts its own.
ALTER TABLE open_writes ADD COLUMN format INTEGER NOT NULL DEFAULT 1;
