"""The options that `env add` and `env update` share, and the call that they make."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from console.cli.options import options, secret_options
from console.cli.output import has_terminal
from console.client.admin import SaveEnvironment
from console.config.environment import ALL_SITES
from console.errors import InputError

_REPOSITORY = "repository_"


environment_options = options(
    click.option("--url", metavar="URL", help="The server, or any of its pages from a browser."),
    click.option(
        "--site",
        "sites",
        metavar="CONTENT_URL",
        multiple=True,
        help="What follows /site/ in the browser. Repeat it for several.",
    ),
    click.option("--all-sites", is_flag=True, help="Every site that the account can enter."),
    click.option("--token-name", metavar="NAME", help="Name of a personal access token."),
    secret_options("token", "the token's secret"),
    click.option("--username", metavar="NAME", help="User of a password or connected app."),
    secret_options("password", "the password"),
    click.option("--app-client-id", metavar="ID", help="Client ID of a connected app."),
    click.option("--app-secret-id", metavar="ID", help="Secret ID of that app."),
    secret_options("app-secret", "the app's secret value"),
    click.option(
        "--paste-secret",
        is_flag=True,
        help="Ask for the secret, or read it from stdin. The engine keeps it in a private file.",
    ),
    click.option("--ca-file", metavar="FILE", help="Certificates of a private authority."),
    click.option("--pull-period", metavar="TIME", help="Time between shallow pulls (10m)."),
    click.option("--timeout", metavar="TIME", help="Longest wait for the server (60s)."),
    click.option("--max-concurrency", type=int, help="Most downloads at once (16)."),
    click.option("--production/--no-production", default=None, help="Pushes ask for its name."),
    click.option("--read-only/--no-read-only", default=None, help="Refuse every push."),
    click.option("--repository-host", metavar="HOST", help="Tableau Server's PostgreSQL."),
    click.option("--repository-port", type=int, help="Its port (8060)."),
    click.option("--repository-database", metavar="NAME", help="Its database (workgroup)."),
    click.option("--repository-user", metavar="NAME", help="Its user (readonly)."),
    secret_options("repository-password", "that user's password"),
    click.option("--no-repository", is_flag=True, help="Pull over REST only."),
)


def save_call(name: str, flags: dict[str, Any], *, update: bool) -> SaveEnvironment:
    given = {key: value for key, value in flags.items() if value not in (None, ())}
    secret = _read_secret() if given.pop("paste_secret") else None
    if given.pop("all_sites"):
        given["sites"] = [ALL_SITES]
    settings: dict[str, Any] = {"repository": None} if given.pop("no_repository") else {}
    variables = {}
    for key, value in given.items():
        if key.endswith("_file"):
            # The engine runs in another folder.
            value = str(Path(value).expanduser().absolute())
        elif key.endswith("_env") and value in os.environ:
            variables[value] = os.environ[value]
        if key.startswith(_REPOSITORY):
            repository = settings["repository"] = settings.get("repository") or {}
            repository[key.removeprefix(_REPOSITORY)] = value
        else:
            settings[key] = value
    return SaveEnvironment(
        name=name, settings=settings, update=update, secret=secret, variables=variables
    )


def _read_secret() -> str:
    secret: str = (
        click.prompt("Secret", hide_input=True, err=True) if has_terminal() else sys.stdin.read()
    )
    if not secret.strip():
        raise InputError("--paste-secret got nothing. Pipe the secret in, or use a terminal.")
    return secret
