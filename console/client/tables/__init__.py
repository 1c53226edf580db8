"""Every table that has a `TableSpec`, by the name of its command and its screen."""

from console.client.tables import holds, pulls

TABLES = {
    "history": pulls.HISTORY,
    "holds": holds.HOLDS,
}
