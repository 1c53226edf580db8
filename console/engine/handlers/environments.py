"""Adding, testing, changing and removing environments."""

import secrets
from contextlib import ExitStack
from pathlib import Path

from console.client.admin import (
    Check,
    CheckEnvironment,
    Diagnosis,
    GetEnvironment,
    RemoveEnvironment,
    SaveEnvironment,
)
from console.client.protocol import Caller
from console.config.environment import Environment
from console.config.file import require_name
from console.config.secrets import Secret, hand_over
from console.config.settings import read_section
from console.config.target import Target
from console.engine.core import Engine
from console.engine.environments import merged, require_rights
from console.engine.handlers import handler
from console.engine.roles import require_owner
from console.errors import InputError
from console.files import write_private
from console.names import LUID, fold_path
from console.store import assets

# Nothing works without these. Any other failure is reported, and the settings are saved.
_ESSENTIAL_CHECKS = ("address", "TLS", "version", "sign-in", "site")


@handler
async def get_environment(engine: Engine, caller: Caller, call: GetEnvironment) -> Environment:
    return engine.config.settings.environment(call.name)


@handler
async def check_environment(engine: Engine, caller: Caller, call: CheckEnvironment) -> Diagnosis:
    checks = await _examine(engine, call.name, engine.config.settings.environment(call.name))
    return Diagnosis(ok=all(check.outcome != "failed" for check in checks), checks=checks)


@handler
async def save_environment(engine: Engine, caller: Caller, call: SaveEnvironment) -> Diagnosis:
    old = _existing(engine, call)
    secret_file = engine.home.secrets / secrets.token_hex(8) if call.secret else None
    table = merged(old, call.settings, str(secret_file) if secret_file else None)
    new = read_section(Environment, table, f"Environment {call.name!r}")
    require_rights(caller, old, new, brings_secret=secret_file is not None)
    with ExitStack() as unless_saved:
        if call.variables:
            require_owner(caller, "the variable that a secret is read from")
            unless_saved.callback(hand_over(call.variables))
        if secret_file and call.secret:
            secret_file.parent.mkdir(mode=0o700, exist_ok=True)
            # Without a byte order mark, a secret that starts with BM or MZ reads as a binary file.
            write_private(secret_file, Secret(call.secret.strip()).reveal().encode("utf-8-sig"))
            unless_saved.callback(secret_file.unlink)
        checks = await _examine(engine, call.name, new)
        if any(c.outcome == "failed" and c.name.startswith(_ESSENTIAL_CHECKS) for c in checks):
            return Diagnosis(ok=False, checks=checks)
        if _existing(engine, call) != old:
            raise InputError(f"Someone changed {call.name!r} while it was tested. Try again.")
        engine.config.save("environments", call.name, new)
        unless_saved.pop_all()
    _discard_pasted_secret(engine, old)
    action = "updated" if old else "added"
    engine.activity.log("info", f"{caller.name} {action} the environment", call.name)
    return Diagnosis(ok=True, checks=checks)


@handler
async def remove_environment(engine: Engine, caller: Caller, call: RemoveEnvironment) -> None:
    settings = engine.config.settings
    if ("environments", call.name) not in settings.broken:
        engine.pulls.require(call.name)
    old = settings.environments.get(call.name)
    engine.config.remove("environments", call.name)
    for name, target in settings.targets.items():
        if target.environment == call.name:
            engine.config.remove("targets", name)
    await engine.pulls.forget(call.name)
    _discard_pasted_secret(engine, old)
    engine.activity.log("info", f"{caller.name} removed the environment", call.name)


def _existing(engine: Engine, call: SaveEnvironment) -> Environment | None:
    settings = engine.config.settings
    if call.update:
        return settings.environment(call.name)
    require_name(call.name)
    if call.name in settings.environments or ("environments", call.name) in settings.broken:
        raise InputError(
            f"There already is an environment named {call.name!r}. "
            "Choose another name, or change it with `tabops env update`."
        )
    return None


async def _examine(engine: Engine, name: str, environment: Environment) -> list[Check]:
    targets = [each for each in engine.config.settings.targets.values() if each.environment == name]
    datasources = list(dict.fromkeys([await _datasource_of(engine, each) for each in targets]))
    return [
        Check(name=check.name, outcome=check.state, detail=check.detail, fix=check.fix or None)
        for check in await engine.gateways.get(environment).check(datasources=datasources)
    ]


async def _datasource_of(engine: Engine, target: Target) -> tuple[str | None, str]:
    """The site and the LUID if a pull has found them, or else what the target says."""
    typed = target.datasource
    if target.project and not LUID.fullmatch(typed.strip()):
        has_project = fold_path(typed).startswith(f"{fold_path(target.project)}/")
        typed = typed if has_project else f"{target.project}/{typed}"
    async with engine.store.read() as db:
        found = await assets.find_datasources(db, target.environment, typed, target.site)
    return (found[0].site, found[0].id) if len(found) == 1 else (target.site, typed)


def _discard_pasted_secret(engine: Engine, old: Environment | None) -> None:
    file = old.secret.file if old else None
    in_use = {
        environment.secret.file for environment in engine.config.settings.environments.values()
    }
    if file and file not in in_use and Path(file).parent == engine.home.secrets:
        Path(file).unlink(missing_ok=True)
