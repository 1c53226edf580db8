"""Finds the connections to a host, by asking the server: a stored list could miss some."""

import asyncio
import re
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from console.client.writes import PreviewRepoint, Step
from console.config.secrets import Secret
from console.content.items import PERSONAL_SPACE, unlisted
from console.content.repoint import LoginChange, require_one_account, with_changes
from console.errors import InputError, TabopsError
from console.kinds import CORE_KINDS, KINDS
from console.names import PADDING, fold
from console.store import trail
from console.tableau import edits
from console.tableau.edits import ConnectionLogin
from console.tableau.errors import ForbiddenError, NotFoundError, RepositoryError
from console.tableau.records import Site, project_places
from console.writes.actions import Batch, marked
from console.writes.batch_report import by_its_steps
from console.writes.outcome import Outcome

_READS_AT_ONCE = 16


def checked_password(password: str | None) -> Secret | None:
    if password is None:
        return None
    if not (password and password.isprintable()):
        raise InputError("The password must be one line of text. Put it alone in its file.")
    return Secret(password)


async def plan_repoint(call: PreviewRepoint, batch: Batch) -> str:
    call = _checked(call)
    for environment in batch.context.scope(call.environment):
        for site in await batch.context.gateway(environment).sites():
            place = Step(
                action="repoint", environment=environment, site=site.content_url,
                kind="site", id=site.id, name=site.name,
            )  # fmt: skip
            try:
                await _add_site(call, batch, site, place)
            except TabopsError as error:
                batch.steps.append(marked(place, "failed", f"Not all of it was read. {error}"))
    require_one_account(batch)
    # What was tried before goes last, so that neither a limit nor one bad item stops the rest.
    async with batch.context.store.read() as db:
        tried = {s.id: s.sent_at for s in await trail.steps_of_action(db, "repoint") if s.sent_at}
    batch.steps.sort(key=lambda step: tried.get(step.id, ""))
    return f"{call.from_host} to {call.to_host}"


async def conclude_repoint(batch: Batch) -> Outcome:
    if not batch.steps:
        message = "No asset has a connection to change. Check the host's name."
        return Outcome("unchanged", "no", message, 0)
    outcome = await by_its_steps(batch)
    if outcome.applied == "no":
        return outcome
    proof = "Tableau does not test a connection, so prove it with a refresh."
    return replace(outcome, message=f"{outcome.message} {proof}")


def _checked(call: PreviewRepoint) -> PreviewRepoint:
    old, new = call.from_host.strip(PADDING), call.to_host.strip(PADDING)
    for text in (old, new, call.user, call.only_user):
        if text is not None and not (text.strip() and text.isprintable()):
            raise InputError(f"{text!r} is no name of a host or an account. Type it again.")
    if any(re.fullmatch(r"[^:]+:\d+", host) for host in (old, new)):
        raise InputError("Give each host without its port. A new port goes in --port.")
    if fold(old) == fold(new) and not (call.port or call.user or call.password):
        raise InputError("The hosts are the same. Add --port, --user or --password-file.")
    return replace(call, from_host=old, to_host=new, user=call.user and call.user.strip())


async def _add_site(call: PreviewRepoint, batch: Batch, site: Site, place: Step) -> None:
    gateway = batch.context.gateway(place.environment)
    inventory = await gateway.inventory(site)
    paths = project_places(inventory.projects.items)
    listings = inventory.assets.values()
    assets = [asset for listed in listings for asset in listed.items]
    doubts = [listed.doubt for listed in listings if listed.doubt]
    if hidden := await unlisted(batch, place, inventory.refused):
        doubts.append(f"Tableau no longer lists its {KINDS[hidden[0].kind].plural}.")
    if gateway.environment.repository:
        # Without the Repository's answer, each asset is asked in turn.
        with suppress(RepositoryError):
            ids = await gateway.read_repository(
                site.id, partial(edits.assets_on_host, call.from_host)
            )
            assets = [asset for asset in assets if asset.id in ids or asset.kind not in CORE_KINDS]
    steps = []
    for asset in assets:
        project = paths.get(asset.project_id or "")
        name = f"{project.path if project else PERSONAL_SPACE}/{asset.name}"
        if asset.kind == edits.VIRTUAL:
            # The list of these names no project.
            name = asset.name
        steps.append(replace(place, kind=asset.kind, id=asset.id, name=name))
    for start in range(0, len(steps), _READS_AT_ONCE):
        if limit := await gateway.reached_limit(site.content_url):
            raise TabopsError(f"tabops has sent it {limit:,} requests in an hour. Run this later.")
        some = steps[start : start + _READS_AT_ONCE]
        batch.steps += filter(None, await asyncio.gather(*(_step(call, batch, s) for s in some)))
    if not (await gateway.me(site.content_url)).is_administrator:
        doubts.append("tabops's account is no administrator there, so it may not see everything.")
    if doubts:
        raise TabopsError(doubts[0])


async def _step(call: PreviewRepoint, batch: Batch, step: Step) -> Step | None:
    try:
        logins = await edits.connection_logins(batch.channel(step), step.kind, step.id)
    except NotFoundError:
        return None
    except ForbiddenError as error:
        return marked(step, "skipped", f"Its connections could not be read. {error}")
    changes = [change for login in logins if (change := _change(call, login))]
    return with_changes(step, changes) if changes else None


def _change(call: PreviewRepoint, old: ConnectionLogin) -> LoginChange | None:
    if old.type == edits.PUBLISHED_SOURCE or fold(old.server) != fold(call.from_host):
        return None
    if call.only_user and fold(old.user) != fold(call.only_user):
        return None
    new = replace(
        old,
        server=old.server if fold(old.server) == fold(call.to_host) else call.to_host,
        port=str(call.port or old.port),
        user=call.user or old.user,
    )
    return (old, new) if new != old or (call.password and old.may_embed) else None
