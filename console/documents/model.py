"""The meaning of a workbook or data source file, as plain records.

Names are the file's internal ones, without brackets. Only direct links are kept, so a Document
grows in step with its file; `lineage` walks them. No record has a place for a password.
"""

from typing import Literal

from msgspec import Struct

from console.documents.names import INTERNAL_SOURCE, is_internal_field, without_number
from console.errors import InputError

# Raise this whenever the same bytes would give a different Document.
INSPECTOR_VERSION = 2

# The source that a reference to a parameter names.
PARAMETERS = "Parameters"
# The rule of a filter that lets everything through.
ALL_MEMBERS = "all"
# The cause of an unresolved origin that could be any field of its source.
UNDECLARED_INSTANCE = "the sheet does not say which field it shows"

# How something is used, the weightiest way first.
# `listed`: a sheet or a query names it, and nothing else shows how.
# `offered`: a lone data source hands it to workbooks that this file knows nothing about.
Way = Literal["security", "shelf", "filter", "join", "calculation", "action", "listed", "offered"]
Usage = Literal["used", "unused", "unknown"]
FieldKind = Literal["column", "calculation", "bin", "group", "set", "generated"]
OriginKind = Literal["column", "published", "constant", "parameter", "unresolved"]
SecurityState = Literal["enforced", "table", "sheet", "unused"]
ChangeKind = Literal["added", "removed", "changed", "renamed"]
FindingKind = Literal["security_unused", "security_removed", "security_changed", "connection_moved"]


class DocumentError(InputError):
    """The bytes are not a Tableau file that can be read. The message says why."""


class Ref(Struct, frozen=True, order=True, array_like=True, gc=False):
    """A field of one of the document's sources, or a parameter if `source` is PARAMETERS."""

    source: str
    name: str


class DocumentConnection(Struct, frozen=True):
    """`kind` is Tableau's class: `postgres`, `hyper`, `excel-direct`, `sqlproxy` and so on."""

    name: str
    kind: str
    server: str = ""
    port: str = ""
    # For a file, its path; for a published source, its URL name.
    database: str = ""
    schema: str = ""
    username: str = ""
    initial_sql: str = ""
    # Other settings that decide what is read and as whom, such as `warehouse` and `role`.
    settings: dict[str, str] = {}

    @property
    def virtual(self) -> str | None:
        """The id of the virtual connection that it is, if it is one. Empty if the file omits it."""
        is_virtual = self.kind == "publishedConnection"
        return self.settings.get("resourceId", "") if is_virtual else None


class PhysicalTable(Struct, frozen=True, order=True, gc=False):
    """A physical table. A part that the file does not give is empty, never guessed."""

    server: str
    database: str
    schema: str
    name: str

    @property
    def label(self) -> str:
        return ".".join(part for part in (self.database, self.schema, self.name) if part)


class Origin(Struct, frozen=True, omit_defaults=True, gc=False):
    """Where a value comes from. `table` is an index into the source's `tables`.

    column      `name` is a physical column of `table`
    published   `name` is a field of the published source whose URL name is `published`
    parameter   `name` is the parameter
    constant    no column is read; with `table`, only that table's rows are counted
    unresolved  `cause` says why. One for each table that may hold it, or one with no table;
                `name` is the column that was looked for, empty if it could be any
    """

    kind: OriginKind
    name: str = ""
    table: int | None = None
    published: str = ""
    cause: str = ""


class DocumentField(Struct, omit_defaults=True, gc=False):
    """`inputs` are the fields it is made from; `origins` what it reads without another field."""

    name: str
    kind: FieldKind
    caption: str | None
    formula: str | None
    datatype: str = ""
    inputs: tuple[Ref, ...] = ()
    origins: tuple[Origin, ...] = ()
    # The rule of a bin, group or set, as text.
    definition: str = ""
    # The alias of the relation that a plain field is read from, and its column there.
    relation: str = ""
    column: str = ""
    # The column's own type, where the author gave the field another.
    stored_type: str = ""
    # 16 or 32 where the column is an integer of that width.
    bits: int = 0
    role: str = ""
    aggregation: str = ""
    hidden: bool = False
    # The labels that stand for its values, as text.
    aliases: str = ""
    # A copy of a field defined elsewhere, mostly in a published source, whose file is the truth.
    echoed: bool = False
    # The user functions that this field itself calls, in capitals.
    user_functions: tuple[str, ...] = ()
    # A formula that is true for the members of a set. Empty if no formula can say that.
    membership: str = ""

    @property
    def label(self) -> str:
        if self.caption or self.column or not is_internal_field(self.name):
            return self.caption or self.name
        return without_number(self.name)


