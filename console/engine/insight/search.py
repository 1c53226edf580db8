"""Where in a document the words of a search are."""

from collections.abc import Iterable

from console.client.insight import Match
from console.documents.captions import Captions
from console.documents.examination import unpack_document
from console.documents.index import Passage, passages, words
from console.errors import InputError
from console.filters import MOST_VALUES, require_short
from console.store.words import held_words

_EXCERPT = 200


def search_words(text: str) -> list[str]:
    require_short(text, "A search")
    if not (found := list(dict.fromkeys(words(text)))):
        raise InputError("Give at least one word to search for. Punctuation is not searched.")
    if len(found) > MOST_VALUES:
        raise InputError(f"A search can hold {MOST_VALUES} words at most. Shorten it.")
    return found


def find_matches(packed: bytes | None, hosts: Iterable[str], wanted: list[str]) -> list[Match]:
    """The passages that hold every word or, where none does, the best for each word.

    `hosts` are those that Tableau gives for the asset, which its file may not hold.
    """
    document = unpack_document(packed) if packed else None
    inside = dict.fromkeys(passages(document) if document else ())
    named = {each.name for each in inside if each.object == "host"}
    scored = [
        (held, each)
        for each in (*inside, *(Passage("host", host) for host in hosts if host not in named))
        if (held := held_words(f"{each.name} {each.text}", wanted))
    ]
    best = {
        word: max((len(held) for held, _ in scored if word in held), default=0) for word in wanted
    }
    captions = Captions(document) if document else None

    def shown(passage: Passage) -> str:
        is_formula = passage.object == "field"
        return captions.formula(passage.text, "") if captions and is_formula else passage.text

    return [
        Match(
            object=each.object,
            name=each.name,
            within=each.within,
            excerpt=_excerpt(shown(each), wanted),
        )
        for held, each in scored
        if any(len(held) == best[word] for word in held)
    ]


def _excerpt(text: str, wanted: list[str]) -> str:
    line = max(text.splitlines(), key=lambda line: len(held_words(line, wanted)), default="")
    line = " ".join(line.split())
    if len(line) <= _EXCERPT:
        return line
    first = min((at for word in wanted if (at := line.lower().find(word)) >= 0), default=0)
    start = max(first - _EXCERPT // 4, 0)
    return f"{'...' if start else ''}{line[start : start + _EXCERPT]}..."
