"""After a revocation that exits 0, the person sees no fact, and all others see what they saw.

The judge is the plain Python reading of each model, over the rows that the sandbox serves.
"""

import pytest

from console.client.holds import Revoke
from console.client.pushes import SendOptions
from tests.support.cases import MODELS, Cases, model_tables
from tests.support.pushing import running_site
from tests.support.row_filters import STAFF, RandomModels, case_model

SEEDS = range(18)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with running_site(tmp_path_factory.mktemp("filters")) as site:
        estate = site.sandbox.estate
        for each in (*STAFF, *RandomModels.PEOPLE):
            estate.add_user(each.name, full_name=each.full_name, domain=each.domain)
            for group in each.groups:
                estate.join(group, each.name)
        yield site


def revoke_and_judge(case, secured, people, leaver):
    """Returns the exit code."""
    saw = {person: secured.visible(person) for person in people}
    facts, columns = case.served("Fact"), list(secured.tables["Entitlement"][0])
    call = Revoke(user=leaver.name, targets=[case.target()], options=SendOptions(force=True))
    revocation = case.call(call)
    secured.tables["Entitlement"] = [
        {
            name: str(cell) if "from" in name else cell
            for name, cell in zip(columns, row, strict=True)
        }
        for row in case.served()
    ]
    assert case.served("Fact") == facts
    assert all(result.exit_code != 1 for result in revocation.results), revocation.results
    if not revocation.exit_code:
        assert {person: secured.visible(person) for person in people} == saw | {leaver: set()}
    return revocation.exit_code


@pytest.mark.parametrize("name", MODELS)
def test_every_model_of_the_cases(site, name):
    exit_code = revoke_and_judge(Cases(site).serve(name), case_model(name), STAFF, STAFF[0])
    assert exit_code == (1 if name in ("owner", "groups", "nofilter") else 0)


def test_random_formulas_and_tables(site):
    exit_codes = []
    for seed in SEEDS:
        print("seed", seed)
        secured = RandomModels(seed, reads_facts=seed % 4 == 0).secured()
        files = [
            site.file([tuple(row.values()) for row in rows], tuple(rows[0]))
            for rows in map(secured.tables.get, model_tables(secured.xml))
        ]
        case, people = Cases(site).serve(secured.xml, *files), RandomModels.PEOPLE
        exit_codes.append(revoke_and_judge(case, secured, people, people[seed % 2]))
    # A revocation that never exits 0 would pass too.
    assert exit_codes.count(0) >= len(SEEDS) / 3
