"""Says which field a name in a formula, on a shelf or in a filter means."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from console.documents import names
from console.documents.formulas import references
from console.documents.limits import spend
from console.documents.markup import Element
from console.documents.model import (
    PARAMETERS,
    UNDECLARED_INSTANCE,
    DocumentField,
    FieldKind,
    Origin,
    Ref,
    Use,
    Way,
)
from console.documents.origins import CONSTANT, Origins
from console.documents.relations import Relations

_GENERATED = re.compile(
    r":Measure Names|:?Measure Values|Multiple Values|Number of Records|Forecast Indicator"
    rf"|(?:Latitude|Longitude|Geometry) \(generated\)|{names.ROW_COUNT}\..*",
    re.S,
)
_INSTANCE = re.compile(r"[\w-]+:(.+):[noq]k(?::\d+)?", re.S)
NO_SUCH_FIELD = "the data source has no field of this name"
_IN_ANOTHER_SOURCE = "it is a field of another data source, which does not list its columns"


def is_generated(name: str) -> bool:
    """Whether Tableau supplies a field of this name to every source."""
    return _GENERATED.fullmatch(name) is not None


def texts_under(*elements: Element) -> dict[str, None]:
    """The attributes and texts under some elements that may name a field with its source."""
    found: dict[Any, None] = {}
    for element in elements:
        for each in element.iter():
            for value in (each.text, *each.values()):
                # A manual sort's buckets keep every measure that the sheet ever showed.
                if value and "].[" in value and each.tag != "bucket":
                    found[value] = None
    return found


@dataclass
class Names:
    """The names that one source declares."""

    fields: dict[str, DocumentField] = field(default_factory=dict)
    # `sum:Sales:qk` is an instance of `Sales`.
    instances: dict[str, str] = field(default_factory=dict)
    relations: Relations | None = None
    # Whether the file lists the source's physical columns.
    mapped: bool = True
    # The sets in which Tableau keeps what is selected for a filter action.
    action_sets: set[str] = field(default_factory=set)
    _loose: dict[str, str | None] | None = None

    def loosely(self, name: str) -> str | None:
        """The one field with this caption, or this name in another letter case."""
        if self._loose is None:
            self._loose = {}
            for each in self.fields.values():
                for key in {each.name.lower(), each.label.lower()}:
                    self._loose[key] = None if key in self._loose else each.name
        return self._loose.get(name.lower())

    def origins_of_missing(self, name: str, cause: str = NO_SUCH_FIELD) -> Origins:
        """Where a field comes from that the source has no record of."""
        if is_generated(name):
            return CONSTANT
        if self.relations and cause != UNDECLARED_INSTANCE:
            if elsewhere := self.relations.elsewhere(name):
                return elsewhere
            if not self.mapped:
                return self.relations.unmapped(name)
        return (Origin("unresolved", name, cause=cause),)


@dataclass
class Inputs:
    """What a formula or a rule reads."""

    fields: dict[Ref, None] = field(default_factory=dict)
    origins: dict[Origin, None] = field(default_factory=dict)
    user_functions: set[str] = field(default_factory=set)

    def give_to(self, target: DocumentField) -> None:
        target.inputs = tuple(self.fields)
        target.origins = tuple(self.origins) if self.origins or self.fields else CONSTANT
        target.user_functions = tuple(sorted(self.user_functions))


class Catalog:
    """Looks names up in the document's sources. A sheet sees them through `within_sheet`."""

    def __init__(self, sources: dict[str, Names], uses: dict[Use, Use] | None = None) -> None:
        self.sources = sources
        self._uses = {} if uses is None else uses
        self.local_fields: dict[Ref, DocumentField] = {}
        self._local_instances: dict[tuple[str, str], str] = {}

    def within_sheet(self) -> "Catalog":
        return Catalog(self.sources, self._uses)

    def use(self, ref: Ref, way: Way) -> Use:
        """Sheets that use a field alike share one record."""
        return self._uses.setdefault(use := Use(ref, way), use)

    def declare_instance(self, source: str, element: Element) -> Ref:
        name, column = names.plain(element.get("name", "")), names.plain(element.get("column", ""))
        self._local_instances[source, name] = column
        return Ref(source, column)

    def field(self, ref: Ref) -> DocumentField | None:
        found = self.local_fields.get(ref) if self.local_fields else None
        if found is None and (source := self.sources.get(ref.source)):
            return source.fields.get(ref.name)
        return found

    def parameter_name(self, written: str) -> str:
        parameters = self.sources[PARAMETERS]
        return written if written in parameters.fields else parameters.loosely(written) or written

    def locate(self, path: tuple[str, ...], source: str = "") -> Ref:
        """The field that a name or an instance stands for. It may turn out not to exist."""
        if len(path) > 1 and path[0] != names.ROW_COUNT:
            source, path = path[0], path[1:]
        name = ".".join(path)
        if column := self._local_instances.get((source, name)):
            return Ref(source, column)
        ref = Ref(source, name)
        known = self.sources.get(source)
        if known is None or name in known.fields or ref in self.local_fields:
            return ref
        return Ref(source, known.instances.get(name) or self._undeclared(source, path) or name)

    def _undeclared(self, source: str, path: tuple[str, ...]) -> str | None:
        """For an instance that nothing declares: the longest existing field that it spells out."""
        match = _INSTANCE.fullmatch(path[-1])
        rest = match[1] if match else ""
        while rest:
            spend(len(rest) // 100)
            name = ".".join((*path[:-1], rest))
            if self.field(Ref(source, name)) or is_generated(name):
                return name
            rest = rest.partition(":")[2]
        return None

    def placeholder(self, ref: Ref) -> DocumentField:
        """A stand-in for a field that is used and not defined."""
        cause = UNDECLARED_INSTANCE if _INSTANCE.fullmatch(ref.name) else NO_SUCH_FIELD
        origins = self._origins_of_missing(ref, cause)
        kind: FieldKind = "generated" if is_generated(ref.name) else "column"
        return DocumentField(ref.name, kind, None, None, origins=origins)

    def _origins_of_missing(self, ref: Ref, cause: str = NO_SUCH_FIELD) -> Origins:
        if ref.source == PARAMETERS:
            return (Origin("parameter", ref.name),)
        if source := self.sources.get(ref.source):
            return source.origins_of_missing(ref.name, cause)
        return (Origin("unresolved", ref.name, cause="its data source is not in this file"),)

    def mentioned_in(self, text: str) -> Iterator[Ref]:
        """The fields in free text, where other things stand in brackets too."""
        for path in names.qualified_names(text):
            if path[0] in self.sources:
                yield self.locate(path)
            elif (after_stray_bracket := path[0].rpartition("[")[2]) in self.sources:
                yield self.locate((after_stray_bracket, *path[1:]))

    def mentioned_under(self, *elements: Element) -> list[Ref]:
        """The fields in any attribute or text under some elements, whatever their tags are."""
        return [ref for text in texts_under(*elements) for ref in self.mentioned_in(text)]

    def named_by_unknown(
        self, holder: Element | None, known: Collection[str], sources: Collection[str]
    ) -> Iterator[tuple[Ref, str]]:
        """The fields that children of no `known` tag name, each with that place.

        A name without a source is looked for in each of `sources`.
        """
        for element in () if holder is None else holder:
            if (tag := element.tag) in known or tag.startswith("_.fcp."):
                continue
            texts = (text for each in element.iter() for text in (each.text, *each.values()))
            for path in (path for text in texts if text for path in names.paths(str(text))):
                spend(len(sources))
                for ref in dict.fromkeys(self.locate(path, source) for source in sources):
                    if self.field(ref):
                        yield ref, f"element {tag}"

    def add_name(self, inputs: Inputs, path: tuple[str, ...], source: str, owner: str = "") -> None:
        ref = self.locate(path, source)
        if (field := self.field(ref)) is None:
            ref = self._loosely(ref, owner, qualified=len(path) > 1)
            if (field := self.field(ref)) is None:
                origins = self._origins_of_missing(ref)
                if ref.source != source and any(each.table is not None for each in origins):
                    # A table's number means something only in its own source.
                    origins = (Origin("unresolved", ref.name, cause=_IN_ANOTHER_SOURCE),)
                inputs.origins.update(dict.fromkeys(origins))
                return
        # The field's own copy of its name is the one to keep.
        inputs.fields[Ref(ref.source, field.name)] = None

    def _loosely(self, ref: Ref, owner: str, *, qualified: bool) -> Ref:
        """Tableau accepts a caption for a name, and a parameter without its prefix."""
        for source in (ref.source,) if qualified else (ref.source, PARAMETERS):
            name = self.sources[source].loosely(ref.name) if source in self.sources else None
            if name and name != owner:
                return Ref(source, name)
        return ref

    def add_formula(self, inputs: Inputs, formula: str, source: str, owner: str = "") -> None:
        found = references(formula)
        for path in found.paths:
            self.add_name(inputs, path, source, owner)
        for word in found.words:
            self.add_name(inputs, (word,), source, owner)
        inputs.user_functions.update(found.user_functions)
        for fragment in found.raw_sql:
            if source in self.sources and (relations := self.sources[source].relations):
                inputs.origins.update(dict.fromkeys(relations.raw_sql(fragment)))
                for name in relations.raw_sql_fields(fragment):
                    if name != owner:
                        inputs.fields[Ref(source, name)] = None
