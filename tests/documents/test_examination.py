import pickle
import zlib

import pytest
from msgspec.structs import replace

from console.documents.captions import Captions
from console.documents.examination import OpenFinding, StoredAsset, content_digest, examine, pack
from console.documents.inspector import inspect_xml
from console.sandbox.designs import Design, Designed, internal_name


def xml(**design):
    return Designed("workbook", Design(**design)).document()


def baseline_of(result, standing=()):
    return StoredAsset(
        result.inspector_version, result.content_digest, result.document, [*standing]
    )


def open_after(*designs):
    """The kinds of the findings that stand once these have been pulled in turn."""
    baseline, standing = None, {}
    for design in designs:
        result = examine(xml(**design), baseline)
        standing = {
            number: each for number, each in standing.items() if number not in result.resolved
        }
        for finding, earlier in result.raised:
            number = max(standing, default=0) + 1
            standing[number] = OpenFinding(
                number, (finding.kind, finding.source, finding.name), earlier
            )
        baseline = baseline_of(result, standing.values())
    return sorted(each.identity[0] for each in standing.values())


ON, OFF, IDLE = {"security": "source"}, {}, {"security": "unused"}
OTHER_RULE = ON | {"user_column": "region"}
A, B, C = ({"server": name} for name in "abc")


@pytest.mark.parametrize(
    ("designs", "expected"),
    [
        ([ON], []),
        ([IDLE, IDLE | A], ["connection_moved", "security_unused"]),
        ([IDLE, ON], []),
        ([ON, IDLE], ["security_removed", "security_unused"]),
        ([ON, IDLE, ON], []),
        ([ON, OTHER_RULE], ["security_changed"]),
        ([ON, OTHER_RULE, ON], []),
        ([ON, OFF, OTHER_RULE], ["security_removed"]),
        ([ON, OTHER_RULE, OFF, ON], []),
        ([ON, {"security": "sheet"}], ["security_removed"]),
        ([A, B, C], ["connection_moved", "connection_moved"]),
        ([A, B, C, A], []),
        ([A, B, C, B], ["connection_moved"]),
    ],
)
def test_a_finding_stands_until_its_change_is_undone(designs, expected):
    assert open_after(*designs) == expected


def test_a_refreshed_extract_is_the_same_content_and_its_filter_is_not():
    def file(time, picture, rule):
        return (
            f"<workbook><extract enabled='true'>\n<connection update-time='{time}'><refresh/>"
            f"</connection><filter rule='{rule}'/></extract><connection server='a'></connection>"
            f"<thumbnails>{picture}</thumbnails></workbook>"
        ).encode()

    assert content_digest(file(1, "x", "r")) == content_digest(file(2, "y", "r"))
    assert content_digest(file(1, "x", "r")) != content_digest(file(1, "x", "s"))


def test_an_edit_is_recorded_even_when_the_earlier_result_cannot_be_read():
    earlier = replace(baseline_of(examine(xml(), None)), document=pack({"kind": 7}))

    assert examine(xml(table="other"), earlier).summary.startswith("edited")
    assert not examine(xml(), earlier).changed


def test_no_password_is_in_what_is_stored():
    secret = b"hunter2-s3cret"
    with_secret = xml().replace(b" dbname=", b" password='" + secret + b"' dbname=")
    assert secret in with_secret

    result = examine(with_secret, baseline_of(examine(xml(server="old"), None)))

    stored = [pickle.dumps(result), *map(zlib.decompress, (result.document, result.changes))]
    assert not any(b"hunter2" in each for each in stored)


def test_captions_replace_names_but_not_strings_or_comments():
    document = inspect_xml(xml())
    name = f"[{internal_name('Margin')}]"

    shown = Captions(document).formula(f"{name} + '{name}' // {name}", document.datasources[0].name)

    assert shown == f"[Margin] + '{name}' // {name}"
