"""The settings of one push target: `[targets.NAME]` in `config.toml`."""

import re
from collections.abc import Iterable
from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import asdict, replace

from console.config.environment import Duration, Positive, Section
from console.config.secrets import SecretRef
from console.errors import InputError
from console.text import encoding_name

Mode = Literal["replace", "append", "upsert", "update", "delete"]
Count = Annotated[int, Meta(ge=0)]
Percent = Annotated[float, Meta(ge=0)]

# These make the engine read a path or a secret, run a query or call a URL.
OWNER_KEYS = (
    *("source", "query", "source_url_env", "source_url_file", "source_url_command"),
    *("webhook_env", "webhook_file", "webhook_command"),
)

_WINDOW = re.compile(r"([1-9][0-9]{0,3}) ?(d|days?|w|weeks?|mo|months?|y|years?)")


def parse_window(text: str) -> tuple[int, int]:
    """The months and the days in `12mo`, `2y`, `90d` or `6w`."""
    if not (match := _WINDOW.fullmatch(text.strip().lower())):
        raise ValueError(f"{text!r} is not a window. Write it like 90d, 6w, 12mo or 2y")
    months, days = {"d": (0, 1), "w": (0, 7), "m": (1, 0), "y": (12, 0)}[match[2][0]]
    return int(match[1]) * months, int(match[1]) * days


def column_map(pairs: Iterable[str]) -> dict[str, str]:
    """The table's column for each header, from pairs written `SOURCE=TARGET`."""
    found: dict[str, str] = {}
    for pair in pairs:
        header, _, column = (part.strip() for part in pair.rpartition("="))
        if not (header and column):
            raise InputError(f"{pair!r} maps nothing. Write it like 'Login Name=username'.")
        if found.setdefault(header, column) != column:
            raise InputError(f"{header} is mapped to two columns. Keep one.")
    return found


class Guards(Section, frozen=True, kw_only=True):
    """`--force` overrides each `max_` threshold, and nothing else."""

    # The largest share of the server's rows that one push may remove.
    max_revoked_percent: Percent = 20
    # The most that one push may add, as a share of the server's rows.
    max_granted_percent: Percent = 50
    # How many values of `key` may be on more than one row.
    max_duplicate_keys: Count = 0
    # How many rows may have a blank user.
    max_blank_users: Count = 0
    # How many times more keys one person may reach afterwards. Unset, a jump is only a warning.
    max_reach_growth: Annotated[float, Meta(ge=1)] | None = None
    # A source with no rows is accepted.
    allow_empty: bool = False
    # Columns that the table lacks are left out. A missing column is never allowed.
    allow_extra_columns: bool = False


class TableSettings(Section, frozen=True, kw_only=True):
    """What each table of a target sets for itself."""

    # The file to push, on the engine's machine.
    source: str | None = None
    # A query whose rows are pushed in place of a file's.
    query: str | None = None
    # Where the query's SQLAlchemy URL lives.
    source_url_env: str | None = None
    source_url_file: str | None = None
    source_url_command: str | None = None
    # The sheet to read in an xlsx file.
    sheet: str | None = None
    # The table to read in a `.hyper` file.
    source_table: str | None = None
    # The encoding of a CSV. Unset, it is detected.
    encoding: str | None = None
    # Whether the day or the month comes first in a date such as 01/02/2026.
    date_order: Literal["dmy", "mdy"] | None = None
    # The mark before the decimals of a number.
    decimal_mark: Literal[".", ","] | None = None
    # The table's column for each header of the source that is named otherwise.
    map: dict[str, str] = {}

    # What a push does with the rows. Unset, it is `append` with a window, and else `replace`.
    mode: Mode | None = None
    # The columns that identify a row.
    key: tuple[str, ...] = ()
    # The column that names people. Unset, the data source's filter decides. `""` says that the
    # table has no users.
    user_column: str | None = None
    # Each push also deletes the rows that are older than this, such as `90d` or `12mo`.
    window: str | None = None
    # The date that `window` goes by.
    date_column: str | None = None
    # Hyper types by column name, for a data source that is too large to read them from.
    columns: dict[str, str] = {}
    guards: Guards = Guards()

    def __post_init__(self) -> None:
        if self.source and self.query:
            raise ValueError("set either source (a file) or query, not both")
        if self.query:
            self.source_url.require_one()
        elif self.source_url:
            raise ValueError("add the query to run through the source URL")
        if bool(self.window) != bool(self.date_column):
            raise ValueError("window and date_column go together, so set both")
        if self.window:
            parse_window(self.window)
        if self.encoding is not None:
            encoding_name(self.encoding)

    @property
    def source_url(self) -> SecretRef:
        return self.secret_ref("source_url")

    @property
    def effective_mode(self) -> Mode:
        return self.mode or ("append" if self.window else "replace")


