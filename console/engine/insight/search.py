"""Where in a document the words of a search are."""

from console.client.insight import Match
from console.documents.examination import unpack_document
from console.documents.index import passages, words
from console.errors import InputError

_MOST_WORDS = 32
_EXCERPT = 200


def search_words(text: str) -> list[str]:
    if not (found := list(dict.fromkeys(words(text)))):
        raise InputError("Give at least one word to search for. Punctuation is not searched.")
    return found[:_MOST_WORDS]


def find_matches(packed: bytes | None, wanted: list[str]) -> list[Match]:
    """The passages that hold every word or, where none does, the best for each word."""
    document = unpack_document(packed) if packed else None
    scored = [
        (held, each)
        for each in dict.fromkeys(passages(document) if document else ())
        if (held := _held(f"{each.name} {each.text}", wanted))
    ]
    best = {
        word: max((len(held) for held, _ in scored if word in held), default=0) for word in wanted
    }
    return [
        Match(
            object=each.object,
            name=each.name,
            within=each.within,
            excerpt=_excerpt(each.text, wanted),
        )
        for held, each in scored
        if any(len(held) == best[word] for word in held)
    ]


def _held(text: str, wanted: list[str]) -> set[str]:
    found = " " + " ".join(words(text))
    return {word for word in wanted if f" {word}" in found}


def _excerpt(text: str, wanted: list[str]) -> str:
    line = max(text.splitlines(), key=lambda line: len(_held(line, wanted)), default="")
    line = " ".join(line.split())
    if len(line) <= _EXCERPT:
        return line
    first = min((at for word in wanted if (at := line.lower().find(word)) >= 0), default=0)
    start = max(first - _EXCERPT // 4, 0)
    return f"{'...' if start else ''}{line[start : start + _EXCERPT]}..."
