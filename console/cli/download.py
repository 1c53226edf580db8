from pathlib import Path

import click

from console.cli import answers, output
from console.cli.engine import engine
from console.client import saving
from console.client.history import FetchDownload
from console.errors import InputError
from console.text import plain_line
from console.units import format_bytes


@click.command("download")
@click.argument("asset")
@click.option(
    "--revision", type=click.IntRange(1, 10**9), metavar="N", help="Not the current one, but this."
)
@click.option(
    "--output",
    "-o",
    "place",
    type=click.Path(readable=False, path_type=Path),
    default=".",
    help="A file or a folder. The default is the current folder.",
)
@click.option("--extract", is_flag=True, help="With its extracts and all other data, unfiltered.")
@click.option("--overwrite", is_flag=True, help="Replace a file of that name.")
@answers.environment_option
@answers.format_options
def command(
    asset: str,
    revision: int | None,
    place: Path,
    extract: bool,
    overwrite: bool,
    environment: str | None,
    form: answers.Format,
) -> None:
    """Save an asset's file, or that of an earlier revision.

    A file can hold secured rows and passwords, so this needs the admin role, and `tabops writes`
    lists it.

    \b
    Example:
      tabops download 'Price Book' --revision 1
    """
    if not place.is_dir():
        if not place.parent.is_dir() or (place.exists() and not place.is_file()):
            raise InputError(f"Cannot write {place}. Name a folder, or a file in one.")
        if not overwrite:
            saving.require_free(place)
    client = engine()
    call = FetchDownload(asset=asset, environment=environment, revision=revision, extract=extract)
    with output.progress() as report:
        report("Downloading", 0, None)
        held = client.call(call)
        path = place / saving.file_name(held) if place.is_dir() else place
        saving.save(
            *(client, held, path),
            overwrite=overwrite,
            received=lambda size: report("Downloading", size, held.size),
        )
    row = {"id": held.id, "name": held.name, "revision": held.revision, "path": str(path)}
    row |= {"size": held.size, "extract": extract, "number": held.number}
    if form == "json":
        output.print_json(row)
    elif form == "csv":
        answers.print_rows(form, [row], list(row))
    else:
        answers.say_line(f"Saved {path} ({format_bytes(held.size)}).")
    if path.suffix.lower() != held.suffix:
        output.note(f"It is a {held.suffix} file, and Tableau opens it only under that ending.")
    for note in held.notes:
        output.note(plain_line(note))
