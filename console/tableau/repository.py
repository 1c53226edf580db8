"""Reads Tableau Server's own PostgreSQL database, in one read-only snapshot. Blocks."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import psycopg

from console.config.environment import Environment, Repository
from console.errors import InputError
from console.kinds import CORE_KINDS, KINDS
from console.tableau.address import parse_address, site_page
from console.tableau.errors import RepositoryError
from console.tableau.records import (
    Inventory,
    Project,
    ServerAsset,
    ServerListing,
    Site,
    Snapshot,
)
from console.tableau.sites import choose
from console.units import parse_duration

T = TypeVar("T")
Database = psycopg.Connection[tuple[Any, ...]]

_CONNECT_SECONDS = 5
_UTC_TEXT = """'YYYY-MM-DD"T"HH24:MI:SS"Z"'"""
_ASSET = (
    "id, luid, site_id, name, repository_url, owner_id, size, updated_at, content_version, "
    "last_published_at"
)
# Only these columns are read and digested, because some of the tables also hold secrets.
_COLUMNS = {
    "sites": "id, luid, name, url_namespace, status",
    "projects": "id, luid, site_id, name, parent_project_id, state",
    "projects_contents": "site_id, project_id, content_id, content_type",
    "users": "id, luid, system_user_id",
    "system_users": "id, name",
    **{kind.repository_table: _ASSET for kind in CORE_KINDS.values()},
}
# Little is documented of the other kinds' tables, so only these columns are relied on.
_OPTIONAL_ASSET = "id, luid, site_id, name, owner_id, updated_at"
_OPTIONAL = {kind.repository_table: _OPTIONAL_ASSET for kind in KINDS.values() if kind.is_optional}
_SOURCE_TESTS = "parent_workbook_id, parent_type, connectable, state, project_id"
# The table also holds the sources inside workbooks and data roles, which have a parent. How a
# binned one looks is not documented: it may be gone, archived or out of its project, and a
# published source is never in a personal space.
_LIVE_SOURCE = """
    a.parent_workbook_id IS NULL AND a.parent_type IS NULL AND a.connectable
    AND coalesce(a.state, 'active') = 'active'
    AND (a.project_id IS NOT NULL
         OR a.id IN (SELECT content_id FROM projects_contents WHERE content_type = 'datasource'))
