"""The ways in which real files mislead a reader: fields, formulas, sheets and security."""

import pytest

from console.documents.lineage import Lineage
from console.documents.model import PARAMETERS, Ref
from tests.support.documents import field, find, inputs, origins, real, sheet, usage, used


def fields(name):
    return [each for source in real(name).datasources for each in source.fields]


def places(name):
    document = real(name)
    return {use.place for holder in (document, *document.datasources) for use in holder.uses}


def test_the_column_map_can_be_the_only_mapping():
    document = real("publish-multi-table-hyper_test.tdsx")
    assert origins(document, "Product Key (sales)") == {"sales.Product Key"}


def test_a_field_that_outlived_its_column():
    (origin,) = field(real("ts_content_01.02.twb"), "seat_licensing_role_id").origins
    assert (origin.kind, origin.table) == ("unresolved", None)


def test_a_suffix_is_looked_up():
    assert origins(real("ts_content_04.02.twb"), "name (system_users)") == {"system_users.name"}


def test_names_mislead_and_captions_repeat():
    parameters = {each.name: each.label for each in real("VizAlertsConfig.twb").parameters}
    assert "width" in parameters["default_viz_png_height (copy)"]
    captions = [each.caption for each in fields("nested.tds") if each.caption]
    assert len(captions) > len(set(captions))


def test_formulas_bins_and_groups():
    by_kind = {each.kind: each for each in fields("shapes_test.twb")}
    assert {"calculation", "bin", "group"} <= set(by_kind)
    assert [ref.name for ref in by_kind["bin"].inputs] == ["Profit", "Parameter 2"]
    assert len(by_kind["group"].inputs) == 1


def test_sets_and_the_sets_that_tableau_makes():
    document = real("Chapter 08 Complete.twbx")
    assert inputs(document, "Customers who purchased more than $100") == {"Customer Name", "Sales"}
    action = field(real("Apache.twbx"), "Action (DAY(Timestamp))")
    assert (action.kind, [ref.name for ref in action.inputs]) == ("generated", ["Timestamp"])


def test_parameters_are_no_fields_and_can_draw_on_one():
    document = real("eBike Sales Analysis.twbx")
    assert PARAMETERS not in {source.name for source in document.datasources}
    drawn = {ref.name for parameter in document.parameters for ref in parameter.inputs}
    assert "Order Placed Date (Months)" in drawn
    assert usage(document, "Order Placed Date (Months)") == "used"


def test_a_formula_typed_onto_a_shelf():
    document = real("ephemeral_field.twb")
    (local,) = [
        f for each in document.worksheets for own in each.local_fields.values() for f in own
    ]
    assert local.formula and local.name not in {each.name for each in fields("ephemeral_field.twb")}
    assert all(usage(document, ref.name) == "used" for ref in local.inputs)


def test_generated_fields_are_no_columns():
    for name in ("Bridge.twbx", "World Indicators-En-US.twbx", "Chapter 09 Complete.twbx"):
        for label in used(real(name)):
            assert not any(
                word in label
                for word in (
                    "Measure Names",
                    "Multiple Values",
                    "(generated)",
                    "Forecast Indicator",
                    "internal_object",
                )
            )
    counts = [each for each in fields("Bridge.twbx") if each.name.startswith("__tableau_internal")]
    assert counts and all(
        o.kind == "constant" and o.table is not None for f in counts for o in f.origins
    )


@pytest.mark.parametrize(
    ("name", "is_odd"),
    [
        ("World Indicators.tds", lambda text: text.startswith("[") and text.endswith(")]")),
        ("Libro1.twb", lambda text: "." in text and "_object_id_" not in text),
        ("RESTAPISample.twb", lambda text: text == "H: Life exp (years)"),
        ("Project.twb", lambda text: not text.isascii()),
    ],
)
def test_names_are_kept_whole(name, is_odd):
    assert any(is_odd(each.name) for each in fields(name))


def test_names_are_not_trimmed():
    assert sheet(real("Backgrounder.twbx"), "Subscription Task Details ").uses
    assert field(real("Backgrounder.twbx"), "# of Failed Jobs (Flows) ")


@pytest.mark.parametrize("name", ["VizAlertsConfig.twb", "Apache.twbx"])
def test_brackets_in_comments_and_strings_are_no_references(name):
    calculations = [each for each in fields(name) if each.formula]
    assert any(each.formula.count("[") > len(each.inputs) for each in calculations)
    assert not [each for each in calculations for o in each.origins if o.kind == "unresolved"]


