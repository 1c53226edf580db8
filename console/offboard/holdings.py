"""What a user has on one site, as the server says now: content, projects and groups."""

from functools import partial

from msgspec.structs import replace

from console.client.writes import Step
from console.content.items import PERSONAL_SPACE, unlisted
from console.kinds import KINDS
from console.tableau import edits, lookups, people, replies
from console.tableau.errors import ForbiddenError, unless_refused
from console.tableau.link import Channel
from console.tableau.listing import Pages
from console.tableau.people import Group, ListedGroup
from console.tableau.records import ServerAsset, ServerListing, project_places
from console.writes.actions import Batch

_UNLISTED = "It was theirs at an earlier pull, and Tableau no longer lists its kind."
_PERSONAL = "It is in a Personal Space, which Tableau may refuse to hand over."


async def owned_items(batch: Batch, account: Step) -> list[Step]:
    """A handover for each, without its new owner. Lists lag, so each has yet to be confirmed.

    The whole site is listed, as a filter by owner goes by a name and could miss some.
    """
    channel, server = batch.channel(account), batch.context.gateway(account.environment).server
    by_kind = {kind: await _listing(channel, kind, server) for kind in KINDS}
    listings = [listed for listed in by_kind.values() if listed is not None]
    projects, owners = (
        await Pages(channel).all("project", replies.project),
        await edits.project_owners(channel),
    )
    paths = {key: place.path for key, place in project_places(projects.items).items()}
    blank = replace(
        account, action="chown", state="planned", before=account.values["name"], after=None,
        note=None, sent_at=None, values={"from": account.id},
    )  # fmt: skip
    steps = []
    for asset in (a for listed in listings for a in listed.items if a.owner_id == account.id):
        path, values = paths.get(asset.project_id or ""), blank.values | {"name": asset.name}
        name = f"{path or PERSONAL_SPACE}/{asset.name}"
        step = replace(blank, kind=asset.kind, id=asset.id, name=name, values=values)
        if not path:
            step = replace(step, note=_PERSONAL, values=values | {"personal": ""})
        steps.append(step)
    steps += [
        replace(blank, kind="project", id=key, name=paths.get(key, key))
        for key, owner_id in owners.items
        if owner_id == account.id
    ]
    refused = [kind for kind, listed in by_kind.items() if listed is None]
    steps += [
        replace(blank, kind=each.kind, id=each.id, name=each.name, state="unknown", note=_UNLISTED)
        for each in await unlisted(batch, account, refused)
        if each.owner_id == account.id
    ]
    if doubt := next((each.doubt for each in listings if each.doubt), owners.doubt):
        note = f"They may own more than is listed. {doubt} Run this again."
        steps.append(replace(blank, kind="content of", state="unknown", before=None, note=note))
    return steps


async def _listing(channel: Channel, kind: str, server: str) -> ServerListing[ServerAsset] | None:
    """Every asset of a kind, with its owner and project. None if the server refuses the kind."""
    pages = Pages(channel)
    if not KINDS[kind].is_optional:
        return await pages.assets(kind, server)
    listed = None
    with unless_refused():
        listed = await pages.assets(kind, server)
    if listed is None or KINDS[kind].has_file:
        return listed
    whole, reason = [], listed.reason
    for asset in listed.items:
        try:
            read = partial(lookups.asset, site=channel.site, kind=kind, asset_id=asset.id)
            whole.append(await channel.call(read))
        except ForbiddenError:
            reason = f"the owner of {asset.name} may not be read"
    return ServerListing([asset for asset in whole if asset], reason)


async def memberships(batch: Batch, account: Step) -> list[Group]:
    channel = batch.channel(account)
    theirs = await edits.groups_of(channel, account.id)
    # Only the site's own list is known to say which groups grant a role.
    details = {group.id: group for group in (await people.groups(channel)).items}
    groups = [ListedGroup(details.get(group.id, group), []) for group in theirs]
    if not any(each.group.name == "All Users" for each in groups):
        groups = [
            ListedGroup(each.group, (await people.member_ids(channel, each.group.id)).items)
            for each in groups
        ]
    return [each.group for each in people.with_everyone(groups)]


def leaving(account: Step, group: Group) -> Step:
    is_local = group.domain in (None, "local")
    return Step(
        action="leave",
        environment=account.environment,
        site=account.site,
        kind="group",
        id=group.id,
        name=group.name,
        note=None if is_local else f"It comes from {group.domain}, so Tableau may refuse.",
        values={"user": account.id} | ({} if is_local else {"directory": ""}),
    )
