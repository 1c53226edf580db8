"""Every table that has a `TableSpec`, by the name of its command and its screen."""

from console.client.tables import access, history, holds, pulls, refreshes, today, writes

TABLES = {
    "today": today.TODAY,
    "history": pulls.HISTORY,
    "refreshes": refreshes.REFRESHES,
    "refresh-causes": refreshes.CAUSES,
    "stale": refreshes.STALE,
    "broken": history.BROKEN,
    "connections": history.CONNECTIONS,
    "revisions": history.REVISIONS,
    "holds": holds.HOLDS,
    "who": access.WHO,
    "access": access.ACCESS,
    "users": access.USERS,
    "writes": writes.WRITES,
}
