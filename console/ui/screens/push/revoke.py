"""Urgent revocation: name the user, see what goes, confirm."""

from typing import ClassVar

from msgspec.structs import replace
from textual.app import ComposeResult

from console.client.holds import Revocation, Revoke, TableRevocation
from console.client.pushes import Preview, SendOptions
from console.client.targets import ListTargets, TargetState
from console.errors import InputError
from console.text import counted
from console.ui.kit.dialogs import Dialog
from console.ui.kit.fields import Choice, FormField, TextField
from console.ui.kit.host import Host
from console.ui.kit.keys import Key
from console.ui.kit.reader import Fact, Label, Paragraph, facts
from console.ui.kit.rows import TableColumn
from console.ui.kit.table import Table
from console.ui.kit.text import BAD, MUTED, STRONG, WARNING, block, joined, line, state
from console.ui.screens.push.formatting import LOSS, quoted, values_of
from console.ui.screens.push.page import PushingPage, Summary, agrees, read_only_reason
from console.ui.screens.push.preparing import prepare
from console.ui.screens.push.progress import PREVIEW_STAGES, SEND_STAGES, StageProgress
from console.ui.screens.push.result import send
from console.ui.screens.push.runs import SentPush

_EVERYWHERE = "every target"
_NO_MATCH = "No known row has this user. Check the name, or press F to hold it out all the same."
_TAKE_MATCH = "On a near match: preview that name instead"
_INTRODUCTION = (
    "Takes this user's rows away now, and keeps them out of every later push until the hold is "
    "released. A preview comes first."
)


class RevokeForm(Dialog[None]):
    KEYS: ClassVar[list[Key]] = [
        Key("enter", "accept", "In the form: show what this user would lose", "preview"),
        Key("tab", "next_pane", "Next field", "next field", movement=True),
    ]

    def __init__(self, target: str | None = None) -> None:
        super().__init__("Revoke a user")
        self._target = target
        self._user = TextField(placeholder="user name, or several with commas")
        self._scope = Choice([_EVERYWHERE, f"only {target}"] if target else [_EVERYWHERE])
        self._reason = TextField(placeholder="for the audit trail")

    def body(self) -> ComposeResult:
        yield Label(line(_INTRODUCTION, MUTED), classes="paragraph")
        yield FormField("User", self._user)
        yield FormField("From", self._scope)
        yield FormField("Reason", self._reason)

    def action_accept(self) -> None:
        if not (user := self._user.value.strip(" ,")):
            self.set_focus(self._user)
            raise InputError("Type the user's name, or press Esc to cancel.")
        targets = [self._target] if self._target and self._scope.value != _EVERYWHERE else []
        options = SendOptions(reason=self._reason.value.strip() or None)
        users = [name.strip() for name in user.split(",") if name.strip()]
        app, call = self.app, Revoke(users=users, targets=targets, options=options)
        self.close()
        app.attempt(app.top, lambda: preview_revocation(app, call))


async def preview_revocation(app: Host, call: Revoke) -> None:
    async def try_it(ticket: str) -> tuple[Revocation, list[TargetState]]:
        trial = await app.client.call(replace(call, dry_run=True, ticket=ticket))
        return trial, await app.client.call(ListTargets())

    if found := await prepare(app, try_it):
        trial, targets = found
        chosen = [target for target in targets if not call.targets or target.name in call.targets]
        app.push_screen(RevokeScreen(call, trial, chosen))


