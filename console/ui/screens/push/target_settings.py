"""The fields of a target's form, by section."""

from console.ui.widgets.settings import LINE_BREAK, Setting

_NEVER = "never"

ROWS = (
    Setting(
        "user_column",
        "User column",
        "The column that names people. Type (none) for a table that has no users.",
        "the one compared with USERNAME()",
        empty="(none)",
    ),
    Setting("key", "Key", "The columns that tell rows apart, with commas.", "none"),
    Setting("mode", "Mode", "`usual` is replace, or append where there is a window.", "usual"),
    Setting("window", "Window", "A push also deletes rows older than this, such as 12mo.", "none"),
    Setting("date_column", "Date column", "The date that the window goes by.", "none"),
    Setting(
        "columns",
        "Column types",
        "For a data source too large to read them from: amount=NUMERIC(12,2); day=DATE",
        "read from the data source",
    ),
)
SOURCE = (
    Setting(
        "source", "File", "A file on the engine's machine.", "given at each push", is_path=True
    ),
    Setting("query", "Or a query", f"Its rows are pushed. {LINE_BREAK} is a line break.", "none"),
    Setting("source_url", "Its URL from", "Where the query's SQLAlchemy URL lives.", "none"),
)
READING = (
    Setting("encoding", "Encoding", "Of a CSV, such as utf-8 or cp1252.", "detected"),
    Setting("date_order", "Date order", "How to read 01/02/2026: day or month first.", "unset"),
    Setting("decimal_mark", "Decimal mark", "The mark before a number's decimals.", "unset"),
    Setting(
        "map",
        "Header map",
        "The table's column for each header named otherwise: Login Name=username; Area=region",
        "none",
    ),
    Setting("sheet", "Sheet", "The sheet to read in an xlsx file."),
    Setting("source_table", "Source table", "The table to read in a .hyper file."),
)
GUARDS = (
    Setting("guards.max_revoked_percent", "Most revoked %", "Of the server's rows, in one push."),
    Setting("guards.max_granted_percent", "Most granted %", "Of the server's rows, in one push."),
    Setting("guards.max_duplicate_keys", "Duplicate keys", "How many keys may be on two rows."),
    Setting("guards.max_blank_users", "Blank users", "How many rows may have a blank user."),
    Setting(
        "guards.max_reach_growth",
        "Reach growth",
        "How many times more keys one person may reach after a push.",
        "a jump is only a warning",
    ),
    Setting("guards.allow_empty", "Empty source", "A source with no rows.", "is accepted"),
    Setting(
        "guards.allow_extra_columns",
        "Extra columns",
        "Columns that the table lacks. A missing column is never allowed.",
        "are left out",
    ),
)
SCHEDULE = (
    Setting("period", "Push every", "The engine pushes this often, such as 15m.", _NEVER),
    Setting("watch", "Watch", "The engine watches the file.", "push when the file has changed"),
    Setting("quiet_time", "Quiet time", "How long the file must stay unchanged to be whole."),
    Setting("max_age", "Overdue after", "Without a good push this recent, such as 1d.", _NEVER),
    Setting("verify_period", "Verify every", "How often the server is checked for drift."),
    Setting("webhook", "Webhook from", "Where the URL lives that is told of trouble.", "none"),
)
SAFETY = (
    Setting(
        "require_approval",
        "Approval",
        "Once this is on, only the engine's owner can change the target.",
        "a second person must approve",
    ),
    Setting("require_verified", "Verified", "An unverified push exits 1.", "is required"),
    Setting("require_baseline", "Baseline", "A push without one is refused.", "is required"),
    Setting("read_back_mb", "Read back MB", "The largest data source to download. 0 is never."),
    Setting("job_timeout", "Job timeout", "The longest wait for Tableau's job."),
    Setting("keep_versions", "Versions kept", "How many are kept to roll back to."),
)
PLACE = (
    Setting("environment", "Environment", "The environment that has the data source."),
    Setting("datasource", "Data source", "Its name, PROJECT/NAME or LUID."),
    Setting("site", "Site", "Its content URL, or (default).", "any", empty="(default)"),
    Setting("project", "Project", "Its path, to tell namesakes apart.", "any"),
)
TABLE = (
    Setting("connection", "Connection", "Its name or LUID, where there are several."),
    Setting("schema", "Schema", "The schema of the table."),
    Setting("table", "Table", "TABLE or SCHEMA.TABLE.", "the only one"),
)
