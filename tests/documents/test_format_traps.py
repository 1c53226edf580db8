"""The ways in which real files mislead a reader: containers, paths, twins and connections."""

import pytest

from console.documents.inspector import inspect_file
from console.documents.model import PhysicalTable
from tests.support.documents import field, origins, real, sheet, used, xml_of
from tests.support.needs import corpus_file


def tables(name):
    return {table.name for source in real(name).datasources for table in source.tables}


def queries(name):
    return [query for source in real(name).datasources for query in source.custom_sql]


def test_the_member_is_chosen_by_extension_among_other_xml():
    assert inspect_file(corpus_file("Cache.twbx")).kind == "workbook"


@pytest.mark.parametrize(
    "name", ["Mastering Tableau 3.0 Chapter 4 Solution.twbx", "Chapter7_Starter.twbx"]
)
def test_oddly_named_data_is_never_opened(name):
    assert real(name).worksheets


def test_version_8_reads_the_same_way():
    assert real("TABLEAU_82_TWB.twb").datasources[0].connections[0].kind == "sqlserver"
    source = real("EmbeddedCredentials.twb").datasources[0]
    assert any(origin.kind == "column" for each in source.fields for origin in each.origins)


def test_anything_can_be_absent():
    assert real("empty_workbook.twb").datasources == []
    (source,) = real("TABLEAU_93_TDS.tds").datasources
    assert (source.fields, source.connections[0].server) == ([], "mssql2012.test.tsi.lan")
    assert sheet(real("Chapter 04 Starter.twbx"), "Rental Calendar").uses == []


def test_the_user_namespace_is_matched_by_its_uri():
    xml = xml_of("ephemeral_field.twb").replace(b" user:", b" ns0:").replace(b":user=", b":ns0=")
    assert inspect_file(xml) == real("ephemeral_field.twb")
    assert (
        field(real("publish-multi-table-hyper_test.tdsx"), "Number of Records").kind == "generated"
    )


def test_pointers_and_story_points_are_no_sources_or_sheets():
    document = real("Libro1.twb")
    assert len(document.worksheets) == xml_of("Libro1.twb").count(b"</table>")
    assert all(source.connections for source in document.datasources)
    assert real("World Indicators.tds").datasources[0].name == "World Indicators new"


@pytest.mark.parametrize("name", ["World Indicators-En-US.twbx", "Chapter 08 Complete.twbx"])
def test_a_story_shows_sheets_and_dashboards(name):
    document = real(name)
    (story,) = document.stories
    views = {each.name for each in (*document.worksheets, *document.dashboards)}
    assert story.name not in views
    assert story.sheets and set(story.sheets) <= views


def test_a_dashboard_lists_each_sheet_once():
    dashboards = real("Libro1.twb").dashboards
    assert any(each.sheets for each in dashboards)
    assert all(len(set(each.sheets)) == len(each.sheets) for each in dashboards)


def test_hidden_sheets():
    hidden = [each.hidden for each in real("Apache.twbx").worksheets]
    assert any(hidden) and not all(hidden)


def test_a_sheet_inside_a_tooltip():
    sheets = real("eBike Sales Analysis.twbx").worksheets
    embedded = {name for each in sheets for name in each.tooltip_sheets}
    assert embedded and embedded <= {each.name for each in sheets}


def test_a_files_layout_is_not_a_list_of_fields():
    assert b"name='1961'" in xml_of("Chapter 14 Complete.twbx")
    sources = real("Chapter 14 Complete.twbx").datasources
    pivoted = next(s for s in sources if any("[1961]" in r.definition for r in s.relations))
    assert "1961" not in {each.name for each in pivoted.fields}
    names = [each.name for each in real("Chapter 04 Complete.twbx").datasources[0].fields]
    assert len(names) == len(set(names)) == 21


def test_a_query_stored_three_times_is_one():
    assert len(queries("VizAlertsConfig.twb")) == 1


def test_the_true_twin_has_all_the_tables():
    sizes = [len(source.tables) for source in real("Chapter 13 Complete.twbx").datasources]
    assert 4 in sizes


def test_a_lone_false_twin_is_read():
    (source,) = real("cast_calcs.hana.tds").datasources
    assert source.tables == [PhysicalTable("hana.harvey.hamster", "", "TESTV1", "Calcs")]


@pytest.mark.parametrize(
    "name", ["Bridge.twbx", "Chapter 03 Complete.twbx", "eBike Sales Analysis.twbx"]
)
def test_twins_read_like_plain_tags_and_attributes(name):
    xml = xml_of(name)
    for feature in (b"ObjectModelEncapsulateLegacy", b"ParameterDefaultValues", b"MarkAnimation"):
        xml = xml.replace(b"_.fcp.%s.true..." % feature, b"")
    assert inspect_file(xml) == real(name)


