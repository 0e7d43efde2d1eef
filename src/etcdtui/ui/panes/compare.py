"""What only one node says, or what is new in the chosen time."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from textual.app import ComposeResult

from etcdtui import units
from etcdtui.analysis.compare import Comparison, Contrast, by_node, by_time, requests_compared
from etcdtui.analysis.requests.groups import CAVEAT, Group
from etcdtui.index.queries.query import TIME_TERMS, parse_query, term_text
from etcdtui.index.queries.selection import Selection
from etcdtui.index.queries.time_range import with_fixed_times
from etcdtui.output import describe
from etcdtui.output.export import Export
from etcdtui.parsing.messages import lookup
from etcdtui.ui import text_layout, theme
from etcdtui.ui.frames import BOTTOM, MIDDLE, TOP
from etcdtui.ui.pane import Pane, ReproSteps, as_advice
from etcdtui.ui.session.moment import Ranked
from etcdtui.ui.session.selector import Selector
from etcdtui.ui.session.session import Session
from etcdtui.ui.text_layout import Line
from etcdtui.ui.widgets.canvas import Canvas
from etcdtui.ui.widgets.keys import key
from etcdtui.ui.widgets.rowlist import RowList
from etcdtui.units import MINUTE_US, SECOND_US

_FIGURES = ("time covered", "slow requests", "  a minute", "median", "p99", "worst")
_RECURRING = 3  # fewer of a message are events, which have no rate


@dataclass(frozen=True)
class _Table:
    selection: Selection
    contrast: Contrast
    figures: list[list[str]]


def _rate(count: int, covered_us: int) -> str:
    rate = count * MINUTE_US / max(covered_us, SECOND_US)
    if rate >= 9.95 or not count:
        return f"{rate:,.0f}"
    return f"{rate:.1f}" if rate >= 0.095 else f"{rate:.1g}"


def _figures(group: Group | None, covered_us: int) -> list[str]:
    count, *spread = describe.group_cells(group)[:4] if group else ["0", "-", "-", "-"]
    rate = _rate(group.requests if group else 0, covered_us)
    return [units.duration(covered_us / 1000), count, rate, *spread]


def _table(
    selector: Selector, selection: Selection, ranked: Ranked | None, against_time: bool
) -> _Table:
    contrast = by_time(selection) if against_time else by_node(selection)
    groups: list[Group | None] = [None] * len(contrast.covered_us)
    selector.jobs.checkpoint()
    if ranked:
        groups = requests_compared(ranked.requests, selection.query, contrast, selector.matcher)
    columns = list(map(_figures, groups, contrast.covered_us))
    figures = [list(row) for row in zip(*columns, strict=True)]
    return _Table(selection, contrast, figures if any(groups) else figures[:1])


class ComparePane(Pane):
    BINDINGS = [
        key("enter", "open", "lines", "the lines counted in this cell", "Enter"),
        key("right,l", "column(1)", "column", "choose a column", "← →"),
        key("left,h", "column(-1)"),
        key("t", "against_time", "nodes/time", "compare nodes, or the time range against the rest"),
    ]

    def __init__(self, title: str, session: Session) -> None:
        super().__init__(title, session)
        self._list = RowList(self._draw_row, "kinds", MIDDLE)
        self.main = self._list
        self._list.chosen, self._list.moved = self.action_open, self._moved
        self._list.whole_row = False
        self._table: _Table | None = None
        self._against_time = False
        self._column: int | None = None  # None: the one that stands out

    def compose(self) -> ComposeResult:
        yield (heading := Canvas(self._draw_heading, "heading", TOP))
        heading.title_of = self._list
        heading.clicked = self._click_heading
        yield self._list
        yield Canvas(self._draw_note, "note", BOTTOM)

    def update(self) -> None:
        selection, selector, jobs = self.moment.selection, self.session.selector, self.session.jobs
        self._list.empty_text = self.why_nothing(False)
        if not selection:
            self._list.show(0)
            return
        self._against_time &= bool(selector.wanted.only(*TIME_TERMS).terms)
        inputs = (selector, selection, self.moment.ranked, self._against_time)
        self._table = table = jobs.result("compare", _table, *inputs)
        has_rows = bool(table and table.contrast.kinds)
        if not len(selection.rows) and selection.searched == 1 and not self._list.empty_text:
            why = jobs.result("why", Selection.why_empty, selection, selector.matcher)
            self._list.empty_text = as_advice(why)
        self._list.show(len(table.figures) + len(table.contrast.kinds) if table and has_rows else 0)

    def view_state(self) -> dict[str, str]:
        return {"against_time": "yes"} if self._against_time else {}

    def restore(self, state: Mapping[str, str]) -> None:
        self._against_time = "against_time" in state

    def status(self) -> str:
        return units.count(len(self._table.contrast.kinds), "kind") if self._table else ""

    def repro_steps(self) -> ReproSteps:
        return ReproSteps("", self.session.query, keys="5, t" if self._against_time else "5")

    def _titles(self, width: int) -> list[str]:
        assert self._table
        names = self.node_names(self._table.selection.records, width)
        nodes = self._table.contrast.nodes
        return ["in range", "the rest"] if nodes is None else [names[node] for node in nodes]

    def _kind(self, position: int) -> Comparison | None:
        assert self._table
        figures = len(self._table.figures)
        return self._table.contrast.kinds[position - figures] if position >= figures else None

    def _cells(self, position: int) -> tuple[str, list[str]]:
        assert self._table
        if not (kind := self._kind(position)):
            return _FIGURES[position], self._table.figures[position]
        contrast = self._table.contrast
        cells = [f"{count:,}" for count in kind.counts]
        if contrast.needs_rates and max(kind.counts) >= _RECURRING and not kind.is_of_starts:
            cells = [f"{rate}/m" for rate in map(_rate, kind.counts, contrast.covered_us)]
        cells = [cell if count else "·" for cell, count in zip(cells, kind.counts, strict=True)]
        return kind.template, cells

    @property
    def _chosen_column(self) -> int:
        kind = self._kind(self._list.cursor)
        if self._column is None:
            if kind and kind.standout is not None:
                return kind.standout
            return int(np.argmax(kind.counts)) if kind else 0
        return min(self._column, len(self._titles(64)) - 1)

    def _moved(self) -> None:
        self._column = None

    def _widths(self, width: int) -> tuple[int, int, range]:
        """Return the widths of a message and of a count, and the columns that fit."""
        titles = self._titles(9 if width < 120 else 18)
        cell = text_layout.name_width(titles, 8) + 1
        fitting = max(1, min(len(titles), (width - 30) // cell))
        first = max(0, self._chosen_column - fitting + 1)
        return min(90, width - 4 - fitting * cell), cell, range(first, first + fitting)

    def _click_heading(self, x: int, y: int) -> None:
        if self._table and self._list.count:
            label, cell, shown = self._widths(self._list.inner_width)
            if at := text_layout.column_at([label + 3, *[cell] * len(shown)], x):
                self._column = shown[at - 1]

    def _draw_heading(self, width: int, height: int) -> list[Line]:
        what = "this time has more of" if self._against_time else "only one node says"
        title = text_layout.Rule(f"What {what}", aside=[("▸ stands out", theme.WARNING)])
        if not self._table or not self._list.count:
            return [title]
        label, cell, shown = self._widths(width)
        nodes = self._table.contrast.nodes
        titles = self._titles(cell - 1)
        line = [(" " + text_layout.fit("MESSAGE, most uneven first", label + 2), "bold")]
        for at in shown:
            colour = theme.node_style(nodes[at]) if nodes else ""
            line.append((text_layout.fit(titles[at], cell, right=True), f"bold {colour}"))
        return [title, line]

    def _draw_row(self, position: int, width: int) -> list[Line]:
        label, cell, shown = self._widths(width)
        kind = self._kind(position)
        name, cells = self._cells(position)
        line: Line = [
            (" ", ""),
            theme.LEVELS[kind.level] if kind else (" ", ""),
            (" " + text_layout.fit(name, label), "" if kind else "dim"),
        ]
        for at in shown:
            odd = bool(kind and kind.standout == at)
            style = "bold yellow" if odd else "dim" if cells[at] == "·" else ""
            if position == self._list.cursor and at == self._chosen_column:
                style = "reverse"
            figure = f"▸{cells[at]}" if odd else cells[at]
            line.append((text_layout.fit(figure, cell, right=True), style))
        return [line]

    def _draw_note(self, width: int, height: int) -> list[Line]:
        if not self._table or not self._list.count:
            return []
        kind, report = self._kind(self._list.cursor), self.session.scoped_report
        note = CAVEAT
        if kind:  # the whole of a message that its row cuts, else what it means
            message = lookup(kind.template)
            fits = len(kind.template) <= self._widths(width)[0]
            note = message.meaning if message and fits else kind.template[: width * height]
        unrelated = describe.clusters_text(len(report.clusters_in_scope)) if report else ""
        rates = "/m is per minute of log." if self._table.contrast.needs_rates else ""
        return [text_layout.Rule(f"{unrelated} {rates}".strip()), *text_layout.wrapped(note, width)]

    def add_view(self, export: Export) -> None:
        if self._table:
            rows = [[name, *cells] for name, cells in map(self._cells, range(self._list.count))]
            export.tables.append([["MESSAGE", *self._titles(64)], *rows])

    def action_column(self, direction: int) -> None:
        if self._list.count:
            self._column = max(0, self._chosen_column + direction)

    def action_against_time(self) -> None:
        self._against_time = not self._against_time
        self._list.show(self._list.count, 0)
        if not self.session.selector.wanted.only(*TIME_TERMS).terms:
            self.shell.say(
                "Choose a time first: / since:15:16, z on a finding, or the lanes in Overview."
            )

    def action_open(self) -> None:
        if not self._table or not self._list.count:
            return
        selection, nodes = self._table.selection, self._table.contrast.nodes
        column = self._chosen_column
        query, kind = selection.query, self._kind(self._list.cursor)
        terms = [term_text("kind", [kind.template])] if kind else []
        if nodes is not None:
            query = query.without("node")
            terms.insert(0, term_text("node", [selection.records.nodes[nodes[column]].name]))
        elif column == 1:
            fixed = parse_query(with_fixed_times(query, selection.records, self.naming.zone))
            outside = (term_text(t.name, t.values, True) for t in fixed.only(*TIME_TERMS).terms)
            query = query.without(*TIME_TERMS)
            terms.append(" OR ".join(outside))
        self.shell.show_query("Logs" if kind else "Traces", query, " ".join(terms))
