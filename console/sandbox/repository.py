"""Keeps a PostgreSQL database in step with the estate, as Tableau Server's Repository."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from console.sandbox.content import Link
from console.sandbox.estate import Estate, luid
from console.sandbox.faults import Faults
from console.sandbox.model import Asset, Item, Project, Site, User
from console.sandbox.postgres import Database

Row = tuple[object, ...]

_CONTENT = """id integer PRIMARY KEY, luid uuid, site_id integer, project_id integer,
    owner_id integer, name varchar, repository_url text, size bigint, created_at timestamp,
    updated_at timestamp, first_published_at timestamp, last_published_at timestamp,
    revision varchar, content_version integer, extracts_refreshed_at timestamp,
    data_engine_extracts boolean, modified_by_user_id integer"""
# The first column of each holds the item's number, by which its rows are replaced.
_TABLES = {
    "sites": """id integer PRIMARY KEY, luid uuid, name varchar, url_namespace varchar,
        status varchar, updated_at timestamp""",
    "system_users": """id integer PRIMARY KEY, name varchar, friendly_name varchar, email varchar,
        domain_id integer, admin_level integer, hashed_password varchar""",
    "users": """id integer PRIMARY KEY, luid uuid, site_id integer, system_user_id integer,
        site_role_id integer, login_at timestamp""",
    "projects": """id integer PRIMARY KEY, luid uuid, site_id integer, name varchar,
        description text, parent_project_id integer, owner_id integer, state varchar,
        created_at timestamp, updated_at timestamp""",
    "projects_contents": """id integer PRIMARY KEY, site_id integer, project_id integer,
        content_id integer, content_type varchar""",
    "workbooks": _CONTENT + ", is_deleted boolean, is_private boolean, parent_workbook_id integer",
    "datasources": _CONTENT
    + """, description text, state varchar, db_class varchar, db_name varchar, table_name varchar,
        connectable boolean, parent_workbook_id integer, parent_type varchar,
        is_certified boolean""",
    "data_connections": """id integer PRIMARY KEY, luid uuid, site_id integer, owner_type varchar,
        owner_id integer, datasource_id integer, dbclass varchar, server text, port integer,
        dbname varchar, tablename varchar, username varchar, password boolean,
        has_extract boolean, keychain text""",
}
_ROLES = ("ServerAdministrator", "SiteAdministratorCreator", "Creator", "Explorer", "Viewer")


def _time(seconds: int | None) -> datetime | None:
    """With a fraction of a second, which REST cuts off."""
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds + 0.25, UTC).replace(tzinfo=None)


class RepositoryMirror:
    """`database` is the owner's login; `readonly_password` is that of the user `readonly`."""

    def __init__(
        self, estate: Estate, faults: Faults, database: Database, readonly_password: str
    ) -> None:
        self.database = database
        self.readonly_password = readonly_password
        self._estate = estate
        self._faults = faults
        self._connection = database.connect()
        for name, columns in _TABLES.items():
            self._connection.execute(f"CREATE TABLE {name} ({columns})")
        self._connection.execute("CREATE TABLE site_roles (id integer PRIMARY KEY, name varchar)")
        for role in enumerate(_ROLES):
            self._connection.execute("INSERT INTO site_roles VALUES (%s, %s)", role)
        self._connection.execute("GRANT SELECT ON ALL TABLES IN SCHEMA public TO readonly")
        with estate.lock:
            groups = estate.sites, estate.users, estate.projects, estate.all_assets
            self._mirror([item for group in groups for item in group.values()])
            estate.listeners.append(self._mirror)
        self._connection.execute("ANALYZE")

    def close(self) -> None:
        with self._estate.lock:
            self._estate.listeners.remove(self._mirror)
        self._connection.close()

    @contextmanager
    def outage(self) -> Iterator[None]:
        """`readonly` is thrown out and cannot connect. The mirror stays in step."""
        name = self.database.name
        self.database.execute(f"REVOKE CONNECT ON DATABASE {name} FROM PUBLIC")
        self.database.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
            "WHERE usename = 'readonly' AND datname = current_database()"
        )
        try:
            yield
        finally:
            self.database.execute(f"GRANT CONNECT ON DATABASE {name} TO PUBLIC")

    def _mirror(self, items: list[Item]) -> None:
        """One transaction for each change of the estate, so a snapshot never sees half of one."""
        items = list(dict.fromkeys(items))
        rows: dict[str, list[Row]] = {name: [] for name in _TABLES}
        for item in items:
            for table, row in self._rows(item):
                rows[table].append(row)
        numbers = ",".join(str(item.number) for item in items)
        deletions = (f"DELETE FROM {table} WHERE id = ANY('{{{numbers}}}')" for table in _TABLES)
        with self._connection.transaction(), self._connection.cursor() as cursor:
            cursor.execute(";".join(deletions))
            for table in (table for table in _TABLES if rows[table]):
                with cursor.copy(f"COPY {table} FROM STDIN") as copy:
                    for row in rows[table]:
                        copy.write_row(row)

    def _rows(self, item: Item) -> Iterator[tuple[str, Row]]:
        if isinstance(item, Site):
            status = "active" if item.active else "suspended"
            yield "sites", (item.number, item.id, item.name, item.content_url, status, _time(0))
        elif isinstance(item, User):
            yield from _user_rows(item)
        elif isinstance(item, Project):
            if item.id in self._estate.projects:
                yield from _project_rows(item)
        else:
            yield from self._asset_rows(item)

    def _asset_rows(self, asset: Asset) -> Iterator[tuple[str, Row]]:
        workbook, number, site = asset.kind == "workbook", asset.number, asset.site.number
        binned = self._faults.binned_sources if asset.deleted and not workbook else None
        if binned == "removed":
            return
        project = asset.project.number if asset.project else None
        if project is None and self._faults.personal_space_project:
            project = -asset.owner.number  # No row of `projects` has a negative id.
        if project and binned != "unfiled":
            yield "projects_contents", (number, site, project, number, asset.kind)
        shared = _content_columns(asset, None if binned == "unfiled" else project)
        link = next(iter(asset.content.links()), Link(""))
        dbclass, server, name = link.dbclass, link.server, link.database
        state = "archived" if binned == "archived" else "active"
        described = ("", state, dbclass, name, None, not workbook)
        if workbook:
            yield "workbooks", (number, asset.id, *shared, asset.deleted or None, False, None)
            # The same number in both tables: ids overlap on a real server too.
            embedded = luid(asset.id, "embedded")
            yield "datasources", (number, embedded, *shared, *described, number, "Workbook", False)
        else:
            yield "datasources", (number, asset.id, *shared, *described, None, None, False)
        owner = (number, luid(asset.id, "connection", 0), site, asset.kind.title(), number, number)
        login = (dbclass, server, None, name, None, None, False, asset.content.has_extract, None)
        yield "data_connections", owner + login


