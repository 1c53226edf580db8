"""Questions about a preview, the past, or what a table holds now."""

from console.push.audit.changes import page_changes
from console.push.audit.current import current_rows
from console.push.audit.keys import keys_of
from console.push.audit.past import access

__all__ = ["access", "current_rows", "keys_of", "page_changes"]
