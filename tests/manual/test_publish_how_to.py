"""Runs the how-tos of docs/publish.md, and asks the served file who sees what after each step."""

from console.sandbox import showcase
from tests.manual.pages import blocks, sections, shell
from tests.support.estate import connect
from tests.support.seeing import seen_by

REGIONS = ("EMEA", "NA", "LATAM", "APAC")
PUBLISHED = {
    "ana.silva": {"EMEA", "NA"},
    "ben.okafor": {"NA"},
    "chloe.martin": {"EMEA", "APAC"},
    "dev.patel": {"APAC", "LATAM"},
    "erin.walsh": {"LATAM"},
}


def how_to_steps(heading):
    return dict(enumerate(blocks(sections("publish.md")[heading]), 1))


def without(user, access):
    return {name: regions for name, regions in access.items() if name != user}


def orders_of(access):
    return sorted(
        (user, order, order * 1.25)
        for user, regions in access.items()
        for order in range(1, 1001)
        if REGIONS[order % 4] in regions
    )


def test_two_csv_files_become_a_secured_data_source_with_three_commands(tabops, sandbox, tmp_path):
    sandbox.estate.project("Finance")
    connect(tabops, sandbox)
    # The facts have a `username` too, which must let nobody in.
    orders = "order_id,region,username\n1,EMEA,cy\n2,NA,cy\n3,NA,bo\n4,APAC,ann\n"
    (tmp_path / "orders.csv").write_text(orders)
    (tmp_path / "access.csv").write_text("username,region\nann,EMEA\nann,NA\nbo,NA\n")
    shell(how_to_steps("From two CSV files")[1], tmp_path, tabops.variables)

    def seen():
        sales = sandbox.estate.named("sales")
        return {user: "".join(seen_by(sandbox, sales, user)) for user in ("ann", "bo", "cy")}

    assert seen() == {"ann": "123", "bo": "23", "cy": ""}
    tabops.run("revoke", "bo", "sales", "--yes")
    assert seen() == {"ann": "123", "bo": "", "cy": ""}


def test_the_how_to_shows_each_user_exactly_their_rows(tabops, sandbox, postgres, tmp_path):
    # Step 1 is the demo. This is its model and project, on a sandbox that the test can look into.
    showcase.write_model(sandbox, tabops.home.data / "model.tdsx")
    sandbox.estate.add_project("Certified Data")
    connect(tabops, sandbox, "production", production=True)
    login = f"{postgres.user}:{postgres.password}@{postgres.host}:{postgres.port}"
    variables = tabops.variables | {"WAREHOUSE_URL": f"postgresql://{login}/{postgres.name}"}
    steps = how_to_steps("From PostgreSQL to a revoked user")

    def run(step):
        printed = shell(steps[step], tmp_path, variables)
        assert postgres.password not in printed
        return printed

    def seen():
        join = """SELECT username, order_id, amount
            FROM "Extract"."Fact" JOIN "Extract"."Entitlement" USING (region)"""
        return sorted(sandbox.query(sandbox.estate.named("Secure Sales"), join))

    postgres.execute(steps[2])
    run(3)
    assert seen() == orders_of(PUBLISHED)

    postgres.execute(steps[4])
    preview = run(5)
    assert "erin.walsh" in preview
    assert "olu.adeyemi" in preview
    assert seen() == orders_of(PUBLISHED)

    run(6)
    assert seen() == orders_of(without("ben.okafor", PUBLISHED))

    run(7)
    pushed = without("erin.walsh", PUBLISHED) | {"olu.adeyemi": {"EMEA"}}
    assert seen() == orders_of(without("ben.okafor", pushed))

    run(8)
    assert seen() == orders_of(without("ben.okafor", PUBLISHED))
    assert [(push["kind"], push["state"]) for push in reversed(tabops.json("pushes"))] == [
        ("publish", "verified"),
        ("revoke", "verified"),
        ("push", "verified"),
        ("rollback", "verified"),
    ]
    assert postgres.password not in tabops.home.config_file.read_text()