def _content_columns(asset: Asset, project: int | None) -> Row:
    version, created = len(asset.revisions), _time(asset.created_at)
    return (
        asset.site.number,
        project,
        asset.owner.number,
        asset.name,
        asset.content_url,
        asset.content.size,
        created,
        _time(asset.updated_at),
        created,
        _time(asset.published_at),
        f"{0.9 + version / 10:.1f}",
        version,
        _time(asset.refreshed_at),
        asset.content.has_extract,
        asset.revisions[-1].publisher.number,
    )


def _user_rows(user: User) -> Iterator[tuple[str, Row]]:
    level = 10 if user.role == "ServerAdministrator" else 0
    role = _ROLES.index(user.role) if user.role in _ROLES else None
    yield "system_users", (user.number, user.name, user.full_name, user.email, 1, level, "x")
    yield "users", (user.number, user.id, user.site.number, user.number, role, None)


def _project_rows(project: Project) -> Iterator[tuple[str, Row]]:
    number, site = project.number, project.site.number
    parent = project.parent.number if project.parent else None
    times = _time(project.created_at), _time(project.updated_at)
    named = (number, project.id, site, project.name, "")
    yield "projects", (*named, parent, project.owner.number, "active", *times)
    if parent:
        yield "projects_contents", (number, site, parent, number, "project")