def test_a_field_without_brackets():
    assert "schedule_id" in inputs(real("VizAlertsConfig_2019-01-22.twb"), "is_valid_schedule")


def test_a_blended_field_of_the_same_name_is_no_cycle():
    document = real("Mastering Tableau 3.0 Chapter 4 Solution.twbx")
    assert any(
        ref.name == each.name and ref.source != source.name
        for source in document.datasources
        for each in source.fields
        for ref in each.inputs
    )


def test_both_sides_of_a_level_of_detail_expression():
    fixed = next(each for each in fields("lod-expression.twb") if "FIXED" in (each.formula or ""))
    assert len(fixed.inputs) == 2


@pytest.mark.parametrize(
    ("name", "shown"),
    [("RESTAPISample.twb", "H: Life exp (years)"), ("Apache.twbx", "Number of Records")],
)
def test_instances_are_looked_up(name, shown):
    uses = [use for each in real(name).worksheets for use in each.uses]
    assert shown in {use.field.name for use in uses if use.way == "shelf"}
    assert not [use for use in uses if use.field.name.startswith(("rank:", "pcto:"))]


def test_the_sources_formula_comes_before_a_sheets_stale_copy():
    document = real("VizAlertsConfig_2021-01-06.twb")
    ref, _ = find(document, "is_valid_schedule")
    for each in document.worksheets:
        assert Lineage(document).field(ref, each.name).formula.startswith("[subscription_id] < 0")


def test_from_a_column_to_a_sheet():
    document = real("Chapter 04 Complete.twbx")
    file = "Vacation Rentals#csv"
    assert origins(document, "Nights Rented") == {f"{file}.Start", f"{file}.End"}
    chains = Lineage(document).chains(lambda _, origin: origin.name == "Start")
    chain = next(each for each in chains if each.sheet == "Rental Calendar")
    assert chain.steps[1:] == ("Start", "Start Date", "Rental Calendar")
    assert "Free Night Analysis" in {each.sheet for each in chains}


def test_the_dependency_list_omits_sets_and_old_inputs():
    assert usage(real("filtering.twb"), "BurstoutSet") == "used"
    document = real("World Indicators-En-US.twbx")
    states = Lineage(document).usage()
    for source in document.datasources:
        for each in source.fields:
            if states[Ref(source.name, each.name)] == "used":
                assert {states[ref] for ref in each.inputs} <= {"used"}


def test_a_listed_field_on_no_shelf_counts():
    assert "listed" in {
        use.way for use in sheet(real("ts_events_04.02.twb"), "View Popularity").uses
    }


def test_measure_values_are_the_members_of_a_filter():
    uses = sheet(real("Chapter 04 Complete.twbx"), "Discount % per Room").uses
    assert {"Discount", "Rent"} <= {use.field.name for use in uses if use.way == "shelf"}


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("ClusterController.twbx", "blend "),
        ("ts_background_tasks_02.02.twb", "data source filter"),
        ("Apache.twbx", "shared filter"),
        ("Mastering Tableau 3.0 Chapter 4 Solution.twbx", "extract filter"),
        ("parameter-action.twb", "action "),
        ("parameter-control.twb", "zone visibility"),
    ],
)
def test_uses_outside_sheets(name, place):
    assert any(each.startswith(place) for each in places(name))


def test_cluster_inputs():
    expected = {"Address", "Price", "Size (Sq Ft)"}
    assert inputs(real("Chapter 09 Complete.twbx"), "Address (clusters)") == expected


def test_a_lone_data_source_has_unknown_usage():
    assert set(Lineage(real("World Indicators.tds")).usage().values()) == {"unknown"}


def test_a_field_named_like_a_user_function_is_only_a_field():
    assert field(real("ArtDesktop.twbx"), "Username (Art)")
    assert real("ArtDesktop.twbx").security == []


def test_the_three_states_of_security():
    (rule,) = real("ts_background_tasks_02.02.twb").security
    assert (rule.label, rule.state) == ("User Filter", "enforced")
    unused, applied = real("ts_content_04.02.twb").security
    assert (unused.label, unused.state) == ("User Filter", "unused")
    assert (applied.state, applied.sheets) == ("sheet", ("Your Content",))
