import click

from console.cli import answers
from console.cli.table import print_answer
from console.client.set_aside import ListSetAside, SetAside, TakeBackSetAside
from console.client.tables.set_aside import SET_ASIDE
from console.errors import InputError


@click.command("set-aside")
@click.argument("assets", metavar="[ASSET]...", nargs=-1)
@click.option("--reason", help="Why it cannot be mended. It is kept with your name.")
@click.option("--undo", is_flag=True, help="Make these assets count again.")
@click.option("--all", "everything", is_flag=True, help="Also list those that count again.")
@answers.environment_option
@answers.format_options
def command(
    assets: tuple[str, ...],
    reason: str | None,
    undo: bool,
    everything: bool,
    environment: str | None,
    form: answers.Format,
) -> None:
    """Leave an asset that cannot be inspected out of the verdicts.

    While an asset fails its deep pull it might read any data source, so `unused` and `stale` say
    unknown. Once it is set aside they judge without it, and say so. It counts again when it is
    published anew. Without ASSET, this lists what is set aside.

    \b
    Examples:
      tabops set-aside 'Board Pack' --reason 'corrupt since 2023, and nobody opens it'
      tabops set-aside 'Board Pack' --undo
    """
    names = list(assets)
    if everything and (names or undo or reason):
        raise InputError("--all only lists. Name each asset; `tabops assets --failed` has them.")
    if undo:
        print_answer(SET_ASIDE, TakeBackSetAside(assets=names, environment=environment), form)
    elif names or reason:
        call = SetAside(assets=names, environment=environment, reason=reason or "")
        print_answer(SET_ASIDE, call, form)
    else:
        print_answer(SET_ASIDE, ListSetAside(environment=environment, all=everything), form)
