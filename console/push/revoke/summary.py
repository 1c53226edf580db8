"""Says how a revocation ended. It is called revoked only when that was seen."""

from dataclasses import dataclass, field

from console.client.holds import (
    RemainingAccess,
    Revocation,
    Revoke,
    TableRevocation,
    UncheckedContent,
)
from console.client.pushes import State
from console.errors import RefusedError
from console.push.plan.guards import near_matches_note
from console.push.plan.locate import LocatedSource
from console.text import counted, plain_line

_WORST_FIRST: tuple[State, ...] = (
    *("failed", "refused", "previewed", "unverified", "verified", "unchanged"),
)
_MOST_LISTED = 20
_HELD = "held out until `tabops release`"


@dataclass
class Report:
    call: Revoke
    # Those for whom it went ahead, and those among them whom no known row has.
    users: list[str] = field(default_factory=list)
    unknown_users: list[str] = field(default_factory=list)
    unmatched: list[str] = field(default_factory=list)
    near_matches: list[str] = field(default_factory=list)
    results: list[TableRevocation] = field(default_factory=list)
    remaining: list[RemainingAccess] = field(default_factory=list)
    not_checked: list[UncheckedContent] = field(default_factory=list)
    has_tables: bool = True
    lacks_baseline: bool = False

    def note_unsecured(self, source: LocatedSource) -> None:
        """A source that restricts nobody counts against a revocation only if it was named."""
        reason = "it has no security filter, so everyone who can open it sees every row"
        if self.call.targets:
            self.remaining += [
                RemainingAccess(
                    user=user,
                    environment=source.environment,
                    datasource=source.name,
                    is_certain=True,
                    reason=reason,
                    advice="Publish it with a user filter, or take away their permission to it.",
                )
                for user in self.users
            ]
        else:
            self.not_checked.append(
                UncheckedContent(
                    environment=source.environment,
                    kind="datasource",
                    project=source.project,
                    name=source.name,
                    reason=reason,
                )
            )


def failure(target: str | None, message: str) -> TableRevocation:
    return TableRevocation(state="failed", message=message, exit_code=1, target=target)


def refusal(report: Report) -> Revocation:
    """None of the names is known."""
    message, exit_code = _unmatched(report), RefusedError.exit_code
    if not report.has_tables:
        message, exit_code = (
            "There is no target to revoke from. Add one with `tabops target add`.",
            2,
        )
    return _revocation(report, "refused", [message], exit_code)


def outcome(report: Report) -> Revocation:
    results = report.results
    report.remaining = sorted(dict.fromkeys(report.remaining), key=lambda r: not r.is_certain)
    states = {result.state for result in results}
    state: State = next((each for each in _WORST_FIRST if each in states), "unchanged")
    codes = [3 if each.state == "refused" else 1 for each in results if each.exit_code]
    lines = [each.sentence for each in report.remaining[:_MOST_LISTED]]
    if more := report.remaining[_MOST_LISTED:]:
        lines.append(f"And {len(more):,} more such; --json lists all.")
    if report.remaining:
        codes.append(1)
        state = "previewed" if report.call.dry_run else "failed"
    for result in results:
        if result.affected and result.preview and not result.exit_code:
            lines.append(
                f"The filter of {result.preview.datasource} makes this change what "
                f"{_named(result.affected)} can see too. Check their rows with `tabops rows --as`."
            )
            codes.append(1)
    verdict, exit_code = _verdict(report, state)
    if exit_code and not report.has_tables:
        state = "refused"
    lines.append(verdict)
    if report.unmatched:
        lines.append(_unmatched(report))
        codes.append(RefusedError.exit_code)
    if report.not_checked:
        unchecked = counted(len(set(report.not_checked)), "other item")
        lines.append(f"{unchecked} could not be checked.")
    return _revocation(report, state, lines, min(filter(None, [*codes, exit_code]), default=0))


def _verdict(report: Report, state: State) -> tuple[str, int]:
    users = report.users
    who, is_ = (users[0], "is") if len(users) == 1 else (counted(len(users), "user"), "are")
    if report.call.dry_run:
        return "Nothing was sent and no hold was placed.", 0
    if troubled := [r for r in report.results if r.exit_code and r.state != "unverified"]:
        tables = f"{len(troubled)} of {counted(len(report.results), 'table')}"
        advice = "Mend the cause and revoke again."
        return f"{who} {is_} on hold, but MAY STILL HAVE ACCESS in {tables}. {advice}", 0
    if report.remaining:
        return f"{who} {is_} {_HELD}, which does not end that access.", 0
    if not report.has_tables:
        return (
            f"{who} {is_} on hold, but no rows were taken away, as no target is a table of users. "
            "Add one with `tabops target add`, and revoke again.",
            RefusedError.exit_code,
        )
    unconfirmed = (
        f"The change for {who} was sent, not confirmed: the rows were not seen afterwards."
    )
    if report.unknown_users and not report.lacks_baseline:
        return (
            f"No known row has {_named(report.unknown_users)}, so check the spelling. The last "
            "pushed copy may be out of date, so the delete was sent and the hold placed all the "
            "same.",
            RefusedError.exit_code,
        )
    if report.unknown_users:
        check = f"No row was seen to have {_named(report.unknown_users)}, so check the spelling."
        return f"{unconfirmed} {check} They are {_HELD}.", 0
    if state == "unverified":
        return f"{unconfirmed} They are {_HELD}.", 0
    where = f" from {', '.join(report.call.targets)}" if report.call.targets else ""
    return f"{who} {is_} revoked{where}, and {_HELD}.", 0


def _named(users: list[str]) -> str:
    names = ", ".join(f'"{user}"' for user in users[:_MOST_LISTED])
    more = f" and {len(users) - _MOST_LISTED:,} more" if users[_MOST_LISTED:] else ""
    return f"the user{'s' if users[1:] else ''} {names}{more}"


def _unmatched(report: Report) -> str:
    return (
        f"No known row has {_named(report.unmatched)}."
        f"{near_matches_note(report.near_matches[:_MOST_LISTED])} Nothing was sent and no hold "
        "was placed for them. Check the spelling, or add --force to hold them out all the same."
    )


def _revocation(report: Report, state: State, lines: list[str], exit_code: int) -> Revocation:
    return Revocation(
        user=", ".join(report.call.users),
        users=report.call.users,
        state=state,
        message="\n".join(map(plain_line, lines)),
        exit_code=exit_code,
        held=bool(report.users) and not report.call.dry_run,
        near_matches=report.near_matches,
        results=report.results,
        unmatched=report.unmatched,
        remaining=report.remaining,
        not_checked=list(dict.fromkeys(report.not_checked)) if report.users else [],
    )
