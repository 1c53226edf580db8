"""Adds the hosts of the assets that are already inspected to the words that a search finds."""

import sqlite3
import zlib

import msgspec

from console.documents.index import words


class _Connection(msgspec.Struct):
    server: str = ""


class _Source(msgspec.Struct):
    connections: list[_Connection] = []


class _Document(msgspec.Struct):
    datasources: list[_Source] = []


def script(db: sqlite3.Connection) -> str:
    db.create_function("host_words", 1, _host_words)
    return """
        UPDATE words SET text = text || ' ' || ifnull(
            (SELECT host_words(document) FROM inspections WHERE asset = words.rowid), ''
        )
    """


def _host_words(packed: bytes) -> str:
    sources = msgspec.msgpack.decode(zlib.decompress(packed), type=_Document).datasources
    hosts = {each.server for source in sources for each in source.connections}
    return " ".join(words(" ".join(hosts)))
