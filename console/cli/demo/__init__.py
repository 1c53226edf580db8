"""`tabops demo`: the sandbox, an engine and the console, in a home of their own."""

import sys
from pathlib import Path
from typing import Any

import click

from console.cli import options as shared


@click.command("demo")
@shared.content_option
@shared.assets_option
@shared.latency_option
@shared.fact_rows_option
@click.option("--detach", is_flag=True, help="Leave the demo running and open no console.")
def command(content: Path | None, detach: bool, **sizes: Any) -> None:
    """Try tabops on a stand-in Tableau, with no set-up.

    Quitting the console ends the demo. Closing the terminal does not: run this again to go back.
    Without a terminal it plays a pull, a change, a reprocess and a push as text.

    \b
    Examples:
      tabops demo
      tabops demo --content ~/workbooks
      tabops demo --assets 100000 --latency 0
    """
    from console.cli.demo import visit
    from console.cli.demo.stage import Options

    options = Options(str(content) if content else None, **sizes)
    if detach:
        visit.detach(options)
    elif sys.stdin.isatty() and sys.stdout.isatty():
        visit.attach(options)
    else:
        from console.cli.demo.play import play

        play(options)
