"""A workbook shows the row-level security of the published sources that it reads."""

from dataclasses import replace

from console.client.contents import GetContents
from console.sandbox.content import pack
from tests.support.estate import assets
from tests.support.warehouse import ECONOMICS, REVIEW, add, estate_of

NO_DOCUMENT = pack([("prices.csv", b"sku,price")])


def fill(sandbox):
    for name, content in (
        ("Secured", ECONOMICS),
        ("Open", replace(ECONOMICS, security=None)),
        ("Idle", replace(ECONOMICS, security="unused")),
        ("Corrupt", NO_DOCUMENT),
    ):
        source = add(sandbox, "datasource", name, content)
        add(sandbox, "workbook", f"On {name}", replace(REVIEW, published=source.content_url))
    add(sandbox, "workbook", "On Nothing", replace(REVIEW, published="Gone"))


def test_it_is_inherited_and_is_unknown_where_the_source_cannot_be_read(tmp_path):
    with estate_of(tmp_path, fill) as (tabops, sandbox):
        keys = {each.name: each.key for each in assets(tabops).values()}

        def rules(name):
            found = tabops.call(GetContents(key=keys[name])).security
            return [(rule.state, rule.through) for rule in found]

        assert rules("Secured") == [("enforced", [])]
        assert rules("On Secured") == [("enforced", ["Secured"])]
        assert rules("On Open") == []
        assert rules("On Idle") == [("unused", ["Idle"])]
        assert rules("On Corrupt") == [("unknown", ["Corrupt"])]
        assert rules("On Nothing") == [("unknown", ["Gone"])]
        assert "inherited from Secured: " in tabops.run("show", "On Secured").stdout
        unknown = "unknown: it reads Corrupt, which has not been inspected"
        assert unknown in tabops.run("show", "On Corrupt").stdout

        secured = sandbox.estate.named("Secured")
        sandbox.estate.clock = lambda: secured.updated_at + 3600
        sandbox.estate.edit(secured, NO_DOCUMENT)
        tabops.pull()
        assert rules("On Secured") == [("unknown", ["Secured"])]
