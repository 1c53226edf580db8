"""How often content has been opened, by REST and from the Repository."""

from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from console.tableau import replies
from console.tableau.errors import UnsupportedError
from console.tableau.link import Channel
from console.tableau.listing import Pages
from console.tableau.records import ServerListing
from console.tableau.replies import NS, Element
from console.tableau.wire import HttpAttempt

if TYPE_CHECKING:
    from console.tableau.repository import Database

# The days that each of Tableau Cloud's recent counts spans.
_PERIODS = {"TwoWeeks": 14, "OneMonth": 30, "ThreeMonths": 90, "TwelveMonths": 365}
_PUBLISHED = "coalesce(a.last_published_at, a.updated_at)::text"


class ViewCount(NamedTuple):
    workbook_id: str
    view_id: str
    # For all time. None if the reply has no count.
    views: int | None
    updated_at: str | None


class Visits(NamedTuple):
    """What the Repository holds of one asset."""

    asset_id: str
    # None for a data source, whose count shrinks with the history of events.
    views: int | None
    last_viewed: str | None
    published_at: str | None


def read_view(view: Element) -> ViewCount:
    usage = view.find(f"{NS}usage")
    return ViewCount(
        str(view.findall(f"{NS}workbook")[0].attrib["id"]),
        str(view.attrib["id"]),
        None if usage is None else int(usage.attrib["totalViewCount"]),
        replies.moment(view.get("updatedAt")),
    )


async def view_counts(channel: Channel) -> ServerListing[ViewCount]:
    """Without the flag, a server may still give counts, but all of them are 0."""
    return await Pages(channel).all("view", read_view, includeUsageStatistics="true")


async def recent_views(channel: Channel, workbook_id: str) -> dict[int, int]:
    """Tableau Cloud's counts, by the days that they span. The reply's shape is not documented."""

    def ask(call: HttpAttempt) -> dict[int, int]:
        if not call.login.is_connected_app:
            url = f"{call.route.server}/api/-/content/usage-stats/workbooks/{workbook_id}"
            body = call.send("GET", url, headers={"Accept": "application/json"}).content
            with suppress(msgspec.DecodeError, LookupError, TypeError, ValueError):
                reply = msgspec.json.decode(body)
                return {days: int(reply[f"hitsLast{n}Total"]) for n, days in _PERIODS.items()}
        raise UnsupportedError("Recent counts cannot be read.", "tabops counts from now on.")

    return await channel.call(ask)


def repository_visits(database: "Database", site: int) -> list[Visits]:
    """`workbooks.view_count` is the number of its sheets, so it is not used."""
    rows = database.execute(
        f"""SELECT a.luid::text, coalesce(s.views, 0), s.latest::text, {_PUBLISHED}
        FROM workbooks a LEFT JOIN (
            SELECT v.workbook_id, sum(s.nviews)::bigint AS views, max(s.time) AS latest
            FROM views_stats s JOIN views v ON v.id = s.view_id
            WHERE v.site_id = %(site)s GROUP BY v.workbook_id
        ) s ON s.workbook_id = a.id WHERE a.site_id = %(site)s
        UNION ALL
        SELECT a.luid::text, NULL, s.last_access_time::text, {_PUBLISHED}
        FROM datasources a LEFT JOIN _datasources_stats s ON s.datasource_id = a.id
        WHERE a.site_id = %(site)s AND a.parent_workbook_id IS NULL""",
        {"site": site},
    )
    return [Visits(luid, views, *map(replies.moment, times)) for luid, views, *times in rows]
