"""A whole site's connections, from the Repository. Blocks."""

from console.tableau.edits import ConnectionLogin
from console.tableau.repository import Database

# By kind of asset. Those of any other kind are asked for by REST.
_TABLES = {"workbook": "workbooks", "datasource": "datasources"}


def site_connections(database: Database, site: int) -> dict[str, list[ConnectionLogin]]:
    """By the asset's LUID. The column `password` only says whether one is embedded."""
    found: dict[str, list[ConnectionLogin]] = {}
    for kind, table in _TABLES.items():
        rows = database.execute(
            f"""SELECT a.luid::text, c.luid::text, coalesce(c.dbclass, ''), coalesce(c.server, ''),
                   coalesce(c.port::text, ''), coalesce(c.username, ''), c.password
            FROM {table} a LEFT JOIN data_connections c ON c.owner_id = a.id AND c.owner_type = %s
            WHERE a.site_id = %s ORDER BY c.id""",
            [kind.title(), site],
        )
        for asset, *login in rows:
            logins = found.setdefault(asset, [])
            if login[0]:
                logins.append(ConnectionLogin(*login))
    return found
