"""The settings of one Tableau environment: `[environments.NAME]` in `config.toml`."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from console.config.secrets import SecretRef
from console.errors import InputError
from console.units import parse_duration

ALL_SITES = "*"

Duration = str | float
Positive = Annotated[int, Meta(ge=1)]


class Section(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A table of `config.toml`. A mistyped key is an error, never a silent default."""

    def secret_ref(self, key: str) -> SecretRef:
        """The reference made of `KEY_env`, `KEY_file` and `KEY_command`."""
        return SecretRef(
            key, *(getattr(self, f"{key}_{way}") for way in ("env", "file", "command"))
        )

    def require_durations(self, *keys: str) -> None:
        for key in keys:
            if (value := getattr(self, key)) is None:
                continue
            try:
                seconds = parse_duration(value)
            except InputError as error:
                raise ValueError(f"{key}: {error}") from None
            if seconds <= 0:
                raise ValueError(f"{key} must be longer than zero")


class Repository(Section, frozen=True, kw_only=True):
    """Tableau Server's own PostgreSQL database."""

    # The host of Tableau Server's PostgreSQL.
    host: str
    # Its port.
    port: Positive = 8060
    # The database that holds the Repository.
    database: str = "workgroup"
    # The account that reads it.
    user: str = "readonly"
    # Where that account's password lives.
    password_env: str | None = None
    password_file: str | None = None
    password_command: str | None = None
    # PostgreSQL's own `sslmode`, such as `verify-full`.
    sslmode: str = "prefer"
    # The longest that one query may take.
    statement_timeout: Duration = "60s"

    def __post_init__(self) -> None:
        self.password.require_one()
        self.require_durations("statement_timeout")

    @property
    def password(self) -> SecretRef:
        return self.secret_ref("password")


class Environment(Section, frozen=True, kw_only=True):
    # The server's address, or that of any of its pages in a browser.
    url: str
    # The content URLs to pull. `""` is the default site and `"*"` is every site. Unset, it is the
    # site in `url`.
    sites: tuple[str, ...] = ()

    # The name of a personal access token.
    token_name: str | None = None
    # Where the token's secret lives.
    token_env: str | None = None
    token_file: str | None = None
    token_command: str | None = None

    # The account that signs in with a password or through a connected app.
    username: str | None = None
    # Where that account's password lives.
    password_env: str | None = None
    password_file: str | None = None
    password_command: str | None = None

    # The client ID of a connected app.
    app_client_id: str | None = None
    # The ID of the app's secret.
    app_secret_id: str | None = None
    # Where the value of the app's secret lives.
    app_secret_env: str | None = None
    app_secret_file: str | None = None
    app_secret_command: str | None = None

    # A file with the certificates of a private authority.
    ca_file: str | None = None
    # The time between shallow pulls. It is also read as `tab.env.pull.period`. At the top of the
    # file, it sets the default.
    pull_period: Duration = "10m"
    # How often users, groups, permissions, connections and view counts are read.
    sweep_period: Duration = "6h"
    # How often refresh tasks and their runs are read.
    refresh_sweep_period: Duration = "15m"
    # On Tableau Cloud, sweeps wait while the account has sent a site this many requests in an hour.
    sweep_hourly_limit: Positive = 30_000
    # On Tableau Cloud, writes stop at this many updates for each site and hour. Cloud is reported
    # to allow 600, which other programs share.
    hourly_update_limit: Positive = 550
    # On Tableau Cloud, `tabops refresh` stops at this many refreshes for each site and hour.
    hourly_refresh_limit: Positive = 55
    # The longest wait for an answer from the server.
    timeout: Duration = "60s"
    # The most downloads at once. A listing and a push may each add one request.
    max_concurrency: Annotated[int, Meta(ge=1, le=64)] = 16
    # How much data in front of the document a deep pull may download and discard.
    download_cap_mb: Positive = 1024
    # The server's limit on one update, its `api.server.update_uploaded_file.max_size_in_mb`.
    payload_limit_mb: Positive = 100
    # The console marks the environment, and a write asks for its name to be typed.
    production: bool = False
    # Every change to the server is refused. Only the engine's owner can lift this.
    read_only: bool = False
    repository: Repository | None = None

    def __post_init__(self) -> None:
        if bool(self.token_name) == bool(self.username):
            raise ValueError("set either token_name (a personal access token) or username")
        if self.sign_in == "jwt" and not self.app_secret_id:
            raise ValueError("a connected app needs app_secret_id beside app_client_id")
        self.secret.require_one()
        self.require_durations("pull_period", "sweep_period", "refresh_sweep_period", "timeout")

    @property
    def sign_in(self) -> Literal["token", "password", "jwt"]:
        if self.token_name:
            return "token"
        return "jwt" if self.app_client_id else "password"

    @property
    def secret(self) -> SecretRef:
        """The secret that goes with `sign_in`."""
        return self.secret_ref("app_secret" if self.sign_in == "jwt" else self.sign_in)
