"""The form that says what to push: which rows, and in which mode."""

from typing import Any, ClassVar

from textual.app import ComposeResult

from console.client.pushes import PushRequest
from console.client.targets import TargetState
from console.config.target import column_map
from console.errors import InputError, TabopsError
from console.ui.kit import paths
from console.ui.kit.fields import Choice, FormField, TextField, Toggle
from console.ui.kit.keys import Key
from console.ui.kit.reader import Fact, Paragraph, Reader, facts
from console.ui.kit.text import BAD, MUTED, block, line
from console.ui.screens.push.formatting import short_name, with_form_fields
from console.ui.screens.push.page import PushingPage
from console.ui.screens.push.preparing import PreviewRequest
from console.ui.screens.push.preview import open_preview

MODES = {
    "replace": "The table becomes exactly these rows.",
    "append": "These rows are added.",
    "upsert": "Rows with the same key are changed, and the others are added.",
    "update": "Rows with the same key are changed. None is added.",
    "delete": "Rows with these keys, or that meet the condition, are deleted.",
}
_DATE_ORDERS = {"as the target": None, "day first": "dmy", "month first": "mdy"}
_DECIMAL_MARKS = {"as the target": None, "point": ".", "comma": ","}
_MOST_CHOICES = 200
_SEVERAL_TABLES = "Those given a file are pushed. With none given, each takes its own source."
_TABLE_HINT = "a file for this table"


