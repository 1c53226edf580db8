"""Works out what a request does to an environment's settings, and who may ask for it."""

from typing import Any

import msgspec

from console.client.protocol import Caller
from console.config.environment import Environment
from console.engine.roles import require_owner
from console.tableau.address import parse_address

Table = dict[str, Any]

_WAYS = ("env", "file", "command")
_SIGN_IN_KEYS = {
    "token": ("token_name",),
    "password": ("username",),
    "app_secret": ("username", "app_client_id", "app_secret_id"),
}
# An admin who is not the engine's owner may tune these.
_TUNING_KEYS = {
    *("pull_period", "sweep_period", "sweep_hourly_limit", "timeout", "max_concurrency"),
    *("download_cap_mb", "payload_limit_mb", "production", "hourly_update_limit"),
}
# These say what a secret is used for, so they are open to whoever brings that secret along.
_IDENTITY_KEYS = {"sites", *(key for keys in _SIGN_IN_KEYS.values() for key in keys)}


def merged(old: Environment | None, changes: Table, secret_file: str | None) -> Table:
    """`changes` laid over `old`. A new way to sign in, or to find a secret, replaces the old."""
    changes = dict(changes)
    if isinstance(changes.get("url"), str):
        changes["url"], site = parse_address(changes["url"])
        if site is not None and not changes.get("sites"):
            changes["sites"] = [site]
    table: Table = msgspec.to_builtins(old) if old else {}
    stem = _secret_stem(changes) or (old.secret.key if old else "password")
    if secret_file:
        changes |= {f"{stem}_{way}": None for way in _WAYS} | {f"{stem}_file": secret_file}
    for other, keys in _SIGN_IN_KEYS.items():
        if other != stem:
            for key in {*keys, *(f"{other}_{way}" for way in _WAYS)} - set(_SIGN_IN_KEYS[stem]):
                table.pop(key, None)
    if isinstance(changes.get("repository"), dict):
        changes["repository"] = _overlay(
            table.get("repository", {}), changes["repository"], "password"
        )
    return _overlay(table, changes, stem)


def require_rights(
    caller: Caller, old: Environment | None, new: Environment, *, brings_secret: bool
) -> None:
    allowed = set(_TUNING_KEYS)
    if new.read_only:
        allowed.add("read_only")
    if brings_secret:
        allowed |= _IDENTITY_KEYS | {f"{stem}_{way}" for stem in _SIGN_IN_KEYS for way in _WAYS}
        if old is None:
            allowed.add("url")
    before, after = msgspec.to_builtins(old) if old else {}, msgspec.to_builtins(new)
    changed = {key for key in {*before, *after} if before.get(key) != after.get(key)}
    if reserved := sorted(changed - allowed):
        require_owner(caller, ", ".join(reserved))


def _secret_stem(changes: Table) -> str | None:
    """The kind of sign-in that `changes` asks for, if they say."""
    given = [key for key, value in changes.items() if value]
    for prefix, stem in (("token_", "token"), ("app_", "app_secret"), ("password_", "password")):
        if any(key.startswith(prefix) for key in given):
            return stem
    return "password" if "token_name" in changes and "username" in given else None


def _overlay(table: Table, changes: Table, stem: str) -> Table:
    references = [f"{stem}_{way}" for way in _WAYS]
    if any(changes.get(key) for key in references):
        table = {key: value for key, value in table.items() if key not in references}
    return {key: value for key, value in (table | changes).items() if value is not None}
