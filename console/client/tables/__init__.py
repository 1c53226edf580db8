"""Every table that has a `TableSpec`, by the name of its command and its screen."""

from console.client.tables import access, holds, pulls, writes

TABLES = {
    "history": pulls.HISTORY,
    "holds": holds.HOLDS,
    "who": access.WHO,
    "access": access.ACCESS,
    "users": access.USERS,
    "writes": writes.WRITES,
}
