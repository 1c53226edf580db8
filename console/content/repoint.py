"""Points one asset's connections at another host, port or account, or gives them a password.

Tableau may apply an update of one connection to all of a data source's, or to all of a workbook's
of that type. It may also drop an embedded password when the host or the account changes.
"""

import time
from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from console.client.writes import Step
from console.errors import RefusedError
from console.pull.connection_sweep import reading_of
from console.store import assets, connections, scope
from console.tableau import edits
from console.tableau.edits import ConnectionLogin
from console.tableau.errors import NotFoundError
from console.writes.actions import Action, Batch, marked

# A connection before and after.
LoginChange = tuple[ConnectionLogin, ConnectionLogin]

_FIELDS = ("server", "port", "user")


def with_changes(step: Step, changes: list[LoginChange]) -> Step:
    olds, news = zip(*changes, strict=True)
    values = {"changes": _encoded(changes), "from": olds[0].server, "to": news[0].server}
    return replace(step, before=_labels(olds), after=_labels(news), values=values)


def require_one_account(batch: Batch) -> None:
    steps = [step for step in batch.steps if "changes" in step.values]
    accounts = sorted({new.user for step in steps for _, new in _changes(step) if new.may_embed})
    if batch.password and len(accounts) > 1:
        raise RefusedError(
            f"One password would go to several accounts: {', '.join(accounts)}. Repoint one at a "
            "time, with --only-user."
        )


def _encoded(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _changes(step: Step) -> list[LoginChange]:
    return msgspec.json.decode(step.values["changes"], type=list[LoginChange])


def _labels(logins: Iterable[ConnectionLogin]) -> str:
    return ", ".join(dict.fromkeys(login.label for login in logins))


async def _read(batch: Batch, step: Step) -> dict[str, ConnectionLogin]:
    logins = await edits.connection_logins(batch.channel(step), step.kind, step.id)
    if step.state == "sending":
        await _remember(batch, step, logins)
    return {login.id: login for login in logins}


async def _remember(batch: Batch, step: Step, logins: list[ConnectionLogin]) -> None:
    """The change may move no date, so the stored list would stay wrong until the next sweep."""
    async with batch.context.store.write() as db:
        keys = [asset.key for asset in await assets.find(db, step.id, step.environment)]
        for asset in await scope.page_of(db, keys):
            found = {asset.key: reading_of(logins)}
            await connections.save(db, asset.site_key, found, time.time(), dated=True)
    batch.context.activity.changed("connections", step.environment)


async def _look(batch: Batch, step: Step) -> Step:
    try:
        now, changes = await _read(batch, step), _changes(step)
    except NotFoundError:
        return marked(step, "skipped", "It was deleted.")
    is_password_alone = all(old == new for old, new in changes)
    if step.state == "sending":
        if is_password_alone:
            return marked(step, "unknown", "Tableau does not show whether it took the password.")
        return _as_found(step, now)
    if any(now.get(old.id) not in (old, new) for old, new in changes):
        return marked(step, "skipped", "Its connections have changed since, so it is left alone.")
    if not is_password_alone and all(now[new.id] == new for _, new in changes):
        return replace(step, state="done")
    if not batch.password and any(old.may_embed for old, _ in changes):
        note = "It may have an embedded password, which would be lost. Give it in --password-file."
        return marked(step, "skipped", note)
    if others := _also_hit(step.kind, now, changes):
        note = f"Tableau would change its other connections too: {_labels(others)}. Edit it there."
        return marked(step, "skipped", note)
    return replace(step, values=step.values | {"found": _encoded(now)})


def _also_hit(
    kind: str, now: dict[str, ConnectionLogin], changes: list[LoginChange]
) -> list[ConnectionLogin]:
    """The connections that would not end up as wanted, if each update spread as far as it may."""
    wanted = now | {new.id: new for _, new in changes}
    hit = []
    for old, new in changes:
        sent = [name for name in _FIELDS if getattr(old, name) != getattr(new, name)]
        if new.may_embed:
            sent += ["server", "user", "may_embed"]
        hit += [
            now[other.id]
            for other in wanted.values()
            if (kind == "datasource" or other.type == new.type)
            and (
                other.type == edits.PUBLISHED_SOURCE
                or any(getattr(other, name) != getattr(new, name) for name in sent)
            )
        ]
    return hit


def _as_found(step: Step, now: dict[str, ConnectionLogin]) -> Step:
    """Compares every connection of the asset, the untouched ones too."""
    before = msgspec.json.decode(step.values["found"], type=dict[str, ConnectionLogin])
    wanted = before | {new.id: new for _, new in _changes(step)}
    if now == wanted:
        return replace(step, state="done")
    if now == before:
        return step
    embedded = {key for key, login in wanted.items() if login.may_embed}
    note = f"It is not as it should be. It now has: {_labels(now.values())}."
    if lost := [each for each in now.values() if each.id in embedded and not each.may_embed]:
        note += f" Embed the password of {_labels(lost)} again, in Tableau."
    return marked(step, "unknown", note)


async def _send(batch: Batch, step: Step) -> Step | None:
    changes = _changes(step)
    for old, new in changes:
        password = batch.password if new.may_embed else None
        await edits.set_connection(batch.channel(step), step.kind, step.id, old, new, password)
    # A new password alone leaves no trace, so Tableau's answer is all there is to go by.
    is_password_alone = all(old == new for old, new in changes)
    return _as_found(step, await _read(batch, step)) if is_password_alone else None


def _undo(step: Step) -> Step:
    return with_changes(step, [(new, old) for old, new in _changes(step)])


REPOINT = Action(_look, _send, _undo, hourly_limit="hourly_update_limit", is_risky=True)