def names_in(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


class SourceForm(PushingPage):
    TITLE = "What to push"
    DEFAULT_CLASSES = "form"
    holds_draft = True
    KEYS: ClassVar[list[Key]] = [
        Key("enter", "preview", "Make the preview; nothing is sent", "preview", "pusher"),
        Key("tab", "next_pane", "Next field", "next field", movement=True),
    ]

    def __init__(self, target: TargetState) -> None:
        super().__init__()
        self.subject, self.environment = target.name, target.environment
        self._target = target
        ready = paths.ready_file(target.name)
        hint = "empty: the target's own source" if target.source else "CSV, xlsx, Parquet or Hyper"
        self._file = paths.PathField("" if target.source else ready, placeholder=hint, replace=True)
        self._file.offer, self._file.on_edit = ready, self._advise
        # Another file for a target most likely lies beside its own.
        self._file.beside = "".join((target.source or "").rpartition("/")[:2])
        self._other_files = {
            table: paths.PathField("", placeholder=_TABLE_HINT) for table in target.other_tables
        }
        if self._other_files:
            self._file.placeholder = _TABLE_HINT
        self._mode = Choice(list(MODES), target.mode, on_change=self._advise)
        self._key = TextField(placeholder="the target's; or columns, with commas")
        self._where = TextField(placeholder="optional, such as region = EMEA")
        self._sheet = TextField(placeholder="only if the file has several sheets or tables")
        self._encoding = TextField(placeholder="detected; or a name such as windows-1250")
        self._encoding_row = FormField("Encoding", self._encoding)
        # It is rarely needed, so it appears only once an error advises it.
        self._encoding_row.display = False
        self._dates = Choice(list(_DATE_ORDERS))
        self._decimals = Choice(list(_DECIMAL_MARKS))
        self._extra = Toggle("leave out columns that the table lacks")
        self._empty = Toggle("allow a source with no rows")
        self._map = TextField(placeholder="if they differ, such as Login=username, Area=region")
        self._baseline = Toggle("read the old rows first, whatever their size")
        self._key_row = FormField("Key", self._key)
        self._where_row = FormField("Where", self._where)
        self._advice = Reader("")
        self._advised_on: tuple[str, str] | None = None
        self._advise()

    def body(self) -> ComposeResult:
        yield FormField(short_name(self._target.table) if self._other_files else "File", self._file)
        for table, field in self._other_files.items():
            yield FormField(short_name(table), field)
        yield FormField("Mode", self._mode)
        yield self._key_row
        yield self._where_row
        yield FormField("Sheet or table", self._sheet)
        yield self._encoding_row
        yield FormField("Date order", self._dates)
        yield FormField("Decimal mark", self._decimals)
        yield FormField("Extra columns", self._extra)
        yield FormField("Empty source", self._empty)
        yield FormField("Headers", self._map)
        yield FormField("Download", self._baseline)
        yield self._advice

    async def action_preview(self) -> None:
        self._advised_on = None
        self._advise()
        try:
            await open_preview(self.app, self._order())
        except TabopsError as error:
            self._encoding_row.display |= "encoding" in error.remedy
            advice = block(with_form_fields(str(error), error.remedy), BAD)
            self._advice.show(advice, title="No preview", rewind=True)

    def _advise(self) -> None:
        typed, mode = self._file.value, self._mode.value
        # The field reports a change late, which must not wipe out an error.
        if self._advised_on == (typed, mode):
            return
        self._advised_on = typed, mode
        self._key_row.display = mode in ("upsert", "update", "delete")
        self._where_row.display = mode in ("update", "delete")
        offer = self._file.offer if not typed else ""
        beside = self._file.beside
        has_others = not typed and beside and len(paths.choices(beside)) > 1
        content: list[Paragraph] = [
            *facts(
                Fact("Own source", not (typed or self._other_files) and self._target.source),
                Fact("Tables", bool(self._other_files) and _SEVERAL_TABLES),
                Fact("Ready here", offer and f"{offer}; Tab takes it"),
                Fact("Mode", MODES[mode]),
            ),
            "",
            *(_listing(beside) if has_others else ()),
            *_listing(self._file.meant),
        ]
        self._advice.show(content, title=self._target.datasource, rewind=True)

    def _order(self) -> PreviewRequest:
        typed, mode = self._file.meant.strip(), self._mode.value
        where = self._where.value.strip() if self._where_row.display else ""
        if not (typed or self._target.source or self._other_files or (where and mode == "delete")):
            self.set_focus(self._file)
            raise InputError(f"{self._target.name} has no source of its own. Name a file.")
        file = paths.existing_file(typed) if typed else None
        is_hyper = (typed or self._target.source or "").lower().rstrip("'\"").endswith(".hyper")
        allowed = {"allow_extra_columns": self._extra.value, "allow_empty": self._empty.value}
        settings: dict[str, Any] = {
            "mode": mode != self._target.mode and mode,
            "key": self._key_row.display and names_in(self._key.value),
            "source_table" if is_hyper else "sheet": self._sheet.value.strip(),
            "encoding": self._encoding.value.strip(),
            "date_order": _DATE_ORDERS[self._dates.value],
            "decimal_mark": _DECIMAL_MARKS[self._decimals.value],
            "map": column_map(names_in(self._map.value)),
            "guards": {name: True for name, is_on in allowed.items() if is_on},
        }
        request = PushRequest(
            target=self._target.name,
            settings={name: value for name, value in settings.items() if value},
            where=[where] if where else [],
            read_baseline=self._baseline.value,
        )
        if not self._other_files:
            return PreviewRequest(request, file)
        fields = {self._target.table or "": self._file} | self._other_files
        files = {t: paths.existing_file(f.value) for t, f in fields.items() if f.value.strip()}
        return PreviewRequest(request, files=files)


def _listing(typed: str) -> list[Paragraph]:
    folder, slash, _ = typed.rpartition("/")
    try:
        place = paths.shortened(paths.typed_path(folder + slash))
    except InputError as error:
        return [str(error)]
    if not (found := paths.choices(typed)):
        return [line(f"No source in {place}{' starts that way' if typed else ''}.", MUTED)]
    rest = len(found) - _MOST_CHOICES
    names = "  ".join(found[:_MOST_CHOICES]) + (f"  and {rest:,} more" if rest > 0 else "")
    return [line(f"In {place}:", MUTED), line(names)]
