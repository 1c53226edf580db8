"""Makes the Fact + Entitlement data: a new .hyper file, or fresh rows under a saved model."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct
from tableauhyperapi import Connection, HyperException, SchemaName, TableName

from console.errors import InputError, RefusedError, TabopsError
from console.files import replacing
from console.hyper import hyper_process
from console.push import sources
from console.push.publish.model import ENTITLEMENT, FACT, ModelFile, entitlement_table, read_model
from console.push.sources import HyperColumn, Source
from console.push.sources.matching import listed
from console.push.sources.typed import attached, dotted, named

# Where Tableau's own files keep their tables.
SCHEMA = "Extract"
_DATABASE = "built"

# What is being done, how much of it is done, and out of how much.
Report = Callable[[str, float, float | None], None]


@dataclass(frozen=True)
class Input:
    source: Source
    # Types by column name. A model has its own.
    types: Mapping[str, str] = field(default_factory=dict)


class BuiltTable(Struct, frozen=True):
    table: str
    rows: int
    columns: dict[str, str]
    source_hash: str


class Built(Struct, frozen=True):
    file: str
    bytes: int
    tables: list[BuiltTable]
    notes: list[str]


@dataclass(frozen=True)
class _Step:
    table: TableName
    input: Input
    # None: the source's own.
    columns: list[HyperColumn] | None = None


def build(
    fact: Input,
    entitlement: Input,
    out: Path,
    report: Report,
    *,
    into: Path | None = None,
    allow_empty: bool = False,
) -> Built:
    """Write `out` whole or not at all. It may be the model itself."""
    model = read_model(into, str(into)) if into else None
    notes: list[str] = []
    with _scratch_database(out) as (connection, data):
        if model:
            steps = _steps_from(model, connection, data, (fact, entitlement), report)
        else:
            steps = [
                _Step(_table(SCHEMA, FACT), fact),
                _Step(_table(SCHEMA, ENTITLEMENT), entitlement),
            ]
        # A mistake in the second source must not cost the hours that the first one takes.
        last = steps[-1]
        sources.check(connection, last.input.source, last.columns, last.input.types)
        tables = [_load(connection, step, report, notes, allow_empty) for step in steps]
        connection.catalog.detach_database(_DATABASE)
        _save(data, model, out, report)
    if model and not model.shape.security_enforced:
        notes.append("The model has no security filter, so every user would see every row.")
    return Built(str(out), out.stat().st_size, tables, notes)


def _table(schema: str, name: str) -> TableName:
    return TableName(_DATABASE, schema, name)


@contextmanager
def _scratch_database(out: Path) -> Iterator[tuple[Connection, Path]]:
    """An empty database beside `out`: that disk has room for the result, and /tmp may not."""
    try:
        with (
            tempfile.TemporaryDirectory(dir=out.resolve().parent, prefix=".tabops-") as folder,
            hyper_process() as process,
            Connection(process.endpoint) as connection,
        ):
            data = Path(folder, "data.hyper")
            connection.catalog.create_database(data)
            connection.catalog.attach_database(data, _DATABASE)
            yield connection, data
    except (HyperException, OSError) as error:
        reason = error.strerror if isinstance(error, OSError) else error.main_message
        raise TabopsError(
            f"Cannot write {out}: {reason}. Check that its folder exists, is yours to write to "
            "and has room for the data twice over."
        ) from None


def _steps_from(
    model: ModelFile,
    connection: Connection,
    data: Path,
    inputs: tuple[Input, Input],
    report: Report,
) -> list[_Step]:
    """Take the two tables' names and types from the model's data, and keep its other tables."""
    old = data.with_name("old.hyper")
    model.unpack_data(old, lambda done, total: report("Reading the model", done, total))
    with attached(connection, old, model.name) as tables:
        replaced = _fact_and_entitlement(model, tables)
        steps = []
        for table in tables:
            assert table.schema_name
            new = _table(table.schema_name.name.unescaped, table.name.unescaped)
            columns = sources.table_columns(connection, table)
            if table in replaced:
                steps.append(_Step(new, inputs[replaced.index(table)], columns))
            else:
                _create_schema(connection, new)
                sources.create_table(connection, new, columns)
                connection.execute_command(f"INSERT INTO {new} SELECT * FROM {table}")
    old.unlink()
    # Entitlements are read last, so that they are as fresh as they can be.
    return sorted(steps, key=lambda step: step.input is inputs[1])


def _fact_and_entitlement(model: ModelFile, tables: list[TableName]) -> tuple[TableName, TableName]:
    entitlement = entitlement_table(tables, model)
    others = [table for table in tables if table != entitlement]
    facts = named(others, FACT) or others
    if entitlement is None or len(facts) != 1:
        raise InputError(
            f"{model.name} holds {listed(sorted(map(dotted, tables)))}, and it is not clear which "
            "are the facts and the entitlements. Make the model from a file that build wrote."
        )
    return facts[0], entitlement


def _create_schema(connection: Connection, table: TableName) -> None:
    connection.catalog.create_schema_if_not_exists(table.schema_name or SchemaName("public"))


def _load(
    connection: Connection, step: _Step, report: Report, notes: list[str], allow_empty: bool
) -> BuiltTable:
    name, source = step.table.name.unescaped, step.input.source

    def progress(rows: int) -> None:
        report(f"Loading {name}", rows, None)

    progress(0)
    _create_schema(connection, step.table)
    if step.columns is None:
        loaded = sources.load_as_found(connection, step.table, source, step.input.types, progress)
    else:
        loaded = sources.load(connection, step.table, step.columns, source, progress)
    if not loaded.rows and not allow_empty:
        raise RefusedError(
            f"There are no rows in {source.name}, so nothing was written. Check the source, or "
            "add --allow-empty."
        )
    notes += (f"{name}: {note}" for note in loaded.notes)
    types = {column.name: column.type for column in sources.table_columns(connection, step.table)}
    return BuiltTable(dotted(step.table), loaded.rows, types, loaded.sha256)


def _save(data: Path, model: ModelFile | None, out: Path, report: Report) -> None:
    out = out.resolve()
    with replacing(out) as scratch:
        if model:
            model.repack(data, scratch, lambda done, total: report("Packing", done, total))
        else:
            shutil.copymode(scratch, data)
            data.replace(scratch)
        if out.exists():
            shutil.copymode(out, scratch)
