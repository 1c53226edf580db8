"""What calls and events are. A call is `POST /v1/ROUTE` with a JSON body and a JSON reply."""

import re
from typing import Any, ClassVar, Generic, Literal, TypeVar, get_args

from msgspec import Raw, Struct

Role = Literal["viewer", "operator", "pusher", "admin"]
# Each role may do all that those before it may.
ROLES: tuple[Role, ...] = get_args(Role)

VERSION_HEADER = "Tabops-Version"
EVENTS_ROUTE = "/v1/events"
UPLOADS_ROUTE = "/v1/uploads"

Reply = TypeVar("Reply")


class Record(Struct, frozen=True, kw_only=True):
    """Plain data in a call, a reply or an event."""


class Call(Struct, Generic[Reply], frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A command or query. `class ListAssets(Call[AssetPage])` is served at `/v1/list-assets`."""

    # The least role that may make this call. The default is the safe one.
    role: ClassVar[Role] = "admin"

    @classmethod
    def route(cls) -> str:
        return "/v1/" + re.sub(r"(?<!^)(?=[A-Z])", "-", cls.__name__).lower()

    @classmethod
    def reply_type(cls) -> Any:
        return get_args(cls.__orig_bases__[0])[0]  # type: ignore[attr-defined]


class Caller(Record, frozen=True, kw_only=True):
    """Who is on the socket, by the kernel's word."""

    name: str
    role: Role
    # Whether this is the Unix user that runs the engine.
    is_owner: bool = False

    def holds(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)


class Failure(Record, frozen=True, kw_only=True):
    """The body of any reply that is not 200."""

    error: str
    exit_code: int
    remedy: list[str] = []


class Upload(Record, frozen=True, kw_only=True):
    """A client's file that the engine now holds. Calls name it by `id`."""

    id: str
    size: int


EVENT_TYPES: dict[str, type["Event"]] = {}


class Event(Struct, frozen=True, kw_only=True):
    """A hint that something happened. Every viewer gets it, so it never holds entitlements."""

    def __init_subclass__(cls) -> None:
        EVENT_TYPES[cls.__name__] = cls

    def subject(self) -> object:
        """A waiting event of the same type and subject is replaced by this one."""
        return None


class Envelope(Struct, frozen=True):
    """One line of the event stream."""

    event: str
    data: Raw
