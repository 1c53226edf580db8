import io
import random
import zipfile
from contextlib import suppress

import pytest

from console.sandbox import Design
from console.tableau import errors
from console.tableau.records import Meter

TDS = b"<?xml version='1.0'?><datasource version='18.1'><connection class='hyper'/></datasource>"
DOCUMENT = ("Orders.tds", TDS)
MB = 1_000_000


class Pipe(io.BytesIO):
    """Makes `zipfile` write each size after its member, as a streaming server does."""

    def seek(self, *_):
        raise OSError


def packed(*members, file=io.BytesIO, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(target := file(), "w", method, compresslevel=1) as archive:
        for name, content in members:
            archive.writestr(name, content)
    return target.getvalue()


def data(megabytes):
    return "Data/rows.bin", random.Random(0).randbytes(megabytes * MB)


@pytest.fixture
def fetch(sandbox, connect):
    async def fetch(content, meter=None, **settings):
        asset, gateway = sandbox.estate.add("datasource", "A/B?", content), connect(sandbox)
        await gateway.me("")
        gateway = connect(sandbox, **settings)
        return (await gateway.document("", "datasource", asset.id, meter=meter)).content

    return fetch


@pytest.mark.parametrize(
    ("switch", "value"),
    [
        ("file_name", "hostile"),
        ("file_name", "missing"),
        ("file_name", "encoded"),
        ("charset", True),
        ("content_length", False),
    ],
)
async def test_headers_make_no_difference(sandbox, fetch, switch, value):
    setattr(sandbox.faults, switch, value)
    meter = Meter()
    assert await fetch(TDS, meter) == await fetch(packed(DOCUMENT), meter) == TDS
    assert meter.requests == 2


@pytest.mark.parametrize("sized", [True, False])
async def test_a_geocoding_file_is_not_the_document(sandbox, fetch, sized):
    sandbox.faults.content_length = sized
    assert await fetch(packed(("Data/Geocoding/Roles.tds", b"<other/>"), DOCUMENT)) == TDS


async def test_the_download_stops_at_the_end_of_the_document(fetch):
    meter = Meter()
    assert await fetch(packed(DOCUMENT, data(5)), meter) == TDS
    assert meter.requests == 1
    assert meter.bytes < MB


async def test_data_in_front_is_skipped_by_range(fetch):
    meter = Meter()
    assert await fetch(packed(data(6), DOCUMENT), meter, download_cap_mb=1) == TDS
    assert meter.bytes < 3 * MB


async def test_without_ranges_data_is_discarded_up_to_the_cap(sandbox, fetch):
    sandbox.faults.ranges = False
    content = packed(data(3), DOCUMENT)
    assert await fetch(content, download_cap_mb=4) == TDS
    with pytest.raises(errors.TooLargeError, match="download_cap_mb") as caught:
        await fetch(content, download_cap_mb=2)
    assert not caught.value.passing


@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
async def test_a_zip_with_sizes_after_its_members(sandbox, fetch, method, ranges):
    sandbox.faults.ranges = ranges
    assert await fetch(packed(data(2), DOCUMENT, file=Pipe, method=method)) == TDS


@pytest.mark.parametrize("failure", ["cut", "short", "html"])
@pytest.mark.parametrize("content", [TDS, packed(DOCUMENT)], ids=["xml", "zip"])
async def test_a_broken_transfer_is_made_again(sandbox, fetch, failure, content):
    sandbox.faults.inject("download", failure, times=2)
    assert await fetch(content) == TDS


@pytest.mark.parametrize("sized", [True, False])
@pytest.mark.parametrize(
    "content",
    [packed(DOCUMENT)[:70], packed(DOCUMENT).replace(b"hyper", b"hypes"), packed(("a.txt", "a"))],
    ids=["truncated", "wrong checksum", "no document"],
)
async def test_a_corrupt_file_is_a_permanent_failure(sandbox, fetch, content, sized):
    sandbox.faults.content_length = sized
    with pytest.raises(errors.CorruptFileError, match="Publish it again"):
        await fetch(content)


@pytest.mark.parametrize("sized", [True, False])
async def test_a_document_that_inflates_without_end(sandbox, fetch, monkeypatch, sized):
    sandbox.faults.content_length = sized
    monkeypatch.setattr("console.tableau.downloads.MAX_DOCUMENT_BYTES", MB)
    with pytest.raises(errors.TooLargeError):
        await fetch(packed(("Orders.tds", b" " * 3 * MB), method=zipfile.ZIP_DEFLATED))


async def test_one_refused_or_missing_asset(sandbox, gateway):
    asset = sandbox.estate.add("workbook", "Orders", Design())
    sandbox.faults.inject("download", 403019)
    with pytest.raises(errors.ForbiddenError, match="may not download"):
        await gateway.document("", "workbook", asset.id)
    sandbox.estate.delete(asset)
    with pytest.raises(errors.NotFoundError):
        await gateway.document("", "workbook", asset.id)


@pytest.mark.parametrize("sized", [True, False])
async def test_a_whole_data_source_is_saved_whole_or_not_at_all(sandbox, gateway, tmp_path, sized):
    sandbox.faults.content_length = sized
    content = packed(DOCUMENT, data(1))
    asset = sandbox.estate.add("datasource", "Orders", content)
    (folder := tmp_path / "copies").mkdir()
    with pytest.raises(errors.TooLargeError):
        await gateway.download_datasource("", asset.id, folder / "copy", limit=MB // 2)
    assert not list(folder.iterdir())

    sandbox.faults.inject("download", "cut")
    sandbox.faults.inject("download", "short")
    await gateway.download_datasource("", asset.id, folder / "copy", limit=2 * MB)
    assert [path.read_bytes() for path in folder.iterdir()] == [content]


@pytest.mark.parametrize("sized", [True, False])
async def test_a_zip_with_any_byte_changed_gives_the_document_or_a_permanent_failure(
    sandbox, fetch, sized
):
    sandbox.faults.content_length = sized
    whole, rng = packed(("a.csv", "a"), DOCUMENT, method=zipfile.ZIP_DEFLATED), random.Random(1)
    for position in rng.sample(range(4, len(whole)), 60):
        damaged = bytearray(whole)
        damaged[position] ^= rng.randrange(1, 256)
        # A changed size can claim that the document is past the limit.
        with suppress(errors.CorruptFileError, errors.TooLargeError):
            assert await fetch(bytes(damaged)) == TDS
