"""Who may sign in, with what, and the sessions that are open."""

import secrets
import time
import uuid
from collections import Counter
from dataclasses import dataclass, field

import jwt

from console.sandbox.directory import ADMIN
from console.sandbox.faults import Faults
from console.sandbox.model import User
from console.sandbox.replies import ApiError

_LONGEST_JWT_SECONDS = 600


def _secret() -> str:
    return secrets.token_urlsafe(32)


@dataclass(eq=False)
class Token:
    """A personal access token."""

    name: str
    user: str
    secret: str = field(default_factory=_secret, repr=False)
    days_left: int = 364


@dataclass(frozen=True)
class ConnectedApp:
    client_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    secret_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    secret: str = field(default_factory=_secret, repr=False)


@dataclass(frozen=True)
class Identity:
    """What a sign-in proved. Only a connected app is limited to `scopes`."""

    user: str
    token: Token | None = None
    scopes: frozenset[str] | None = None


@dataclass(eq=False)
class Session:
    identity: Identity
    user: User
    key: str = field(default_factory=lambda: f"{_secret()}|{uuid.uuid4()}", repr=False)
    opened: float = field(default_factory=time.monotonic)
    requests: int = 0


def refusal(reason: int | None = None) -> ApiError:
    """Tableau never says what was wrong, except by a number for a JWT."""
    return ApiError(
        401001, "Error signing in to Tableau Server" + (f" ({reason})" if reason else "")
    )


class Accounts:
    def __init__(self, faults: Faults) -> None:
        self.tokens: dict[str, Token] = {}
        self.passwords = {ADMIN: _secret()}
        self.app = ConnectedApp()
        # Wrong secrets in a row, by user or token name. Too many lock the account.
        self.failures: Counter[str] = Counter()
        self.sessions: dict[str, Session] = {}
        self._faults = faults
        self._used_jwt_ids: set[str] = set()

    def add_token(self, name: str, user: str = ADMIN) -> Token:
        """Make a token. One of the same name is revoked, as in a rotation."""
        self.revoke_token(name)
        self.tokens[name] = Token(name, user)
        return self.tokens[name]

    def revoke_token(self, name: str) -> None:
        if token := self.tokens.pop(name, None):
            self._evict(token)
        self.failures.pop(name, None)

    def expire_sessions(self) -> None:
        self.sessions.clear()

    def _evict(self, token: Token) -> None:
        for session in list(self.sessions.values()):  # A copy, as another thread may sign in.
            if session.identity.token is token:
                self.close(session)

    def _check(self, name: str, given: str, expected: str | None) -> None:
        if given != expected or self.failures[name] >= self._faults.lock_out_after:
            self.failures[name] += 1
            raise refusal()
        self.failures.pop(name, None)

    def check_token(self, name: str, secret: str) -> Identity:
        token = self.tokens.get(name)
        self._check(name, secret, token.secret if token and token.days_left >= 0 else None)
        return Identity(self.tokens[name].user, token)

    def check_password(self, name: str, password: str) -> Identity:
        self._check(name, password, self.passwords.get(name))
        return Identity(name)

    def check_jwt(self, text: str) -> Identity:
        try:
            header = jwt.get_unverified_header(text)
            required = {"require": ["exp", "sub", "jti", "scp"]}
            claims = jwt.decode(text, self.app.secret, ["HS256"], required, audience="tableau")  # type: ignore[arg-type]
        except jwt.PyJWTError:
            raise refusal(10084) from None
        issuer = claims.get("iss", header.get("iss"))
        if (header.get("kid"), issuer) != (self.app.secret_id, self.app.client_id):
            raise refusal(10085)
        if claims["exp"] > time.time() + _LONGEST_JWT_SECONDS:
            raise refusal(10096)
        if not isinstance(claims["scp"], list):
            raise refusal(10097)
        if claims["jti"] in self._used_jwt_ids:
            raise refusal(10091)
        self._used_jwt_ids.add(claims["jti"])
        return Identity(claims["sub"], scopes=frozenset(claims["scp"]))

    def open(self, identity: Identity, user: User) -> Session:
        """A token carries one live session, so its earlier one ends here."""
        if identity.token:
            self._evict(identity.token)
        session = Session(identity, user)
        self.sessions[session.key] = session
        return session

    def close(self, session: Session) -> None:
        self.sessions.pop(session.key, None)

    def resume(self, key: str | None) -> Session:
        if not key:
            raise ApiError(401000, "No authentication credentials were provided.")
        session = self.sessions.get(key)
        if session is None or self._has_expired(session):
            raise ApiError(
                self._faults.expiry_code, "Invalid authentication credentials were provided."
            )
        session.requests += 1
        return session

    def _has_expired(self, session: Session) -> bool:
        unlicensed = session.user.role == "Unlicensed" and self._faults.unlicensing_ends_sessions
        if unlicensed or session.user.removed:
            return True
        seconds, requests = self._faults.session_seconds, self._faults.session_requests
        too_old = seconds is not None and time.monotonic() - session.opened > seconds
        return too_old or (requests is not None and session.requests >= requests)
