"""Who is calling, and what they may do."""

import grp
import os
import pwd
import socket
import struct
import sys
from contextlib import suppress

from console.client.protocol import ROLES, Caller, Role
from console.config.settings import Roles
from console.errors import RefusedError


def peer_uid(connection: socket.socket) -> int:
    if sys.platform == "darwin":
        # SOL_LOCAL and LOCAL_PEERCRED give a version, then the user.
        return int(struct.unpack_from("II", connection.getsockopt(0, 1, 76))[1])
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return int(struct.unpack("iII", credentials)[1])


def identify(uid: int, roles: Roles) -> Caller:
    """May block, as users and groups can live in a directory service."""
    is_owner = uid == os.geteuid()
    try:
        user = pwd.getpwuid(uid)
    except KeyError:
        return Caller(name=f"uid {uid}", role="admin" if is_owner else "viewer", is_owner=is_owner)
    if is_owner or uid == 0:
        return Caller(name=user.pw_name, role="admin", is_owner=is_owner)
    names = {user.pw_name}
    for group in os.getgrouplist(user.pw_name, user.pw_gid):
        with suppress(KeyError):
            names.add(f"@{grp.getgrgid(group).gr_name}")
    held = [role for role in ROLES if names.intersection(getattr(roles, role))]
    return Caller(name=user.pw_name, role=held[-1] if held else "viewer")


def require_role(caller: Caller, role: Role) -> None:
    if not caller.holds(role):
        raise RefusedError(
            f"This needs the {role} role, and {caller.name} has the {caller.role} role. "
            "Ask the engine's owner to change [roles] in config.toml."
        )


def require_owner(caller: Caller, what: str) -> None:
    """Guards settings that make the engine read a path, run a command or send a secret."""
    if not caller.is_owner:
        raise RefusedError(
            f"Only the Unix user that runs the engine may set {what}. "
            "Run the command as that user, or ask them to edit config.toml."
        )
