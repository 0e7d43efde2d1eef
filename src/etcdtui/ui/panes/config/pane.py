"""Every startup setting: those that differ, then those that are not the default, then the rest."""

import numpy as np
from textual.app import ComposeResult

from etcdtui import units
from etcdtui.analysis.config.diff import (
    ConfigColumn,
    ConfigDiff,
    Setting,
    columns_for,
    compare_starts,
    differing_parts,
)
from etcdtui.analysis.config.meanings import meaning_of
from etcdtui.analysis.config.settings import names_the_node, setting_text
from etcdtui.index.queries.matching import wanted_nodes
from etcdtui.index.queries.query import Query
from etcdtui.output import describe, text
from etcdtui.output.export import Export
from etcdtui.report.analyst import Report
from etcdtui.ui import text_layout, theme
from etcdtui.ui.frames import BOTTOM, MIDDLE, TOP
from etcdtui.ui.pane import Pane, ReproSteps
from etcdtui.ui.panes.config.detail import default_text, setting_detail
from etcdtui.ui.session.session import Session
from etcdtui.ui.text_layout import Line, Rule
from etcdtui.ui.widgets.canvas import Canvas
from etcdtui.ui.widgets.keys import key
from etcdtui.ui.widgets.rowlist import RowList

_SECTIONS = (
    "Differ between members",
    "Not etcd's default",
    "Each member's own names and places",
    "The rest",
)
_LEAST_CELL = 10
_MOST_CELL = 44
_DEFAULT_CELLS = 11


def _section_of(setting: Setting) -> int:
    """Return a setting's place in _SECTIONS."""
    tests = (setting.status == "differs", setting.is_changed, names_the_node(setting.name), True)
    return tests.index(True)