class Use(Struct, frozen=True, array_like=True, gc=False):
    """A direct use of a field. `place` says where, for a use outside any sheet."""

    field: Ref
    way: Way
    place: str = ""


class Read(Struct, frozen=True, array_like=True, gc=False):
    """A column that a source needs whatever is shown: a join key, or a condition in its SQL."""

    origin: Origin
    way: Way
    place: str


class Relation(Struct, frozen=True, omit_defaults=True):
    """A table, query, procedure, union or pivot under its alias. `kind` is Tableau's type."""

    name: str
    kind: str
    connection: str = ""
    tables: tuple[int, ...] = ()
    # A table's name as written, the members of a union, the arguments of a procedure.
    definition: str = ""


class CustomSql(Struct, frozen=True):
    """`sql` is as its author typed it. `unresolved` says why lineage through it is incomplete."""

    name: str
    sql: str
    connection: str = ""
    tables: tuple[int, ...] = ()
    unresolved: str = ""


class Join(Struct, frozen=True, omit_defaults=True):
    """`kind` is `inner`, `left`, `right`, `full`, `relationship` or `blend`."""

    name: str
    kind: str
    condition: str
    # The aliases at a relationship's first end, which is the one nearer to a base table.
    origin: tuple[str, ...] = ()


class Filter(Struct, frozen=True, omit_defaults=True):
    """`rule` is what it lets through, as text."""

    field: Ref
    rule: str
    # On the extract only: it limits what is copied and does nothing for a given viewer.
    extract: bool = False
    # What its condition or its top-N rule reads and calls.
    inputs: tuple[Ref, ...] = ()
    user_functions: tuple[str, ...] = ()
    # A data source's rule as a formula. Empty if no formula can say it, and None on a sheet or
    # in a document that inspector version 1 stored.
    formula: str | None = None
    # It restricts some of the source's logical tables and leaves the others whole.
    is_scoped: bool = False

    @property
    def restricts(self) -> bool:
        return self.rule != ALL_MEMBERS and not self.extract


class Hierarchy(Struct, frozen=True):
    name: str
    fields: tuple[str, ...]


class DataSource(Struct):
    name: str
    caption: str | None
    connections: list[DocumentConnection] = []
    tables: list[PhysicalTable] = []
    relations: list[Relation] = []
    custom_sql: list[CustomSql] = []
    joins: list[Join] = []
    fields: list[DocumentField] = []
    hierarchies: list[Hierarchy] = []
    filters: list[Filter] = []
    # What the source itself needs: fields for relationships and filters, columns for joins and SQL.
    uses: list[Use] = []
    reads: list[Read] = []
    # An extract that is in use.
    extract: bool = False
    logical_tables: int = 1

    @property
    def label(self) -> str:
        """With only a name of Tableau's making, it is called after what it reads."""
        if self.caption or not INTERNAL_SOURCE.fullmatch(self.name):
            return self.caption or self.name
        if self.published or not self.tables:
            return next(iter(self.published), "unnamed data source")
        first, more = self.tables[0], "+" if len(self.tables) > 1 else ""
        database = first.database.replace("\\", "/").rpartition("/")[2]
        return f"{first.name}{more} ({database})" if database else f"{first.name}{more}"

    @property
    def published(self) -> list[str]:
        """The URL names of the published sources that this one reads."""
        return [each.database for each in self.connections if each.kind == "sqlproxy"]

    @property
    def upstream(self) -> list[str]:
        """Those names, and the ids of the virtual connections that it reads."""
        return [*self.published, *filter(None, (each.virtual for each in self.connections))]


