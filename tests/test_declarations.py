"""Settings whose effect no test can have: there is no systemd or MySQL 8 to run under."""

import tomllib

from tests.support.needs import ROOT


def test_the_service_outlives_a_worker_that_is_killed_for_memory():
    assert "OOMPolicy=continue" in (ROOT / "docs" / "tabops.service").read_text().splitlines()


def test_the_mysql_extra_can_sign_in_to_mysql_8_without_tls():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert any("[rsa]" in each for each in project["optional-dependencies"]["mysql"])
