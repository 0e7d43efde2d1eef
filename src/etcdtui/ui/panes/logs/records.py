"""The list of records: its cursor, its detours, and the ways of moving through it."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from etcdtui import units
from etcdtui.errors import UserError
from etcdtui.index.queries.matching import wanted_nodes
from etcdtui.index.queries.query import term_text
from etcdtui.index.queries.time_input import moment_us
from etcdtui.index.storage.columns import Rows, position_at, position_of
from etcdtui.index.storage.records import Records
from etcdtui.parsing.record import Record
from etcdtui.ui import text_layout, theme
from etcdtui.ui.pane import Pane, Undo
from etcdtui.ui.panes.logs import rows as drawing
from etcdtui.ui.panes.logs.listed import Detour, Listed, Shape, listed_as
from etcdtui.ui.text_layout import Line
from etcdtui.ui.widgets.keys import key
from etcdtui.ui.widgets.rowlist import RowList

_SCROLL_CELLS = 24
_TIME_CELLS = 16


class RecordList(RowList):
    BINDINGS = [
        key("enter", "open", "open", "every field and the raw line, or a row's repeats", "Enter"),
        key("plus,equals_sign", "filter(False)", help="keep only messages like this", shown_as="+"),
        key("minus", "filter(True)", help="exclude messages like this", shown_as="-"),
        key("right,l", "sideways(1)", help="scroll long lines, or to more nodes", shown_as="← →"),
        key("left,h", "sideways(-1)"),
    ]
    place = "in the list"

    def __init__(self, pane: Pane) -> None:
        super().__init__(self._draw_record, "records")
        self.moved, self.chosen = self._moved, self.action_open
        self.listed: Listed | None = None
        self.detours: list[Detour] = []
        self.held_row: int | None = None  # the row that the user last put the cursor on
        self.is_folded = self.is_side_by_side = False
        self.text_view = drawing.TextView()
        self.columns: list[int] = []  # the nodes that are side by side
        self.record = lru_cache(maxsize=512)(self._read)
        self._pane = pane
        self._at_end = True
        self._first_column = self._node_count = 0

    @property
    def records(self) -> Records:
        assert self.listed
        return self.listed.records

    @property
    def row(self) -> int | None:
        return int(self.listed.rows[self.cursor]) if self.listed and self.count else None

    @property
    def repeats(self) -> Rows | None:
        """The records that are folded into the row under the cursor, if there are several."""
        if not (self.listed and self.listed.repeats and self.count):
            return None
        return rows if len(rows := self.listed.repeats.rows_at(self.cursor)) > 1 else None

    @property
    def is_live(self) -> bool:
        return self._pane.moment.is_following and self._at_end and not self.detours

    def _read(self, row: int) -> Record:
        return self.records.record(row)

    def _moved(self) -> None:
        self.held_row, self._at_end = self.row, self.cursor >= self.count - 1

    def update(self) -> None:
        if not (selection := self._pane.moment.selection):
            return
        if (old := self.listed) and selection.query != old.selection.query:
            self.detours.clear()
        detour = self.detours[-1] if self.detours else None
        wanted = wanted_nodes(selection.query, selection.records) | bool(detour)
        nodes = self._fit_columns(np.flatnonzero(wanted).tolist())
        shape = Shape(detour, nodes, self.is_folded and not detour)
        plain = Shape(detour)  # which takes no work, and so stands in until the job is done
        jobs, listed = self._pane.session.jobs, None
        if shape == plain:
            jobs.drop("logs")
        else:
            listed = jobs.result("logs", listed_as, selection, shape)
        if not listed or listed.shape != shape or listed.selection.query != selection.query:
            is_same = old and old.selection is selection and old.shape == plain
            listed = old if old and is_same else listed_as(selection, plain)
        if old and listed.records is not old.records:
            self.record.cache_clear()  # a record can gain a stack, or turn out to be another's
        self.listed, cursor = listed, self.cursor
        if self.is_live:
            cursor = len(listed.rows) - 1
        elif listed is not old:
            is_placed = self.held_row is not None and self.held_row < listed.records.size
            cursor = listed.position_of(self.held_row or 0) if is_placed else 0
        self.show(len(listed.rows), max(0, min(cursor, len(listed.rows) - 1)))

    def _fit_columns(self, nodes: list[int]) -> tuple[int, ...] | None:
        """Choose the nodes to show side by side. Return them if the others must be left out."""
        width = self.size.width or self.screen.size.width
        fitting = max(2, (width - _TIME_CELLS) // drawing.LEAST_COLUMN_CELLS)
        self._first_column = max(0, min(self._first_column, len(nodes) - fitting))
        self._node_count, self.columns = len(nodes), nodes[self._first_column :][:fitting]
        return tuple(self.columns) if self.is_side_by_side and len(nodes) > fitting else None

    def take_detour(self, title: str, rows: Sequence[int] | Rows | None) -> Undo:
        """List these rows, or all if None, in place of the query's. Return the way back."""
        self.update()
        ordered = None
        if rows is not None and self.listed:
            ordered = np.unique(np.array(rows, np.uint32))
            ordered = ordered[ordered < self.records.size]  # the analysis can be a little ahead
            ordered = ordered[np.argsort(self.records.time_us[ordered], kind="stable")]
        self.detours.append(detour := Detour(title, ordered, self.row, self.cursor - self.top))
        self.held_row = self.row if rows is None else next(map(int, rows), None)
        self.update()
        self.centre(self.cursor)
        return lambda: self.leave(detour)

    def leave(self, detour: Detour) -> bool:
        if detour not in self.detours:
            return False
        del self.detours[self.detours.index(detour) :]
        self.held_row = detour.row
        self.update()
        self.top = self.cursor - detour.screen_line
        return True

    def go_to(self, position: int) -> None:
        if not self.top <= position < self.top + self.size.height:
            self.centre(position)
        self.action_move(position - self.cursor)

    def go_to_warning(self, direction: int) -> None:
        if (row := self.row) is None or not self.listed:
            return
        warnings = self.listed.warnings
        at = position_of(warnings, self.records.time_us, row)
        if direction < 0:
            at -= 1
        elif at < len(warnings) and warnings[at] == row:
            at += 1
        if 0 <= at < len(warnings):
            self.go_to(self.listed.position_of(int(warnings[at])))
        else:
            self._pane.shell.say(f"No {'later' if direction > 0 else 'earlier'} warning.")

    def go_to_time(self, text: str) -> None:
        if not (text.strip() and self.listed and self.count):
            return
        try:
            time_us = moment_us(text.strip(), self._pane.naming.zone, self.listed.span_us)
        except UserError as error:
            self._pane.shell.say(str(error), bad=True)
        else:
            at = position_at(self.listed.rows, self.records.time_us, time_us)
            self.go_to(min(at, self.count - 1))

    def action_open(self) -> None:
        if (repeats := self.repeats) is not None:
            title = units.count(len(repeats), "repeat")
            self._pane.shell.remember(self.take_detour(title, repeats))
        elif self.row is not None:
            self._pane.shell.cover("Record", (self._pane, self.records, self.row))

    def action_filter(self, negated: bool) -> None:
        if self.row is not None:
            term = term_text("kind", [self.records.kind_at(self.row).template], negated)
            self._pane.shell.apply(self._pane.session.selector.wanted, term)

    def action_sideways(self, direction: int) -> None:
        if self.is_side_by_side and self._node_count > len(self.columns):
            self._first_column += direction
        else:
            self.text_view.is_wrapped = False
            self.text_view.scrolled = max(0, self.text_view.scrolled + direction * _SCROLL_CELLS)

    def _time(self, time_us: int, width: int) -> str:
        assert self.listed
        return f"{self._pane.time_text(time_us, self.listed.span_us, width)} "

    def _column_cells(self, width: int) -> int:
        return max(4, (width - 1 - len(self._time(0, width))) // max(1, len(self.columns)))

    def draw_column_titles(self, _: int, height: int) -> list[Line]:
        if not self.listed:
            return []
        width, first = self.size.width, self._first_column
        cells = self._column_cells(width)
        names = self._pane.node_names(self.records, cells - 2)
        title = "TIME"
        if self._node_count > len(self.columns):
            title = f"← {first + 1}-{first + len(self.columns)} of {self._node_count} →"
        line: Line = [(text_layout.fit(f" {title}", len(self._time(0, width)) + 1), "bold")]
        for node in (each for each in self.columns if each < len(names)):
            style = f"bold {theme.node_style(node)}"
            line += [("│", "dim"), (text_layout.fit(names[node], cells - 1), style)]
        return [line]

    def _draw_record(self, position: int, width: int) -> list[Line]:
        assert self.listed
        pane, records, row = self._pane, self.records, int(self.listed.rows[position])
        record, node = self.record(row), records.node_at(row)
        runs = self.listed.repeats
        repeats = (int(runs.counts[position]), float(runs.worst_ms[position])) if runs else (1, 0)
        head = [
            pane.mark_sign("record", row),
            (self._time(int(records.time_us[row]), width), "dim"),
        ]
        level: Line = [theme.LEVELS[record.level], (" ", "")]

        def message(room: int) -> list[Line]:
            return drawing.message_lines(record, repeats, self.text_view, pane.naming, max(4, room))

        if self.is_side_by_side and node in self.columns:
            cells = self._column_cells(width)
            body = text_layout.across(level, message(cells - 3))
            return drawing.in_column(head, body, self.columns.index(node), len(self.columns), cells)
        if self._node_count > 1:
            names = pane.node_names(records, 8 if width < 100 else 14)
            name = text_layout.fit(names[node], text_layout.name_width(names))
            head.append((f"{name} ", theme.node_style(node)))
        head += level
        if width >= 130:
            head.append((text_layout.fit(record.caller.rpartition("/")[2], 20) + " ", "dim"))
        return text_layout.across(head, message(width - text_layout.width_of(head)))
