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
from console.store.database import Connection
from console.store.dependencies import source_readers, unframed
from console.store.scope import NamedAsset
from console.store.set_aside import Readers, readers_in

_READ_BY_OTHERS = ("datasource", "virtualconnection")


@dataclass
class Evidence:
    """What the rest of the site says about one asset."""

    # Why `unused` cannot be said of anything in it.
    gap: str | None = None
    # What a verdict of `unused` leaves out.
    caveat: str = ""
    # For a published source: its readers, and the folded fields that they use or may use.
    readers: set[int] = field(default_factory=set)
    used: set[str] = field(default_factory=set)
    doubtful: set[str] = field(default_factory=set)


async def _readers(db: Connection, assets: list[NamedAsset]) -> dict[int, Readers]:
    """For each asset, whether a reader of it might be hiding in its site."""
    places = {(each.site_key, each.place["environment"]) for each in assets}
    by_site = {site: await readers_in(db, site, environment) for site, environment in places}
    return {each.key: by_site[each.site_key] for each in assets}


async def gather_evidence(db: Connection, assets: list[NamedAsset]) -> dict[int, Evidence]:
    sources = [each for each in assets if each.place["kind"] in _READ_BY_OTHERS]
    sites, found = await _readers(db, sources), {}
    for each in assets:
        site = sites.get(each.key, Readers(None))
        found[each.key] = Evidence(_own_gap(each) or site.gap, site.caveat)
    for reader in await source_readers(db, list(sites)):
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


async def idle_sources(db: Connection, unread: list[NamedAsset]) -> list[Idle]:
    """The verdicts on published sources that nothing is known to read."""
    return [
        Idle(
            **source.place,
            object="datasource",
            usage="unknown" if site.gap else "unused",
            reason=site.gap or f"no workbook or data source in its site reads it{site.caveat}",
        )
        for source, site in zip(unread, (await _readers(db, unread)).values(), strict=True)
    ]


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
        user = "workbook" if document.kind == "datasource" else "sheet"
        return f"no {user} uses it{evidence.caveat}"
    if document.kind == "workbook" and not document.worksheets:
        return "the workbook has no sheets"
    return evidence.gap or "some of the lineage around it is unresolved"
