from pathlib import Path

import click

from console.cli.output import json_option, print_json, say
from console.config.home import Home
from console.units import format_bytes, timestamp


@click.command("backup")
@click.argument("destination", type=click.Path(path_type=Path), default=".")
@json_option
def command(destination: Path, as_json: bool) -> None:
    """Save the store, the settings and the kept pushes.

    DESTINATION is a new .tar.gz, or a folder to put one in. Run it as the engine's owner; the
    engine may keep running. To restore, stop the engine and unpack it into an empty TABOPS_HOME.

    \b
    Example:
      tabops backup /var/backups/tabops
    """
    from console.engine.backup import back_up

    if destination.is_dir():
        destination /= f"tabops-{timestamp().replace(':', '')}.tar.gz"
    back_up(Home.from_environment(), destination.absolute())
    size = destination.stat().st_size
    if as_json:
        print_json({"file": str(destination), "bytes": size})
    else:
        say(f"Saved {destination} ({format_bytes(size)}). It holds entitlements: keep it private.")
