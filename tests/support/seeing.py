"""Which rows a user sees, by the sandbox's own reading of the served model and its data."""

from dataclasses import replace

from console.sandbox.formulas import Viewer
from console.sandbox.rest.vizql import viewer_of
from console.sandbox.semantics import Semantics


def seen_by(sandbox, asset, name, field="order_id", **traits):
    """The sorted values of `field` on a sheet that `name` opens. A repeated row comes twice.

    A user of the site brings their own `full_name`, `domain` and `groups`; `traits` sets them.
    """
    asset = sandbox.estate.asset(asset)
    users = [u for u in sandbox.estate.users.values() if (u.name, u.site) == (name, asset.site)]
    viewer = replace(viewer_of(users[0]) if users else Viewer(name), **traits)
    semantics = Semantics(sandbox.live_content(asset).document())
    shown = semantics.fields[field]
    sql = f"SELECT {shown.sql} {semantics.rows_of([shown], viewer)} ORDER BY 1"
    return [value for (value,) in sandbox.query(asset, sql)]