def test_federated_and_legacy_connections():
    sources = real("multiple_connections.twb").datasources
    spanning = next(source for source in sources if len(source.connections) > 1)
    assert {table.server for table in spanning.tables} == {c.server for c in spanning.connections}
    assert len({table.server for table in spanning.tables}) == 2
    legacy = real("sample-superstore.twb").datasources[0]
    assert [each.kind for each in legacy.connections] == ["sqlserver"]
    assert legacy.tables[0].database == legacy.connections[0].database


def test_one_table_under_several_aliases():
    source = real("ts_events_04.02.twb").datasources[0]
    aliased = [each.tables for each in source.relations if each.kind == "table"]
    assert len(set(aliased)) < len(aliased)
    assert len(set(source.tables)) == len(source.tables)


def test_sheets_and_text_files_as_tables():
    assert "'Hospital Visit$'" in tables("Chapter 13 Complete.twbx")
    assert "Originals#txt" in tables("Chapter 14 Complete.twbx")


def test_custom_sql_under_any_name():
    assert {query.name for query in queries("ts_users_04.01.twb")} - {"Custom SQL Query"}
    assert all("SELECT" in query.sql for query in queries("ts_users_04.01.twb"))


def test_join_conditions_with_and_and_with_formulas():
    joins = real("ts_content_04.02.twb").datasources[0].joins
    assert any(" AND " in join.condition for join in joins)
    keys = {
        name.partition(".")[2]
        for name, ways in used(real("ArtDesktop.twbx")).items()
        if "join" in ways
    }
    assert {"ArtId", "ArtType"} <= keys


def test_relationships_name_fields():
    ways = used(real("Airline Travel.twb"))
    assert "join" in ways["Frequency Segment#csv.Frequency Segment"]
    assert "join" in ways["Airline Travel#csv.Frequency Segment"]


def test_unions_and_pivots():
    document = real("Chapter 14 Complete.twbx")
    files = ("Originals", "Prequels", "Sequels")
    assert origins(document, "Occupation") == {f"{name}#txt.Occupation" for name in files}
    assert origins(document, "Table Name") == {"constant"}
    pivoted = [
        {origin.name for origin in each.origins}
        for source in document.datasources
        for each in source.fields
        if each.column == "Pivot Field Values"
    ]
    assert any({"1960", "1961"} <= names for names in pivoted)


def test_stored_sql_has_its_brackets_halved():
    assert b"&gt;&gt;" in xml_of("ts_content_04.02.twb") or b">>" in xml_of("ts_content_04.02.twb")
    text = "".join(query.sql for query in queries("ts_content_04.02.twb"))
    assert ">" in text and ">>" not in text and "<<" not in text


def test_a_parameter_inside_sql():
    (source,) = [each for each in real("VizAlertsConfig.twb").datasources if each.custom_sql]
    assert "<[Parameters].[Parameter 9]>" in source.custom_sql[0].sql
    assert "Parameter 9" in {read.origin.name for read in source.reads}


def test_an_extract_is_not_the_origin():
    assert real("WorkbookWithExtract.twbx").datasources[0].extract
    assert tables("WorkbookWithExtract.twbx") and "Extract" not in tables(
        "WorkbookWithExtract.twbx"
    )


def test_a_disabled_extract_is_not_in_use():
    xml = xml_of("Chapter 03 Complete.twbx")
    in_use = sum(source.extract for source in real("Chapter 03 Complete.twbx").datasources)
    assert in_use < xml.count(b"<extract ")
    again = inspect_file(xml.replace(b"enabled='false'", b"enabled='true'"))
    assert sum(source.extract for source in again.datasources) == xml.count(b"<extract ")


def test_live_hyper_tables_are_the_origin():
    assert "BridgeJobDetails" in tables("Bridge.twbx")
    assert tables("publish-multi-table-hyper_test.tdsx") == {"products", "sales"}


def test_a_published_source_goes_by_its_url_name():
    (source,) = real("eBike Sales Analysis.twbx").datasources
    assert (source.published, source.tables) == (["eBikesInventoryandSales"], [])
    assert origins(real("eBike Sales Analysis.twbx"), "1-1") == {
        "published eBikesInventoryandSales 1-1"
    }


def test_a_published_sources_measures_and_echoed_formulas():
    sources = [each for each in real("Chapter_12_Solution.twbx").datasources if each.published]
    assert [source.published for source in sources] == [["Quota2"], ["MySuperstore2"]]
    fields = {each.name: each for each in sources[0].fields}
    assert fields["Quota"].origins[0].kind == "published"
    assert fields["Number of Records"].echoed
