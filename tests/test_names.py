import pytest

from console.names import asset_spellings, is_named, place_projects, resolve

LUID = "0a1b2c3d-0000-4000-8000-00000000000f"
ASSETS = [
    (LUID, "Sales", "Finance/EMEA"),
    ("twin", "SALES", "Finance"),
    ("slash", "In/Out", "Pay"),
    ("accent", "Été net", "Straße"),
    ("spaced", "Été  net", "Archive"),
]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (f" {LUID.upper()} ", [LUID]),
        ("Sales", [LUID]),
        ("sales ", [LUID, "twin"]),
        ("finance/sales", ["twin"]),
        ("/ Finance / emea / Sales/", [LUID]),
        ("in/out", ["slash"]),
        ("PAY/In/Out", ["slash"]),
        ("ÉTÉ NET", ["accent"]),
        ("STRASSE/e\u0301te\u0301\xa0net\u200b", ["accent"]),
        ("Out", []),
        ("EMEA/Sales", []),
        ("", []),
    ],
)
def test_the_closest_spelling_shuts_out_the_others(typed, expected):
    found = resolve(typed, ASSETS, lambda asset: asset_spellings(*asset))
    assert [asset[0] for asset in found] == expected
    assert all(is_named(typed, *asset) for asset in found)


def test_any_project_will_do_only_while_the_real_one_is_unknown():
    assert is_named("Other/sales", LUID, "Sales")
    assert not is_named("Other/sales", LUID, "Sales", "")
    assert not is_named("Other/sales", LUID, "Sales", "Finance")
    assert not is_named("Presales", LUID, "Sales")


def test_a_path_starts_at_the_highest_project_that_can_be_seen():
    placed = place_projects({"a": ("EMEA", "b"), "b": ("Finance", "hidden")})
    assert (placed["a"].path, placed["a"].under, placed["b"].under) == ("Finance/EMEA", "b", None)
