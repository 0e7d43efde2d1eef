"""Startup settings side by side: differences first, the rest folded."""

import numpy as np
from textual.app import ComposeResult
from textual.widget import Widget

from etcdtui.analysis.config.diff import (
    STATUSES,
    ConfigColumn,
    ConfigDiff,
    Setting,
    Status,
    columns_for,
    compare_starts,
    differing_parts,
)
from etcdtui.analysis.config.settings import setting_text
from etcdtui.index.matching import wanted_nodes
from etcdtui.output import describe, text
from etcdtui.output.evidence import Exhibit
from etcdtui.ui import look
from etcdtui.ui.look import Line
from etcdtui.ui.pane import Pane
from etcdtui.ui.session import Session
from etcdtui.ui.widgets.canvas import Canvas
from etcdtui.ui.widgets.keys import key
from etcdtui.ui.widgets.rowlist import RowList

_FOLDS = {"identity": "that only name the node (URLs, names, paths)", "same": "that agree"}
_LEAST_CELL = 10


class ConfigPane(Pane):
    TITLE = "Config"
    COMMAND = "config"
    BINDINGS = [
        key(
            "enter,space",
            "open",
            "open",
            "unfold a group, or show a setting's startup records",
            "Enter",
        ),
        key("r", "restart", "last restart", "what changed at each node's last restart"),
        key("a", "starts", "pick starts", "choose any starts to compare"),
        key("right,l", "scroll_columns(1)", help="more columns", shown_as="← →"),
        key("left,h", "scroll_columns(-1)"),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._list = RowList(self._draw_row, "settings")
        self._list.chosen = self.action_open
        self._diff = ConfigDiff([], [])
        self._items: list[Setting | Status] = []
        self._unfolded: set[Status] = set()
        self._key: object = None
        self._first_column = 0
        self.picked: frozenset[int] = frozenset()  # the rows of the starts to compare

    def compose(self) -> ComposeResult:
        yield Canvas(self._draw_heading, "heading")
        yield self._list
        yield Canvas(self._draw_values, "values")

    @property
    def main(self) -> Widget:
        return self._list

    def _columns(self) -> list[ConfigColumn]:
        report, selection = self.session.report, self.session.selection
        if not report or not selection:
            return []
        if self.picked:
            return sorted(
                (ConfigColumn(s.node, s) for s in report.starts if s.row in self.picked),
                key=lambda c: c.node,
            )
        starts = [start for start in report.starts if start.time_us <= selection.time_range_us[1]]
        return columns_for(
            starts, np.flatnonzero(wanted_nodes(selection.query, report.records)).tolist(), False
        )

    def update(self) -> None:
        columns = self._columns()
        if (shown := [(node, start and start.rows) for node, start in columns]) != self._key:
            self._key, self._diff, self._first_column = shown, compare_starts(columns), 0
        self._items = [*self._diff.having("differs")]
        for status in STATUSES[1:]:
            if settings := self._diff.having(status):
                self._items += [
                    status,
                    *(settings if status in self._unfolded or len(columns) == 1 else []),
                ]
        self._list.empty_text = self.why_nothing(True) or (
            "No startup record here, so the settings are not logged. etcd writes them only as it "
            "starts: add the older, rotated logs, or widen the query."
        )
        self._list.show(len(self._items))

    def status(self) -> str:
        return (
            f"{len(self._diff.having('differs'))} of {len(self._diff.settings)} differ"
            if self._items
            else ""
        )

    def options(self) -> list[str]:
        return ["--all-starts"] * bool(self.picked) + ["--all"] * bool(self._unfolded)

    def add_view(self, exhibit: Exhibit) -> None:
        exhibit.tables.append(
            text.config_rows(self._diff, exhibit.records, self.voice, bool(self._unfolded))
        )
        exhibit.add_rows([start.row for _, start in self._diff.columns if start])

    def _widths(self, width: int) -> tuple[int, int, range]:
        """The widths of a name and of a value, and the columns that fit."""
        count = max(1, len(self._diff.columns))
        name = 29 if width < 120 else 36
        fitting = max(1, min(count, (width - name - 1) // _LEAST_CELL))
        self._first_column = max(0, min(self._first_column, count - fitting))
        cell = min((width - name - 1) // fitting, 24 if width >= 120 and count <= 3 else 40)
        return name, cell, range(self._first_column, self._first_column + fitting)

    def _titles(self) -> list[str]:
        records, columns = self.session.records, self._diff.columns
        return (
            [describe.column_title(c, columns, records, self.voice) for c in columns]
            if records
            else []
        )

    def _draw_heading(self, width: int, height: int) -> list[Line]:
        if not self._items:
            return []
        name, cell, shown = self._widths(width)
        titles, columns = look.short_names(self._titles(), cell - 1), self._diff.columns
        label = "SETTING" + f" (← → {shown.start + 1}-{shown.stop} of {len(columns)})" * (
            len(shown) < len(columns)
        )
        heads = [
            (" " + look.fit(titles[at], cell - 1), f"bold {look.node_style(columns[at].node)}")
            for at in shown
        ]
        return [[(" " + look.fit(label, name), "bold"), *heads]]

    def _draw_row(self, position: int, width: int) -> list[Line]:
        item = self._items[position]
        if isinstance(item, str):
            arrow = "▾" if item in self._unfolded else "▸"
            none = "No setting differs. " * (position == 0 and len(self._diff.columns) > 1)
            return [
                [(f" {arrow} {none}{len(self._diff.having(item))} settings {_FOLDS[item]}", "")]
            ]
        name, cell, shown = self._widths(width)
        texts = [setting_text(item.name, value) for value in item.values]
        logged = [each for each, value in zip(texts, item.values, strict=True) if value is not None]
        if max(map(len, texts)) >= cell:
            parts = dict(zip(logged, differing_parts(logged), strict=True))
            texts = [parts.get(each, each) for each in texts]
        line: Line = [(" " + look.fit(item.name, name), "bold" if item.status == "differs" else "")]
        for at in shown:
            style = "bold yellow" if item.odd[at] else "dim" if item.values[at] is None else ""
            line.append((("▸" if item.odd[at] else " ") + look.fit(texts[at], cell - 1), style))
        return [[*line, (item.why if width - look.width_of(line) > 20 else "", "dim")]]

    def _draw_values(self, width: int, height: int) -> list[Line]:
        if not self._items or not (records := self.session.records):
            return []
        item = self._items[self._list.cursor]
        notes = [
            line
            for note in text.config_notes(self._diff, records)
            for line in look.wrapped(note, width, "yellow")
        ]
        if isinstance(item, str):
            return [look.rule("", width), *notes]
        lines = [look.rule(" · ".join(filter(None, [item.name, item.why])), width), *notes]
        holders: dict[str, list[str]] = {}
        for title, value in zip(self._titles(), item.values, strict=True):
            holders.setdefault(setting_text(item.name, value), []).append(title)
        for value_text, titles in holders.items():
            lines += look.wrapped(
                f"{', '.join(titles)}: {value_text}"[: width * height], width, hang="  "
            )
        return lines

    def action_scroll_columns(self, direction: int) -> None:
        self._first_column += direction

    def action_open(self) -> None:
        item = self._items[self._list.cursor] if self._items else None
        if isinstance(item, str):
            self._unfolded ^= {item}
        elif item:
            self.shell.show_lines(
                "Startup records", [start.row for _, start in self._diff.columns if start]
            )

    def action_starts(self) -> None:
        self.shell.cover("starts", self)

    def action_restart(self) -> None:
        """Each press goes on to the next node that restarted, then back to the latest starts."""
        starts = self.session.report.starts if self.session.report else []
        pairs = [
            [s.row for s in starts if s.node == node][-2:]
            for node in sorted({s.node for s in starts})
        ]
        if not (choices := [frozenset(pair) for pair in pairs if len(pair) == 2]):
            self.shell.say("No node restarts in these logs.")
            return
        following = choices[choices.index(self.picked) + 1 :] if self.picked in choices else choices
        self.picked = next(iter(following), frozenset())

    def back(self) -> bool:
        picked, self.picked = self.picked, frozenset()
        return bool(picked)
