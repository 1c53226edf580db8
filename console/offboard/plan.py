"""Lists the steps of an offboarding: rows first, then site by site content, role and groups."""

from msgspec.structs import replace

from console.client.writes import PreviewOffboard, Step
from console.content import users
from console.errors import InputError, TabopsError
from console.offboard import holdings
from console.offboard.accounts import UNLICENSED
from console.offboard.leaver import Leaver, SiteAccount, find_leaver
from console.offboard.rows import revocation_step
from console.push.revoke.service import Revocations
from console.store import pushed_tables
from console.tableau.records import User
from console.writes.actions import Batch, marked


async def plan_offboarding(revocations: Revocations, call: PreviewOffboard, batch: Batch) -> str:
    scope = batch.context.scope(call.environment)
    leaver = await find_leaver(batch, call.user, scope)
    heirs = _heirs(call.to, leaver.accounts)
    only = None if scope == batch.context.scope(None) else call.environment
    if rows := await revocation_step(revocations, batch, leaver.name, only):
        batch.steps.append(await _minding_namesakes(batch, rows, leaver))
    for account, heir in zip(leaver.accounts, heirs, strict=True):
        batch.steps += await _site_steps(batch, account, heir, remove=call.remove)
    batch.steps += leaver.unread
    heir_name = next((heir.name for heir in heirs if isinstance(heir, User)), call.to)
    return f"{leaver.name} to {heir_name}"


def _heirs(typed: str, accounts: list[SiteAccount]) -> list[User | TabopsError]:
    """The new owner on each site, or why there is none. One who fits no site is refused."""
    by_id = [user for account in accounts for user in account.among if user.id == typed.strip()]
    heirs: list[User | TabopsError] = []
    for account in accounts:
        if account.user in users.named(typed, account.among):
            raise InputError(f"{account.user.name} is the one who leaves. Name another with --to.")
        try:
            where = users.site_label(account.environment, account.site)
            wanted = users.qualified(by_id[0]) if by_id else typed
            others = [user for user in account.among if user != account.user]
            heirs.append(users.new_owner(wanted, others, where))
        except TabopsError as error:
            heirs.append(error)
    errors = [heir for heir in heirs if isinstance(heir, TabopsError)]
    if errors and len(errors) == len(heirs):
        raise max(errors, key=lambda error: error.exit_code)
    return heirs


async def _minding_namesakes(batch: Batch, rows: Step, leaver: Leaver) -> Step:
    """A row filter sees a user's name without the domain."""
    if not leaver.namesakes or rows.state != "planned":
        return rows
    others = ", ".join(dict.fromkeys(f"{users.qualified(u)} ({e})" for e, u in leaver.namesakes))
    risk = f"{others} has the same name and keeps their account, but is held out too."
    async with batch.context.store.read() as db:
        shared = {table.environment for table in await pushed_tables.every(db)}
    shared |= {target.environment for target in batch.context.config.settings.targets.values()}
    shared |= {account.environment for account in leaver.accounts}
    # A namesake elsewhere has no rows that tabops could take.
    if batch.force or shared.isdisjoint(environment for environment, _ in leaver.namesakes):
        return replace(rows, todo=risk)
    return marked(rows, "skipped", f"It would take the rows of {others} too. Add --force for that.")


async def _site_steps(
    batch: Batch, account: SiteAccount, heir: User | TabopsError, *, remove: bool
) -> list[Step]:
    user = account.user
    unlicense = Step(
        action="unlicense",
        environment=account.environment,
        site=account.site,
        kind="user",
        id=user.id,
        name=user.name if "@" in user.name or user.domain == "local" else users.qualified(user),
        before=user.role,
        after=UNLICENSED,
        values={"name": user.name, "domain": user.domain or ""},
    )
    handovers = [
        _to_heir(step, heir) if step.state == "planned" else step
        for step in await holdings.owned_items(batch, unlicense)
    ]
    groups = await holdings.memberships(batch, unlicense)
    granting = [group for group in groups if group.minimum_role]
    values = {
        "granting": " ".join(group.id for group in granting if not group.is_everyone),
        "granted_roles": " ".join(group.minimum_role or "" for group in granting),
    }
    names = ", ".join(group.name for group in granting)
    note = f"They must first be out of what grants a role: {names}." if granting else None
    removal = replace(
        unlicense, action="remove", before=None, after=None, note="This cannot be undone."
    )
    return [
        *handovers,
        replace(unlicense, note=note, values=unlicense.values | values),
        *(holdings.leaving(unlicense, group) for group in groups if not group.is_everyone),
        *([removal] if remove else []),
    ]


def _to_heir(step: Step, heir: User | TabopsError) -> Step:
    if isinstance(heir, TabopsError):
        return marked(step, "skipped", str(heir))
    return replace(step, after=heir.name, values=step.values | {"to": heir.id})
