"""Offboarding across sites and environments, and by accounts with fewer rights."""

import pytest

from console.client.writes import PreviewOffboard
from console.errors import RefusedError
from console.kinds import KINDS
from tests.support.sandbox import environment_for
from tests.support.writing import owned, send

CALL = PreviewOffboard(user="kim@example.com", to="ana@example.com")


def staffed(sandbox, site=None):
    names = CALL.user, CALL.to
    return [sandbox.estate.add_user(name, role="Creator", site=site) for name in names]


@pytest.mark.parametrize("cloud", [False, True])
def test_every_site_is_covered_even_one_without_the_new_owner(
    make_sandbox, tabops, tmp_path, cloud
):
    sandbox = make_sandbox(sites=["a", "b", "c"], cloud=cloud)
    (kim, ana), alone = staffed(sandbox, "a"), sandbox.estate.add_user(CALL.user, site="b")
    handed, kept = owned(sandbox, kim), owned(sandbox, alone)
    tabops.configure("environments", "prod", environment_for(sandbox, tmp_path))
    report = send(tabops.start(), PreviewOffboard(user=kim.id, to=ana.id))
    assert (report.state, kim.role, alone.role) == ("verified", "Unlicensed", "Unlicensed")
    assert (handed.owner, kept.owner) == (ana, alone)
    assert len(report.left) == 1 and "prod/b has no user" in report.left[0]


def test_a_read_only_or_unreachable_environment_is_no_all_clear(make_sandbox, tabops, tmp_path):
    servers = {name: make_sandbox() for name in ("prod", "test", "old")}
    kims = {name: staffed(sandbox)[0] for name, sandbox in servers.items()}
    for name, sandbox in servers.items():
        settings = environment_for(sandbox, tmp_path, read_only=name == "prod")
        tabops.configure("environments", name, settings)
    servers["old"].faults.down = True
    only_prod = PreviewOffboard(user=CALL.user, to=CALL.to, environment="prod")
    assert send(tabops.start(), only_prod).exit_code == 3
    report = send(tabops, CALL)
    assert report.state == "partial" and "MAY STILL SIGN IN to prod, old" in report.message
    assert [kim.role for kim in kims.values()] == ["Creator", "Unlicensed", "Creator"]


def test_a_namesake_where_nothing_is_pushed_does_not_stop_the_hold(make_sandbox, tabops, tmp_path):
    for name in ("prod", "test"):
        sandbox = make_sandbox()
        for user in ("kim", "ana"):
            sandbox.estate.add_user(user, role="Creator", domain=name)
        tabops.configure("environments", name, environment_for(sandbox, tmp_path))
    report = send(tabops.start(), PreviewOffboard(user="prod\\kim", to="ana"))
    assert [(step.action, step.state) for step in report.steps[:1]] == [("revoke", "done")]
    assert "test\\kim (test) has the same name and keeps their account" in report.left[0]


def test_an_account_with_fewer_rights(sandbox, tabops, tmp_path):
    kim, _ = staffed(sandbox)
    sandbox.estate.add_group("Denied", [kim.name])
    sandbox.estate.set_role("tabops", "Creator")
    tabops.configure("environments", "prod", environment_for(sandbox, tmp_path))
    with pytest.raises(RefusedError, match="administrator of the site"):
        tabops.start().call(CALL)
    sandbox.estate.set_role("tabops", "SiteAdministratorCreator")
    sandbox.faults.site_admins_manage_users = False
    report = send(tabops, CALL)
    assert (report.exit_code, kim.role, len(kim.groups)) == (1, "Creator", 2)
    sandbox.faults.site_admins_manage_users = True
    assert (send(tabops, CALL).state, kim.role) == ("verified", "Unlicensed")


def test_a_connected_app_has_the_scopes(sandbox, tabops, tmp_path):
    kim, ana = staffed(sandbox)
    items = [
        *(owned(sandbox, kim, kind) for kind in KINDS),
        sandbox.estate.project("Kim's"),
    ]
    sandbox.estate.change_project_owner(items[-1], kim)
    sandbox.estate.add_group("Sales", [kim.name])
    tabops.configure("environments", "prod", environment_for(sandbox, tmp_path, "jwt"))
    report = send(tabops.start(), PreviewOffboard(user=CALL.user, to=CALL.to, remove=True))
    # Tableau does not say whether a virtual connection's password is embedded.
    assert "virtualconnection" in report.left[0] and "--force" in report.left[0]
    assert kim.role == "Unlicensed" and [item.owner is kim for item in items].count(True) == 1
    report = send(tabops, PreviewOffboard(user=CALL.user, to=CALL.to, remove=True, force=True))
    assert kim.removed and all(item.owner is ana for item in items)
