"""Walks a flow's steps in order. Its Document has one data source, which holds every input."""

from collections import Counter
from collections.abc import Container
from graphlib import CycleError, TopologicalSorter

from console.documents import redact
from console.documents.flows import steps
from console.documents.flows.columns import FlowFields, FlowRows
from console.documents.flows.ends import FlowEnds
from console.documents.flows.steps import MISSHAPEN, Inlets
from console.documents.jsontext import Json, at, digest, strings, text_at
from console.documents.limits import LINK_STEPS, spend
from console.documents.model import (
    DataSource,
    Document,
    DocumentError,
    FlowStep,
    Parameter,
    Use,
    Way,
)
from console.documents.virtual import link_virtual_reads

_DEFAULT = "Default"
# These hold other steps, or change without a change of meaning.
_NOT_SETTINGS = frozenset(
    {
        *("id", "name", "description", "nodeType", "nextNodes", "serialize", "actions", "filters"),
        *("updateTimestamp", "suggestionId", "fieldId", "generatedInputs", "debugModeRowLimit"),
    }
)


def read_flow(flow: Json) -> Document:
    try:
        return _FlowReader(flow).read()
    except CycleError:
        raise DocumentError("The flow's steps lead in a circle. Correct it in Prep.") from None
    except MISSHAPEN as error:
        raise DocumentError(
            f"The flow is not laid out as Tableau Prep writes one ({type(error).__name__}). "
            "Save it again from Prep."
        ) from None


