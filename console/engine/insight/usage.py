"""Whether fields and columns are used, on the evidence of the whole site.

Wrongly calling something unused is the costly mistake, so any gap makes the answer `unknown`.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from console.client.insight import Idle, Usage
from console.documents.graph import FieldGraph
from console.documents.index import fold
from console.documents.lineage import Lineage
from console.documents.model import PARAMETERS, Document, Origin, Ref
from console.engine.insight.library import Library
from console.kinds import KINDS
from console.store import scope
from console.store.database import Connection
from console.store.dependencies import source_readers, unframed
from console.store.scope import NamedAsset
from console.text import counted

_READ_BY_OTHERS = ("datasource", "virtualconnection")


@dataclass
class Evidence:
    """What the rest of the site says about one asset."""

    # Why `unused` cannot be said of anything in it.
    gap: str | None = None
    # For a published source: its readers, and the folded fields that they use or may use.
    readers: set[int] = field(default_factory=set)
    used: set[str] = field(default_factory=set)
    doubtful: set[str] = field(default_factory=set)


async def site_gaps(db: Connection, assets: list[NamedAsset]) -> dict[int, str | None]:
    """For each asset, why a reader of it might be hiding in its site."""
    gaps = {}
    for site, environment in {(each.site_key, each.place["environment"]) for each in assets}:
        found = await scope.coverage(db, [site], [environment], lineage=False)
        if found.unlisted:
            gaps[site] = "its site has not been listed in full"
        elif unread := found.failed + found.queued:
            gaps[site] = f"{counted(unread, 'asset')} in its site failed or queued"
        elif "flow" in await scope.uncovered_kinds(db, [site], only_refused=True):
            gaps[site] = "the flows of its site could not be listed"
    return {each.key: gaps.get(each.site_key) for each in assets}


async def gather_evidence(db: Connection, assets: list[NamedAsset]) -> dict[int, Evidence]:
    sources = [each for each in assets if each.place["kind"] in _READ_BY_OTHERS]
    gaps = await site_gaps(db, sources)
    found = {each.key: Evidence(_own_gap(each) or gaps.get(each.key)) for each in assets}
    for reader in await source_readers(db, list(gaps)):
        evidence = found[reader.source]
        evidence.readers.add(reader.asset)
        evidence.used |= unframed(reader.used)
        evidence.doubtful |= unframed(reader.doubtful)
        if reader.opaque:
            evidence.gap = evidence.gap or "an asset that reads it has unresolved lineage"
    return found


def _own_gap(asset: NamedAsset) -> str | None:
    if asset.is_deleted:
        return "it was deleted"
    if asset.last_result != "SUCCESS":
        return "its last deep pull failed"
    return "it is waiting for a deep pull" if asset.queued else None


def field_usage(document: Document, lineage: Lineage, evidence: Evidence) -> dict[Ref, Usage]:
    usage, is_complete = lineage.usage(), not evidence.gap
    if document.kind == "datasource":
        graph = FieldGraph(document)
        # A reader that asks for a field by a name it does not have could mean any of them.
        is_complete &= evidence.used <= {fold(node[1]) for node in graph.fields}
        used, doubtful = _needed(graph, evidence.used), _needed(graph, evidence.doubtful)
        for ref, state in usage.items():
            # A workbook takes its own copy of a parameter, so no reader is seen to use this one.
            if state != "used" and ref not in doubtful - used and ref.source != PARAMETERS:
                usage[ref] = "used" if ref in used else "unused"
    if not is_complete:
        return {ref: "used" if state == "used" else "unknown" for ref, state in usage.items()}
    return usage


def _needed(graph: FieldGraph, names: set[str]) -> set[Ref]:
    """The fields with these folded names, and all that they are made from."""
    named = (node for node in graph.fields if fold(node[1]) in names)
    return {Ref(*node[:2]) for node in graph.upstream(named)}


def idle_fields(library: Library, asset: NamedAsset, evidence: Evidence) -> Iterator[Idle]:
    # A flow's fields are its steps' own, and a virtual connection's are not surely known.
    if KINDS[asset.place["kind"]].is_optional or (opened := library.open(asset.key)) is None:
        return
    document, lineage = opened
    labels = {source.name: source.label for source in document.datasources}
    for ref, usage in field_usage(document, lineage, evidence).items():
        found = lineage.field(ref)
        if usage == "used" or found is None or _is_not_its_own(found.kind, found.origins, ref):
            continue
        yield Idle(
            **asset.place,
            object="parameter" if ref.source == PARAMETERS else "field",
            field=found.label,
            within=labels.get(ref.source, ""),
            usage=usage,
            reason=_reason(document, usage, evidence),
        )


def _is_not_its_own(kind: str, origins: Iterable[Origin], ref: Ref) -> bool:
    """Tableau made it, or a published source defines it: nobody can remove it here."""
    is_generated = kind == "generated" and ref.source != PARAMETERS
    return is_generated or any(origin.published for origin in origins)


def _reason(document: Document, usage: Usage, evidence: Evidence) -> str:
    if usage == "unused":
        return "no workbook uses it" if document.kind == "datasource" else "no sheet uses it"
    if document.kind == "workbook" and not document.worksheets:
        return "the workbook has no sheets"
    return evidence.gap or "some of the lineage around it is unresolved"
