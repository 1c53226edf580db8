"""All the computing that a deep pull needs, in one function for a worker process to run."""

import hashlib
import re
import zlib
from collections import Counter
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from console.documents import model
from console.documents.captions import captioned
from console.documents.diff import diff
from console.documents.findings import findings, findings_between
from console.documents.flows.outputs import written_sources
from console.documents.index import Dependency, dependencies, distinct_words
from console.documents.limits import bounded_document
from console.documents.model import Document, DocumentChange, DocumentFinding
from console.text import counted

# Frames a set of names, so that SQL can test for one with `instr`. XML cannot hold it.
SEPARATOR = "\x1f"
# In the index's `published`: not something that is read, but a source that a flow writes.
WRITES = 2

# A refresh of the data rewrites an extract's own connection, and the pictures.
_EXTRACT = re.compile(rb"<extract [^<>]*+>\s*+(<connection(?: [^<>]*+)?(?<!/)>)")
_NOUNS = {"custom_sql": "custom SQL", "initial_sql": "initial SQL", "datasource": "data source"}
_PLURALS = {"hierarchy": "hierarchies", "story": "stories", "policy": "policies"}
_LISTED_IN_SUMMARY = 3
# In MessagePack, four bytes with the number of members follow each of these.
_MAP, _ARRAY = b"\xdf", b"\xdd"

# offered, published, name, schema, database, server, label, opaque, used, doubtful, idle, detail
DependencyRow = tuple[bool, int, str, str, str, str, str, bool, str, str, str, bytes]


class OpenFinding(Struct, frozen=True):
    """A finding that a later inspection may yet resolve."""

    number: int
    identity: tuple[str, str, str]
    # The packed document before the change that raised it. None if no change did.
    earlier: bytes | None


class StoredAsset(Struct, frozen=True):
    """What the store holds of an asset."""

    inspector_version: int
    content_digest: str
    document: bytes
    standing: list[OpenFinding]


class Examination(Struct):
    inspector_version: int
    content_digest: str
    document: bytes
    unresolved: bool
    dependencies: list[DependencyRow]
    words: str
    # Of a data source whose file lists them.
    offered_fields: set[str] | None = None
    # Whether someone changed its meaning: only then is the publisher worth a request.
    changed: bool = False
    approximate: bool = False
    summary: str = ""
    change_count: int = 0
    changes: bytes = b""
    # New findings, each with its `OpenFinding.earlier`, and the numbers of those now resolved.
    raised: list[tuple[DocumentFinding, bytes | None]] = []
    resolved: list[int] = []


def examine(xml: bytes, baseline: StoredAsset | None, kind: str | None = None) -> Examination:
    """Inspect, index and compare. Raises only DocumentError."""
    from console.documents.inspector import inspect_content

    document = inspect_content(xml, kind)
    with bounded_document(len(xml)):
        return _examine(document, content_digest(xml), baseline)


def _examine(document: Document, digest: str, baseline: StoredAsset | None) -> Examination:
    from console.documents.offered import offered_fields

    entries, unresolved = dependencies(document)
    result = Examination(
        inspector_version=model.INSPECTOR_VERSION,
        content_digest=digest,
        document=_pack_in_parts(document),
        unresolved=unresolved,
        dependencies=[
            *(_row(document, entry, entry.published) for entry in entries),
            *(_row(document, entry, WRITES) for entry in written_sources(document)),
        ],
        words=distinct_words(document),
        offered_fields=offered_fields(document) if document.kind == "datasource" else None,
    )
    events = _compare(result, baseline, document) if baseline else []
    _review(result, baseline, document, events)
    return result


def pack(value: object) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(value), 1)


def _pack_in_parts(document: Document) -> bytes:
    """As `pack`, a source or a sheet at a time: the whole is nearly as large as the XML."""
    packer, encode = zlib.compressobj(1), msgspec.msgpack.encode
    members = msgspec.structs.asdict(document)
    packed = [packer.compress(_MAP + len(members).to_bytes(4))]
    for name, value in members.items():
        is_list = isinstance(value, list)
        opening = _ARRAY + len(value).to_bytes(4) if is_list else encode(value)
        packed.append(packer.compress(encode(name) + opening))
        packed += (packer.compress(encode(each)) for each in (value if is_list else ()))
    return b"".join([*packed, packer.flush()])


def unpack_document(packed: bytes) -> Document | None:
    """None if an earlier release wrote it in a shape that this one cannot read."""
    try:
        return msgspec.msgpack.decode(zlib.decompress(packed), type=Document)
    except msgspec.ValidationError:
        return None


class _Secured(Struct):
    security: list[model.SecurityRule] = []


