"""Tableau answers 401 to a call outside a connected app's scopes, as it does to a lost session."""

import pytest

from console.tableau.errors import ForbiddenError


@pytest.mark.parametrize(("version", "is_open"), [("3.25", False), ("3.27", True)])
async def test_calls_without_a_scope_are_skipped(make_sandbox, connect, version, is_open):
    server = make_sandbox(version=version, cloud=True)
    book, source = (server.estate.add(kind, "Sales") for kind in ("workbook", "datasource"))
    gateway = connect(server, "jwt")
    assert [site.id for site in await gateway.sites()] == [book.site.id]
    assert bool(await gateway.latest_revision("acme", "workbook", book.id)) == is_open
    assert bool(await gateway.latest_revision("acme", "datasource", source.id)) == is_open
    if is_open:
        assert await gateway.views("acme", book.id)
    else:
        with pytest.raises(ForbiddenError, match=r"Before Tableau 2025\.3"):
            await gateway.views("acme", book.id)
    assert (server.traffic.statuses[401], server.traffic.requests["signin"]) == (0, 1)


async def test_any_other_refused_call_costs_one_request_and_no_sign_in(sandbox, connect):
    sandbox.faults.inject("users", 401002, times=None)
    with pytest.raises(ForbiddenError, match="connected app"):
        await connect(sandbox, "jwt").users("")
    assert (sandbox.traffic.requests["users"], sandbox.traffic.requests["signin"]) == (1, 1)


async def test_a_session_that_did_end_is_renewed(sandbox, connect):
    gateway = connect(sandbox, "jwt")
    await gateway.me("")
    sandbox.accounts.expire_sessions()
    assert (await gateway.me("")).name == sandbox.username
