import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from console.documents.diff import diff
from console.documents.findings import findings, findings_between
from console.documents.inspector import inspect_file
from tests.support import markup as m
from tests.support.documents import corpus_names, real, xml_of

FORMULAS = (
    "(/workbook/datasources/datasource[@name!='Parameters']|/datasource)"
    "/column[@name!='[Number of Records]']/calculation[@class='tableau']"
)
CONNECTIONS = (
    "(/workbook/datasources/datasource|/datasource)"
    "/connection/descendant-or-self::connection[@class!='federated' and @class!='sqlproxy']"
)
SECURED = "ts_background_tasks_02.02.twb"


def kinds(changes):
    return [(each.change, each.object) for each in changes]


def edits(path, edit, names=None):
    """Each corpus file in which `path` finds something, before and after `edit` of all it finds."""
    for name in names or corpus_names():
        root = etree.fromstring(xml_of(name))
        if found := root.xpath(path):
            edit(found)
            yield name, real(name), inspect_file(etree.tostring(root))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("RESTAPISample.twb", "SampleWB.twbx", []),
        (
            "VizAlertsConfig_2019-01-22.twb",
            "VizAlertsConfig_2021-01-06.twb",
            [("changed", "field")],
        ),
        ("World Indicators.tds", "World Indicators.tdsx", [("added", "extract")]),
        (
            "Mastering Tableau 3.0 Chapter 3 Starter.twbx",
            "Mastering Tableau 3.0 Chapter 3 Solution.twbx",
            [("changed", "worksheet")] * 2,
        ),
    ],
)
def test_pairs_with_a_known_answer(old, new, expected):
    assert kinds(diff(real(old), real(new))) == expected


def test_twelve_calculations_are_added():
    changes = diff(real("Chapter 04 Starter.twbx"), real("Chapter 04 Complete.twbx"))
    assert [(c.change, c.aspect) for c in changes if c.object == "field"] == [
        ("added", "formula")
    ] * 12


def test_an_upgrade_shows_only_its_real_changes():
    changes = diff(real("ts_content_02.02.twb"), real("ts_content_03.01.twb"))
    assert ("changed", "custom_sql") in kinds(changes)
    assert not [c for c in changes if "object_id" in c.name or c.name == "Number of Records"]


def test_one_edited_formula_is_one_change():
    def edit(found):
        found[0].set("formula", found[0].get("formula") + "\n+ 1")

    results = [(name, diff(old, new)) for name, old, new in edits(FORMULAS, edit)]
    assert len(results) > 50
    for name, changes in results:
        assert [(c.change, c.object, c.aspect) for c in changes] == [
            ("changed", "field", "formula")
        ], name
        assert changes[0].after.endswith("+ 1")


def test_one_edited_query_is_one_change():
    def edit(found):
        for copy in [each for each in found if each.get("name") == found[0].get("name")]:
            copy.text = f"SELECT * FROM ({copy.text}\n) AS edited"

    names = [name for name in corpus_names() if any(s.custom_sql for s in real(name).datasources)]
    assert len(names) > 10
    for name, old, new in edits("//*[contains(name(), 'relation')][@type='text']", edit, names):
        assert kinds(diff(old, new)) == [("changed", "custom_sql")], name


def test_one_moved_connection_is_one_change_and_one_finding():
    results = list(edits(CONNECTIONS, lambda found: found[0].set("server", "elsewhere")))
    assert len(results) > 85
    for name, old, new in results:
        assert [(c.object, c.after) for c in diff(old, new)] == [("connection", "elsewhere")], name
        assert [each.kind for each in findings_between(old, new)] == ["connection_moved"], name


@pytest.mark.parametrize(
    ("name", "path", "change", "finding"),
    [
        (SECURED, "datasources/datasource/filter", "removed", "security_removed"),
        (SECURED, "datasources/datasource/filter/groupfilter", "changed", "security_changed"),
        (
            "ts_content_04.02.twb",
            "//worksheet[@name='Your Content']//filter[groupfilter/@member='true']",
            "removed",
            "security_removed",
        ),
    ],
)
def test_one_edited_security_filter_is_one_change(name, path, change, finding):
    def edit(found):
        if change == "removed":
            found[0].getparent().remove(found[0])
        else:
            found[0].set("member", "0")

    ((_, old, new),) = edits(path, edit, [name])
    assert kinds(diff(old, new)) == [(change, "filter")]
    assert [each.kind for each in findings_between(old, new)] == [finding]


def saved_again(xml):
    root = etree.fromstring(xml)
    noise = (
        "thumbnails",
        "repository-location",
        "simple-id",
        "ordinal",
        "approx-count",
        "attributes",
        "refresh-event",
        "layout",
        "document-format-change-manifest",
    )
    etree.strip_elements(root, *noise, with_tail=False)
    root.set("source-build", "2099.1")
    for element in root.iter("zone", "window"):
        element.attrib.update({"id": "7", "x": "1", "h": "2"})
    for element in root.iter(
        "connection", "column", "filter", "groupfilter", "calculation", "param", "link"
    ):
        items = element.items()
        element.attrib.clear()
        for key, value in reversed(items):
            element.set(key, value.replace("\r\n", "\n"))
    text = etree.tostring(root).replace(b"_.fcp.ObjectModelEncapsulateLegacy.true...", b"")
    return re.sub(rb"(TableauTemp|tableau-temp)([/\\])\w+", rb"\1\2other", text).replace(
        b"\n", b"\r\n"
    )


