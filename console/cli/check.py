import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from console.cli import answers, output
from console.cli.engine import engine
from console.client.insight import Chain, Coverage
from console.client.migrations import Breakage, CheckMigration, SchemaChange
from console.client.reports import STEP
from console.errors import InputError, RefusedError, TabopsError
from console.text import counted, decode, plain_line

if TYPE_CHECKING:
    from console.documents.sql.ddl import Effect
    from console.documents.sql.migrations import Migration, Step

_MOST_BYTES = 20_000_000
_SHOWN_CHARACTERS = 200
_SHOWN_CHAINS = 10
_CASCADE = "CASCADE also drops views in the database. What reads those was not checked."


@click.command("check")
@click.argument("files", metavar="FILE.sql...", nargs=-1, required=True, type=Path)
@click.option("--dialect", metavar="D", help="Such as postgres, tsql, mysql or snowflake.")
@answers.environment_option
@output.json_option
def command(
    files: tuple[Path, ...], dialect: str | None, environment: str | None, as_json: bool
) -> None:
    """List what a database migration would break.

    Reads drops, renames, changes of type and replaced views. Exits 3 if anything reads what is
    changed; else 1 if a statement could not be read; else 0. The text is Markdown.

    \b
    Examples:
      tabops check migrations/0042_drop_discount.sql
      tabops check new/*.sql --dialect tsql --env prod --json
    """
    from console.documents.sql.migrations import Migration

    migration, known_dialect = Migration(), _dialect(dialect)
    for file in files:
        if not (text := _text(file)).strip():
            output.note(plain_line(f"{file} is empty."))
        migration.read(str(file), text, known_dialect)
    changes = [
        SchemaChange(table=[*e.table], column=e.column, kept=None if e.kept is None else [*e.kept])
        for _, e in migration.effects
    ]
    impact = engine().call(CheckMigration(changes=changes, environment=environment))
    if not impact.coverage.assets:
        raise InputError(
            "tabops knows no assets, so nothing can be checked. Add an environment with "
            "`tabops env add`, or wait for `tabops pull`."
        )
    found = list(zip(migration.effects, impact.breakages, strict=True))
    rows = [row for (step, _), breakage in found for row in _rows(step, breakage)]
    closing = _closing(migration, impact.coverage)
    if as_json:
        output.print_json(rows)
    else:
        output.say(f"**{_verdict(rows, migration, impact.coverage)}**")
        for (step, effect), breakage in found:
            output.say("\n" + "\n".join(_section(step, effect, breakage)))
    (output.note if as_json else output.say)("\n" + "\n".join(closing))
    if rows or migration.unread:
        sys.exit(RefusedError.exit_code if rows else TabopsError.exit_code)


def _dialect(typed: str | None) -> str:
    from console.documents.sql.analysis import DIALECTS, dialect_of

    if not typed:
        return ""
    name = re.sub(r"[\s-]", "", typed.lower()).replace("mssql", "tsql")
    if found := name if name in DIALECTS else dialect_of(name):
        return found
    raise InputError(f"{typed!r} is not a dialect. Give one of: {', '.join(sorted(DIALECTS))}.")


def _text(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            data = stream.read(_MOST_BYTES + 1)
        if len(data) > _MOST_BYTES:
            raise InputError(f"{file} is over the limit of 20 MB. Leave its data out.")
        return decode(data) if data else ""
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}. Give .sql files.") from None
    except UnicodeError:
        raise InputError(f"{file} is not text. Save it as UTF-8.") from None


def _rows(step: "Step", breakage: Breakage) -> list[dict[str, Any]]:
    """One for each chain."""

    def row(asset: dict[str, Any], chain: Chain, dashboards: list[str]) -> dict[str, Any]:
        reach = {"statement": step.text, "path": chain.path, "certainty": chain.certainty}
        shown = {"sheet": chain.sheet, "dashboards": dashboards}
        return asset | reach | shown | {"file": step.file, "line": step.line}

    keys, rows = ("id", "kind", "name", "environment", "owner", "views"), []
    for each in breakage.dependents:
        asset = {key: getattr(each, key) for key in keys}
        shown = breakage.dashboards.get(each.key, {})
        for chain in each.chains or [Chain(certainty=each.certainty, path=[])]:
            rows.append(row(asset, chain, shown.get(chain.sheet or "", [])))
    for target in breakage.targets:
        known = (target.name, "target", target.name, target.environment, None, None)
        rows.append(row(dict(zip(keys, known, strict=True)), target.chain, []))
    return rows


def _verdict(rows: list[dict[str, Any]], migration: "Migration", coverage: Coverage) -> str:
    if rows:
        assets = {(row["environment"], row["id"]) for row in rows}
        return f"This migration may break {counted(len(assets), 'asset')}."
    if migration.unread:
        return f"Not checked in full: {counted(len(migration.unread), 'statement')} not read."
    if coverage.has_gaps:
        return "Nothing was seen to break, but the estate was not wholly inspected."
    return "Nothing in Tableau reads what this migration changes."


def _section(step: "Step", effect: "Effect", breakage: Breakage) -> list[str]:
    subject = ".".join(filter(None, (*effect.table, effect.column)))
    action = effect.action.replace("retypes", "changes the type of")
    lines = [f"{_place(step)} {action} {_code(subject)}"]
    for each in breakage.dependents:
        views = "views unknown" if each.views is None else counted(each.views, "view")
        owner = f"owner {_code(each.owner)}" if each.owner else "owner unknown"
        lines.append(
            f"- {_code(each.name)} ({each.kind} in {_code(answers.where(each))}), {owner}, {views}"
        )
        for chain in each.chains[:_SHOWN_CHAINS]:
            dashboards = breakage.dashboards.get(each.key, {}).get(chain.sheet or "", [])
            lines.append(_chain(chain) + "".join(f", on dashboard {_code(d)}" for d in dashboards))
        if len(each.chains) > _SHOWN_CHAINS:
            lines.append(f"  - and {len(each.chains) - _SHOWN_CHAINS:,} more, which --json lists")
    for target in breakage.targets:
        lines += [f"- {_code(target.name)} (push target)", _chain(target.chain)]
    return lines if len(lines) > 1 else [*lines, "- Nothing was seen to read what it takes away."]


def _closing(migration: "Migration", coverage: Coverage) -> list[str]:
    lines = ["These statements were not checked:"] if migration.unread else []
    for step, reason in migration.unread:
        cut = "..." if len(step.text) > _SHOWN_CHARACTERS else ""
        lines.append(f"- {_place(step)} {_code(step.text[:_SHOWN_CHARACTERS] + cut)}: {reason}")
    lines += [""] if lines else []
    if any(re.search(r"\bcascade$", step.text, re.I) for step, _ in migration.effects):
        lines.append(_CASCADE)
    if coverage.has_gaps:
        lines.append("The estate was not wholly inspected, so more may break than is listed.")
    return [*lines, plain_line(str(coverage))]


def _chain(chain: Chain) -> str:
    return f"  - {chain.certainty}: {_code(STEP.join(chain.path))}"


def _place(step: "Step") -> str:
    return _code(f"{step.file}:{step.line}")


def _code(text: str) -> str:
    """In a code span, a name can neither format a pull request nor mention anyone."""
    text = plain_line(text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
