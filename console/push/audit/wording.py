"""Says what a list of rows leaves unsaid about a person's access."""

from collections.abc import Iterable

from console.access.rows import Place, Reach


def beyond_the_rows(answers: Iterable[Reach], shown: Iterable[Place]) -> list[str]:
    """Sentences on whatever lets them in apart from a cell of these tables, and on any doubt."""
    places, notes = set(shown), []
    for answer in answers:
        texts = (e.text for e in answer.entries if not (e.kind == "cell" and e.place in places))
        notes += [f"{text[0].upper()}{text[1:]}." for text in texts]
        if answer.unknown:
            notes.append(f"This is not sure, because {' and '.join(answer.unknown)}.")
    return list(dict.fromkeys(notes))
