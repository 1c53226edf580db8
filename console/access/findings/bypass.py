"""Who is subject to a row filter and holds a capability that gets round it."""

from collections.abc import Iterator
from functools import reduce
from operator import or_

from console.access.evaluator import Holders
from console.access.findings.secured import SecuredContent
from console.access.findings.subjects import Subjects
from console.access.findings.verdicts import Sentence, Verdict, people
from console.store.access_findings import Affected
from console.tableau.capabilities import shown_name

_ON_FILTERED = {
    "workbook": ("WebAuthoring", "ExportXml", "Write", "ChangePermissions"),
    "datasource": ("ExportXml", "Write", "SaveAs", "ChangePermissions"),
}
_ON_OPEN_SHEET = ("ExportData", "ViewUnderlyingData")
_ON_UNFILTERED_SOURCE = ("Connect", "ExportXml", "Write", "SaveAs")
_ON_VIEWS = {"WebAuthoring", "ChangePermissions", *_ON_OPEN_SHEET}

# A capability, the words for where it is held, and who holds it.
_Way = tuple[str, str, Holders]


def bypasses(content: SecuredContent, subjects: Subjects) -> Iterator[Verdict]:
    for key, filtering in content.filtering.items():
        # The permissions of a virtual connection are not read.
        if not filtering.has_filter or content.assets[key].kind not in _ON_FILTERED:
            continue
        ways = [*_on_itself(content, subjects, key), *_on_its_sources(content, subjects, key)]
        sure = reduce(or_, (found.allowed for _, _, found in ways))
        has_doubt = not subjects.is_whole or any(found.unknown & ~sure for _, _, found in ways)
        ways = [way for way in ways if way[2].allowed]
        capabilities = list(dict.fromkeys(capability for capability, _, _ in ways))
        identity, sentences = (key, "security_bypassable", ""), _sentences(subjects, ways)
        yield Verdict(
            identity, sentences, has_doubt, Affected(sure), subjects.names(sure), capabilities
        )


def _on_itself(content: SecuredContent, subjects: Subjects, key: int) -> Iterator[_Way]:
    items = content.items.get(key)
    loose = _ON_OPEN_SHEET if content.filtering[key].has_open_sheet else ()
    for capability in (*_ON_FILTERED[content.assets[key].kind], *loose):
        places = items if capability in _ON_VIEWS else items and items[:1]
        where = " on a sheet that lacks it" if capability in loose else ""
        yield capability, where, subjects.holding(places, capability)


def _on_its_sources(content: SecuredContent, subjects: Subjects, key: int) -> Iterator[_Way]:
    """Whoever can open it may go straight to a published source that has no filter."""
    readers = subjects.holding(content.items.get(key), "Read")
    possibly = readers.allowed | readers.unknown
    for url in content.filtering[key].filtered:
        is_secured, source = content.is_secured(url), content.sources.get(url)
        if is_secured or source is None:
            continue
        for capability in _ON_UNFILTERED_SOURCE:
            found = subjects.holding(content.items.get(source.key), capability)
            # A Viewer may hold Connect, but cannot build a workbook with it.
            able = possibly & ~subjects.audience.with_roles(["Viewer"])
            sure = 0 if is_secured is None else found.allowed & readers.allowed & able
            unknown = (found.allowed | found.unknown) & able & ~sure
            yield capability, f" on the unfiltered source {source.name}", Holders(sure, unknown)


def _sentences(subjects: Subjects, ways: list[_Way]) -> list[Sentence]:
    """Capabilities that the same people hold in the same place share a sentence."""
    alike: dict[tuple[int, str], list[str]] = {}
    for capability, where, found in ways:
        shown = shown_name(capability)
        label = shown if shown == capability else f"{shown} ({capability})"
        alike.setdefault((found.allowed, where), []).append(label)
    return [
        Sentence(
            f"{people(bits.bit_count())} can get round the row filter "
            f"with {', '.join(held)}{where}",
            subjects.names(bits),
            bits.bit_count(),
        )
        for (bits, where), held in alike.items()
    ]
