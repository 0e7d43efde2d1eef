"""A request among all that overlapped it, on one time axis."""

from functools import lru_cache
from typing import Any

from textual.app import ComposeResult

from etcdtui import units
from etcdtui.analysis.requests.detail import Request, request_at
from etcdtui.index.queries.query import parse_query
from etcdtui.output.export import Export
from etcdtui.output.marks import Mark, record_mark, request_mark
from etcdtui.report.analyst import Report
from etcdtui.report.axis import axis_over
from etcdtui.report.waterfall import Happening, Waterfall, waterfall
from etcdtui.ui import text_layout, theme
from etcdtui.ui.frames import BOTTOM, MIDDLE, TOP
from etcdtui.ui.overlays.listing import Listing
from etcdtui.ui.pane import ReproSteps
from etcdtui.ui.session.session import Session
from etcdtui.ui.text_layout import Line
from etcdtui.ui.widgets.canvas import Canvas
from etcdtui.ui.widgets.keys import key
from etcdtui.ui.widgets.steps import LEGEND, breakdown_lines, step_bar, title_style
from etcdtui.ui.widgets.timebar import tick_text, time_terms


def _around(report: Report, row: int) -> tuple[int, Waterfall | None]:
    position = report.requests.position_of(row)
    return row, None if position is None else waterfall(report, position)


def _style_of(happening: Happening) -> str:
    return theme.WARNING if happening.can_block else "dim"


