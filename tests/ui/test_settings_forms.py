"""Every setting has a field, and a form changes only what was edited."""

import msgspec
import pytest

from console.client.admin import GetEnvironment
from console.config.environment import Environment, Repository
from console.config.settings import read_section
from console.config.target import Guards, TableSettings, Target
from console.errors import InputError
from console.ui.kit.fields import Choice, Toggle
from console.ui.screens.connection_form import SIGN_INS, ConnectionForm
from console.ui.screens.push.target_form import TableForm, TargetForm
from console.ui.widgets.settings import PLACES, nested
from tests.support.ui import console_on
from tests.support.warehouse import estate_of

FULL_TARGET = {
    "query": "SELECT a, -- why\n  b\nFROM t",
    "source_url_command": "vault read url",
    "sheet": "Q1",
    "source_table": "Extract.T",
    "encoding": "cp1252",
    "date_order": "dmy",
    "decimal_mark": ",",
    "map": {"Last, First": "name", 'a;b="c"': "région"},
    "mode": "upsert",
    "key": ["Last, First", "day"],
    "user_column": "",
    "window": "12mo",
    "date_column": "day",
    "columns": {"amount": "NUMERIC(12,2)", "day": "DATE"},
    "guards": {
        "max_revoked_percent": 2.5,
        "max_granted_percent": 0,
        "max_reach_growth": 3,
        **dict.fromkeys(("max_duplicate_keys", "max_blank_users"), 4),
        **dict.fromkeys(("allow_empty", "allow_extra_columns"), True),
    },
    "environment": "prod",
    "datasource": "Sales [EU]",
    "site": "",
    "project": "A/B",
    "connection": "c1",
    "schema": "Extract",
    "table": "T",
    "read_back_mb": 0,
    **dict.fromkeys(("require_verified", "require_baseline", "require_approval"), True),
    **dict.fromkeys(("job_timeout", "period", "quiet_time", "max_age", "verify_period"), "7m"),
    "keep_versions": 1200,
    "webhook_file": "/etc/hook",
}


@pytest.fixture(scope="module")
def estate(tmp_path_factory):
    with estate_of(tmp_path_factory.mktemp("forms"), lambda sandbox: None) as (tabops, _):
        yield tabops


def keys_of(section, prefix=""):
    inner = {"guards": Guards, "repository": Repository}
    for field in msgspec.structs.fields(section):
        if field.name in inner:
            yield from keys_of(inner[field.name], f"{field.name}.")
        else:
            yield prefix + field.name


def covered(form):
    return {key for entry in form.entries.values() for key in entry.keys}


async def opened(console, form):
    await console.app.push_screen(form)
    await console.settle()
    return form


def target_form(settings):
    return TargetForm("t", settings, lambda name: None)


async def test_every_setting_has_a_field_that_tab_brings_into_sight(estate):
    secrets = {f"{stem}_{end}" for stem, _ in SIGN_INS.values() for end in PLACES.values()}
    async with console_on(estate) as console:
        for form, section, elsewhere in (
            (ConnectionForm(lambda *saved: None), Environment, secrets),
            # Each further table has the form below.
            (target_form(FULL_TARGET), Target, {"tables"}),
            (TableForm("t", "u", {}, lambda name: None), TableSettings, set()),
        ):
            assert covered(form) | elsewhere == set(keys_of(section))
            await opened(console, form)
            for _ in form.focus_chain[:-1]:
                await console.sees(f"> {form.focused.parent.label}")
                await console.press("down")
            await console.press("escape")


async def test_what_a_form_shows_gives_the_same_settings_when_it_is_typed_in(estate):
    async with console_on(estate) as console:
        full = await opened(console, target_form(FULL_TARGET))
        assert full.changes() == {}
        blank = await opened(console, target_form({"environment": "x", "datasource": "y"}))
        for key, entry in full.entries.items():
            for source, copy in zip(entry.controls, blank.entries[key].controls, strict=True):
                copy.value = source.value
        typed = {k: v for k, v in nested(blank.changes()).items() if v is not None}
        assert read_section(Target, typed, "") == read_section(Target, FULL_TARGET, "")

        for entry in full.entries.values():
            field = entry.control
            is_choice, is_toggle = isinstance(field, Choice), isinstance(field, Toggle)
            field.value = field.options[0] if is_choice else False if is_toggle else ""
        assert set(full.changes().values()) == {None}


async def test_a_value_is_read_as_people_type_it_or_refused_by_name(estate):
    async with console_on(estate) as console:
        form = await opened(console, target_form({"environment": "x", "datasource": "y"}))
        for key, typed, read in (
            ("guards.max_revoked_percent", " 2,5 %", 2.5),
            ("keep_versions", "1,200", 1200),
            ("map", "Login Name = username;", {"Login Name": "username"}),
            ("guards.max_granted_percent", "1,000", "Most granted % takes a number from 0 up"),
            ("keep_versions", "0", "Versions kept takes a whole number from 1 up, not 0"),
            ("keep_versions", "2.5", "Versions kept takes a whole number"),
            ("columns", "a=NUMERIC(9,2), c=DATE", {"a": "NUMERIC(9,2)", "c": "DATE"}),
            ("map", "a=b, c, d=e", "Header map takes pairs"),
            ("map", "a=b; a=c", "Header map has a twice"),
        ):
            field = form.entries[key].control
            field.value = typed
            if isinstance(read, str):
                with pytest.raises(InputError, match=read):
                    form.changes()
                assert form.focused is field
            else:
                assert form.changes() == {key: read}
            field.value = ""
        form.set_focus(form.entries["query"].control)
        await console.paste("SELECT a\r\nFROM t")
        assert form.changes() == {"query": "SELECT a\nFROM t"}


async def test_an_edit_keeps_the_other_settings_and_a_repository_comes_and_goes(estate, tmp_path):
    def saved():
        return estate.call(GetEnvironment(name="prod"))

    async def edit(**typed):
        form = await opened(console, ConnectionForm(lambda *_: None, "prod", saved()))
        for key, text in typed.items():
            form.entries[key.replace("__", ".")].control.value = text
        await console.press("enter")
        await console.until(lambda: console.screen is not form, "the save")

    async with console_on(estate) as console:
        before = saved()
        # Nothing reads this socket folder, and a Repository that fails its test is still saved.
        await edit(repository__host=str(tmp_path), repository__password="PGPASS", timeout="45s")
        await edit(repository__port="5432", sweep_period="2h")
        repository = Repository(host=str(tmp_path), port=5432, password_env="PGPASS")
        after = msgspec.structs.replace(before, timeout="45s", sweep_period="2h")
        assert saved() == msgspec.structs.replace(after, repository=repository)
        await edit(repository__host="")
        assert saved() == after
