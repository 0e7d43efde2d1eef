"""The Health pane: its parts, and how they share the screen."""

from functools import lru_cache

from textual.app import ComposeResult

from etcdtui.output import describe
from etcdtui.output.export import Export
from etcdtui.output.status import status_rows, trend_rows
from etcdtui.report.analyst import Report
from etcdtui.report.status import Health, blind_spots, health, member_rows
from etcdtui.ui import theme
from etcdtui.ui.frames import BOTTOM, TOP, WHOLE
from etcdtui.ui.pane import Pane
from etcdtui.ui.panes.health.trends import TrendCharts
from etcdtui.ui.session.session import Session
from etcdtui.ui.text_layout import Line, Rule, clipped
from etcdtui.ui.widgets.canvas import Canvas
from etcdtui.ui.widgets.table import table_lines
from etcdtui.units import DAY_US

# The columns that give way on a narrow screen, in that order.
_SPARE_COLUMNS = ("INDEX", "IN USE", "FROM", "AS OF", "DISK FREE")
_LEAST_CHART_ROWS = 10  # their five titles, the times, the edge, and one chart
_STYLES = {
    Health.OK: theme.GOOD,
    Health.WARNING: theme.WARNING,
    Health.CRITICAL: theme.HARM,
    Health.UNKNOWN: "",
}


class HealthPane(Pane):
    COMMAND = "status"

    def __init__(self, title: str, session: Session) -> None:
        super().__init__(title, session)
        self._tables = Canvas(self._draw_tables, "members", TOP)
        self._charts = TrendCharts(self)
        self.main = self._charts
        self._lines = lru_cache(maxsize=1)(self._write_tables)

    def compose(self) -> ComposeResult:
        yield from (self._tables, self._charts)

    def update(self) -> None:
        width, height = self.screen.size
        wanted = len(self._draw_tables(width - 2, height))
        rows = min(wanted, max(0, height - 3 - _LEAST_CHART_ROWS))
        self._tables.set_rows(rows)
        self._charts.frame = BOTTOM if rows else WHOLE

    def forget_rows(self) -> None:
        self._charts.forget_rows()

    def _draw_tables(self, width: int, height: int) -> list[Line]:
        report = self.session.scoped_report
        return clipped(self._lines(report, width, self.naming.zone), height) if report else []

    def _write_tables(self, report: Report, width: int, zone: object) -> list[Line]:
        """Return the members and any scrapes' percentiles. `zone` keys the cache."""
        times_us = [row.as_of_us for row in member_rows(report) if row.as_of_us]
        times_us += report.records.span_us
        with_date = width >= 110 or max(times_us) - min(times_us) > DAY_US
        members = status_rows(report, self.naming, with_date)
        if not members[1:]:
            return []
        nodes = {node.name: number for number, node in enumerate(report.records.nodes)}
        state = health(report)
        title = Rule("Members", [(str(state).upper(), f"bold {_STYLES[state]}")])
        if state == Health.UNKNOWN:
            doubts = (spot.text for spot in blind_spots(report) if spot.forbids_ok)
            title.headline.append((f" {next(doubts, '')}", "dim"))
        lines: list[Line] = [title, *table_lines(members, nodes, _SPARE_COLUMNS, width)]
        if percentiles := describe.latest_percentile_rows(report):
            lines.append(Rule("99th percentiles", aside=[("! is over etcd's limit", "dim")]))
            lines += table_lines(percentiles, nodes, ("PERIOD",), width)
        return lines

    def add_view(self, export: Export) -> None:
        if report := self.session.scoped_report:
            tables = (status_rows(report, self.naming), trend_rows(report))
            export.tables += [rows for rows in tables if rows[1:]]
