"""The security models of ../shared/entitlement-cases, packed and served from a sandbox.

A module that uses the `cases` fixture also imports `shared_site` and `site` from `pushing`.
"""

import csv
import itertools
import tempfile
import zipfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest
from tableauhyperapi import escape_string_literal

from console.config.target import Target
from tests.support.needs import SHARED, require

CASES = SHARED / "entitlement-cases"
# The files that fill each model's tables, in the model's order.
MODELS = {
    **{
        name: ("facts.csv", f"{name}.csv")
        for name in ("plain", "manager", "domain", "email", "list", "fullname", "groups", "sparse")
    },
    "owner": ("facts.csv", "plain.csv"),
    "nofilter": ("facts.csv", "plain.csv"),
    "roles": ("facts.csv", "roles.csv", "role-regions.csv"),
}
_TYPES = {"integer": "bigint", "date": "date", "string": "text"}
_numbers = itertools.count(1)


def case_file(name):
    """A file of the case folder. An absolute path stays as it is."""
    require(CASES.is_dir(), "../shared/entitlement-cases")
    return CASES / name


def case_rows(name):
    """A file's header and rows, with None for an empty cell."""
    with case_file(name).open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    return header, [tuple(cell or None for cell in row) for row in rows]


def model_xml(model):
    return model if isinstance(model, bytes) else case_file(f"{model}.tds").read_bytes()


def model_tables(model):
    """Each table's columns, as SQL declares them."""
    tables = {}
    for record in ElementTree.fromstring(model_xml(model)).iter("metadata-record"):
        column = f'"{record.findtext("remote-name")}" {_TYPES[record.findtext("local-type")]}'
        tables.setdefault(record.findtext("parent-name")[1:-1], []).append(column)
    return tables


def pack(sandbox, model, path, *files):
    """Write a .tdsx of a model, given by name or as XML, with one CSV file for each table."""
    data = Path(tempfile.mkdtemp(dir=path.parent), "data.hyper")
    with sandbox.hyper.connect(None) as connection:
        connection.catalog.create_database(data)
        connection.catalog.attach_database(data, "data")
        connection.execute_command('CREATE SCHEMA data."Extract"')
        tables = model_tables(model).items()
        for (name, columns), file in zip(tables, files or MODELS[model], strict=True):
            table, source = f'data."Extract"."{name}"', escape_string_literal(str(case_file(file)))
            connection.execute_command(f"CREATE TABLE {table} ({', '.join(columns)})")
            connection.execute_command(f"COPY {table} FROM {source} WITH (format csv, header)")
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"{path.stem}.tds", model_xml(model))
        archive.write(data, "Data/data.hyper")
    return path


class Case:
    """One served model. Its data source is called `name`, which no other test has."""

    def __init__(self, site, model, files):
        self.site, self.model = site, model
        self.call, self.run = site.tabops.call, site.tabops.run
        self.name = f"{model if isinstance(model, str) else 'model'}{next(_numbers)}"
        self.package = pack(site.sandbox, model, site.folder / f"{self.name}.tdsx", *files)
        self.asset = site.sandbox.estate.add("datasource", self.name, self.package.read_bytes())

    def target(self, table="Entitlement", **settings):
        """Save a target on one of its tables, and return the target's name."""
        name = self.name if table == "Entitlement" else f"{self.name}-{table.lower()}"
        place = {"environment": "prod", "datasource": self.asset.id, "table": f"Extract.{table}"}
        self.site.tabops.configure("targets", name, Target(**place | settings))
        return name

    def served(self, table="Entitlement"):
        return Counter(self.site.sandbox.query(self.asset, f'SELECT * FROM "Extract"."{table}"'))

    def republish(self, *files, model=None):
        """Publish over it as someone outside tabops would."""
        path = self.site.folder / f"outside{next(_numbers)}.tdsx"
        pack(self.site.sandbox, model or self.model, path, *files)
        self.site.sandbox.estate.edit(self.asset, path.read_bytes())


class Cases:
    def __init__(self, site):
        self.site = site

    def serve(self, model, *files):
        """Publish a model with its usual files, or with these. It has no target yet."""
        return Case(self.site, model, files)


@pytest.fixture
def cases(site):
    return Cases(site)
