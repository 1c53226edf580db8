import io
import zipfile

import pytest

from console.documents import container
from console.documents.container import is_document_member
from console.documents.inspector import inspect_file
from console.documents.model import DocumentError
from tests.support import markup as m

GOOD = m.workbook([m.source(m.calculation("Größe", "[amount]"))], [m.sheet("Sheet", "Größe")])
GEOCODING = m.source(name="geocoding").encode()
LAUGHS = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 10))


def circular(*formulas):
    return m.source(*(m.calculation(f"c{n}", text) for n, text in enumerate(formulas))).encode()


BAD = {
    "empty download": (b"", "empty"),
    "only spaces": (b" \r\n", "empty"),
    "empty member": (m.packaged({"a.twb": b""}), "empty"),
    "text": (b"name,region\n", "neither XML nor a zip"),
    "binary": (bytes(range(256)), "not a Tableau file"),
    "hyper": (b"Hyper\x08\0\0", "Hyper data file"),
    "sign-in page": (b"<!DOCTYPE html><html><br></html>", "web page"),
    "other xml": (b"<tsResponse/>", "root is <tsResponse>"),
    "cut xml": (GOOD[:-300], "cut short at line"),
    "cut zip": (m.packaged({"a.twb": GOOD})[:-40], "damaged or cut short"),
    "garbled zip": (m.packaged({"a.twb": GOOD}).replace(b"a.twb", b"a.twb\0\0", 1), "damaged"),
    "no document": (m.packaged({"Data/a.csv": b"1"}), "no .twb or .tds"),
    "climbs out": (m.packaged({"a.twb": GOOD, "../../x": b""}), "climbs out"),
    "climbs out on Windows": (m.packaged({"..\\a.twb": GOOD}), "climbs out"),
    "absolute path": (m.packaged({"/a.twb": GOOD}), "climbs out"),
    "entities": (
        f'<!DOCTYPE w [<!ENTITY e0 "x">{LAUGHS}]><workbook a="&e9;"/>'.encode(),
        "DOCTYPE",
    ),
    "entities in UTF-16": (
        "<?xml version='1.0'?><!-- --><!DOCTYPE w><workbook/>".encode("utf-16"),
        "DOCTYPE",
    ),
    "entities in UTF-7": (
        b"<?xml version='1.0' encoding='utf-7'?>+ADw-!DOCTYPE w><workbook/>",
        "DOCTYPE",
    ),
    "not in its declared encoding": (GOOD.decode().encode("cp1252"), "encoding"),
    "deep": (b"<workbook>" + b"<a>" * 5000 + b"</a>" * 5000 + b"</workbook>", "256 levels"),
    "tags": (b"<workbook>" + b"<a/>" * 6_000_001, "6,000,000 tags"),
    "circle": (circular("[c1]", "[c2] + [id]", "[c1]"), r"circular: \[c1\] -> \[c2\] -> \[c1\]"),
    "itself": (circular("[c0] + 1"), "circular"),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_file_gets_its_reason(case):
    content, reason = BAD[case]
    with pytest.raises(DocumentError, match=reason):
        inspect_file(content)


def test_an_external_entity_is_not_read(tmp_path):
    (tmp_path / "private").write_text("hunter2")
    entity = f'<!ENTITY x SYSTEM "{(tmp_path / "private").as_uri()}">'
    with pytest.raises(DocumentError, match="DOCTYPE") as raised:
        inspect_file(f"<!DOCTYPE w [{entity}]><workbook>&x;</workbook>".encode())
    assert "hunter2" not in str(raised.value)


def test_a_zip_bomb_is_refused_before_it_is_unpacked():
    buffer = io.BytesIO()
    with (
        zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("a.twb", "w") as member,
    ):
        for _ in range(container.MAX_DOCUMENT_BYTES // 1_000_000 + 1):
            member.write(b" " * 1_000_000)
    with pytest.raises(DocumentError, match=r"limit of 256\.0 MB"):
        inspect_file(buffer.getvalue())


def test_paths_that_are_no_files(tmp_path):
    with pytest.raises(DocumentError, match="no such file"):
        inspect_file(tmp_path / "gone.twb")
    with pytest.raises(DocumentError, match="folder"):
        inspect_file(tmp_path)


SAVED = {
    "byte order mark": GOOD.decode().encode("utf-8-sig"),
    "UTF-16": GOOD.decode().encode("utf-16"),
    "UTF-16 without a mark": GOOD.decode().encode("utf-16-be"),
    "Windows-1252": GOOD.decode().replace("utf-8", "windows-1252").encode("cp1252"),
    "CRLF and a blank first line": b"\r\n" + GOOD.replace(b"\n", b"\r\n"),
    "geocoding first": m.packaged(
        {"Local Data/g.tds": GEOCODING, "g.tds": GEOCODING, "A.TWB": GOOD}
    ),
    "zipped folder": m.packaged({"__MACOSX/._a.twb": b"\0", "Sales/a.twb": GOOD}),
    "huge image": GOOD.replace(
        b"</workbook>", b"<shape>%s</shape></workbook>" % (b"A" * 11_000_000)
    ),
}


@pytest.mark.parametrize("case", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(case):
    assert inspect_file(SAVED[case]) == inspect_file(GOOD)


def test_choosing_the_member_by_name():
    assert is_document_member("Sales.TDS")
    assert not is_document_member("Local Data/geocoding.tds")
    assert not is_document_member("geocoding.tds", "workbook")


def test_no_missing_attribute_or_element_breaks_the_reader():
    from lxml import etree

    from tests.support.documents import xml_of

    outcomes = set()
    for name in ("parameter-action.twb", "filtering.twb"):
        original = etree.fromstring(xml_of(name))
        for tag in sorted({each.tag for each in original.iterdescendants(etree.Element)}):
            root = etree.fromstring(xml_of(name))
            for element in list(root.iterdescendants(tag)):
                element.clear()
            outcomes.add(inspect_file(etree.tostring(root)).kind)
    assert outcomes == {"workbook"}
