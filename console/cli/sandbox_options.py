"""The options that `tabops sandbox` and `tabops demo` share."""

from pathlib import Path

import click

from console.units import parse_duration

content_option = click.option(
    "--content",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    metavar="DIR",
    help="Serve this folder's workbooks and data sources. It is followed and never written to.",
)
assets_option = click.option(
    "--assets", type=click.IntRange(0), metavar="N", help="Generate this many assets."
)
fact_rows_option = click.option(
    "--fact-rows",
    type=click.IntRange(0),
    metavar="N",
    help="Rows in the fact table of the Fact + Entitlement data source.",
)
latency_option = click.option(
    "--latency",
    metavar="TIME",
    callback=lambda _context, _option, value: None if value is None else parse_duration(value),
    help="Delay every request, as in 100ms. A bare number counts seconds.",
)
