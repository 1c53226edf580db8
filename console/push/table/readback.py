"""Reads what the server holds: by download where that is small, else by VizQL Data Service."""

import asyncio
import csv
import hashlib
import tempfile
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct
from tableauhyperapi import Connection, TableName

from console.documents.container import read_xml
from console.errors import TabopsError
from console.files import disk_advice
from console.push.sources import HyperColumn, parse_type
from console.push.table import rows
from console.tableau.errors import CorruptFileError, ForbiddenError, TooLargeError
from console.tableau.gateway import Gateway
from console.tableau.records import ServerAsset
from console.units import format_bytes

MEGABYTE = 1_000_000
NO_LIMIT = 2**62
# A zip that unpacks to more than this many times the limit is no small data source.
_MOST_EXPANSION = 20
_SMALLEST_UNPACK_LIMIT = 64_000_000
_NULL = "\x1fnull"


class UnreadableError(TabopsError):
    """The server's rows cannot be had this way. The message completes "because ..."."""


class Package(Struct, frozen=True):
    """A downloaded data source."""

    xml: bytes
    # By their paths inside the zip.
    files: dict[str, Path]
    # Of the files' bytes.
    digest: str = ""


class ServedTable(Struct, frozen=True):
    file: str
    schema: str
    name: str
    # Where Hyper has it, while its file is attached.
    attached: TableName


def too_large(limit: int) -> str:
    if not limit:
        return "read_back_mb is 0"
    return f"the data source is larger than {format_bytes(limit)} (read_back_mb)"


def size_problem(asset: ServerAsset, limit: int) -> str | None:
    """Why a download is not worth trying. REST rounds a size, and never gives less than 1 MB."""
    is_large = (asset.size_mb or 0) > max(limit / MEGABYTE, 1)
    return too_large(limit) if is_large or not limit else None


async def download(
    gateway: Gateway, site: str, datasource_id: str, limit: int, folder: Path
) -> Package:
    place = Path(tempfile.mkdtemp(dir=folder))
    try:
        await gateway.download_datasource(site, datasource_id, place / "zip", limit=limit)
    except TooLargeError:
        raise UnreadableError(too_large(limit)) from None
    except ForbiddenError:
        raise UnreadableError("the account may not download the data source") from None
    except CorruptFileError:
        raise UnreadableError("the download is damaged") from None
    return await asyncio.to_thread(_unpack, place / "zip", limit)


def _unpack(path: Path, limit: int) -> Package:
    files: dict[str, Path] = {}
    digest = hashlib.sha256()
    try:
        xml = read_xml(path)
        if not zipfile.is_zipfile(path):
            return Package(xml, files)
        with zipfile.ZipFile(path) as archive:
            members = [m for m in archive.infolist() if m.filename.lower().endswith(".hyper")]
            size = sum(member.file_size for member in members)
            if size > max(limit * _MOST_EXPANSION, _SMALLEST_UNPACK_LIMIT):
                raise UnreadableError(too_large(limit))
            for number, member in enumerate(members):
                files[member.filename] = unpacked = path.with_name(f"{number}.hyper")
                with archive.open(member) as packed, unpacked.open("wb") as file:
                    while block := packed.read(1 << 20):
                        file.write(block)
                        digest.update(block)
    except UnreadableError:
        raise
    except (TabopsError, zipfile.BadZipFile, zlib.error, EOFError):
        raise UnreadableError("the download is damaged") from None
    except OSError as error:
        advice = disk_advice(error, path.parent)
        raise TabopsError(f"Cannot unpack the data source: {advice}") from None
    finally:
        path.unlink(missing_ok=True)
    return Package(xml, files, digest.hexdigest())


def served_tables(connection: Connection, package: Package) -> list[ServedTable]:
    """Attaches the package's files."""
    tables, catalog = [], connection.catalog
    for file, path in package.files.items():
        alias = "/".join(path.parts[-2:])
        catalog.attach_database(path, alias)
        tables += [
            ServedTable(file, schema.name.unescaped, table.name.unescaped, table)
            for schema in catalog.get_schema_names(alias)
            for table in catalog.get_table_names(schema)
        ]
    return tables


def load_seen(
    connection: Connection, seen: list[list[Any]], columns: Sequence[HyperColumn], folder: Path
) -> int:
    """Put the rows that VizQL Data Service gave into SEEN, with the table's own types."""
    path = folder / "seen.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(
            [_NULL if value is None else value for value in row] if None in row else row
            for row in seen
        )
    cells = ", ".join(f"CAST(c{n} AS {parse_type(c.type)})" for n, c in enumerate(columns))
    described = ", ".join(f"c{n} TEXT" for n in range(len(columns)))
    return rows.fill(
        connection,
        rows.SEEN,
        columns,
        f"SELECT {cells} FROM external({rows.literal(str(path))}, "
        f"columns => DESCRIPTOR({described}), format => 'csv', "
        f'"null" => {rows.literal(_NULL)})',
    )
