import socket
import tarfile

import pytest

from console.client.pulls import ListPulls
from console.config.file import ConfigFile
from tests.support.engine import tabops_in
from tests.support.sandbox import environment_for, secret_file


def add(tabops, sandbox, *extra, name="prod", secret=None, **options):
    return tabops.run(
        *("env", "add", name, "--url", sandbox.url, "--token-name", sandbox.token_name),
        *("--token-env", "MY_TOKEN", *extra),
        MY_TOKEN=secret or sandbox.token_secret,
        **options,
    )


def saved(tabops):
    return ConfigFile(tabops.home.config_file).settings.environments


def test_add_takes_a_browser_url_and_a_variable_that_the_engine_never_had(tabops, make_sandbox):
    sandbox = make_sandbox(sites=["", "finance"])
    sandbox.estate.add("workbook", "Budget", site="finance")
    tabops.start()
    add(tabops, sandbox, "--url", f"{sandbox.url}/#/site/finance/home")
    assert (saved(tabops)["prod"].url, saved(tabops)["prod"].sites) == (sandbox.url, ("finance",))
    tabops.pull("prod")
    assert [asset["name"] for asset in tabops.json("assets")] == ["Budget"]
    assert tabops.call(ListPulls())[-1].trigger == "initial"
    assert tabops.json("env", "test", "prod")["ok"]
    assert "already is" in add(tabops, sandbox, exit_code=2).stderr

    metrics = tabops.run("status", "--prometheus").stdout
    assert 'tabops_assets{environment="prod"} 1\n' in metrics
    assert 'tabops_queue_depth{environment="prod"} 0\n' in metrics
    assert 'tabops_last_good_pull_age_seconds{environment="prod"} ' in metrics

    assert "--yes" in tabops.run("env", "remove", "prod", exit_code=2).stderr
    tabops.run("env", "remove", "prod", "--yes")
    assert (saved(tabops), tabops.json("assets")) == ({}, [])


def test_bad_settings_get_one_message_and_are_not_saved(tabops, sandbox):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for extra, secret, said in [
            (("--url", f"http://127.0.0.1:{closed.getsockname()[1]}"), None, "127.0.0.1"),
            (("--url", "ftp://127.0.0.1"), None, "http or https"),
            (("--site", "nowhere"), None, "nowhere"),
            (("--pull-period", "often"), None, "not a duration"),
            ((), "the-wrong-secret", "token"),
        ]:
            error = add(tabops, sandbox, *extra, secret=secret, exit_code=2).stderr
            assert said in error
            assert error.count("\n") == 1
            assert "the-wrong-secret" not in error
    assert saved(tabops) == {}
    add(tabops, sandbox)


def test_a_rotated_token_is_swapped_in_without_a_restart(tabops, sandbox, tmp_path):
    sandbox.estate.add("workbook", "Budget")
    add(tabops, sandbox)
    tabops.pull("prod")
    pid = tabops.json("status")["pid"]

    tabops.run("env", "update", "prod", "--token-env", "MY_TOKEN", MY_TOKEN="mistyped", exit_code=2)
    tabops.run("pull", "prod", "--wait")

    token = sandbox.accounts.add_token("second")
    sandbox.accounts.revoke_token(sandbox.token_name)
    tabops.run(
        "env", "update", "prod", "--token-name", "second", "--paste-secret", input=token.secret
    )
    tabops.run("pull", "prod", "--wait")
    assert saved(tabops)["prod"].token_env is None
    assert tabops.json("status")["pid"] == pid
    assert [pull.kind for pull in tabops.call(ListPulls())].count("deep") == 1

    password = secret_file(tmp_path / "password", sandbox.password)
    tabops.run("env", "update", "prod", "--username", sandbox.username, "--password-file", password)
    assert saved(tabops)["prod"].sign_in == "password"
    assert list(tabops.home.secrets.iterdir()) == []


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_backup_restores_into_another_home(tabops, make_sandbox, tmp_path):
    sandbox = make_sandbox(assets=5)
    tabops.configure("environments", "prod", environment_for(sandbox, tmp_path))
    tabops.start().pull("prod")
    before = {asset["id"]: asset["last_result"] for asset in tabops.json("assets")}
    tabops.run("backup", tmp_path / "backup.tar.gz")
    tabops.stop()
    sandbox.stop()
    with tabops_in(tmp_path / "restored") as restored:
        with tarfile.open(tmp_path / "backup.tar.gz") as archive:
            archive.extractall(restored.home.data)
        assert {asset["id"]: asset["last_result"] for asset in restored.json("assets")} == before
    assert len(before) == 5
