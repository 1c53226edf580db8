import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from console.client.insight import quoted
from console.documents.index import fold_table
from console.documents.model import PhysicalTable
from console.engine.insight.names import readings, split_name
from console.errors import InputError

ORDERS = PhysicalTable("db.example.com", "Warehouse", "Sales", "Orders")


def fits(text, table):
    found = ((each.fits(fold_table(table)), each.column) for each in readings(text))
    return {(certainty, column) for certainty, column in found if certainty}


@pytest.mark.parametrize(
    "text",
    [
        "orders.amount",
        " ORDERS . Amount\n",
        "sales.orders.amount",
        "warehouse.sales.orders.amount",
        "warehouse..orders.amount",
        "db.example.com.warehouse.sales.orders.amount",
        "[Sales].[Orders].[Amount]",
        '"sales"."orders"."amount"',
        "`orders`.`amount`",
        "“orders”.“amount”",
        "\u00a0orders.amount\u00a0",
    ],
)
def test_every_spelling_names_the_same_column(text):
    assert fits(text, ORDERS) == {("uses", "amount")}


@pytest.mark.parametrize("text", ["hr.orders", "other.sales.orders", "order", "sales"])
def test_another_table_does_not_fit(text):
    assert fits(text, ORDERS) == set()


@pytest.mark.parametrize(
    ("text", "name", "column"),
    [
        ("STRASSE.GRÖSSE", "Straße", "grösse"),
        ("ΟΔΌΣ", "οδός", None),
        ("İLLER", "iller", None),
        ("cafe\u0301", "Café", None),
        ("v1.2 orders.No. of units", "v1.2 Orders", "no. of units"),
        ("[v1.2].[a]]b]", "v1.2", "a]b"),
        ("Orders.Sales", "Orders$", "sales"),
        ("hospital visit", "'Hospital Visit$'", None),
        ("originals.txt.Start", "Originals#txt", "start"),
        ("[draft] plan", "[draft] plan", None),
    ],
)
def test_unusual_names_are_found(text, name, column):
    assert ("uses", column) in fits(text, PhysicalTable("", "", "", name))


def test_a_table_whose_file_names_no_schema_may_be_the_one():
    assert fits("sales.orders", PhysicalTable("db", "warehouse", "", "orders")) == {
        ("may use", None)
    }


@pytest.mark.parametrize("text", ["", " ", "...", "[]", "a." * 40, "a" * 5000])
def test_no_name_is_refused_with_an_example(text):
    with pytest.raises(InputError, match=r"orders\.amount"):
        readings(text)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(st.text("ab.[]\"'` É", min_size=1).map(str.strip).filter(bool), min_size=1, max_size=4)
)
def test_quoted_parts_are_read_back(parts):
    assert split_name(".".join(map(quoted, parts))) == parts
