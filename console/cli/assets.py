from collections.abc import Iterable, Iterator
from typing import Any, get_args

import click
import msgspec

from console.cli import output
from console.cli.answers import Format, format_options, note_unknown_key, print_rows, unless_empty
from console.cli.engine import engine
from console.client.blocking import Client
from console.client.estate import (
    Asset,
    AssetFilter,
    AssetSort,
    FailureGroup,
    Kind,
    ListAssetKeys,
    ListAssets,
    ListFailures,
)

_PAGE = 2000


@click.command("assets")
@click.argument("environment", metavar="[ENV]", required=False)
@click.option("--site", metavar="CONTENT_URL", help="Only this site; '' is the default one.")
@click.option("--project", metavar="PATH", help="Only this project and those inside it.")
@click.option("--kind", type=click.Choice(get_args(Kind), case_sensitive=False))
@click.option("--failed", is_flag=True, help="Only those whose last deep pull failed.")
@click.option("--filter", "text", default="", help="As after / in the console.")
@click.option("--deleted", is_flag=True, help="The deleted assets instead of the live ones.")
@click.option("--causes", is_flag=True, help="Count the failures by cause instead.")
@click.option(
    "--sort", type=click.Choice(get_args(AssetSort), case_sensitive=False), default="name"
)
@click.option("--reverse", is_flag=True, help="Sort the other way round.")
@format_options
def command(causes: bool, sort: AssetSort, reverse: bool, form: Format, **narrowing: Any) -> None:
    """List workbooks, data sources, flows and virtual connections.

    \b
    Examples:
      tabops assets prod --failed
      tabops assets --filter 'owner:ana sales' --csv > sales.csv
    """
    wanted, client = AssetFilter(**narrowing), engine()
    note_unknown_key(wanted.text, wanted.filter_keys)
    if causes:
        _print_causes(client.call(ListFailures(filter=wanted)), form)
        return
    assets = _fetch(client, wanted, sort, reverse)
    if form != "text":
        print_rows(form, assets, [name for name in Asset.__struct_fields__ if name != "key"])
    elif found := unless_empty(assets):
        _print_assets(found, with_errors=bool(client.call(ListFailures(filter=wanted))))
    else:
        output.note("No asset matches. `tabops status` shows what has been pulled.")


def _fetch(client: Client, wanted: AssetFilter, sort: AssetSort, reverse: bool) -> Iterator[Asset]:
    """The keys first, so that no asset is missed or repeated while a pull reorders them."""
    keys = client.call(ListAssetKeys(filter=wanted, sort=sort, descending=reverse))
    for start in range(0, len(keys), _PAGE):
        some = keys[start : start + _PAGE]
        call = ListAssets(filter=msgspec.structs.replace(wanted, keys=some), limit=_PAGE)
        found = {asset.key: asset for asset in client.call(call).assets}
        yield from (found[key] for key in some if key in found)


def _print_assets(assets: Iterable[Asset], *, with_errors: bool) -> None:
    header = ["id", "kind", "env", "site", "project", "name", "owner", "updated", "status"]
    if with_errors:
        header.append("error")
    rows = (
        [
            *(asset.id, asset.kind, asset.environment, asset.site or None, asset.project or None),
            *(asset.name, asset.owner, asset.updated_at, _status(asset), asset.error),
        ]
        for asset in assets
    )
    output.print_table(header, (row[: len(header)] for row in rows))


def _status(asset: Asset) -> str:
    if asset.deep_status in ("PROCESSING", "REPROCESSING"):
        return asset.deep_status
    last = asset.last_result if asset.deep_status == "UNKNOWN" else None
    remarks = ", ".join(filter(None, (last and f"last {last}", "queued" if asset.queued else None)))
    return f"{asset.deep_status} ({remarks})" if remarks else asset.deep_status


def _print_causes(groups: list[FailureGroup], form: Format) -> None:
    if form != "text":
        print_rows(form, groups, FailureGroup.__struct_fields__)
    elif groups:
        output.print_table(FailureGroup.__struct_fields__, map(msgspec.structs.astuple, groups))
    else:
        output.note("No deep pull has failed.")
