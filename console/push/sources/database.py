"""From a database URL to a connection, with what each driver needs."""

from pathlib import Path

import sqlalchemy
from sqlalchemy.engine import URL, Engine
from sqlalchemy.exc import DBAPIError, NoSuchModuleError, SQLAlchemyError

from console.config.secrets import Secret, mask
from console.errors import InputError, TabopsError
from console.push.sources.records import QuerySource

MYSQL = ("mysql", "mariadb")
_CONNECT_SECONDS = "30"
# The drivers that tabops installs, where SQLAlchemy would look for another.
_DRIVERS = {
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "mysql": "mysql+pymysql",
    "mariadb": "mariadb+pymysql",
    "oracle": "oracle+oracledb",
}
_EXTRAS = {
    "mysql+pymysql": "mysql",
    "mariadb+pymysql": "mysql",
    "oracle+oracledb": "oracle",
    "snowflake": "snowflake",
    "mssql": "sqlserver",
    "mssql+pyodbc": "sqlserver",
}
_SECRET_OPTIONS = ("password", "pwd", "token", "private_key_file_pwd")
# Snowflake's dialect refuses these in a URL, and takes them as arguments.
_SNOWFLAKE_KEY = ("private_key_file", "private_key_file_pwd")
_ODBC_ADVICE = (
    "Install unixODBC and Microsoft's ODBC driver (on Debian, unixodbc and msodbcsql18), and give "
    "that driver's name as driver= in the URL."
)
# ODBC's states for a driver that is not there: by its file, and by its name.
_NO_ODBC_DRIVER = ("01000", "IM002")


def parse_url(source: QuerySource) -> URL:
    try:
        url = sqlalchemy.make_url(source.url.reveal())
    except (SQLAlchemyError, ValueError):
        url = None
    # A second @ puts the end of the password into the host's name, which errors repeat.
    if url is None or "@" in (url.host or ""):
        raise InputError(
            f"The database URL of {source.name} is not in the form "
            "postgresql://user:password@host:5432/database. Write an @ in a password as %40."
        )
    options = {name.lower(): values[-1] for name, values in url.normalized_query.items()}
    for secret in filter(None, (url.password, *map(options.get, _SECRET_OPTIONS))):
        Secret(secret)  # From here on it is masked in logs and messages.
    url = url.set(drivername=_DRIVERS.get(url.drivername, url.drivername))
    if url.get_backend_name() == "postgresql" and "connect_timeout" not in url.query:
        return url.update_query_dict({"connect_timeout": _CONNECT_SECONDS})
    if url.get_backend_name() == "sqlite" and url.database and "uri" not in url.query:
        path = Path(url.database).absolute()
        if not path.is_file():
            raise InputError(f"There is no SQLite database at {path}. Check the database URL.")
        return url.set(database=path.as_uri(), query={"mode": "ro", "uri": "true"})
    return url


def create_engine(url: URL) -> Engine:
    moved = _SNOWFLAKE_KEY if url.get_backend_name() == "snowflake" else ()
    arguments = {name: url.query[name] for name in moved if name in url.query}
    try:
        return sqlalchemy.create_engine(
            url.difference_update_query(moved),
            poolclass=sqlalchemy.NullPool,
            connect_args=arguments,
        )
    except (ImportError, NoSuchModuleError) as error:
        extra = _EXTRAS.get(url.drivername)
        if extra == "sqlserver" and not isinstance(error, ModuleNotFoundError):
            advice = _ODBC_ADVICE
        elif extra:
            advice = f"Run: pip install 'tabops[{extra}]'"
        else:
            advice = "Check the start of the URL, or install its SQLAlchemy driver beside tabops."
        raise InputError(f"No driver for {url.drivername} databases ({error}). {advice}") from None
    except (SQLAlchemyError, ValueError) as error:
        raise InputError(f"The database URL is not usable: {reason(error)}.") from None


def connect(engine: Engine) -> sqlalchemy.Connection:
    try:
        connection = engine.connect()
    except (SQLAlchemyError, TypeError, ValueError, OSError, RuntimeError) as error:
        advice = "Check the database URL, and that the server can be reached from here."
        if engine.driver == "pyodbc" and any(state in reason(error) for state in _NO_ODBC_DRIVER):
            advice = _ODBC_ADVICE
        raise TabopsError(f"Cannot connect to the database: {reason(error)}. {advice}") from None
    if engine.dialect.name == "postgresql":
        return connection.execution_options(postgresql_readonly=True)
    if engine.dialect.name in MYSQL:
        # MySQL gives a TIMESTAMP in the connection's zone, and does not say which that is.
        connection.exec_driver_sql("SET time_zone = '+00:00'")
    return connection


def reason(error: Exception) -> str:
    """The driver's own first line, without the statement that SQLAlchemy appends."""
    cause = error.orig if isinstance(error, DBAPIError) else error
    return mask(str(cause)).strip().partition("\n")[0].rstrip(".")