class ConfigPane(Pane):
    BINDINGS = [
        key("enter,space", "open", "lines", "show the startup records", "Enter"),
        key("n", "next_section", "next section", "go to the next section of settings"),
        key("r", "restart", "last restart", "what changed at each node's last restart"),
        key("a", "app.cover('Starts')", "pick starts", "choose any starts to compare"),
        key("right,l", "scroll_columns(1)", help="more columns", shown_as="← →"),
        key("left,h", "scroll_columns(-1)"),
    ]

    def __init__(self, title: str, session: Session) -> None:
        super().__init__(title, session)
        self._list = RowList(self._draw_row, "settings", MIDDLE)
        self._list.chosen = self.action_open
        self.main = self._list
        self._diff = ConfigDiff([], [])
        self._items: list[Setting] = []
        self._report: Report | None = None
        self._key: object = None
        self._first_column = 0
        self.picked: frozenset[int] = frozenset()  # the rows of the starts to compare

    def compose(self) -> ComposeResult:
        yield (heading := Canvas(self._draw_heading, "heading", TOP))
        heading.title_of = self._list
        heading.clicked = self._click_heading
        yield self._list
        yield Canvas(self._draw_values, "values", BOTTOM)

    def _columns(self) -> list[ConfigColumn]:
        report, selection = self._report, self.moment.selection
        if not report or not selection:
            return []
        if self.picked:
            columns = (ConfigColumn(s.node, s) for s in report.starts if s.row in self.picked)
            return sorted(columns, key=lambda column: column.node)
        starts = [start for start in report.starts if start.time_us <= selection.time_range_us[1]]
        nodes = np.flatnonzero(wanted_nodes(selection.query, report.records)).tolist()
        return columns_for(starts, nodes, False)

    def update(self) -> None:
        self._report = self.moment.report
        columns = self._columns()
        if (shown := [(node, start and start.rows) for node, start in columns]) != self._key:
            self._key, self._diff, self._first_column = shown, compare_starts(columns), 0
            self._list.show(0, 0)
        self._items = sorted(self._diff.settings, key=_section_of)
        self._list.empty_text = self.why_nothing(True) or (
            "No startup record here, so the settings are not logged. etcd writes them only as it "
            "starts: add the older, rotated logs, or widen the query."
        )
        self._list.show(len(self._items))

    def forget_rows(self) -> None:
        self.picked = frozenset()

    def status(self) -> str:
        total = len(self._diff.settings)
        if not self._items:
            return ""
        changed = f"{sum(each.is_changed for each in self._items)} not the default"
        size = f"{units.count(total, 'setting')} · {changed}"
        if len(self._diff.columns) > 1:
            size = f"{len(self._diff.having('differs'))} of {total} differ · {changed}"
        return f"Chosen starts · {size}" if self.picked else size

    def repro_steps(self) -> ReproSteps:
        flags = ["--all"]
        if not self.picked or not (report := self.moment.report):
            return ReproSteps("config", self.session.query, flags)
        rows = [str(at) for at, start in enumerate(report.starts, 1) if start.row in self.picked]
        return ReproSteps("", Query(), keys=f"4, a, Space on rows {units.listed(rows)}, Enter")

    def add_view(self, export: Export) -> None:
        table = text.config_rows(self._diff, export.records, self.naming, everything=True)
        export.tables.append(table)
        export.row_lists.append([start.row for _, start in self._diff.columns if start])

    def _widths(self, width: int) -> tuple[int, int, range]:
        """Return the widths of a name and of a value, and the columns that fit."""
        count = max(1, len(self._diff.columns))
        name = 30 if width < 110 else 36
        fitting = max(1, min(count, (width - name - 1) // _LEAST_CELL))
        self._first_column = max(0, min(self._first_column, count - fitting))
        room = width - name - 1
        # The defaults get a column if that leaves the values theirs, and the meanings what is left.
        room -= _DEFAULT_CELLS if room - _DEFAULT_CELLS >= fitting * _LEAST_CELL else 0
        most = _MOST_CELL if width < 110 else max(18, _MOST_CELL // count)
        cell = min(max(_LEAST_CELL, room // fitting), most)
        return name, cell, range(self._first_column, self._first_column + fitting)

    def _titles(self) -> list[str]:
        assert self._report
        records, columns = self._report.records, self._diff.columns
        return [describe.column_title(column, columns, records, self.naming) for column in columns]

    def _draw_heading(self, width: int, height: int) -> list[Line]:
        if not self._items or not self._report:
            return [Rule("Settings")]
        notes = text.config_notes(self._diff, self._report.records)
        if self._diff.is_a_comparison and not self._diff.having("differs"):
            notes.insert(0, "No setting differs.")
        title = Rule("Settings", [(" ".join(notes), "")] if notes else [])
        columns = self._diff.columns
        if len(columns) > 1 and not notes:
            title.aside = [("▸ the odd value", theme.WARNING)]
        name, cell, shown = self._widths(width)
        titles = text_layout.short_names(tuple(self._titles()), cell - 1)
        label = "SETTING"
        if len(shown) < len(columns):
            label += f" (← → {shown.start + 1}-{shown.stop} of {len(columns)})"
        line = [(" " + text_layout.fit(label, name), "bold")]
        for at in shown:
            style = f"bold {theme.node_style(columns[at].node)}"
            line.append((" " + text_layout.fit(titles[at], cell - 1), style))
        return [title, self._with_the_default(line, "DEFAULT", "MEANING", width)]

    @staticmethod
    def _with_the_default(line: Line, default: str, meaning: str, width: int) -> Line:
        """Return a row with its default and its meaning after it, if there is room for them."""
        room = width - text_layout.width_of(line)
        if room >= _DEFAULT_CELLS:
            line = [*line, (" " + text_layout.fit(default, _DEFAULT_CELLS - 1), "dim")]
        return [*line, (f" {meaning}", "dim")] if room >= 4 * _DEFAULT_CELLS else line

    def _draw_row(self, position: int, width: int) -> list[Line]:
        item = self._items[position]
        name, cell, shown = self._widths(width)
        texts = [setting_text(item.name, value) for value in item.values]
        logged = [each for each, value in zip(texts, item.values, strict=True) if value is not None]
        if max(map(len, texts)) >= cell:
            parts = dict(zip(logged, differing_parts(logged, cell - 1), strict=True))
            texts = [
                f"{len(value)} items"
                if isinstance(value, tuple) and value[1:]
                else parts.get(each, each)
                for each, value in zip(texts, item.values, strict=True)
            ]
        name_style = "bold" if item.status == "differs" else ""
        line: Line = [(" " + text_layout.fit(item.name, name), name_style)]
        for at in shown:
            style = "bold yellow" if item.odd[at] else "dim" if item.values[at] is None else ""
            sign = "▸" if item.odd[at] else " "
            line.append((sign + text_layout.fit(texts[at], cell - 1), style))
        meaning = meaning_of(item.name).sentence
        line = self._with_the_default(line, default_text(item), meaning, width)
        section = _section_of(item)
        if position and _section_of(self._items[position - 1]) == section:
            return [line]
        count = sum(_section_of(each) == section for each in self._items)
        title = Rule(_SECTIONS[section], [(str(count), "dim")])
        title.is_lit = False
        return [title, line]

    def _draw_values(self, width: int, height: int) -> list[Line]:
        if not self._items:
            return []
        titles = text_layout.short_names(tuple(self._titles()), 24)
        return setting_detail(self._items[self._list.cursor], titles, width, height)

    def action_next_section(self) -> None:
        """Go to the next section, or from the last to the first."""
        sections = list(map(_section_of, self._items))
        later = (at for at, section in enumerate(sections) if section > sections[self._list.cursor])
        self._list.cursor = self._list.top = next(later, 0)

    def action_scroll_columns(self, direction: int) -> None:
        self._first_column += direction

    def action_open(self) -> None:
        if self._items:
            rows = [start.row for _, start in self._diff.columns if start]
            self.shell.show_lines("Startup records", rows)

    def action_restart(self) -> None:
        """Compare the next restarted node's last two starts. After the last node, stop picking."""
        starts = self.moment.report.starts if self.moment.report else []
        nodes = sorted({start.node for start in starts})
        pairs = [[start.row for start in starts if start.node == node][-2:] for node in nodes]
        if not (choices := [frozenset(pair) for pair in pairs if len(pair) == 2]):
            self.shell.say("No node has two starts in these logs to compare.")
            return
        following = choices[choices.index(self.picked) + 1 :] if self.picked in choices else choices
        self.pick(next(iter(following), frozenset()))

    def pick(self, rows: frozenset[int]) -> None:
        def undo() -> bool:
            picked, self.picked = self.picked, frozenset()
            return bool(picked)

        self.picked = rows
        self.shell.remember(undo)

    def _click_heading(self, x: int, y: int) -> None:
        name, cell, shown = self._widths(self._list.inner_width)
        at = text_layout.column_at([name + 1, *[cell] * len(shown)], x)
        if at and self._items and (start := self._diff.columns[shown[at - 1]].start):
            self.shell.show_lines("Startup record", [start.row])