class RevokeScreen(PushingPage):
    TITLE = "Revoke"
    KEYS: ClassVar[list[Key]] = [
        Key("enter", "send", "Revoke, after a confirmation", "revoke", "pusher"),
        Key("enter", "take_match", _TAKE_MATCH, "take this name", "pusher"),
        Key("F", "force", "Hold the name although no known row has it", "hold anyway", "pusher"),
    ]

    def __init__(self, call: Revoke, trial: Revocation, targets: list[TargetState]) -> None:
        super().__init__()
        self._call = call
        self._targets = targets
        self._is_refused = trial.unmatched == trial.users
        # A table that was pushed to without a target is known only from its preview.
        places: list[TargetState | Preview] = [*targets]
        places += [result.preview for result in trial.results if result.preview]
        self._production = sorted({place.environment for place in places if place.production})
        environments = {place.environment for place in places}
        self.subject = trial.user
        self.environment = environments.pop() if len(environments) == 1 else None
        self._summary = Summary("Nothing is sent yet", _describe(call, trial, self._is_refused))
        name: TableColumn[str] = TableColumn("Name", lambda name: quoted([name]), 20, grow=1)
        self._matches = Table("Near matches", [name], str)
        self._matches.set_rows(trial.near_matches)
        self._matches.display = self._is_refused and bool(trial.near_matches) and not call.users[1:]
        self.set_class(not self._matches.display, "alone")

    def body(self) -> ComposeResult:
        yield self._summary
        yield self._matches

    def on_mount(self) -> None:
        self.set_focus(self._matches if self._matches.display else self._summary)

    def offers(self, action: str) -> bool:
        wanted = {
            "send": not self._is_refused,
            "force": self._is_refused,
            "take_match": self._matches.display,
        }
        return wanted.get(action, True)

    async def action_send(self) -> None:
        await self._ask_and_send(self._call, "Take away the rows of {} and hold them out of {}?")

    async def action_force(self) -> None:
        forced = replace(self._call, options=replace(self._call.options, force=True))
        await self._ask_and_send(forced, "No known row has {}. Hold that name out of {} anyway?")

    def action_take_match(self) -> None:
        if (name := self._matches.current) is None:
            return
        app, call = self.app, replace(self._call, users=[name])
        self.close()
        app.attempt(app.top, lambda: preview_revocation(app, call))

    async def _ask_and_send(self, call: Revoke, question: str) -> None:
        title, client = f"Revocation of {self.subject}", self.app.client
        asked = line(question.format(quoted(call.users), _scope(call)))
        if await agrees(self.app, title, asked, "revoke", self._production):
            names = [target.name for target in self._targets]
            run = SentPush(
                title, names, self.environment, StageProgress(PREVIEW_STAGES + SEND_STAGES)
            )
            send(self.app, run, lambda: client.call(replace(call, ticket=run.progress.ticket)))


def _scope(call: Revoke) -> str:
    return ", ".join(call.targets) or _EVERYWHERE


def _describe(call: Revoke, trial: Revocation, is_refused: bool) -> list[Paragraph]:
    near = line(f"{quoted(trial.near_matches)}, which will keep their rows", WARNING)
    left_out = f"{quoted(trial.unmatched)}, as no known row has that name"
    content: list[Paragraph] = [
        *facts(
            Fact("Stopped", is_refused and line(_NO_MATCH, BAD)),
            Fact("User", line(quoted(call.users), STRONG)),
            Fact("Left out", not is_refused and trial.unmatched and line(left_out, BAD)),
            Fact("Hold", not is_refused and f"on {_scope(call)}, until released"),
            Fact("Reason", call.options.reason),
            Fact("Near matches", not is_refused and trial.near_matches and near),
        ),
    ]
    content += [Fact("Remains", block(each.sentence, BAD)) for each in trial.remaining]
    for result in trial.results:
        content += ["", Fact("Target", line(result.target or "unnamed", STRONG))]
        if result.preview:
            content += _losses(result, result.preview)
        else:
            content.append(Fact("Outcome", joined(state(result.state), block(result.message))))
    unchecked = [Fact("Not checked", line(each.sentence, MUTED)) for each in trial.not_checked]
    return [*content, "", *unchecked] if unchecked else content


def _losses(result: TableRevocation, preview: Preview) -> list[Fact]:
    rows = [row for change in preview.revocations for row in change.losses]
    values = [values_of(row, preview.columns, preview.user_column) for row in rows]
    if result.user_rows is None:
        loses = line("Every row with this name. Without a baseline they cannot be listed.")
    elif result.user_rows and not result.other_held_rows and values:
        listed = ", ".join([*values, "…"] if result.user_rows > len(values) else values)
        loses = line(f"{counted(result.user_rows, 'row')}: {listed}", LOSS)
    else:
        loses = (
            line(counted(result.user_rows, "row"), LOSS)
            if result.user_rows
            else line("no known row", MUTED)
        )
    stays = f"{read_only_reason(preview.environment)} The hold is placed, but these rows stay."
    return [
        *facts(Fact("Read-only", preview.read_only and line(stays, BAD))),
        Fact("Loses", loses),
        *facts(Fact("Also affects", line(quoted(result.affected), BAD))),
        Fact("Table", f"{preview.table} of {preview.datasource} in {preview.environment}"),
        Fact("Baseline", preview.baseline.description),
        *(Fact("Warning", block(warning, WARNING)) for warning in preview.warnings),
    ]