class Target(TableSettings, frozen=True, kw_only=True):
    """Its own `TableSettings` are those of its first table."""

    # The environment that has the data source.
    environment: str
    # The data source's name, `PROJECT/NAME` or LUID.
    datasource: str
    # Its site's content URL, to tell namesakes apart.
    site: str | None = None
    # Its project's path, to tell namesakes apart.
    project: str | None = None
    # The name or LUID of one connection, where the data source has several.
    connection: str | None = None
    # The schema of the table.
    schema: str | None = None
    # The table, as `TABLE` or `SCHEMA.TABLE`. Unset, it is the data source's only table.
    table: str | None = None
    # Further tables of the same data source, which change in one batch with the first. Each takes
    # its own `guards`, and the keys from `source` to `columns`.
    tables: dict[str, TableSettings] = {}

    # A data source up to this size is downloaded, as the baseline and to verify. 0 means never.
    read_back_mb: Annotated[float, Meta(ge=0)] = 20
    # A push that could not be verified exits 1 and fails `tabops status`.
    require_verified: bool = False
    # A push that has no baseline is refused.
    require_baseline: bool = False
    # A second person must approve each push, rollback and publish.
    require_approval: bool = False
    # The longest wait for Tableau's job, or for someone else's job on the same data source.
    job_timeout: Duration = "30m"
    # How many versions are kept to roll back to.
    keep_versions: Positive = 30

    # The engine pushes this often.
    period: Duration | None = None
    # The engine pushes whenever the content of `source` changes.
    watch: bool = False
    # How long `source` must stay unchanged before an unattended push takes it as whole.
    quiet_time: Duration = "10s"
    # `tabops status` fails without a good push this recent.
    max_age: Duration | None = None
    # How often the engine compares the server with the last push and the holds.
    verify_period: Duration | None = "1h"
    # Where the URL lives that is told of a refusal, a failure, an overdue push or drift.
    webhook_env: str | None = None
    webhook_file: str | None = None
    webhook_command: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.tables and not self.table:
            raise ValueError("a target with further tables needs table, to name its first")
        if self.webhook:
            self.webhook.require_one()
        if self.watch and not self.sources:
            raise ValueError("watch needs source, the file to watch")
        if self.period is not None and not any(t.source or t.query for t in self._tables):
            raise ValueError("period needs a source or a query to push from")
        self.require_durations("job_timeout", "period", "quiet_time", "max_age", "verify_period")

    @property
    def webhook(self) -> SecretRef:
        return self.secret_ref("webhook")

    @property
    def sources(self) -> list[str]:
        """The files of all its tables."""
        return [table.source for table in self._tables if table.source]

    @property
    def _tables(self) -> list[TableSettings]:
        return [self, *self.tables.values()]

    def each_table(self) -> list["Target"]:
        """A target of one table for each of its tables. The schedule stays with the whole."""
        if not self.tables:
            return [self]
        first = replace(self, tables={}, watch=False, period=None)
        return [first] + [
            replace(first, schema=None, table=name, **asdict(settings))
            for name, settings in self.tables.items()
        ]


def owner_changes(old: Target | None, new: Target) -> list[str]:
    """The keys that differ and are for the engine's owner alone to set."""
    changed = [key for key in OWNER_KEYS if getattr(new, key) != getattr(old, key, None)]
    for name, table in new.tables.items():
        before = old.tables.get(name) if old else None
        changed += [k for k in OWNER_KEYS if getattr(table, k, None) != getattr(before, k, None)]
    if old and old.require_approval and new != old:
        # Otherwise an admin could turn approval off, or point the target at another table.
        changed.append("anything on a target with require_approval")
    return list(dict.fromkeys(changed))