"""
LIVE_PROJECT = "coalesce(p.state, 'active') = 'active'"


def snapshot(environment: Environment, settings: Repository, unless: str | None) -> Snapshot:
    with _transaction(settings) as database:
        live = live_rows(database)
        sites = _sites(database, environment)
        server = parse_address(environment.url).server
        digest = hashlib.sha256(repr((server, sites, _digests(database, live))).encode())
        if digest.hexdigest() == unless:
            return Snapshot(unless, None)
        return Snapshot(digest.hexdigest(), _inventories(database, server, sites, live))


def site_ids(environment: Environment, settings: Repository) -> set[str]:
    """Proves that a snapshot could be read, and tells whose Repository this is."""
    with _transaction(settings) as database:
        live_rows(database)
        return {site.id for site in _sites(database, environment).values()}


def read_site(settings: Repository, site_id: str, read: Callable[[Database, int], T]) -> T:
    """`read` is handed the row id of the site with this LUID."""
    with _transaction(settings) as database:
        row = database.execute("SELECT id FROM sites WHERE luid::text = %s", [site_id]).fetchone()
        if row is None:
            raise RepositoryError(
                "The Repository does not hold this site.", "Check that it is the same server's."
            )
        return read(database, row[0])


@contextmanager
def _transaction(settings: Repository) -> Iterator[Database]:
    milliseconds = max(int(parse_duration(settings.statement_timeout) * 1000), 1)
    try:
        password = settings.password.read().reveal()
    except InputError as error:
        raise RepositoryError("Cannot sign in to the Repository.", str(error)) from None
    try:
        with psycopg.connect(
            host=settings.host,
            port=settings.port,
            dbname=settings.database,
            user=settings.user,
            password=password,
            sslmode=settings.sslmode,
            application_name="tabops",
            client_encoding="utf8",
            connect_timeout=_CONNECT_SECONDS,
            # Notices a host that has gone silent, which the statement timeout cannot.
            keepalives_idle=10,
            keepalives_interval=5,
            keepalives_count=3,
            options=f"-c statement_timeout={milliseconds} -c jit=off -c search_path=public",
        ) as database:
            database.read_only = True
            database.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
            yield database
    except psycopg.Error as error:
        raise _explained(error, settings) from None


def _explained(error: psycopg.Error, settings: Repository) -> RepositoryError:
    words = (str(error).splitlines() or [""])[0].rpartition("failed: ")[2].strip().rstrip(".")
    if isinstance(error, psycopg.errors.QueryCanceled):
        fix = "Raise the Repository's statement_timeout."
    elif "authentication" in words or isinstance(error, psycopg.errors.InsufficientPrivilege):
        fix = "Check the Repository's user and password; only `readonly` sees the tables."
    else:
        fix = (
            "Check host, port and database, and that `tsm data-access repository-access enable` "
            "has been run."
        )
    return RepositoryError(f"The Repository at {settings.host}:{settings.port}: {words}.", fix)


def live_rows(database: Database) -> dict[str, str]:
    """By table, the condition for live, published content. The schema may change unannounced."""
    present = set(
        database.execute(
            "SELECT table_name::text, column_name::text FROM information_schema.columns "
            "WHERE table_schema = 'public' AND table_name = ANY(%s)",
            [[*_COLUMNS, *_OPTIONAL]],
        )
    )
    needed = [(table, name) for table, names in _COLUMNS.items() for name in names.split(", ")]
    needed += [("datasources", name) for name in _SOURCE_TESTS.split(", ")]
    if missing := next((column for column in needed if column not in present), None):
        raise RepositoryError(
            f"The Repository shows no column {'.'.join(missing)}.",
            "Connect as `readonly` to `workgroup`, or remove the Repository from the settings.",
        )
    live = {kind.repository_table: "true" for kind in CORE_KINDS.values()}
    for table, names in _OPTIONAL.items():
        if all((table, name) in present for name in names.split(", ")):
            live[table] = "true"
    live["datasources"] = _LIVE_SOURCE
    return {
        table: f"{test} AND a.is_deleted IS NOT TRUE" if (table, "is_deleted") in present else test
        for table, test in live.items()
    }


def _sites(database: Database, environment: Environment) -> dict[int, Site]:
    """By row id. A site that is named but not there is an error, for REST to explain."""
    rows = database.execute(
        "SELECT id, luid::text, name, coalesce(url_namespace, '') FROM sites "
        "WHERE status = 'active'"
    )
    row_ids = {Site(*site): row_id for row_id, *site in rows}
    chosen = choose(environment, list(row_ids))
    if absent := next((site for site in chosen if not site.id), None):
        raise RepositoryError(
            f"The Repository has no active site {absent.content_url!r}.",
            "Check the environment's sites, and that this is the same server's Repository.",
        )
    return {row_ids[site]: site for site in chosen}


def _digests(database: Database, live: dict[str, str]) -> list[tuple[Any, ...]]:
    """A count and a sum of 64-bit row hashes for each table, so that no row need be sent."""
    parts = (
        f"SELECT '{table}', count(*), sum(hashtextextended(ROW({columns})::text, 0)) "
        f"FROM {table} a WHERE {live.get(table, 'true')}"
        for table, columns in (_COLUMNS | _OPTIONAL).items()
        if table in _COLUMNS or table in live
    )
    return sorted(database.execute(" UNION ALL ".join(parts)))


def _inventories(
    database: Database, server: str, sites: dict[int, Site], live: dict[str, str]
) -> list[Inventory]:
    [(now,)] = database.execute(f"SELECT to_char(now() AT TIME ZONE 'UTC', {_UTC_TEXT})")
    projects = _projects(database, sites)
    refused = {
        name: f"The Repository shows no table {kind.repository_table} with the expected columns."
        for name, kind in KINDS.items()
        if kind.repository_table not in live
    }
    assets = {
        kind: _assets(database, kind, server, sites, live) for kind in KINDS if kind not in refused
    }
    return [
        Inventory(
            site,
            ServerListing(projects[n]),
            {kind: assets[kind][n] for kind in assets},
            now,
            refused,
        )
        for n, site in sites.items()
    ]


def _projects(database: Database, sites: dict[int, Site]) -> dict[int, list[Project]]:
    found = defaultdict(list)
    for site, *project in database.execute(
        "SELECT p.site_id, p.luid::text, p.name, parent.luid::text FROM projects p "
        "LEFT JOIN projects parent ON parent.id = p.parent_project_id "
        f"WHERE p.site_id = ANY(%s) AND {LIVE_PROJECT} ORDER BY p.id",
        [list(sites)],
    ):
        found[site].append(Project(*project))
    return found


def _assets(
    database: Database, kind: str, server: str, sites: dict[int, Site], live: dict[str, str]
) -> dict[int, ServerListing[ServerAsset]]:
    table, path = KINDS[kind].repository_table, KINDS[kind].rest_path
    details = f"""a.repository_url, greatest(ceil(a.size / 1048576.0), 1)::bigint,
        concat(a.content_version, '@', to_char(a.last_published_at, {_UTC_TEXT}))"""
    rows = database.execute(
        f"""
        SELECT a.site_id, a.id, a.luid::text, a.name, p.luid::text,
               u.luid::text, person.name, to_char(a.updated_at, {_UTC_TEXT}),
               {details if kind in CORE_KINDS else "'', NULL, '@'"}
        FROM {table} a
        LEFT JOIN projects_contents c
               ON c.content_id = a.id AND c.site_id = a.site_id AND c.content_type = '{kind}'
        LEFT JOIN projects p ON p.id = c.project_id AND {LIVE_PROJECT}
        LEFT JOIN users u ON u.id = a.owner_id
        LEFT JOIN system_users person ON person.id = u.system_user_id
        WHERE a.site_id = ANY(%s) AND {live[table]}
        """,
        [list(sites)],
    ).fetchall()
    pages = {n: f"{site_page(server, site.content_url)}/{path}/" for n, site in sites.items()}
    found: dict[int, dict[str, ServerAsset]] = {site: {} for site in sites}
    for site, number, luid, name, project, owner_id, owner, updated, slug, size, version in rows:
        url, known = f"{pages[site]}{number}", None if version == "@" else version
        found[site][luid] = ServerAsset(
            luid, kind, name, slug, project, owner_id, owner, updated, size, url, known
        )
    return {site: ServerListing(list(assets.values())) for site, assets in found.items()}