class _FlowReader:
    def __init__(self, flow: Json) -> None:
        self._flow = flow
        source = DataSource("flow", "Inputs")
        self._document = Document("flow", [source], _parameters(flow))
        self._fields = FlowFields(self._document, source)
        self._ends = FlowEnds(flow, source, self._fields)

    def read(self) -> Document:
        document, nodes = self._document, self._flow["nodes"]
        for key, outlets in self._walk(nodes, {}, wanted=()).items():
            # A branch without an output is unfinished, and may be meant to keep any column.
            for rows in outlets.values():
                self._note_uses(rows, f"step {_name(nodes[key])}", "listed")
        self._ends.finish()
        link_virtual_reads(document.datasources[0])
        used = {use.field for use in document.uses}
        document.uses += [use for ref, use in self._fields.named.items() if ref not in used]
        return document

    def _walk(
        self, nodes: Json, given: dict[str, Inlets], wanted: Container[str]
    ) -> dict[str, Inlets]:
        """What leaves the last steps and the `wanted` ones. `given` enters some from outside."""
        feeding: dict[str, list[tuple[str, Json]]] = {key: [] for key in nodes}
        for key, node in nodes.items():
            for edge in node.get("nextNodes") or ():
                feeding[edge["nextNodeId"]].append((key, edge))
        order = TopologicalSorter({key: [k for k, _ in edges] for key, edges in feeding.items()})
        done: dict[str, Inlets] = {}
        readers = Counter(earlier for edges in feeding.values() for earlier, _ in edges)
        for key in order.static_order():
            sides = {name: [rows] for name, rows in given.get(key, {}).items()}
            for earlier, edge in feeding[key]:
                rows = self._outlet(done[earlier], edge.get("namespace"))
                sides.setdefault(edge.get("nextNamespace") or _DEFAULT, []).append(rows)
                readers[earlier] -= 1
                if not readers[earlier] and earlier not in wanted:
                    del done[earlier]
            inlets = {name: steps.merged(self._fields, each) for name, each in sides.items()}
            follows = sorted(
                f"{_name(nodes[earlier])} ({side})"
                if (side := edge.get("nextNamespace")) in ("Left", "Right")
                else _name(nodes[earlier])
                for earlier, edge in feeding[key]
            )
            done[key] = self._run(nodes[key], inlets, ", ".join(follows))
        return done

    def _outlet(self, outlets: Inlets, name: str | None) -> FlowRows:
        return outlets.get(name or _DEFAULT) or self._all(outlets)

    def _all(self, inlets: Inlets) -> FlowRows:
        return steps.merged(self._fields, list(inlets.values()))

    def _run(self, node: Json, inlets: Inlets, follows: str = "") -> Inlets:
        if node.get("loomContainer"):
            self._record(node, "", follows, {})
            return self._container(node, inlets)
        if node.get("actionNode"):
            for each in node.get("beforeActionAnnotations") or ():
                side = each.get("namespace") or _DEFAULT
                inlets[side] = self._chain([each["annotationNode"]], self._outlet(inlets, side))
            rows = self._step(node["actionNode"] | {"name": _name(node)}, inlets, follows)
            after = [each["annotationNode"] for each in node.get("afterActionAnnotations") or ()]
            return {_DEFAULT: self._chain(after, rows)}
        if node.get("baseType") == "output":
            self._output(node, self._all(inlets), follows)
            return {}
        if node.get("baseType") == "input":
            return {_DEFAULT: self._input(node)}
        return {_DEFAULT: self._step(node, inlets, follows)}

    def _chain(self, nodes: list[Json], rows: FlowRows) -> FlowRows:
        for node in nodes:
            rows = self._all(self._run(node, {_DEFAULT: rows}))
        return rows

    def _container(self, node: Json, inlets: Inlets) -> Inlets:
        nodes = node["loomContainer"].get("nodes")
        if not nodes:
            return inlets
        given: dict[str, Inlets] = {}
        for name, end in node["namespacesToInput"].items():
            given.setdefault(end["nodeId"], {})[end["namespace"]] = self._outlet(inlets, name)
        ends = node["namespacesToOutput"]
        done = self._walk(nodes, given, {end["nodeId"] for end in ends.values()})
        return {
            name: self._outlet(done[end["nodeId"]], end["namespace"]) for name, end in ends.items()
        }

    def _input(self, node: Json) -> FlowRows:
        self._fields.step = _name(node)
        rows, definition = self._ends.read_input(node)
        self._record(node, definition, "", node)
        before = rows.columns.copy()
        rows = self._chain([*(node.get("actions") or ()), *(node.get("filters") or ())], rows)
        # An incremental refresh names the column by which it finds new rows.
        for text in strings(at(self._flow, "nodeProperties", text_at(node, "id"))):
            if ref := rows.columns.get(text) or before.get(text):
                rows.needs.setdefault(ref, "filter")
        return rows

    def _output(self, node: Json, rows: FlowRows, follows: str) -> None:
        self._fields.step = _name(node)
        output = self._ends.read_output(node, _kind(node), rows)
        self._document.outputs.append(output)
        self._record(node, output.label, follows, node)
        self._note_uses(rows, f"writes {output.label}", "offered")

    def _note_uses(self, rows: FlowRows, place: str, way: Way) -> None:
        ways = dict.fromkeys(rows.columns.values(), way) | rows.needs
        spend(LINK_STEPS * len(ways))
        self._document.uses += [Use(ref, how, place) for ref, how in ways.items()]

    def _step(self, node: Json, inlets: Inlets, follows: str) -> FlowRows:
        fields, kind = self._fields, _kind(node)
        fields.step = _name(node)
        try:
            if combine := steps.ON_SEVERAL_INLETS.get(kind):
                rows, definition = combine(fields, inlets, node)
            else:
                rows = self._all(inlets)
                definition = steps.ON_ONE_INLET[kind](fields, rows, node)
        except MISSHAPEN:
            rows, definition = self._all(inlets), "not followed"
            cause = f"the columns are not followed through the step {fields.step} ({kind})"
            rows.needs[fields.doubt(fields.step, rows, cause)] = "calculation"
        self._record(node, definition, follows, node)
        return rows

    def _record(self, node: Json, definition: str, follows: str, settings: Json) -> None:
        kept = {key: value for key, value in settings.items() if key not in _NOT_SETTINGS}
        self._document.steps.append(
            FlowStep(
                text_at(node, "id"), _name(node), _kind(node), definition, follows, digest(kept)
            )
        )


def _name(node: Json) -> str:
    return redact.text(text_at(node, "name")) or _kind(node)


def _kind(node: Json) -> str:
    return text_at(node, "nodeType").rpartition(".")[2]


def _parameters(flow: Json) -> list[Parameter]:
    return [
        Parameter(
            key,
            name := text_at(each, "name"),
            text_at(each, "type"),
            redact.value_of(name, text_at(each, "value")),
        )
        for key, each in (at(flow, "parameters", "parameters") or {}).items()
    ]
