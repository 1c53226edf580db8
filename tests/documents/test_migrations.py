import pytest

from console.documents.sql.migrations import Migration


def read(sql, dialect=""):
    migration = Migration()
    migration.read("m.sql", sql, dialect)
    return migration


def told(migration):
    """Each effect as `action table:column`, or with `=` the columns that are kept."""
    return [
        f"{effect.action} {'.'.join(effect.table)}"
        + (f":{effect.column}" if effect.column else "")
        + ("" if effect.kept is None else f"={','.join(sorted(set(map(str.lower, effect.kept))))}")
        for _, effect in migration.effects
    ]


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"),
    [
        ("", 'DROP TABLE IF EXISTS a, s."B b" CASCADE', "drops a; drops s.B b"),
        ("", "drop materialized view v", "drops v"),
        ("", "ALTER TABLE IF EXISTS ONLY t ADD n int, DROP a, DROP key", "drops t:a; drops t:key"),
        ("", "ALTER TABLE t DROP COLUMN IF EXISTS a", "drops t:a"),
        ("", "ALTER TABLE t RENAME a TO b; ALTER VIEW v RENAME TO w", "renames t:a; renames v"),
        (
            "",
            "ALTER TABLE t ALTER a TYPE int, ALTER b SET DATA TYPE int",
            "retypes t:a; retypes t:b",
        ),
        ("", "ALTER TABLE t DROP index CASCADE, DROP period", "drops t:index; drops t:period"),
        ("", "GRANT SELECT ON t TO me\nDROP TABLE u", "drops u"),
        ("tsql", "CREATE PROC p AS BEGIN SELECT 1 END\nALTER TABLE t DROP COLUMN a", "drops t:a"),
        ("mysql", "ALTER TABLE t MODIFY partition int", "retypes t:partition"),
        ("oracle", "DROP TABLE t\n/\nDROP VIEW v\n/\n", "drops t; drops v"),
        ("", "ALTER TABLE t SET SCHEMA old", "renames t"),
        ("", "CREATE OR REPLACE VIEW v AS SELECT a, b c FROM t", "replaces v=a,c"),
        ("", "DROP VIEW v; CREATE VIEW v (x) AS SELECT a FROM t", "replaces v=x"),
        ("", "DROP VIEW v; CREATE VIEW v AS SELECT * FROM t", "drops v"),
        ("", "UPDATE t SET a = 1\nALTER TABLE t DROP a\nDROP VIEW v", "drops t:a; drops v"),
        ("", "DO $$ BEGIN IF x THEN ALTER TABLE t DROP a; END IF; END $$", "drops t:a"),
        ("", "ALTER TABLE [dbo].[t] DROP COLUMN [a], b\nGO", "drops dbo.t:a; drops dbo.t:b"),
        ("", "IF OBJECT_ID('t') IS NOT NULL BEGIN DROP TABLE db..t END", "drops db..t"),
        ("", "EXEC sp_rename N'dbo.[t].a', 'b', 'COLUMN'", "renames dbo.t:a"),
        ("", "EXEC sp_rename 's.t', 'u'", "renames s.t; renames s:t"),
        ("tsql", "PRINT 'x' ALTER TABLE t ALTER COLUMN a int NULL UPDATE t SET a=1", "retypes t:a"),
        ("tsql", "CREATE OR ALTER VIEW v AS SELECT n = a FROM t\nGO", "replaces v=n"),
        ("tsql", "ALTER VIEW v WITH SCHEMABINDING AS SELECT a FROM t", "replaces v=a"),
        ("tsql", "ALTER SCHEMA old TRANSFER dbo.t", "renames dbo.t"),
        (
            "",
            "ALTER TABLE `t` CHANGE a b int, MODIFY c text, LOCK=NONE",
            "renames t:a; retypes t:c",
        ),
        ("mysql", "RENAME TABLE a TO b, c TO d", "renames a; renames c"),
        ("mysql", "/*!50001 DROP VIEW v */;", "drops v"),
        ("oracle", "ALTER TABLE t ADD (n int) DROP (a, b)", "drops t:a; drops t:b"),
        ("oracle", "ALTER TABLE t MODIFY (a number(9), b NOT NULL)", "retypes t:a"),
        ("oracle", "ALTER TABLE t SET UNUSED COLUMN a", "drops t:a"),
        ("snowflake", "ALTER TABLE a SWAP WITH b", "renames a; renames b"),
        ("bigquery", "ALTER TABLE `p-1.d.t` DROP COLUMN a", "drops p-1.d.t:a"),
    ],
)
def test_what_a_statement_takes_away(dialect, sql, expected):
    migration = read(sql, dialect)
    assert (told(migration), migration.unread) == (expected.split("; "), [])


@pytest.mark.parametrize(
    "sql",
    [
        "",
        "-- DROP TABLE t;\nINSERT INTO log VALUES ('DROP TABLE t;')",
        "BEGIN; CREATE TABLE n (a int REFERENCES t ON DELETE CASCADE); COMMIT;",
        "CREATE UNIQUE INDEX i ON t (a); DROP INDEX j; CREATE VIEW n AS SELECT a FROM t",
        "ALTER TABLE t ADD COLUMN n int, DROP CONSTRAINT c, DROP PRIMARY KEY, OWNER TO me",
        "ALTER TABLE t ALTER COLUMN a DROP NOT NULL, ALTER b SET DEFAULT 0",
        "GRANT ALTER, DROP ON t TO me; COMMENT ON TABLE t IS 'x'; SELECT setval('s', 1)",
        "CREATE OR REPLACE FUNCTION f() RETURNS trigger AS $$ BEGIN END $$ LANGUAGE plpgsql",
        "SET NOCOUNT ON\nGO\nALTER TABLE t ADD a int, b int\nDROP TABLE #work\nGO",
    ],
)
def test_what_takes_nothing_away_passes(sql):
    assert read(sql) == Migration()


@pytest.mark.parametrize(
    "sql",
    [
        *("ALTR TABLE t DROP a", "ALTER TABLE t DORP a", "ALTER TABLE t", "ALTER TABLE t DROP"),
        *("DROP TABLE", "DROP SCHEMA s", "ALTER SCHEMA s RENAME TO t", "DROP FUNCTION f"),
        *("DROP TABLE ${schema}.t", "ALTER TABLE t DROP a_${n}", "DROP TABLE \u201ct\u201d"),
        *("CALL tidy()", "SELECT tidy()", "EXEC('DROP TABLE t')", "\\i more.sql"),
        "DO $$ BEGIN EXECUTE 'DROP TABLE t'; END $$",
        "CREATE OR REPLACE VIEW v AS SELECT * FROM t",
        "ALTER TABLE t ADD n int DROP a",
        "ALTER TABLE t ADD n int, DORP COLUMN a",
        "INSERT INTO t VALUES ('a); DROP TABLE t;",
        "/* DROP TABLE t;",
        "CREATE TABLE n (a int)\nCALL tidy()",
        "SELECT tidy(name) FROM old",
        r"INSERT INTO t VALUES ('it\'s'); DROP TABLE u; INSERT INTO t VALUES ('it\'s');",
    ],
)
def test_what_is_not_understood_is_never_passed(sql):
    assert read(sql).unread


def test_a_statement_keeps_its_line_and_loses_its_password():
    migration = read("-- tidy\r\n\r\nALTER USER u PASSWORD 'hunter2';\r\nDROP\r\n  TABLE t;")
    ((unread, _),), ((step, _),) = migration.unread, migration.effects
    assert (unread.line, step.line, step.text) == (3, 4, "DROP TABLE t")
    assert "hunter2" not in unread.text
