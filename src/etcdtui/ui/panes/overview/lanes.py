"""A lane for each node along time, with the database's size and the API server's errors."""

from math import log10

from etcdtui import units
from etcdtui.parsing.catalogue import Topic
from etcdtui.report.analyst import Report
from etcdtui.report.axis import axis_for
from etcdtui.report.lanes import Lane, Timeline, timeline
from etcdtui.ui import text_layout, theme
from etcdtui.ui.pane import Pane
from etcdtui.ui.text_layout import Line, Span
from etcdtui.ui.widgets.timebar import TimeBar

MOST_ROWS_A_LANE = 4
_MARKS = {
    "election": ("E", "bold", "elected"),
    "start": ("S", "bold", "start"),
    "stop": ("o", "bold", "stop"),
    "crash": ("×", "bold red", "crash"),
    "alarm": ("A", "bold red", "alarm"),
    "defrag": ("D", "bold", "defrag"),
    "link": ("/", "bold red", "link down"),
}
_LEAST_MS = 100
_FRAME_ROWS = 3  # the title, the times and the legend


def _top_ms(lanes: list[Lane]) -> float:
    """A round duration at or above the worst."""
    worst_ms = max((float(lane.worst_ms.max()) for lane in lanes), default=0)
    return next((ms for ms in (1e3, 3e3, 1e4, 3e4, 1e5) if ms >= worst_ms), 1e6)


def _lane_cell(lane: Lane, at: int, row: int, rows: int, top_ms: float) -> Span:
    """`row` counts from the bottom."""
    if at in lane.marks and not row:
        return _MARKS[lane.marks[at]][:2]
    if (worst_ms := float(lane.worst_ms[at])) > 0:
        share = max(0.01, log10(worst_ms / _LEAST_MS) / log10(top_ms / _LEAST_MS))
        return theme.tall_bar(share, row, rows), "red" if worst_ms >= 1000 else "yellow"
    if row:
        return " ", ""
    if lane.leading[at]:
        return "━", theme.node_style(lane.node)
    return "·" if lane.running[at] else " ", "dim"


def _extra_lanes(report: Report) -> tuple[bool, bool]:
    """Whether there are sizes, and errors of the API server."""
    has_errors = any(facts.witnessed(Topic.API_ERROR) for facts in report.clusters)
    return any(node.db_bytes for node in report.nodes), has_errors


class Lanes(TimeBar):
    def __init__(self, pane: Pane) -> None:
        super().__init__(
            self._draw_lanes, lambda range_us: pane.shell.narrow_time(range_us), "timeline"
        )
        self._pane = pane
        self.report: Report | None = None

    def rows_for(self, rows_a_lane: int) -> int:
        if not self.report or not self.report.nodes:
            return 0
        return len(self.report.nodes) * rows_a_lane + _FRAME_ROWS + sum(_extra_lanes(self.report))

    def _draw_lanes(self, width: int, height: int) -> list[Line]:
        pane, report = self._pane, self.report
        if not report or not (selection := pane.moment.selection):
            return []
        names = pane.node_names(report.records, 10 if width < 120 else 16)
        margin = text_layout.name_width(names, 5) + 2
        axis = axis_for(selection, width - margin - 1)
        drawn = pane.session.jobs.result("lanes", timeline, report, axis)
        if not drawn or len(drawn.lanes) > len(names):
            return []
        self.axis, self.margin = drawn.axis, margin
        lanes = [lane for lane in drawn.lanes if report.scope.has(lane.node)]
        room = max(1, height - self.rows_for(0))
        shown, rows, top_ms = lanes[:room], max(1, room // max(1, len(lanes))), _top_ms(lanes)
        title = (
            f"Timeline: {len(lanes) - room} more need a taller window"
            if lanes[room:]
            else "Timeline"
        )
        lines = [text_layout.rule(f"{title} (Tab picks a range)", width), self.labels(pane.naming)]
        for lane in shown:
            for row in reversed(range(rows)):
                cells = [_lane_cell(lane, at, row, rows, top_ms) for at in range(drawn.axis.cells)]
                label = (
                    " " + text_layout.fit(names[lane.node], margin - 1),
                    theme.node_style(lane.node),
                )
                if row:
                    scale = f"{top_ms / 1000:g}s┤" if row == rows - 1 else "│"
                    label = (scale.rjust(margin), "dim")
                lines.append([label, *self.marked(cells)])
        marks = {kind for lane in shown for kind in lane.marks.values()}
        legend = [f"▁▇ {_LEAST_MS}ms-{top_ms / 1000:g}s", "━ leader"]
        legend += [
            f"{sign} {meaning}" for kind, (sign, _, meaning) in _MARKS.items() if kind in marks
        ]
        legend += ["┊ no logs"] if drawn.axis.gaps else []
        more, more_legend = self._extra_lines(report, drawn)
        return [*lines, *more, [(f" {'  '.join(legend + more_legend)}", "dim")]]

    def _extra_lines(self, report: Report, drawn: Timeline) -> tuple[list[Line], list[str]]:
        (has_sizes, has_errors), lines, legend = _extra_lanes(report), [], []
        if has_sizes and (largest := float(drawn.db_bytes.max())):
            cells = [(theme.bar(size, largest, 4), "dim") for size in drawn.db_bytes.tolist()]
            lines.append([(" DB".ljust(self.margin), ""), *self.marked(cells)])
            legend.append(f"DB to {units.size(largest)}")
        if has_errors:
            most = int(drawn.api_errors.max())
            cells = [(theme.bar(count, most, 7), "red") for count in drawn.api_errors.tolist()]
            label = " API".ljust(self.margin - 1) + ("<" if drawn.api_errors_before else " ")
            lines.append([(label, ""), *self.marked(cells)])
            earlier = ", < earlier ones" if drawn.api_errors_before else ""
            legend.append(f"API: its etcd errors, to {most:,}{earlier}")
        return lines, legend