def unpack_security(packed: bytes) -> list[model.SecurityRule] | None:
    """Only a document's security rules, which is many times quicker than the whole."""
    try:
        return msgspec.msgpack.decode(zlib.decompress(packed), type=_Secured).security
    except msgspec.ValidationError:
        return None


class _Connected(Struct):
    connections: list[model.DocumentConnection] = []


class _Governed(Struct):
    kind: str
    datasources: list[_Connected] = []


def is_governed(packed: bytes) -> bool:
    """Whether a document is a virtual connection or reads one."""
    found = msgspec.msgpack.decode(zlib.decompress(packed), type=_Governed)
    connections = (each for source in found.datasources for each in source.connections)
    return found.kind == "virtualconnection" or any(e.virtual is not None for e in connections)


def content_digest(xml: bytes) -> str:
    """Equal for two downloads that only a refresh lies between, whichever release asks."""
    digest, view, position = hashlib.sha256(), memoryview(xml), 0
    for start, end in _refreshed_parts(xml):
        digest.update(view[position:start])
        position = end
    digest.update(view[position:])
    return digest.hexdigest()


def _refreshed_parts(xml: bytes) -> Iterator[tuple[int, int]]:
    position = 0
    while (position := xml.find(b"<extract ", position) + 1) > 0:
        if found := _EXTRACT.match(xml, position - 1):
            if (position := xml.find(b"</connection>", found.end())) < 0:
                return
            yield found.start(1), position
    end = xml.rfind(b"</thumbnails>")
    if end > 0 and (start := xml.rfind(b"<thumbnails>", 0, end)) > 0:
        yield start, end


def summarise(changes: list[DocumentChange]) -> str:
    """`field changed: Margin`, or `3 fields added, 1 filter removed`."""
    if len(changes) == 1:
        (only,) = changes
        return f"{_NOUNS.get(only.object, only.object)} {only.change}: {only.label or only.name}"
    groups = Counter((each.object, each.change) for each in changes).most_common()
    parts = [
        f"{counted(number, _NOUNS.get(noun, noun), _PLURALS.get(noun))} {change}"
        for (noun, change), number in groups[:_LISTED_IN_SUMMARY]
    ]
    rest = sum(number for _, number in groups[_LISTED_IN_SUMMARY:])
    return ", ".join([*parts, f"{rest:,} more"] if rest else parts)


def _compare(
    result: Examination, baseline: StoredAsset, document: Document
) -> list[DocumentFinding]:
    if baseline.content_digest == result.content_digest:
        # The same file: any difference is this release's better reading of it.
        return []
    result.approximate = baseline.inspector_version != result.inspector_version
    if (old := unpack_document(baseline.document)) is None:
        result.changed, result.summary = True, "edited; the earlier result cannot be compared"
        return []
    if changes := diff(old, document):
        result.changed, result.summary = True, summarise(changes)
        result.change_count, result.changes = len(changes), pack(captioned(changes, old, document))
    return findings_between(old, document)


def _review(
    result: Examination,
    baseline: StoredAsset | None,
    document: Document,
    events: list[DocumentFinding],
) -> None:
    """Settle which findings stand. One that a change raised stands until that change is undone."""
    present = {_identity(each): each for each in findings(document)}
    # The fields and connections that are again as they were before an earlier finding.
    restored: set[tuple[str, str]] = set()
    for standing in baseline.standing if baseline else ():
        subject = standing.identity[1:]
        if standing.earlier is None:
            if present.pop(standing.identity, None) is None:
                result.resolved.append(standing.number)
        elif subject in restored or _is_undone(standing.identity, standing.earlier, document):
            restored.add(subject)
            result.resolved.append(standing.number)
    earlier = baseline.document if baseline else None
    result.raised = [
        *((each, earlier) for each in events if (each.source, each.name) not in restored),
        *((each, None) for each in present.values()),
    ]


def _is_undone(identity: tuple[str, str, str], earlier: bytes, document: Document) -> bool:
    """Neither another rule, nor a new internal name for the source or connection, undoes it."""
    if (old := unpack_document(earlier)) is None:
        return False
    kind, _, name = identity
    return not any(
        each.name == name or each.kind == kind == "connection_moved"
        for each in findings_between(old, document)
    )


def _identity(finding: DocumentFinding) -> tuple[str, str, str]:
    return finding.kind, finding.source, finding.name


def _row(document: Document, entry: Dependency, published: int) -> DependencyRow:
    table = entry.table
    return (
        document.kind != "workbook",
        *(published, table.name, table.schema, table.database, table.server),
        *(entry.label, entry.opaque, _framed(entry.used), _framed(entry.doubtful)),
        *(_framed(entry.idle - entry.used), msgspec.msgpack.encode(entry.detail)),
    )


def _framed(names: set[str]) -> str:
    return SEPARATOR.join(("", *names, "")) if names else ""
