import json
import sqlite3
import zipfile
from contextlib import closing
from datetime import date

import pytest
from click.testing import CliRunner
from tableauhyperapi import Connection

from console.cli.build import command
from console.config.secrets import Secret
from console.errors import InputError, RefusedError, TabopsError
from console.hyper import hyper_process
from console.push.publish.build import Input, build
from console.push.sources import FileSource, QuerySource
from console.sandbox import Sandbox
from tests.support.models import saved_model, tables_in
from tests.support.needs import corpus_file

FACTS = "Amount;Region;Order_Date;Order_ID\n1,5;NA;31.01.2026;007\n"
ACCESS = "username,region\nann,NA\n"
TYPED = {"Fact": [(7, date(2026, 1, 31), "NA", 1.5)], "Entitlement": [("ann", "NA")]}


@pytest.fixture(scope="module")
def hyper():
    with hyper_process() as process:
        yield process


@pytest.fixture(scope="module")
def model_bytes(tmp_path_factory):
    with Sandbox(assets=0) as sandbox:
        sandbox.faults.data_first = True
        return saved_model(sandbox, tmp_path_factory.mktemp("model") / "m.tdsx").read_bytes()


@pytest.fixture
def folder(tmp_path, model_bytes, monkeypatch):
    work = tmp_path / "work"
    work.mkdir()
    monkeypatch.chdir(work)
    (work / "model.tdsx").write_bytes(model_bytes)
    (work / "facts.csv").write_text(FACTS)
    (work / "access.csv").write_text(ACCESS)
    return work


def build_into(folder, report=lambda *_: None, entitlement=None, **options):
    fact, access = (Input(FileSource(folder / name, name)) for name in ("facts.csv", "access.csv"))
    model = folder / "model.tdsx"
    return build(fact, entitlement or access, model, report, into=model, **options)


def change_data(hyper, model, *statements):
    with zipfile.ZipFile(model) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    member = next(name for name in members if name.endswith(".hyper"))
    data = model.with_name("changed.hyper")
    data.write_bytes(members[member])
    with Connection(hyper.endpoint, data) as connection:
        for statement in statements:
            connection.execute_command(statement)
    with zipfile.ZipFile(model, "w") as archive:
        for name, content in (
            members | {member: data.read_bytes(), "Image/logo.png": b"x"}
        ).items():
            archive.writestr(name, content)


def test_a_first_build_needs_no_engine_and_guesses_no_type(tabops, folder, hyper):
    done = tabops.run(
        *("build", "--fact", "facts.csv", "--entitlement", "-", "--out", "sales.hyper", "--json"),
        *("--type", "fact.amount=double", "--type", "Fact.Order_Date=date"),
        input=ACCESS,
    )
    assert [(t["table"], t["rows"]) for t in json.loads(done.stdout)["tables"]] == [
        ("Extract.Fact", 1),
        ("Extract.Entitlement", 1),
    ]
    assert done.stderr.splitlines() == ["Loading Fact", "Loading Entitlement"]
    assert tables_in(hyper, folder / "sales.hyper") == {
        "Fact": [(1.5, "NA", date(2026, 1, 31), "007")],
        "Entitlement": [("ann", "NA")],
    }
    assert not tabops.home.socket.exists()


def test_into_keeps_the_model_and_puts_its_document_first(folder, hyper):
    model = folder / "model.tdsx"
    change_data(hyper, model, "CREATE TABLE regions AS SELECT 'NA' AS code")
    model.chmod(0o640)
    with zipfile.ZipFile(model) as archive:
        assert archive.namelist()[0].endswith(".hyper")
        document = archive.read("model.tds")
    build_into(folder)
    with zipfile.ZipFile(model) as archive:
        assert archive.namelist()[:2] == ["model.tds", "Image/logo.png"]
        assert archive.read("model.tds") == document
    assert tables_in(hyper, model) == TYPED | {"regions": [("NA",)]}
    assert model.stat().st_mode & 0o777 == 0o640


