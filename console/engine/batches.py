"""Lists the actions and the kinds of the writes that have several steps."""

from console.access.stored import AccessReader
from console.content.moves import move_action
from console.content.owners import CHOWN
from console.content.repoint import REPOINT
from console.content.repoint_plan import conclude_repoint
from console.engine.undo_push import rollback_action
from console.offboard import accounts
from console.offboard.rows import row_actions
from console.offboard.verdict import conclude_offboarding
from console.push.service import PushService
from console.refreshes.starting import REFRESH
from console.writes.actions import BatchContext, BatchKind
from console.writes.batch import write_kinds
from console.writes.batch_report import by_its_steps


def open_batches(pushes: PushService, access: AccessReader) -> BatchContext:
    """Both sets of names are stored in the trail, so they never change."""
    parts = pushes.context
    actions = {"chown": CHOWN, "move": move_action(access), "repoint": REPOINT}
    actions |= {"refresh": REFRESH, "rollback": rollback_action(parts)}
    actions |= accounts.ACTIONS | row_actions(pushes.revocations)
    kinds = {
        "chown": BatchKind(by_its_steps),
        "move": BatchKind(by_its_steps),
        "repoint": BatchKind(conclude_repoint),
        "offboard": BatchKind(conclude_offboarding, resumes=True),
        "refresh": BatchKind(by_its_steps),
        "undo": BatchKind(by_its_steps),
    }
    context = BatchContext(
        parts.config, parts.store, parts.gateways, parts.activity, actions, kinds
    )
    parts.writes.journal.kinds |= write_kinds(context)
    return context
