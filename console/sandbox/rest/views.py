"""Views, and how often content has been opened."""

from console.sandbox.estate import url_name
from console.sandbox.markup import tag
from console.sandbox.model import DAY, Asset
from console.sandbox.replies import ApiError, Reply, json_reply, stamp, xml_reply
from console.sandbox.rest.call import Call
from console.sandbox.rest.listing import Keys, paged
from console.sandbox.rest.routes import READ, SITE, WORKBOOKS, Route

View = tuple[Asset, str]

_PERIODS = {"TwoWeeks": 14, "OneMonth": 30, "ThreeMonths": 91, "TwelveMonths": 365}


def _hits(view: View) -> int:
    return sum(visit.count for visit in view[0].visits if visit.view == view[1])


_KEYS: Keys[View] = {
    "name": lambda view: view[1],
    "createdAt": lambda view: view[0].created_at,
    "updatedAt": lambda view: view[0].published_at,
    "workbookName": lambda view: view[0].name,
    "hitsTotal": _hits,
}


def _record(call: Call, view: View, *, alone: bool) -> str:
    """A view `alone` is outside the record of its workbook, so it names that."""
    book, name = view
    url = f"{book.content_url}/sheets/{url_name(name)}"
    attributes, children = {"id": book.view_id(name), "name": name, "contentUrl": url}, []
    if alone:
        attributes |= {"createdAt": stamp(book.created_at), "updatedAt": stamp(book.published_at)}
        attributes["sheetType"] = "view"
        children = [tag("workbook", {"id": book.id}), tag("owner", {"id": book.owner.id})]
        children += [tag("project", {"id": book.project.id}) if book.project else "", tag("tags")]
    if (counted := call.flag("includeUsageStatistics")) or (alone and "_all_" in call.fields):
        children.append(tag("usage", {"totalViewCount": _hits(view) if counted else 0}))
    return tag("view", attributes, *children)


def views_of(call: Call, book: Asset) -> str:
    return tag("views", None, *(_record(call, (book, name), alone=False) for name in book.views))


@Route("GET", WORKBOOKS + "/{asset}/views", "views", READ, scope_since=(3, 27))
async def workbook_views(call: Call) -> Reply:
    return xml_reply(views_of(call, call.asset()))


@Route("GET", SITE + "/views", "site_views", READ, since=(2, 2))
async def site_views(call: Call) -> Reply:
    def visible() -> list[View]:
        books = (x for x in call.backend.estate.indexed() if x.site is call.site and not x.hidden)
        views = ((book, name) for book in books for name in book.views)
        return [view for view in views if call.user.is_admin or call.may(view[0], "Read", view[1])]

    return paged(call, "views", visible, lambda view: _record(call, view, alone=True), _KEYS)


@Route("GET", SITE + "/views/{view}", "view", READ, since=(3, 0))
async def view(call: Call) -> Reply:
    return xml_reply(_record(call, call.view(), alone=True))


@Route("GET", "/api/-/content/usage-stats/{kind:workbook|datasource}s/{asset}", "usage", READ)
async def usage(call: Call) -> Reply:
    if not call.backend.cloud:
        raise ApiError(404003, "Unknown resource specified in URI.")
    visits, now = call.asset().visits, call.backend.estate.now()
    recent = {
        f"hitsLast{name}Total": sum(x.count for x in visits if now - x.at <= days * DAY)
        for name, days in _PERIODS.items()
    }
    return json_reply({"hitsTotal": sum(visit.count for visit in visits)} | recent)
