"""Fixtures and helpers for tests that talk to the sandbox."""

from contextlib import ExitStack

import pytest

from console.config.environment import Environment, Repository
from console.sandbox import Sandbox


@pytest.fixture
def make_sandbox():
    """Starts sandboxes that stop with the test: `make_sandbox(assets=50, sites=["", "hr"])`."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(Sandbox(**options))


@pytest.fixture
def sandbox(make_sandbox):
    """An empty server with its default site."""
    return make_sandbox()


def secret_file(path, secret):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o600)
    path.write_text(secret)
    return str(path)


def environment_for(sandbox, folder, sign_in="token", **settings):
    """The `Environment` for all of a sandbox's sites. Its secret goes to a file in `folder`."""
    app = sandbox.accounts.app
    path = folder / f"sandbox-{sandbox.port}.{sign_in}"
    if sign_in == "token":
        secret = secret_file(path, sandbox.token_secret)
        credentials = {"token_name": sandbox.token_name, "token_file": secret}
    elif sign_in == "password":
        secret = secret_file(path, sandbox.password)
        credentials = {"username": sandbox.username, "password_file": secret}
    else:
        credentials = {
            "username": sandbox.username,
            "app_client_id": app.client_id,
            "app_secret_id": app.secret_id,
            "app_secret_file": secret_file(path, app.secret),
        }
    return Environment(
        **{"url": sandbox.url, "sites": tuple(sandbox.sites)} | credentials | settings
    )


def repository_for(sandbox, folder, **settings):
    """Give the sandbox a Repository on a real PostgreSQL, and return the settings for it."""
    from tests.support.postgres import cluster

    mirror = sandbox.repository or sandbox.mirror_to(
        cluster().create_database(), cluster().readonly_password
    )
    database = mirror.database
    password = secret_file(folder / f"sandbox-{sandbox.port}.repository", mirror.readonly_password)
    place = {"host": database.host, "port": database.port, "database": database.name}
    return Repository(**place | {"password_file": password} | settings)


def signed_in(sandbox, site=None, token=None):
    """An unmodified tableauserverclient, on a token of its own so that it evicts nobody."""
    import tableauserverclient as tsc

    token = token or sandbox.accounts.add_token(f"test-{len(sandbox.accounts.tokens)}")
    server = tsc.Server(sandbox.url, use_server_version=True, http_options={"timeout": 60})
    site = sandbox.sites[0] if site is None else site
    server.auth.sign_in(tsc.PersonalAccessTokenAuth(token.name, token.secret, site))
    return server
