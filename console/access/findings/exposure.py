"""Secured rows that are shown outside their filter, or to more people than before."""

from collections.abc import Collection, Iterator, Mapping

from console.access.findings.secured import SecuredContent
from console.access.findings.subjects import Subjects
from console.access.findings.verdicts import Identity, Sentence, Verdict, people
from console.store.access_findings import Affected

EXPOSED, ALL_USERS = "security_exposed", "all users"
EMBEDDED = "password_embedded"


def copies(content: SecuredContent, subjects: Subjects) -> Iterator[Verdict]:
    for key, filtering in content.filtering.items():
        identity = key, EXPOSED, "copy"
        states = {url: content.is_secured(url) for url in filtering.copied_unfiltered}
        if names := ", ".join(content.sources[url].name for url in states if states[url]):
            text = f"It keeps its own extract of the secured {names}, and shows it with no filter"
            yield _for_its_readers(content, subjects, identity, text)
        elif None in states.values():
            yield Verdict(identity, has_doubt=True)


def openings(
    content: SecuredContent, subjects: Subjects, is_open: Mapping[int, bool | None]
) -> Iterator[Verdict]:
    """`is_open` is for the secured assets that were once seen closed to All Users."""
    for key, state in is_open.items():
        identity = key, EXPOSED, ALL_USERS
        if state:
            text = "It holds secured rows, and was newly opened to All Users"
            yield _for_its_readers(content, subjects, identity, text)
        elif state is None:
            yield Verdict(identity, has_doubt=True)


def embedded_passwords(
    content: SecuredContent, subjects: Subjects, standing: Collection[Identity]
) -> Iterator[Verdict]:
    """Tableau does not say whether a source's filter then takes the viewer for the author."""
    sources: dict[int, list[str]] = {}
    for source, workbooks in content.workbooks.items():
        for key in workbooks:
            sources.setdefault(key, []).append(content.assets[source].name)
    for key, names in sources.items():
        identity = key, EMBEDDED, ""
        if content.embeds.get(key, "none") != "none":
            text = (
                "A risk, not a proven leak: it embeds its author's password, so viewers need no "
                f"Connect and the filter of {', '.join(sorted(names))} may take them for the author"
            )
            verdict = _for_its_readers(content, subjects, identity, text)
            yield verdict if verdict.affected.users else verdict._replace(sentences=())
        elif key not in content.embeds and identity in standing:
            yield Verdict(identity, has_doubt=True)


def _for_its_readers(
    content: SecuredContent, subjects: Subjects, identity: Identity, text: str
) -> Verdict:
    readers, unknown = subjects.holding(content.items.get(identity[0]), "Read")
    sentences, names, count = [Sentence(text)], subjects.names(readers), readers.bit_count()
    if readers:
        sentences.append(Sentence(f"By a rule, {people(count)} can open it", names, count))
    has_doubt = bool(unknown) or not subjects.is_whole
    return Verdict(identity, sentences, has_doubt, Affected(readers), names, ["Read"])
