"""The Repository's tables of sites, projects and content."""

from console.sandbox.content import Link
from console.sandbox.estate import url_name
from console.sandbox.model import EPOCH, Asset, Project, Site, luid
from console.sandbox.repository.tables import Row, Rows, Server, Table, moment

# A workbook is there for the sources embedded in it.
_IN_DATASOURCES = ("workbook", "datasource")
_CONTENT = """id integer PRIMARY KEY, luid uuid, site_id integer, project_id integer,
    owner_id integer, name varchar, repository_url text, size bigint, created_at timestamp,
    updated_at timestamp, first_published_at timestamp, last_published_at timestamp,
    revision varchar, content_version integer, extracts_refreshed_at timestamp,
    extracts_incremented_at timestamp, data_engine_extracts boolean, modified_by_user_id integer"""


def _binned(server: Server, asset: Asset) -> str | None:
    return server.faults.binned_sources if asset.deleted and asset.kind == "datasource" else None


def has_rows(server: Server, item: Asset | Project) -> bool:
    if isinstance(item, Project):
        return item.id in server.estate.projects
    if item.kind not in _IN_DATASOURCES:
        return not item.deleted
    return _binned(server, item) != "removed"


def _project_number(server: Server, asset: Asset) -> int | None:
    if _binned(server, asset) == "unfiled":
        return None
    if asset.project:
        return asset.project.number
    # No row of `projects` has a negative id.
    return -asset.owner.number if server.faults.personal_space_project else None


@Table(
    "sites",
    Site,
    """id integer PRIMARY KEY, luid uuid, name varchar, url_namespace varchar, status varchar,
    updated_at timestamp""",
)
def _sites(_: Server, site: Site) -> Rows:
    status = "active" if site.active else "suspended"
    yield site.number, site.id, site.name, site.content_url, status, moment(0)


@Table(
    "projects",
    Project,
    """id integer PRIMARY KEY, luid uuid, site_id integer, name varchar, description text,
    parent_project_id integer, owner_id integer, state varchar, created_at timestamp,
    updated_at timestamp, controlled_permissions_enabled boolean,
    nested_projects_permissions_included boolean, controlling_permissions_project_id integer""",
)
def _projects(_: Server, project: Project) -> Rows:
    parent, controller = project.parent, project.controller
    yield (
        *(project.number, project.id, project.site.number, project.name, ""),
        *(parent and parent.number, project.owner.number, "active"),
        *(moment(project.created_at), moment(project.updated_at)),
        controller is not None,
        controller is not None and controller.lock == "LockedToProject",
        controller and controller.number,
    )


@Table(
    "projects_contents",
    Asset | Project,
    """id integer PRIMARY KEY, site_id integer, project_id integer, content_id integer,
    content_type varchar""",
)
def _projects_contents(server: Server, item: Asset | Project) -> Rows:
    if isinstance(item, Project):
        if item.parent:
            yield item.number, item.site.number, item.parent.number, item.number, "project"
    elif item.kind != "virtualconnection" and (project := _project_number(server, item)):
        yield item.number, item.site.number, project, item.number, item.kind


def _content_columns(server: Server, asset: Asset) -> Row:
    version, created = len(asset.revisions), moment(asset.created_at)
    incremental = asset.task is not None and asset.task.incremental
    refreshed = moment(asset.refreshed_at)
    return (
        *(asset.site.number, _project_number(server, asset), asset.owner.number),
        *(asset.name, asset.content_url, asset.content.size),
        *(created, moment(asset.updated_at), created, moment(asset.published_at)),
        *(f"{0.9 + version / 10:.1f}", version),
        *((None, refreshed) if incremental else (refreshed, None)),
        *(asset.content.has_extract, asset.revisions[-1].publisher.number),
    )


@Table(
    "workbooks",
    Asset,
    f"""{_CONTENT}, is_deleted boolean, is_private boolean, parent_workbook_id integer,
    display_tabs boolean, view_count integer""",
)
def _workbooks(server: Server, asset: Asset) -> Rows:
    if asset.kind == "workbook":
        own = asset.deleted or None, False, None, asset.view_rules is None, len(asset.views)
        yield asset.number, asset.id, *_content_columns(server, asset), *own


def _data_role(server: Server, site: Site) -> Row:
    """It looks like a published data source but for its `parent_type`, and REST lists none."""
    owner, at = next(iter(server.estate.everyone[site].members)), moment(EPOCH)
    return (
        *(site.number, luid(site.id, "data role"), site.number, None, owner.number),
        *("Postal Code", "PostalCode", 0, at, at, at, at, "1.0", 1, None, None, False, None),
        *("", "active", "hyper", None, None, True, None, "datarole", False),
    )


@Table(
    "datasources",
    Asset | Site,
    f"""{_CONTENT}, description text, state varchar, db_class varchar, db_name varchar,
    table_name varchar, connectable boolean, parent_workbook_id integer, parent_type varchar,
    is_certified boolean""",
)
def _datasources(server: Server, asset: Asset | Site) -> Rows:
    if isinstance(asset, Site):
        yield _data_role(server, asset)
        return
    if asset.kind not in _IN_DATASOURCES:
        return
    link = next(iter(asset.links), Link(""))
    state = "archived" if _binned(server, asset) == "archived" else "active"
    shared = (*_content_columns(server, asset), "", state, link.dbclass, link.database, None)
    if asset.kind == "datasource":
        yield asset.number, asset.id, *shared, True, None, None, False
    else:
        # The same number in both tables: ids overlap on a real server too.
        embedded = luid(asset.id, "embedded")
        yield asset.number, embedded, *shared, False, asset.number, "Workbook", False


@Table(
    "data_connections",
    Asset,
    """id integer PRIMARY KEY, luid uuid, site_id integer, owner_type varchar, owner_id integer,
    datasource_id integer, dbclass varchar, server text, port integer, dbname varchar,
    tablename varchar, username varchar, password boolean, has_extract boolean, keychain text,
    authentication varchar, updated_at timestamp""",
)
def _data_connections(server: Server, asset: Asset) -> Rows:
    for index, link in enumerate(asset.links if asset.kind in _IN_DATASOURCES else ()):
        yield (
            *(server.number(asset, index), asset.connection_id(index), asset.site.number),
            *(asset.kind.title(), asset.number, asset.number),
            *(link.dbclass, link.server, link.port if link.port.isdecimal() else None),
            *(link.database, None, link.username or None, link.embedded),
            *(asset.content.has_extract, None, None, moment(asset.updated_at)),
        )


@Table(
    "views",
    Asset,
    """id integer PRIMARY KEY, luid uuid, site_id integer, workbook_id integer, name varchar,
    repository_url text, sheettype varchar, state varchar, updated_at timestamp,
    is_deleted boolean""",
)
def _views(server: Server, book: Asset) -> Rows:
    for name in book.views:
        yield (
            *(server.number(book, name), book.view_id(name), book.site.number, book.number, name),
            *(f"{book.content_url}/{url_name(name)}", "view", "active"),
            *(moment(book.published_at), book.deleted or None),
        )
