"""Publishing a whole data source. The preview that comes back is sent with `SendPush`."""

from typing import ClassVar

from console.client.protocol import Call, Role
from console.client.pushes import Preview


class PreviewPublish(Call[Preview], frozen=True, kw_only=True):
    """Changes nothing. A pusher may publish to a saved target; a new target takes an admin."""

    role: ClassVar[Role] = "pusher"
    # From `client.upload`: a .tdsx or a .hyper file.
    upload: str
    upload_name: str
    # A saved target to publish to, or the name to save a new one under.
    target: str | None = None
    # Where to publish, unless `target` is saved and says so.
    environment: str | None = None
    site: str | None = None
    project: str | None = None
    # Unset: the file's name.
    datasource: str | None = None
    # The entitlement table, and how a new target treats it.
    table: str | None = None
    key: list[str] = []
    user_column: str | None = None
    # Someone has seen in Tableau that the model which `build --secure` wrote hides rows.
    model_checked: bool = False
    # Download the data source as the baseline, whatever its size.
    read_baseline: bool = False
    ticket: str = ""