def test_saving_again_is_no_change():
    for name in corpus_names():
        again = inspect_file(saved_again(xml_of(name)))
        assert diff(real(name), again) == findings_between(real(name), again) == [], name


RULE = m.calculation("rule", "[mine] OR [id] = 1") + m.calculation("mine", "[owner] = USERNAME()")
BASE = m.workbook(
    [
        "<datasource name='Parameters'><column name='[P]' caption='Floor' value='1'/></datasource>",
        m.source(
            RULE,
            m.calculation("double", "[amount] * 2", "Double"),
            m.keep("rule"),
            relation=m.join(m.table(), m.table("people"), "[orders].[owner]", "[people].[id]"),
        ),
    ],
    [m.sheet("Sales", "double", view=m.keep("region", "East", "main"))],
    "<dashboards><dashboard name='Board'>"
    "<zones><zone name='Sales'/></zones></dashboard></dashboards>"
    "<actions><action name='[A]'><source dashboard='Board' worksheet='Sales'/></action></actions>",
).decode()


@pytest.mark.parametrize(
    ("old", "new", "expected", "flagged"),
    [
        ('"Double"', '"Twice"', [("renamed", "field")], []),
        ("'Floor'", "'Least'", [("renamed", "parameter")], []),
        ("value='1'", "value='2'", [("changed", "parameter")], []),
        ("Sales", "Revenue", [("renamed", "worksheet")], []),
        ("Board", "Wall", [("renamed", "dashboard")], []),
        ("<zone name='Sales'/>", "", [("changed", "dashboard")], []),
        ("East", "West", [("changed", "filter")], []),
        ("'inner'", "'left'", [("changed", "join")], ["security_changed"]),
        ("[public].[people]", "[hr].[people]", [("changed", "table")], []),
        ('dbname="sales"', 'dbname="test"', [("changed", "connection")], []),
        ('dbname="sales"', 'dbname="sales" one-time-sql="SET a=1"', [("added", "initial_sql")], []),
        ("warehouse", "WAREHOUSE", [], []),
        ("USERNAME()", "USERNAME() OR TRUE", [("changed", "field")], ["security_changed"]),
        ("USERNAME()", "username( ) // who", [("changed", "field")], []),
        ("[mine] OR", "TRUE OR", [("changed", "field")], ["security_removed"]),
        (m.keep("rule"), "", [("removed", "filter")], ["security_removed"]),
    ],
)
def test_each_kind_of_change(old, new, expected, flagged):
    before, after = inspect_file(BASE.encode()), inspect_file(BASE.replace(old, new).encode())
    assert kinds(diff(before, after)) == expected
    assert [each.kind for each in findings_between(before, after)] == flagged


def test_moving_a_security_filter_to_the_source_is_no_finding_but_the_reverse_is():
    on_source = inspect_file(m.workbook([m.source(RULE, m.keep("rule"))], [m.sheet("S", "id")]))
    on_sheet = inspect_file(
        m.workbook([m.source(RULE)], [m.sheet("S", "id", view=m.keep("rule", source="main"))])
    )
    assert findings_between(on_sheet, on_source) == []
    assert [each.kind for each in findings_between(on_source, on_sheet)] == ["security_removed"]


def test_replacing_a_secured_source_under_its_sheets_is_flagged():
    old = inspect_file(m.workbook([m.source(RULE, m.keep("rule"))], [m.sheet("S", "id")]))
    new = inspect_file(m.workbook([m.source(name="open")], [m.sheet("S", "id", source="open")]))
    assert [each.kind for each in findings_between(old, new)] == ["security_removed"]


def test_a_security_calculation_that_nothing_filters_on():
    (finding,) = findings(real("ts_content_04.02.twb"))
    assert finding.kind == "security_unused" and "[User Filter]" in finding.message
    assert findings(real(SECURED)) == []


calculations = st.dictionaries(
    st.text("xy].é ", min_size=1, max_size=3),
    st.tuples(st.sampled_from(["1", "[id]", "'<&>'"]), st.sampled_from(["A", "B"])),
    max_size=6,
)


def source_of(entries):
    return inspect_file(m.source(*(m.calculation(name, *rest) for name, rest in entries)).encode())


@settings(derandomize=True, deadline=None, database=None, max_examples=80)
@given(calculations, calculations)
def test_the_diff_is_exactly_what_was_done_and_mirrors(old, new):
    before, after = source_of(old.items()), source_of(reversed(new.items()))
    both = old.keys() & new.keys()
    expected = [
        *(("added", name) for name in new.keys() - both),
        *(("removed", name) for name in old.keys() - both),
        *(("changed", name) for name in both if old[name][0] != new[name][0]),
        *(("renamed", name) for name in both if old[name][1] != new[name][1]),
    ]
    forward = diff(before, after)
    assert sorted((each.change, each.name) for each in forward) == sorted(expected)
    assert {(c.name, c.after, c.before) for c in diff(after, before)} == {
        (c.name, c.before, c.after) for c in forward
    }
    assert diff(before, source_of(reversed(old.items()))) == []
