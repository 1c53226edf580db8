from console.client.admin import CheckEnvironment
from console.config.file import ConfigFile
from console.config.target import Target
from tests.support.estate import pulled


def test_a_target_passes_in_any_letter_case_beside_a_namesake(tabops, sandbox):
    sandbox.add_live_source("Été", fact_rows=1, project="Finance")
    sandbox.estate.add("datasource", "Été", project="Archive")
    pulled(tabops, sandbox)
    config = ConfigFile(tabops.home.config_file)
    for name, typed in ("bare", "éTÉ"), ("path", "finance/ÉTÉ"):
        config.save(
            "targets", name, Target(environment="prod", datasource=typed, project="FINANCE")
        )
    checks = tabops.call(CheckEnvironment(name="prod")).checks
    assert [check.outcome for check in checks if check.name.startswith("target")] == ["ok"]
