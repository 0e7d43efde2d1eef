"""One record in full."""

from collections.abc import Hashable
from typing import Any, NamedTuple

from etcdtui.index.queries.matching import caller_file
from etcdtui.index.queries.query import COLUMN_TERMS, REQUEST_TERMS, field_key, term_text
from etcdtui.index.storage.records import Records
from etcdtui.output.export import Export
from etcdtui.output.marks import Mark, record_mark
from etcdtui.output.record_text import value_text
from etcdtui.parsing.messages import lookup
from etcdtui.parsing.record import Level
from etcdtui.parsing.requests import place_of, target_of
from etcdtui.ui import text_layout
from etcdtui.ui.overlays.listing import Listing
from etcdtui.ui.pane import Pane, ReproSteps
from etcdtui.ui.text_layout import Line
from etcdtui.ui.widgets.keys import key

_NAME_CELLS = 22
_MAX_LINES, _MAX_ITEMS = 2000, 100
_MAX_CHARS = 20_000  # of one value; saving the record gives the rest
_RESERVED_TERMS = (*COLUMN_TERMS, *REQUEST_TERMS, "text", "re")  # these don't match a field


class _FieldLine(NamedTuple):
    line: Line
    term: str  # matches records with this value


class RecordOverlay(Listing):
    BINDINGS = [
        key(
            "plus,equals_sign,enter",
            "filter(False)",
            "keep",
            "keep only records with this value",
            "+",
        ),
        key("minus", "filter(True)", "exclude", "exclude records with this value", "-"),
    ]
    _row = 0
    _drawn: Hashable = None
    _below: Pane
    _records: Records
    _entries: list[_FieldLine] = []

    def open(self, subject: Any) -> None:
        self._below, self._records, self._row = subject
        self._drawn = None
        self.list.show(0, 0)

    def update(self) -> None:
        records, row = self._records, self._row
        drawn = (self.screen.size.width, self.naming.zone, len(self.naming.member_names))
        if drawn == self._drawn:
            return
        self._entries, self._drawn = [], drawn
        record, node = records.record(row), records.nodes[records.node_at(row)].name
        self.heading = str(records.place(row))
        self._add("msg", record.msg, term_text("kind", [records.kind_at(row).template]), "bold")
        if record.level != Level.OTHER and (message := lookup(record.msg)):
            self._add("means", message.meaning, style="cyan")
        time = f"{self.naming.clock(int(records.time_us[row]), True, True)} {self.naming.zone_name}"
        if records.own_time_us(row) is None:
            time += " (its neighbour's)"
        self._add("time", time)
        self._add("node", node, term_text("node", [node]))
        self._add("level", str(record.level), f"level:{record.level}")
        if record.caller:
            self._add("caller", record.caller, term_text("caller", [caller_file(record.caller)]))
        if target := target_of(record.fields):
            values = (target.key, *place_of(target))
            for name, value in zip(("key", "resource", "namespace"), values, strict=True):
                if value:
                    self._add(name, value, term_text(name, [value]))
        for name, value in record.fields.items():
            if len(self._entries) > _MAX_LINES:
                self._add("", "… and more fields; s saves the whole record", style="dim")
                break
            is_list = isinstance(value, list) and 0 < len(value) <= _MAX_ITEMS
            for at, item in enumerate(value if is_list else [value]):
                text = value_text(item)
                term = term_text(name, [text[:200]]) if text else ""
                if field_key(name) in _RESERVED_TERMS:  # but `took` can be compared
                    term = f"took>={text}" if name == "took" and isinstance(item, str) else ""
                member = self.naming.member_names.get(text, text)
                shown = text if member == text else f"{text} ({member})"
                self._add("" if at else name, shown, term)
        self._add("raw", records.raw(row), style="dim")
        self.list.show(len(self._entries))

    def _add(self, name: str, text: str, term: str = "", style: str = "") -> None:
        if len(text) > _MAX_CHARS:
            text = f"{text[:_MAX_CHARS]}… and {len(text) - _MAX_CHARS:,} more characters"
        width = self.screen.size.width - _NAME_CELLS - 2
        parts = text.split("\n")
        lines = [
            line for part in parts for line in text_layout.wrapped(part, width, style, indent="")
        ]
        if len(name) > _NAME_CELLS:
            self._entries.append(_FieldLine([(f" {name}", "dim")], term))
            name = ""
        for at, line in enumerate(lines):
            label = text_layout.fit("" if at else name, _NAME_CELLS)
            self._entries.append(_FieldLine([(f" {label} ", "dim"), *line], term))

    def draw_row(self, position: int, width: int) -> list[Line]:
        return [self._entries[position].line]

    @property
    def has_selection(self) -> bool:
        return True

    def selected(self) -> Mark:
        return record_mark(self._records, self._row, self.naming)

    def add_view(self, export: Export) -> None:
        export.row_lists.append([self._row])

    def repro_steps(self) -> ReproSteps:
        return self._below.repro_steps()

    def action_filter(self, negated: bool) -> None:
        if term := self._entries[self.list.cursor].term:
            self.shell.uncover()
            self.shell.apply(self.session.selector.wanted, f"-{term}" if negated else term)
        else:
            self.shell.say("That line has no value to filter by.")
