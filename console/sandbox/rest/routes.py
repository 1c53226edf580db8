"""Declares a route on its handler: where it is, since which version, and who may call it."""

from dataclasses import KW_ONLY, dataclass, field

from console.sandbox.backend import Version
from console.sandbox.faults import OPERATIONS
from console.sandbox.rest.call import Handler

API = "/api/{version}"
SITE = API + "/sites/{site}"
WORKBOOKS = SITE + "/{kind:workbook}s"
DATASOURCES = SITE + "/{kind:datasource}s"
ASSET = SITE + "/{kind:workbook|datasource}s/{asset}"
READ = "content:read"

# By path, then by method.
ROUTES: dict[str, dict[str, "Route"]] = {}


@dataclass
class Route:
    method: str
    path: str
    # The name by which faults pick its requests and the traffic counts them.
    operation: str
    # What a connected app's JWT must list. None: any will do. `{kind}` is the one in the URL.
    scope: str | None = None
    _: KW_ONLY
    since: Version = (2, 0)
    # Before this version the scope does not exist, so no connected app gets in.
    scope_since: Version = (2, 0)
    public: bool = False
    admin: bool = False
    on_cloud: bool = True
    handler: Handler = field(init=False)

    def __call__(self, handler: Handler) -> Handler:
        self.handler = handler
        ROUTES.setdefault(self.path, {})[self.method] = self
        OPERATIONS.add(self.operation)
        return handler
