import click
import msgspec

from console.cli import answers, output
from console.cli.engine import engine
from console.client.contents import Contents, GetContents
from console.client.estate import Asset, GetAsset
from console.client.insight import FindAssets, Finding, ListFindings
from console.client.reports import without_key
from console.errors import InputError
from console.text import plain_line


@click.command("show")
@click.argument("name", metavar="ID")
@answers.environment_option
@output.json_option
def command(name: str, environment: str | None, as_json: bool) -> None:
    """Show one asset's deep pull status and contents.

    Takes an ID, a name or PROJECT/NAME. Published data sources are followed to their columns.

    \b
    Example:
      tabops show 'Finance/Sales Overview' --json
    """
    client = engine()
    found = client.call(FindAssets(name=name, environment=environment))
    if len(found) > 1:
        choices = "".join(f"\n  {each.id}  {plain_line(answers.heading(each))}" for each in found)
        raise InputError(f"{name!r} fits several assets. Give an ID, or add --env:{choices}")
    key = found[0].key
    asset, contents = client.call(GetAsset(key=key)), client.call(GetContents(key=key))
    findings = client.call(ListFindings(keys=[key]))
    if as_json:
        extras = {"findings": list(map(without_key, findings)), "contents": contents}
        output.print_json(without_key(asset) | msgspec.to_builtins(extras))
        return
    answers.say_line(answers.heading(found[0]), bold=True)
    _print_status(asset, findings)
    if contents is None:
        output.say("\nNo deep pull has succeeded yet, so its contents are not known.")
    else:
        _print_contents(contents, "Writes" if asset.kind == "flow" else "Read by")


def _print_status(asset: Asset, findings: list[Finding]) -> None:
    last = f"{asset.last_result} at {asset.last_pulled_at}" if asset.last_result else None
    facts = [
        ("ID", asset.id),
        ("URL", asset.url),
        ("Updated", asset.updated_at),
        ("Deleted", asset.deleted_at),
        ("Deep status", asset.deep_status + (", queued" if asset.queued else "")),
        ("Last result", last),
        ("Error", asset.error),
        *((f"Finding {each.number}", each.message) for each in findings),
    ]
    for label, value in facts:
        if value:
            answers.say_line(f"  {label:<12} {value}")


def _print_contents(contents: Contents, below: str) -> None:
    sources = [
        (f"Data source {source.name}", [f"{label}: {value}" for label, value in source.facts()])
        for source in contents.datasources
    ]
    sections = {
        "Row-level security": list(map(str, contents.security)),
        "Reads": list(map(answers.heading, contents.upstream)),
        below: list(map(answers.heading, contents.downstream)),
        "Steps": contents.steps,
        "Columns used": [
            f"{table}: {', '.join(names)}" for table, names in contents.used_columns().items()
        ],
        "Calculations": [
            f"{each.label} ({each.usage}) = {' '.join(each.formula.split())}"
            for each in contents.fields
            if each.formula and each.kind != "generated"
        ],
        "SQL": [
            line
            for each in contents.sql
            for line in (
                each.name + (f" (unresolved: {each.unresolved})" if each.unresolved else ""),
                *(f"  {text}" for text in each.sql.expandtabs(4).splitlines()),
            )
        ],
        "Sheets": [f"{s.name} ({s.kind}): {', '.join(s.shows)}" for s in contents.sheets],
        "Warnings": contents.warnings,
    }
    for title, lines in (*sources, *sections.items()):
        if lines:
            output.say()
            answers.say_line(title, bold=True)
            for line in lines:
                answers.say_line(f"  {line}")