class Parameter(Struct, frozen=True, omit_defaults=True):
    name: str
    caption: str | None
    datatype: str = ""
    value: str = ""
    # The values it allows, as text.
    domain: str = ""
    # The fields it draws its values from.
    inputs: tuple[Ref, ...] = ()

    @property
    def label(self) -> str:
        return self.caption or self.name


class Worksheet(Struct, omit_defaults=True):
    name: str
    uses: list[Use] = []
    filters: list[Filter] = []
    # Formulas typed onto a shelf, by source. They hide a field of the same name in this sheet.
    local_fields: dict[str, list[DocumentField]] = {}
    # What is on `rows`, `columns`, `pages` and the marks, and how it is sorted and computed.
    shelves: dict[str, str] = {}
    # The sources it draws on, and the sheets that its tooltip shows.
    sources: tuple[str, ...] = ()
    tooltip_sheets: tuple[str, ...] = ()
    hidden: bool = False
    # Tableau's id, which outlives a rename. Never a change by itself.
    id: str = ""


class Dashboard(Struct, omit_defaults=True):
    """A dashboard or a story. A story's `sheets` are its points' sheets and dashboards."""

    name: str
    sheets: tuple[str, ...] = ()
    id: str = ""


class Action(Struct, frozen=True):
    name: str
    caption: str | None
    definition: str


class SecurityRule(Struct, frozen=True):
    """A field that depends on who is looking, and where a filter applies it.

    enforced   a filter on the data source: every sheet is restricted
    table      a filter or a join that restricts some logical tables and leaves the others open
    sheet      a filter on `sheets` only
    unused     nothing filters on it, so it protects nothing
    """

    source: str
    field: str
    caption: str | None
    state: SecurityState
    functions: tuple[str, ...]
    sheets: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return self.caption or self.field


class FlowStep(Struct, frozen=True):
    """`follows` names the steps before it. `digest` covers the settings that are not kept."""

    id: str
    name: str
    kind: str
    definition: str
    follows: str
    digest: str

    def __str__(self) -> str:
        definition = " ".join(self.definition.split())
        return f"{self.name} ({self.kind}){': ' if definition else ''}{definition}"


class FlowOutput(Struct, frozen=True):
    """What a flow writes."""

    kind: Literal["datasource", "table", "file", "unknown"]
    name: str
    project: str = ""
    project_id: str = ""
    # The field behind each of its columns, and the fields that decide which rows it has.
    columns: dict[str, str] = {}
    needs: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return f"{self.project}/{self.name}" if self.project else self.name


class DataPolicy(Struct, frozen=True):
    """A virtual connection's row filter. One without an `id` stands for an unknown shape."""

    id: str
    name: str
    text: str
    digest: str


class Document(Struct):
    kind: str
    datasources: list[DataSource] = []
    parameters: list[Parameter] = []
    worksheets: list[Worksheet] = []
    dashboards: list[Dashboard] = []
    stories: list[Dashboard] = []
    actions: list[Action] = []
    blends: list[Join] = []
    # Filters that apply to every sheet on their source. They are also among those sheets' uses.
    shared_filters: list[Filter] = []
    # Uses outside sheets and sources: actions, blend links, dashboard controls.
    uses: list[Use] = []
    security: list[SecurityRule] = []
    # What was met and not understood.
    warnings: list[str] = []
    steps: list[FlowStep] = []
    outputs: list[FlowOutput] = []
    policies: list[DataPolicy] = []


class DocumentChange(Struct, frozen=True):
    """One change of meaning.

    `object` is `datasource`, `connection`, `table`, `custom_sql`, `initial_sql`, `join`,
    `extract`, `field`, `hierarchy`, `filter`, `parameter`, `worksheet`, `shelf_formula`,
    `dashboard`, `story` or `action`. `name` is the internal name, `label` what a person calls it,
    and `within` the source or sheet that holds it. `aspect` is what `before` and `after` show,
    such as `formula` or `sql`.
    """

    change: ChangeKind
    object: str
    name: str
    label: str = ""
    within: str = ""
    aspect: str = ""
    before: str | None = None
    after: str | None = None


class DocumentFinding(Struct, frozen=True):
    """Something that a security reviewer should see. `message` is a whole sentence."""

    kind: FindingKind
    source: str
    name: str
    message: str
    before: str | None = None
    after: str | None = None
