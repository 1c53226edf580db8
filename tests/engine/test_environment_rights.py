"""What an admin who does not own the engine may change."""

import pytest

from console.client.protocol import Caller
from console.config.environment import Environment
from console.config.settings import read_section
from console.engine.environments import merged, require_rights
from console.errors import RefusedError

ADMIN = Caller(name="admin", role="admin")
PROD = Environment(url="https://a.example", token_name="t", token_env="TOKEN", read_only=True)


def change(old, changes, pasted=None):
    new = read_section(Environment, merged(old, changes, pasted), "test")
    require_rights(ADMIN, old, new, brings_secret=bool(pasted))
    return new


@pytest.mark.parametrize("pasted", [None, "secrets/1"])
@pytest.mark.parametrize(
    "changes",
    [
        {"url": "https://b.example"},
        {"read_only": False},
        {"read_only": None},
        {"ca_file": "ca.pem"},
        {"repository": {"host": "b.example", "password_env": "TOKEN"}},
    ],
)
def test_only_the_owner_moves_a_secret_or_lifts_read_only(changes, pasted):
    with pytest.raises(RefusedError, match=next(iter(changes))):
        change(PROD, changes, pasted)


@pytest.mark.parametrize(
    "changes", [{"token_file": "other"}, {"token_command": "true"}, {"sites": ["hr"]}]
)
def test_only_the_owner_points_at_a_secret_or_widens_its_use(changes):
    with pytest.raises(RefusedError, match=next(iter(changes))):
        change(PROD, changes)


def test_an_admin_tunes_and_brings_secrets_of_their_own():
    assert change(PROD, {"pull_period": "1h"}).pull_period == "1h"
    rotated = change(PROD, {"token_name": "u", "token_command": "true"}, "secrets/1")
    assert (rotated.token_file, rotated.token_env, rotated.token_command) == (
        "secrets/1",
        None,
        None,
    )
    added = change(None, {"url": "b.example/#/site/hr", "username": "me"}, "secrets/2")
    assert (added.url, added.sites, added.password_file) == (
        "https://b.example",
        ("hr",),
        "secrets/2",
    )
