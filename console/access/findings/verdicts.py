"""What a check concludes about one possible finding, and what then becomes of the stored one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from console.store.access_findings import AccessFinding, Affected, StandingFinding
from console.store.findings import FindingNames
from console.text import counted, some

# The asset's key, the kind of finding, and what tells it from others of that kind.
Identity = tuple[int, str, str]
# The stored finding and what it should be. Either may be None.
FindingChange = tuple[StandingFinding | None, AccessFinding | None]

_MOST_IN_A_SENTENCE = 10
_MAY_BE_MORE = " Whether others are affected is unknown."


class Sentence(NamedTuple):
    """`text` has no full stop, and gives only counts."""

    text: str
    names: Sequence[str] = ()
    total: int = 0


class Verdict(NamedTuple):
    identity: Identity
    # What is certain. Without any, nothing is raised.
    sentences: Sequence[Sentence] = ()
    # With this, nothing is resolved.
    has_doubt: bool = False
    affected: Affected = Affected()
    people: Sequence[str] = ()
    capabilities: Sequence[str] = ()


def people(count: int) -> str:
    return counted(count, "person", "people")


def changes(
    standing: Mapping[Identity, StandingFinding], verdicts: Iterable[Verdict]
) -> Iterator[FindingChange]:
    """A finding that no verdict speaks of is resolved."""
    left = dict(standing)
    for verdict in verdicts:
        old = left.pop(verdict.identity, None)
        if verdict.sentences:
            new = _finding(verdict)
            if old and verdict.has_doubt:
                # Those of whom nothing is known today must not count as new when it is again.
                new = replace(new, affected=new.affected | old.finding.affected)
            if not old or new != old.finding:
                yield old, new
        elif old and not verdict.has_doubt:
            yield old, None
    yield from ((old, None) for old in left.values())


def _finding(verdict: Verdict) -> AccessFinding:
    def named(each: Sentence) -> str:
        names = some(list(each.names[:_MOST_IN_A_SENTENCE]), each.total)
        return f"{each.text}: {names}." if each.names else f"{each.text}."

    end, affected = _MAY_BE_MORE if verdict.has_doubt else "", verdict.affected
    names = FindingNames(
        " ".join(map(named, verdict.sentences)) + end,
        list(verdict.people),
        affected.users.bit_count() + len(affected.names),
        list(verdict.capabilities),
    )
    message = " ".join(f"{each.text}." for each in verdict.sentences) + end
    return AccessFinding(*verdict.identity, message, names, affected)
