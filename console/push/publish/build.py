"""Makes the Fact + Entitlement data: a .hyper file, a secured .tdsx, or fresh rows in a model."""

import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from msgspec import Struct
from tableauhyperapi import Connection, HyperException, SchemaName, TableName

from console.documents.inspector import inspect_xml
from console.errors import InputError, RefusedError, TabopsError
from console.files import replacing
from console.hyper import hyper_process
from console.push import sources
from console.push.publish import built_checks, generated
from console.push.publish.model import (
    ENTITLEMENT,
    FACT,
    SCHEMA,
    ByteProgress,
    ModelFile,
    entitlement_table,
    place_of,
    read_model,
)
from console.push.publish.security import Header, WantedSecurity
from console.push.sources import HyperColumn, Source
from console.push.sources.matching import listed
from console.push.sources.typed import attached, dotted, named
from console.push.table.layout import Model
from console.scratch import scratch_folder
from console.text import counted

_DATABASE = "built"

# What is being done, how much of it is done, and out of how much.
Report = Callable[[str, float, float | None], None]
# Writes the package: from the data's path, to the destination's.
Packer = Callable[[Path, Path, ByteProgress], None]


@dataclass(frozen=True)
class Input:
    source: Source
    # Types by column name. A model has its own.
    types: Mapping[str, str] = field(default_factory=dict)
    allow_extra_columns: bool = False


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
    entitlement: Input | None,
    out: Path,
    report: Report,
    *,
    into: Path | None = None,
    secure: WantedSecurity | None = None,
    allow_empty: bool = False,
) -> Built:
    """Write `out` whole or not at all. It may be the model itself.

    Without `entitlement`, the result is marked so that a publish keeps the server's entitlements.
    """
    model = read_model(into, str(into)) if into else None
    with _scratch(out) as (connection, data):
        builder = _Builder(connection, data, report, allow_empty)
        packer: Packer | None = None
        if model:
            builder.refill(model, fact, entitlement)
            packer = partial(model.repack, is_facts_only=entitlement is None)
        else:
            assert entitlement
            typed = [*fact.types.items(), *entitlement.types.items()]
            builder.create([HyperColumn(name, kind) for name, kind in typed])
            steps = (
                _Step(_table(SCHEMA, FACT), fact),
                _Step(_table(SCHEMA, ENTITLEMENT), entitlement),
            )
            if secure:
                packer = partial(generated.pack, builder.fill_secured(*steps, secure))
            else:
                builder.fill(steps, None)
        connection.catalog.detach_database(_DATABASE)
        _save(data, packer, out, report)
    return Built(str(out), out.stat().st_size, builder.tables, builder.notes)


