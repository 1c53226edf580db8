"""A document's fields as a graph. Every walk is iterative, so depth is no limit."""

from collections.abc import Callable, Iterable
from functools import cached_property

from console.documents.limits import spend
from console.documents.model import PARAMETERS, Document, DocumentField, Origin, Ref

# Source, field, and the sheet that it is local to, if any.
Node = tuple[str, str, str]


class FieldGraph:
    def __init__(self, document: Document) -> None:
        self.fields: dict[Node, DocumentField] = {
            (source.name, field.name, ""): field
            for source in document.datasources
            for field in source.fields
        }
        for each in document.parameters:
            origins = (Origin("parameter", each.name),)
            self.fields[PARAMETERS, each.name, ""] = DocumentField(
                each.name, "generated", each.caption, None, inputs=each.inputs, origins=origins
            )
        for sheet in document.worksheets:
            for source, fields in sheet.local_fields.items():
                self.fields.update(((source, field.name, sheet.name), field) for field in fields)

    def node(self, ref: Ref, sheet: str = "") -> Node:
        if sheet and (local := (ref.source, ref.name, sheet)) in self.fields:
            return local
        return (ref.source, ref.name, "")

    def inputs(self, node: Node) -> list[Node]:
        field = self.fields.get(node)
        if field is None or not field.inputs:
            return []
        return [self.node(ref, node[2]) for ref in field.inputs]

    @cached_property
    def _readers(self) -> dict[Node, list[Node]]:
        readers: dict[Node, list[Node]] = {}
        for node, field in self.fields.items():
            for ref in field.inputs:
                readers.setdefault(self.node(ref, node[2]), []).append(node)
        return readers

    def readers(self, node: Node) -> list[Node]:
        return self._readers.get(node, [])

    def upstream(self, starts: Iterable[Node]) -> list[Node]:
        """The fields given and all that they are made from."""
        return [node for node in _walk(starts, self.inputs) if node in self.fields]

    def downstream(self, starts: Iterable[Node]) -> dict[Node, Node | None]:
        """The fields given and all made from them, nearest first, each with the one before."""
        return _walk(starts, self.readers)

    def cycle(self) -> list[Node]:
        """Calculations that need each other, the first one again at the end; empty if none do."""
        formulas = {
            node: None for node, each in self.fields.items() if each.formula and each.inputs
        }
        finished: set[Node] = set()
        for start in formulas:
            if start in finished:
                continue
            path = {start: iter(self.inputs(start))}
            while path:
                node = next(reversed(path))
                following = next(path[node], None)
                if following is None:
                    finished.add(path.popitem()[0])
                elif following in path:
                    nodes = list(path)
                    return [*nodes[nodes.index(following) :], following]
                elif following in formulas and following not in finished:
                    path[following] = iter(self.inputs(following))
        return []


def _walk(starts: Iterable[Node], onward: Callable[[Node], list[Node]]) -> dict[Node, Node | None]:
    before: dict[Node, Node | None] = dict.fromkeys(starts)
    reached = list(before)
    for node in reached:
        for following in onward(node):
            if following not in before:
                before[following] = node
                reached.append(following)
    spend(len(reached))
    return before
