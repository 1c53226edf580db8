"""A push gets a site's people at once, before any pull, and again for nothing."""

from contextlib import asynccontextmanager

import pytest

from console.access.people import PeopleReader
from console.activity import Activity
from console.config.file import ConfigFile
from console.store import environments
from console.store.database import Store
from console.tableau.gateway import Gateways
from tests.support.sandbox import environment_for, repository_for


@asynccontextmanager
async def reader_of(sandbox, folder, **settings):
    config, gateways = ConfigFile(folder / "config.toml"), Gateways()
    config.save("environments", "prod", environment_for(sandbox, folder, **settings))
    async with Store.open(folder / "store.db") as store:
        try:
            yield PeopleReader(config, store, gateways, Activity()), store
        finally:
            await gateways.close()


def person(found, name):
    return next(each for each in found.people if each.name == name)


def groups(found, name):
    return {group.name for group in person(found, name).groups}


@pytest.mark.parametrize("source", ["rest", "repository", "jwt"])
async def test_people_are_read_before_any_pull_and_then_only_when_too_old(
    sandbox, tmp_path, source
):
    estate = sandbox.estate
    estate.add_user("søren", role="Viewer", full_name="Søren Holm", domain="CORP")
    estate.add_group("Sales", ["søren"], domain="CORP", minimum_role="Viewer")
    estate.rename_group("All Users", "Alle Benutzer")
    settings = {"repository": repository_for(sandbox, tmp_path)} if source == "repository" else {}
    sign_in = "jwt" if source == "jwt" else "token"
    async with reader_of(sandbox, tmp_path, sign_in=sign_in, **settings) as (reader, store):
        first = await reader.of_site("prod", "", max_age=300)
        assert (first.doubt, first.groups_doubt) == (None, None)
        assert bool(sandbox.traffic.requests["users"]) == (source != "repository")
        found = person(first, "søren")
        assert (found.role, found.full_name, found.domain) == ("Viewer", "Søren Holm", "CORP")
        assert {(g.name, g.domain, g.minimum_role, g.is_everyone) for g in found.groups} == {
            ("Sales", "CORP", "Viewer", False),
            ("Alle Benutzer", "local", None, True),
        }
        async with store.read() as db:
            assert await environments.live_sites(db, "prod") == []

        estate.leave("Sales", "søren")
        sandbox.traffic.reset()
        assert (await reader.of_site("prod", "", max_age=300)).people is first.people
        assert not sum(sandbox.traffic.requests.values())
        later = await reader.of_site("prod", "", max_age=0)
        assert (groups(later, "søren"), later.version != first.version) == ({"Alle Benutzer"}, True)
        assert (await reader.of_site("prod", "", max_age=0)).version == later.version


async def test_groups_cost_nothing_unless_asked_for_and_are_read_again_for_a_newcomer(
    sandbox, tmp_path
):
    async with reader_of(sandbox, tmp_path) as (reader, _):
        assert (await reader.of_site("prod", "", max_age=300, groups=False)).groups_doubt
        assert not sandbox.traffic.requests["groups"]
        await reader.of_site("prod", "", max_age=300)
        sandbox.estate.add_group("New", ["nina"])
        await reader.of_site("prod", "", max_age=0, groups=False)
        assert groups(await reader.of_site("prod", "", max_age=300), "nina") == {"New", "All Users"}


@pytest.mark.parametrize("code", [403004, 500000])
async def test_a_list_that_cannot_be_read_is_a_doubt_and_removes_nobody(sandbox, tmp_path, code):
    sandbox.estate.add_group("Sales", ["ana"])
    async with reader_of(sandbox, tmp_path) as (reader, _):
        await reader.of_site("prod", "", max_age=0)
        sandbox.faults.inject("group_users", code, times=None)
        found = await reader.of_site("prod", "", max_age=0)
        assert (found.doubt, groups(found, "ana")) == (None, {"Sales", "All Users"})
        assert "could not all be read" in found.groups_doubt
        sandbox.faults.inject("users", code, times=None)
        found = await reader.of_site("prod", "", max_age=0, groups=False)
        assert "could not all be read" in found.doubt
        assert person(found, "ana")