def test_data_past_the_plain_zip_limit_is_written_as_zip64(folder, hyper, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 30_000)
    build_into(folder)
    assert b"PK\x06\x06" in (folder / "model.tdsx").read_bytes()
    assert tables_in(hyper, folder / "model.tdsx") == TYPED


def test_entitlements_are_read_after_the_facts(folder, hyper):
    def execute(statement):
        with closing(sqlite3.connect(folder / "hr.db")) as database, database:
            database.execute(statement)

    def report(stage, done, total):
        if (stage, done) == ("Loading Fact", 1):
            execute("UPDATE access SET username = 'ann'")

    execute("CREATE TABLE access AS SELECT 'leaver' AS username, 'NA' AS region")
    query = QuerySource(Secret(f"sqlite:///{folder}/hr.db"), "SELECT * FROM access")
    build_into(folder, report, Input(query))
    assert tables_in(hyper, folder / "model.tdsx") == TYPED


@pytest.mark.parametrize(
    ("name", "content", "error", "message", "loads_facts"),
    [
        ("facts.csv", FACTS + "x;NA;;8\n", InputError, 'row 3, column "Amount"', True),
        ("access.csv", "user,region\n", InputError, 'Missing: "username"', False),
        ("access.csv", "username,region\n", RefusedError, "--allow-empty", True),
    ],
)
def test_a_failure_leaves_the_model_as_it_was(
    folder, model_bytes, name, content, error, message, loads_facts
):
    (folder / name).write_text(content)
    stages = []
    with pytest.raises(error, match=message):
        build_into(folder, lambda stage, *_: stages.append(stage))
    assert ("Loading Fact" in stages) == loads_facts
    assert (folder / "model.tdsx").read_bytes() == model_bytes
    assert len(list(folder.iterdir())) == 3


def test_an_interruption_while_packing_leaves_the_model_as_it_was(folder, model_bytes):
    def report(stage, done, total):
        if stage == "Packing":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build_into(folder, report)
    assert (folder / "model.tdsx").read_bytes() == model_bytes
    assert len(list(folder.iterdir())) == 3


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("World Indicators.tdsx", "is an extract"),
        ("SampleWB.twbx", "not a data source"),
        ("publish-multi-table-hyper_test.tdsx", '"public.products", "public.sales"'),
    ],
)
def test_real_files_that_are_no_model_are_refused_with_the_reason(folder, name, message):
    (folder / "model.tdsx").write_bytes(corpus_file(name).read_bytes())
    with pytest.raises(InputError, match=message):
        build_into(folder)


FILES = "--fact facts.csv --entitlement access.csv"
QUERY = "--fact facts.csv --entitlement-query q --out a.hyper"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (FILES, "Say where the data goes"),
        (f"{FILES} --out facts.csv", "ends in .hyper"),
        (f"{FILES} --out missing/a.hyper", "Cannot write missing/a.hyper"),
        (f"{FILES} --into model.tdsx --type Fact.a=int", "has its own types"),
        (f"{FILES} --out a.hyper --type amount=int", "like Fact.amount=double"),
        (f"{FILES} --out a.hyper --date-order Fact=ymd", "'dmy' or 'mdy'"),
        ("--fact facts.csv --out a.hyper", "Give one of --entitlement,"),
        ("--fact - --entitlement - --out a.hyper", "Only one source"),
        (QUERY, "needs a database"),
        (f"{QUERY} --source-url-env UNSET_URL", "is not set"),
        (f"{QUERY} --source-url-file sqlite:///hunter2", "Keep the URL off the command line"),
    ],
)
def test_bad_usage_says_what_to_do(folder, monkeypatch, arguments, message):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    error = CliRunner().invoke(command, arguments.split()).exception
    assert isinstance(error, TabopsError)
    assert message in str(error)
    assert "hunter2" not in str(error)
