"""The assets that a write names, and the push targets that depend on one."""

from collections.abc import Collection
from contextlib import suppress

from console.client.estate import Asset
from console.client.writes import PreviewChown, PreviewMove, Step
from console.config.target import Target
from console.content import users
from console.errors import InputError
from console.names import fold, fold_path, is_named
from console.store import assets, environments, placements
from console.store.database import Connection
from console.store.placements import Placement
from console.text import counted
from console.writes.actions import Batch

PERSONAL_SPACE = "Personal Space"


async def asset_steps(
    batch: Batch, action: str, call: PreviewChown | PreviewMove
) -> tuple[list[Step], str]:
    """A bare step for each asset, and a few words for all of them."""
    if call.environment:
        batch.context.config.settings.environment(call.environment)
    async with batch.context.store.read() as db:
        chosen = await chosen_assets(db, call.assets, call.keys, call.environment)
    steps = [
        Step(
            action=action,
            environment=asset.environment,
            site=asset.site,
            kind=asset.kind,
            id=asset.id,
            name=f"{asset.project or PERSONAL_SPACE}/{asset.name}",
            values={"name": asset.name},
        )
        for asset in chosen
    ]
    return steps, chosen[0].name if len(chosen) == 1 else counted(len(chosen), "asset")


async def chosen_assets(
    db: Connection, names: list[str], keys: list[int], environment: str | None
) -> list[Asset]:
    """A name that fits several assets is refused, as a write must not guess."""
    chosen = await assets.get_many(db, keys)
    for typed in names:
        found = await assets.find(db, typed, environment)
        if not found:
            raise InputError(
                f"No asset is named {typed!r}. See `tabops assets`, or pull if it is new."
            )
        if len(found) > 1:
            choices = "".join(
                f"\n  {a.id}  {a.kind} {a.project}/{a.name} "
                f"({users.site_label(a.environment, a.site)})"
                for a in found
            )
            raise InputError(
                f"{len(found)} assets are named {typed!r}. Name one by its ID or as PROJECT/NAME, "
                f"or add --env:{choices}"
            )
        chosen += found
    if not chosen:
        raise InputError("Name at least one asset. See `tabops assets`.")
    return list({asset.key: asset for asset in chosen}.values())


async def unlisted(batch: Batch, step: Step, refused: Collection[str]) -> list[Placement]:
    """What earlier pulls found on the step's site, of the kinds that it now refuses to list."""
    server = batch.context.gateway(step.environment).server
    async with batch.context.store.read() as db:
        site = await environments.site_at(db, step.environment, server, step.site)
        found = await placements.of_optional_kinds(db, site.key) if site and refused else []
    return [asset for asset in found if asset.kind in refused]


def project_of(step: Step) -> str:
    """The path of the project that held the step's asset when it was planned."""
    return step.name.removesuffix(f"/{step.values['name']}")


def targets_of(batch: Batch, step: Step, project: str) -> dict[str, Target]:
    """The push targets that may mean the step's asset, while it is in this project."""
    context, found = batch.context, {}
    server = context.gateway(step.environment).server
    for name, target in context.config.settings.targets.items():
        with suppress(InputError):
            if context.gateway(target.environment).server == server and _fits(
                target, step, project
            ):
                found[name] = target
    return found


def _fits(target: Target, step: Step, project: str) -> bool:
    if step.kind != "datasource":
        return False
    return fold(target.datasource) == step.id or (
        is_named(target.datasource, step.id, step.values["name"], project)
        and fold_path(target.project or project) == fold_path(project)
        and (target.site is None or fold(target.site) == fold(step.site))
    )
