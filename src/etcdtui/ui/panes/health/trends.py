"""The charts, one below another on one time axis, with a cursor on one of them."""

from itertools import cycle, islice

from textual.events import Click

from etcdtui.report.analyst import Report
from etcdtui.report.axis import axis_for
from etcdtui.report.trends import Trend, rows_near, trends
from etcdtui.sources.status.member import From
from etcdtui.ui import text_layout, theme
from etcdtui.ui.frames import WHOLE
from etcdtui.ui.pane import Pane
from etcdtui.ui.panes.health.chart import SERIES_STYLES, Chart, chart_cells, charts_on
from etcdtui.ui.text_layout import Line, Rule
from etcdtui.ui.widgets.keys import key
from etcdtui.ui.widgets.timebar import TimeBar

_MARGIN = 10
_SIGNS = ("⠉⠉", "⣀⣀")
_MOST_LINES_OPENED = 200


def _scraped_span_us(report: Report) -> list[tuple[int, int]]:
    """Return the time up to the last live scrape, which may be well after the last record."""
    spans = []
    for facts in report.clusters_in_scope:
        is_live = any(not each.periods[0].is_saved for each in facts.metrics.values())
        times_us = [s.status.time_us for s in facts.statuses if s.status.source == From.METRICS]
        if is_live and times_us and report.scope.window.is_everything:
            spans.append((min(times_us), max(times_us)))
    return spans


def _legend(chart: Chart) -> Line:
    legend: Line = []
    if chart.values[1:]:
        # The second never passes the first, so the signs' heights tell them apart without colour.
        for series, sign, style in zip(chart.trend.series, _SIGNS, SERIES_STYLES, strict=True):
            legend += [(sign, style), (f" {series.name}  ", "dim")]
    if chart.shows_limit:
        legend += [("┄┄", theme.WARNING), (" quota  ", "dim")]
    return legend


class TrendCharts(TimeBar):
    BINDINGS = [
        key("j,down", "choose(1)", "chart", "the next chart", "j k"),
        key("k,up", "choose(-1)"),
        key("enter", "open", "lines", "the lines of this point, or narrow to the range", "Enter"),
    ]

    def __init__(self, pane: Pane) -> None:
        super().__init__(pane, self._draw_charts, "trends", WHOLE)
        self.margin = _MARGIN
        self.trends: list[Trend] = []
        self._chosen = 0
        self._chart_on_line: list[int] = []
        self.start_at_the_end()

    def forget_rows(self) -> None:
        self.trends = []

    def _rows_of(self, charts: list[Chart], room: int) -> list[int]:
        """Share out the rows among the charts with points. With few, the chosen one is first."""
        filled = [at for at, chart in enumerate(charts) if chart.highest]
        turns = sorted(filled, key=lambda at: at != self._chosen)
        turns = turns if room < 2 * len(filled) else filled
        granted = list(islice(cycle([*turns[:1], *turns]), max(0, room)))
        return [granted.count(at) for at in range(len(charts))]

    def _draw_charts(self, width: int, height: int) -> list[Line]:
        pane, jobs = self._pane, self._pane.session.jobs
        report, selection = pane.session.scoped_report, pane.moment.selection
        self.foot, self._chart_on_line = [], []
        drawn = None
        if report and selection and not pane.why_nothing(True):
            self.trends = jobs.result("trends", trends, report) or []
            axis = axis_for(selection, width - _MARGIN, _scraped_span_us(report))
            drawn = jobs.result("charts", charts_on, self.trends, axis) if self.trends else None
        if not drawn:
            why = pane.why_nothing(True) or "Drawing the charts…"
            return [Rule("Trends"), [], *text_layout.wrapped(why, width, indent="  ")]
        self.axis, charts = drawn
        lines: list[Line] = []
        for at, rows in enumerate(self._rows_of(charts, height - len(charts) - 1)):
            lines += [self._title(charts[at], at), *self._rows(charts[at], at, rows)]
            self._chart_on_line += [at] * (rows + 1)
        self.foot = self._reading(charts[self._chosen])
        return [*lines, self.ticks()]

    def _title(self, chart: Chart, at: int) -> Rule:
        trend = chart.trend
        style = f"bold {theme.WARNING}" if trend.is_worrying else "" if trend.series else "dim"
        title = Rule(trend.title, [(trend.headline, style)])
        title.is_lit = at == self._chosen
        return title

    def _rows(self, chart: Chart, at: int, rows: int) -> list[Line]:
        lines = []
        for number, cells in enumerate(chart_cells(chart, rows) if rows else ()):
            scale = chart.trend.text_of(chart.top) if not number else "0" * (number == rows - 1)
            label = f"{scale}{'┤' if scale else '│'}".rjust(_MARGIN)
            lines.append([(label, "dim"), *self.marked(cells, has_cursor=at == self._chosen)])
        return lines

    def _reading(self, chart: Chart) -> Line:
        """Return the chosen chart's legend, and its values under the cursor."""
        if not (cells := self.cells) or not self.axis:
            return []
        naming = self._pane.naming
        start_us, end_us = self.axis.edges_us[cells.start], self.axis.edges_us[cells.stop]
        when = naming.window(start_us, end_us, date=False) if cells[1:] else naming.clock(start_us)
        values = ", ".join(f"{name} {text}" for name, text in chart.values_in(cells))
        return [*_legend(chart), (when, "bold"), (f": {values}" if values else "", "")]

    def action_choose(self, step: int) -> None:
        self._chosen = max(0, min(self._chosen + step, len(self.trends) - 1))

    def action_open(self) -> None:
        if self.has_anchor:
            self.action_pick()
        elif self.axis and self.trends and (trend := self.trends[self._chosen]).series:
            start_us, end_us = self.axis.edges_us[self.cells.start : self.cells.stop + 1]
            rows = rows_near(trend, start_us, end_us, _MOST_LINES_OPENED)
            self._pane.shell.show_lines(trend.title, rows)

    def on_click(self, event: Click) -> None:
        if event.y < len(self._chart_on_line):
            self._chosen = self._chart_on_line[event.y]
