"""The fields that a published data source can still give to its readers."""

from collections import defaultdict

from console.documents.catalog import NO_SUCH_FIELD
from console.documents.datasources import COLUMN_IS_GONE
from console.documents.index import fold
from console.documents.model import Document, Ref


def offered_fields(document: Document) -> set[str] | None:
    """Folded names and captions. None if the file does not list its columns.

    Tableau keeps a field whose column is gone, and the formulas on it, but cannot show them.
    """
    fields = {Ref(s.name, each.name): each for s in document.datasources for each in s.fields}
    if not any(each.column for each in fields.values()):
        return None
    made_from = defaultdict(list)
    for ref, each in fields.items():
        for needed in each.inputs:
            made_from[needed].append(ref)
    invalid = [
        ref
        for ref, each in fields.items()
        if any(origin.cause in (COLUMN_IS_GONE, NO_SUCH_FIELD) for origin in each.origins)
    ]
    while invalid:
        if fields.pop(ref := invalid.pop(), None):
            invalid += made_from[ref]
    return {fold(name) for each in fields.values() for name in (each.name, each.label)}