class WaterfallOverlay(Listing):
    BINDINGS = [
        key("enter", "open", "lines", "its log lines", "Enter"),
        key("x", "centre", "its overlap", "what overlapped this one; on the same request, go back"),
    ]

    def __init__(self, title: str, session: Session) -> None:
        super().__init__(title, session)
        self._row = 0
        self._shown: Waterfall | None = None
        self._request = lru_cache(maxsize=256)(self._read)
        self.list.chosen, self.list.empty_text = self.action_open, "Looking for what overlapped it…"

    def compose(self) -> ComposeResult:
        self._top = Canvas(self._draw_top, frame=TOP)
        self._top.set_rows(5)
        self._top.title_of, self.list.frame = self.list, MIDDLE
        yield from (self._top, self.list, Canvas(self._draw_detail, "breakdown", BOTTOM))

    def open(self, subject: Any) -> None:
        self._row, self._shown = subject.rows[0], None
        self.list.show(0, 0)

    def update(self) -> None:
        """Ask for the waterfall until it is ready. It then stays, even if the logs grow."""
        if self._shown or not (report := self.moment.report):
            return
        row, shown = self.session.jobs.result("waterfall", _around, report, self._row) or (0, None)
        if shown and row == self._row:
            self._shown = shown
            above = len(shown.happenings)
            self._request.cache_clear()
            self.list.centre(above + int((shown.positions == shown.chosen).argmax()))
            self.list.show(above + len(shown.positions))

    def _read(self, position: int) -> Request:
        assert self._shown
        return request_at(self._shown.requests, position)

    def _item(self, at: int) -> Request | Happening:
        assert self._shown
        above = self._shown.happenings
        if at < len(above):
            return above[at]
        return self._request(int(self._shown.positions[at - len(above)]))

    def status(self) -> str:
        if not (shown := self._shown):
            return ""
        name = self.node_names(shown.requests.records, 16)[self._request(shown.chosen).node]
        return f"Waterfall on {name} · {units.count(self.list.count - 1, 'other')}"

    @property
    def has_selection(self) -> bool:
        return bool(self._shown)

    def selected(self) -> Mark:
        assert self._shown
        if isinstance(item := self._item(self.list.cursor), Request):
            return request_mark(item)
        return record_mark(self._shown.requests.records, item.row, self.naming)

    def repro_steps(self) -> ReproSteps:
        if not (shown := self._shown):
            return super().repro_steps()
        terms = time_terms(shown.span_us, shown.requests.records.span_us)
        return ReproSteps("traces", parse_query(terms))

    def add_view(self, export: Export) -> None:
        if shown := self._shown:
            export.request_lists.append((shown.requests, shown.positions))
            export.row_lists.append([happening.row for happening in shown.happenings])

    def _columns(self, width: int) -> tuple[list[str], int, int, int]:
        """Return the nodes' names, and the widths of a name, a title and the bars."""
        assert self._shown
        names = self.node_names(self._shown.requests.records, 8 if width < 120 else 14)
        node_cells = text_layout.name_width(names, 4) + 1 if self._shown.has_several_nodes else 0
        title_cells = max(8, min((width - node_cells) * 2 // 5 - 4, 60))
        return names, node_cells, title_cells, max(2, width - 10 - node_cells - title_cells)

    def _sentence(self, shown: Waterfall) -> str:
        if self.list.count == 1:
            return "Nothing else that etcd logged overlapped it. It logs requests over 100 ms."
        if not shown.releases:
            return "No two of these requests ended together."
        (node, time_us, positions), *others = shown.releases
        name = self.node_names(shown.requests.records, 10)[node]
        where = f" on {name}" if shown.has_several_nodes else ""
        more = f" (+{units.count(len(others), 'group')})" if others else ""
        time = self.naming.clock(time_us, millis=True)
        how = "ended" if self._request(int(positions[-1])).failed else "were released"
        return f"┤ {len(positions):,} requests{where} {how} together at {time}{more}"

    def _draw_top(self, width: int, height: int) -> list[Line]:
        if not (shown := self._shown):
            return [text_layout.Rule("Overlap")]
        _, node_cells, title_cells, cells = self._columns(width)
        heading = f" {'TOOK':>6} {text_layout.fit('NODE', node_cells)}{'REQUEST':{title_cells}} "
        chosen = self._request(shown.chosen)
        start = f"{self.naming.clock(chosen.start_us, True, True)} {self.naming.zone_name}"
        began = [(f"the request began at {start}", "dim")]
        lines: list[Line] = [
            text_layout.Rule(f"Overlap of {units.duration(chosen.duration_ms)}", aside=LEGEND),
            [(f" {self._sentence(shown)}", "bold")],
            [(heading, "bold"), (tick_text(axis_over([shown.span_us], cells), self.naming), "dim")],
        ]
        if not shown.likely_cause:
            none = " No slow sync, defragmentation or election explains it."
            return [*lines, [(none, "dim")], text_layout.Rule(aside=began)]
        # It stays in view, however far the list is scrolled.
        pinned = self.draw_row(shown.happenings.index(shown.likely_cause), width)
        return [
            *lines,
            *pinned,
            text_layout.Rule("", [("↑ the likely cause", theme.WARNING)], began),
        ]

    def _placed(self, item: Request | Happening, cells: int, is_released: bool) -> Line:
        """Return an item's bar at its time, cut at the edges of the axis."""
        assert self._shown
        first_us, last_us = self._shown.span_us
        cell_us = max(1, last_us - first_us) / cells
        start, stop = (round((at - first_us) / cell_us) for at in (item.start_us, item.end_us))
        start = min(start, cells - 1)
        length, skipped = max(1, stop - start), max(0, -start)
        if isinstance(item, Happening):
            bar = [("━" * min(length - skipped, cells), f"{theme.BAR} {_style_of(item)}")]
        else:
            bar = step_bar(item, length, range(skipped, skipped + cells))
        bar = text_layout.cropped(bar, 0, cells - max(0, start))
        if start < 0:
            bar = [("◀", theme.BAR), *text_layout.cropped(bar, 1)]
        end = "▶" if stop > cells else "┤" if is_released else ""
        return [(" " * max(0, start), theme.BAR), *bar, (end, theme.BAR)]

    def draw_row(self, position: int, width: int) -> list[Line]:
        assert self._shown
        shown, item = self._shown, self._item(position)
        names, node_cells, title_cells, cells = self._columns(width)
        if isinstance(item, Request):
            own = int(shown.positions[position - len(shown.happenings)])
            sign, title = self.mark_sign("request", item.rows[0]), item.title
            style = "bold underline" if own == shown.chosen else title_style(item)
            is_released = own in shown.released
        else:
            sign, title = self.mark_sign("record", item.row), item.text
            style, is_released = _style_of(item), False
        node = "" if item.node is None else names[item.node]
        return [
            [
                sign,
                (f"{units.duration((item.end_us - item.start_us) / 1000):>6} ", "bold"),
                (text_layout.fit(node, node_cells), theme.node_style(item.node or 0)),
                (text_layout.fit(title, title_cells), style),
                (" ", ""),
                *self._placed(item, cells, is_released),
            ]
        ]

    def _draw_detail(self, width: int, height: int) -> list[Line]:
        if not self._shown:
            return []
        if isinstance(item := self._item(self.list.cursor), Request):
            return breakdown_lines(item, self.note_on("request", item.rows[0]), width, height)
        place = self._shown.requests.records.place(item.row)
        return [text_layout.Rule(str(place)), *text_layout.wrapped(self.selected().title, width)]

    def action_open(self) -> None:
        if self._shown:
            self.shell.show_lines("From the waterfall", self.selected().rows)

    def action_centre(self) -> None:
        item = self._item(self.list.cursor) if self._shown else None
        if isinstance(item, Request) and item.rows[0] != self._row:
            self.open(item)
        else:
            self.shell.uncover()
