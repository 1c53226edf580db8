"""Saved models, and a look at the data inside them."""

import zipfile

from tableauhyperapi import Connection, TableName

from tests.support.loading import rows_of
from tests.support.sandbox import signed_in


def saved_model(sandbox, path, **options):
    """The sandbox's Fact + Entitlement data source, as a .tdsx file that is not published."""
    asset = sandbox.add_live_source(name="Model", fact_rows=8, **options)
    signed_in(sandbox).datasources.download(asset.id, str(path.with_suffix("")))
    sandbox.estate.delete(asset)
    return path


def tables_in(process, path):
    """The rows of each table in a .hyper file, or in the one inside a .tdsx."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            [member] = (name for name in archive.namelist() if name.endswith(".hyper"))
            path = archive.extract(member, path.with_suffix(".unpacked"))
    with Connection(process.endpoint, path) as connection:
        catalog = connection.catalog
        tables: list[TableName] = [
            table
            for schema in catalog.get_schema_names()
            for table in catalog.get_table_names(schema)
        ]
        return {table.name.unescaped: rows_of(connection, table) for table in tables}