@dataclass
class _Builder:
    connection: Connection
    data: Path
    report: Report
    allow_empty: bool
    tables: list[BuiltTable] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def create(self, columns: Sequence[HyperColumn]) -> None:
        """The types of `columns` decide the file's format."""
        sources.create_database(self.connection, self.data, columns)
        self.connection.catalog.attach_database(self.data, _DATABASE)

    def fill(self, steps: Sequence[_Step], model: Model | None) -> None:
        # A mistake in the second source must not cost the hours that the first one takes.
        for step in steps[1:]:
            self._header(step)
        for step in steps:
            self._load(step)
            self._check(step, model)

    def fill_secured(self, fact: _Step, entitlement: _Step, wanted: WantedSecurity) -> bytes:
        """Returns the model for the rows."""
        header = self._header(entitlement)
        security = wanted.resolve(self._header(fact), header)
        fact_columns = self._load(fact)
        types = security.entitlement_types(fact_columns, header, entitlement.input.types)
        typed = replace(entitlement, input=replace(entitlement.input, types=types))
        xml = security.model(fact_columns, self._load(typed))
        model = Model.of(inspect_xml(xml))
        for step in (fact, entitlement):
            self._check(step, model)
        tables = fact.table, entitlement.table
        if unseen := built_checks.unmatched_facts(self.connection, *tables, security.on):
            self.notes.append(
                f"Nobody will see {counted(unseen, 'row')} of the facts, as no entitlement matches."
            )
        return xml

    def refill(self, model: ModelFile, fact: Input, entitlement: Input | None) -> None:
        """Take the tables' names and types from the model's data, and keep its other tables."""
        old = self.data.with_name("old.hyper")
        model.unpack_data(old, partial(self.report, "Reading the model"))
        steps = {}
        with attached(self.connection, old, model.name) as tables:
            inputs = dict(
                zip(_fact_and_entitlement(model, tables), (fact, entitlement), strict=True)
            )
            columns = {table: sources.table_columns(self.connection, table) for table in tables}
            self.create([column for each in columns.values() for column in each])
            for table in tables:
                new = _table(*place_of(table))
                if given := inputs.get(table):
                    steps[table] = _Step(new, given, columns[table])
                else:
                    self._create_schema(new)
                    sources.create_table(self.connection, new, columns[table])
                    self.connection.execute_command(f"INSERT INTO {new} SELECT * FROM {table}")
        old.unlink()
        # Entitlements are read last, so that they are as fresh as they can be.
        self.fill([steps[table] for table in inputs if table in steps], model.content)
        if not entitlement:
            self.notes.append(
                "The file still holds the model's old entitlements. `tabops publish` sends the "
                "server's in their place, so publish it in no other way."
            )
        if not model.content.rows.is_secured:
            self.notes.append(
                "The model has no security filter, so every user would see every row."
            )

    def _header(self, step: _Step) -> Header:
        given = step.input
        names = sources.check(
            self.connection,
            given.source,
            step.columns,
            given.types,
            ignore_extra=given.allow_extra_columns,
        )
        return Header(given.source.name, names)

    def _create_schema(self, table: TableName) -> None:
        self.connection.catalog.create_schema_if_not_exists(
            table.schema_name or SchemaName("public")
        )

    def _load(self, step: _Step) -> list[HyperColumn]:
        connection, table, given = self.connection, step.table, step.input
        name, source = table.name.unescaped, given.source

        def progress(rows: int) -> None:
            self.report(f"Loading {name}", rows, None)

        progress(0)
        self._create_schema(table)
        if step.columns is None:
            loaded = sources.load_as_found(connection, table, source, given.types, progress)
        else:
            extra = given.allow_extra_columns
            loaded = sources.load(
                connection, table, step.columns, source, progress, ignore_extra=extra
            )
        if not loaded.rows and not self.allow_empty:
            raise RefusedError(
                f"There are no rows in {source.name}, so nothing was written. Check the source, or "
                "add --allow-empty."
            )
        self.notes += (f"{name}: {note}" for note in loaded.notes)
        columns = sources.table_columns(connection, table)
        types = {column.name: column.type for column in columns}
        self.tables.append(BuiltTable(dotted(table), loaded.rows, types, loaded.sha256))
        return columns

    def _check(self, step: _Step, model: Model | None) -> None:
        self.notes += built_checks.check_table(
            self.connection, step.table, model, allow_empty=self.allow_empty
        )


def _table(schema: str, name: str) -> TableName:
    return TableName(_DATABASE, schema, name)


@contextmanager
def _scratch(out: Path) -> Iterator[tuple[Connection, Path]]:
    """A path for the data beside `out`: that disk has room for the result, and /tmp may not."""
    try:
        with (
            scratch_folder(".tabops-", out.resolve().parent) as folder,
            hyper_process() as process,
            Connection(process.endpoint) as connection,
        ):
            yield connection, folder / "data.hyper"
    except (HyperException, OSError) as error:
        reason = error.strerror if isinstance(error, OSError) else error.main_message
        raise TabopsError(
            f"Cannot write {out}: {reason}. Check that its folder exists, is yours to write to "
            "and has room for the data twice over."
        ) from None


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


def _save(data: Path, packer: Packer | None, out: Path, report: Report) -> None:
    out = out.resolve()
    with replacing(out) as scratch:
        if packer:
            packer(data, scratch, partial(report, "Packing"))
        else:
            shutil.copymode(scratch, data)
            data.replace(scratch)
        if out.exists():
            shutil.copymode(out, scratch)
