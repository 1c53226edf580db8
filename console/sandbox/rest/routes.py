"""Every route, with the first REST version that has it and who may call it."""

from dataclasses import dataclass

from console.sandbox.backend import Version
from console.sandbox.faults import Operation
from console.sandbox.rest import catalog, downloads, signin, updates, uploads, vizql
from console.sandbox.rest.call import Handler


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    operation: Operation
    handler: Handler
    # What a connected app's JWT must list. None: any will do. `{kind}` is the one in the URL.
    scope: str | None = None
    since: Version = (2, 0)
    # Before this version the scope does not exist, so no connected app gets in.
    scope_since: Version = (2, 0)
    public: bool = False
    admin: bool = False


_API = "/api/{version}"
_SITE = _API + "/sites/{site}"
_ASSET = _SITE + "/{kind:workbook|datasource}s/{asset}"
_READ = "content:read"
_DOWNLOAD = "{kind}s:download"
_VIZQL = "/api/v1/vizql-data-service"
_VIZQL_SCOPE = "viz_data_service:read"
_UPLOAD = "file_uploads:create"


def _update(path: str) -> Route:
    path = f"{_SITE}/datasources/{{asset}}{path}"
    return Route("PATCH", path, "update", updates.update, "hyper_data:update", (3, 12), (3, 27))


ROUTES = (
    Route("GET", _ASSET + "/content", "download", downloads.download, _DOWNLOAD),
    Route("GET", _SITE + "/{kind:workbook}s", "workbooks", catalog.assets, _READ, (2, 3)),
    Route("GET", _SITE + "/{kind:datasource}s", "datasources", catalog.assets, _READ),
    Route("GET", _SITE + "/{kind:workbook}s/{asset}", "workbook", catalog.asset, _READ),
    Route("GET", _SITE + "/{kind:datasource}s/{asset}", "datasource", catalog.asset, _READ),
    Route("GET", _ASSET + "/connections", "connections", catalog.connections, _READ, (2, 3)),
    Route("GET", _ASSET + "/revisions", "revisions", catalog.revisions, _READ, (2, 3)),
    Route(
        "GET", _ASSET + "/revisions/{revision}/content", "download", downloads.download, _DOWNLOAD
    ),
    Route("GET", _API + "/server{i:[iI]}nfo", "serverinfo", signin.server_info, public=True),
    Route("POST", _API + "/auth/signin", "signin", signin.sign_in, public=True),
    Route("POST", _API + "/auth/signout", "signout", signin.sign_out),
    Route(
        "POST",
        _API + "/auth/switchSite",
        "switch_site",
        signin.switch_site,
        "sites:switch",
        since=(2, 6),
        scope_since=(3, 27),
    ),
    Route("GET", _API + "/sites", "sites", catalog.sites, "sites:read"),
    Route("GET", _SITE, "site", catalog.site, "sites:read"),
    Route("GET", _SITE + "/projects", "projects", catalog.projects, _READ),
    Route(
        "GET",
        _SITE + "/projects/{id}/permissions",
        "project",
        catalog.project_permissions,
        "permissions:read",
    ),
    Route("GET", _SITE + "/{kind:workbook}s/{asset}/views", "views", catalog.views, _READ),
    Route("GET", _SITE + "/users", "users", catalog.users, "users:read", admin=True),
    Route("GET", _SITE + "/users/{id}", "user", catalog.user, "users:read"),
    Route("GET", _SITE + "/groups", "groups", catalog.groups, "groups:read", admin=True),
    Route(
        "GET",
        _SITE + "/tasks/extractRefreshes",
        "tasks",
        catalog.refresh_tasks,
        "tasks:read",
        (2, 6),
    ),
    Route("POST", _SITE + "/fileUploads", "upload_start", uploads.start, _UPLOAD),
    Route("PUT", _SITE + "/fileUploads/{id}", "upload_append", uploads.append, _UPLOAD),
    Route("POST", _SITE + "/{kind:datasource}s", "publish", uploads.publish, "datasources:create"),
    _update("/data"),
    _update("/connections/{connection}/data"),
    Route("GET", _SITE + "/jobs/{id}", "job", updates.job, "jobs:read", admin=True),
    Route("POST", _VIZQL + "/query-datasource", "vizql", vizql.query, _VIZQL_SCOPE),
    Route("POST", _VIZQL + "/read-metadata", "vizql", vizql.read_metadata, _VIZQL_SCOPE),
)
