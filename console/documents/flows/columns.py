"""The columns at each point of a flow. Each that a step makes is a field of its own."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec.structs import replace

from console.documents import redact
from console.documents.formulas import references
from console.documents.limits import LINK_STEPS, spend
from console.documents.model import (
    PARAMETERS,
    DataSource,
    Document,
    DocumentField,
    Origin,
    Ref,
    Use,
    Way,
)


@dataclass
class FlowRows:
    """What passes from one step to the next."""

    # The field behind each column, by the column's name at this point.
    columns: dict[str, Ref] = field(default_factory=dict)
    # The fields that have decided which rows these are, and how.
    needs: dict[Ref, Way] = field(default_factory=dict)


class FlowFields:
    """Adds fields to a flow's one data source, and notes what its steps name."""

    def __init__(self, document: Document, source: DataSource) -> None:
        self._document = document
        self._source = source
        self._fields: dict[Ref, DocumentField] = {}
        self._parameters = {f"{PARAMETERS}.{each.name}": each.name for each in document.parameters}
        # The first step that names each field, which then fails without it.
        self.named: dict[Ref, Use] = {}
        self.step = ""
        self._warned: set[str] = set()

    def add(
        self,
        label: str,
        inputs: Iterable[Ref] = (),
        origins: Iterable[Origin] = (),
        *,
        formula: str | None = None,
        relation: str = "",
    ) -> Ref:
        ref = Ref(self._source.name, f"{label} #{len(self._fields) + 1}")
        self._fields[ref] = made = DocumentField(
            ref.name,
            "calculation" if formula else "column" if relation else "generated",
            label,
            formula and redact.formula(formula),
            inputs=tuple(dict.fromkeys(inputs)),
            origins=tuple(origins),
            relation=relation,
        )
        spend(LINK_STEPS + len(made.inputs) + LINK_STEPS * len(made.origins))
        self._source.fields.append(made)
        return ref

    def column(self, rows: FlowRows, name: str) -> Ref:
        """The column that the current step names."""
        ref = rows.columns.get(name) or self.doubt(
            name, rows, f"the step {self.step} names a column that no earlier step is seen to make"
        )
        self.named.setdefault(ref, Use(ref, "listed", f"step {self.step}"))
        return ref

    def formula(self, rows: FlowRows, formula: str) -> list[Ref]:
        found = references(formula)
        names = [path[-1] for path in found.paths]
        names += [word for word in found.words if word in rows.columns]
        return [
            Ref(PARAMETERS, self._parameters[name])
            if name in self._parameters
            else self.column(rows, name)
            for name in names
        ]

    def doubt(self, label: str, rows: FlowRows, cause: str) -> Ref:
        """A field that may be made from any column that went into `rows`."""
        reached = dict.fromkeys((*rows.columns.values(), *rows.needs))
        waiting, origins = list(reached), {}
        for ref in waiting:
            if made := self._fields.get(ref):
                origins.update(dict.fromkeys(made.origins))
                waiting += [each for each in made.inputs if each not in reached]
                reached.update(dict.fromkeys(made.inputs))
        spend(2 * len(waiting))
        self.warn(f"{cause[0].upper()}{cause[1:]}.")
        doubted = [
            replace(each, kind="unresolved", cause=cause)
            for each in origins
            if each.kind not in ("constant", "parameter")
        ]
        unknown = [Origin("unresolved", cause=cause)]
        return self.add(label, origins=dict.fromkeys(doubted or unknown))

    def warn(self, warning: str) -> None:
        if warning not in self._warned:
            self._warned.add(warning)
            self._document.warnings.append(warning)
