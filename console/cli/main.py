"""The `tabops` command. Loads only the subcommand that was asked for."""

import gc
import importlib
import os
import sys

import click

from console import __version__
from console.config.secrets import mask
from console.errors import InputError, TabopsError
from console.text import plain_block

# Each name is a module of this package.
COMMANDS = {
    "Start": ("demo", "env"),
    "See what needs you": ("today", "alerts"),
    "Know the estate": (
        *("pull", "assets", "reprocess", "pause", "resume", "cancel"),
        *("show", "uses", "search", "unused", "set-aside", "columns", "changes", "findings"),
        *("inspect", "diff", "revisions", "download"),
        "check",
    ),
    "Know who can see what": (),
    "Keep entitlements fresh": (
        *("push", "target", "revoke", "release", "verify", "rollback", "approve", "pushes"),
        *("rows", "build", "publish"),
    ),
    "Change content and people": (
        *("offboard", "chown", "move", "repoint", "refresh", "undo", "steps"),
    ),
    "Run the engine": ("status", "serve", "stop", "backup", "completion", "sandbox"),
}


def _sections() -> dict[str, list[str]]:
    """The commands of this package, and those that table specs give."""
    from console.client.tables import TABLES

    return {
        title: [*names, *(name for name, spec in TABLES.items() if spec.section == title)]
        for title, names in COMMANDS.items()
    }


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in _sections().values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if any(cmd_name in names for names in COMMANDS.values()):
            module = importlib.import_module(f"console.cli.{cmd_name.replace('-', '_')}")
            command: click.Command = module.command
            return command
        from console.cli.table import table_command

        return table_command(cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if self.get_command(ctx, args[0]) is None and not ctx.resilient_parsing:
            import difflib

            if close := difflib.get_close_matches(args[0], self.list_commands(ctx), n=1):
                ctx.fail(f"No such command {args[0]!r}. Did you mean {close[0]!r}?")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in _sections().items():
            commands = ((name, self.get_command(ctx, name)) for name in names)
            with formatter.section(title):
                formatter.write_dl([(n, c.get_short_help_str(64)) for n, c in commands if c])


@click.group(
    cls=_LazyGroup,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="tabops")
@click.pass_context
def tabops(ctx: click.Context) -> None:
    """An operations console for Tableau. Without a command, it opens the console.

    \b
    Examples:
      tabops demo
      tabops
    """
    if ctx.invoked_subcommand is None:
        from console.cli.console import open_console
        from console.config.home import Home

        open_console(Home.from_environment())


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        # A name in any script must print, whatever the terminal's encoding.
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")
    try:
        _require_text(sys.argv[1:])
        tabops(prog_name="tabops")
    except TabopsError as error:
        click.echo(f"Error: {plain_block(mask(str(error)))}", err=True)
        sys.exit(error.exit_code)
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        click.echo(plain_block(f"Error: {error.strerror or error}{where}."), err=True)
        sys.exit(TabopsError.exit_code)
    finally:
        # Python would otherwise spend a tenth of a quick command on collecting garbage at exit.
        gc.freeze()


def _require_text(arguments: list[str]) -> None:
    for argument in arguments:
        if not argument.isprintable() and not os.path.lexists(argument):
            try:
                argument.encode()
            except UnicodeError:
                raise InputError(
                    f"{argument!r} is not UTF-8 text. Set the terminal to UTF-8."
                ) from None
