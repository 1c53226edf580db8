import click

from console.config.home import Home


@click.command("serve")
@click.option("--quiet", is_flag=True, help="Log only to the log file.")
def command(quiet: bool) -> None:
    """Run the engine in the foreground.

    Other commands start it on demand; this one is for a service manager.

    \b
    Example:
      TABOPS_HOME=/var/lib/tabops TABOPS_SOCKET=/run/tabops/engine.sock tabops serve
    """
    from console.engine.process import serve

    serve(Home.from_environment(), quiet=quiet)
