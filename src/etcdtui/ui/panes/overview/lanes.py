"""A lane for each node along time, and one for the API server's errors."""

from math import log10

from etcdtui.parsing.catalogue import Topic
from etcdtui.report.analyst import Report
from etcdtui.report.axis import axis_for
from etcdtui.report.lanes import Lane, Timeline, timeline, with_the_trouble_enlarged
from etcdtui.ui import text_layout, theme
from etcdtui.ui.frames import WHOLE
from etcdtui.ui.pane import Pane
from etcdtui.ui.text_layout import Line, Rule, Span
from etcdtui.ui.widgets.timebar import TimeBar

MOST_ROWS_A_LANE = 4
_MARKS = {
    "election": ("E", "bold", "elected"),
    "start": ("S", "bold", "start"),
    "stop": ("o", "bold", "stop"),
    "crash": ("×", "bold red", "crash"),
    "alarm": ("A", "bold red", "alarm"),
    "defrag": ("D", "bold", "defrag"),
    "link": ("/", "bold yellow", "link down"),
    "sync": ("w", "bold yellow", "slow WAL sync"),
}
_LEAST_MS = 100
_FRAME_ROWS = 3  # the title, the times and the legend
_ROLE_CELLS = len("follower")


def _top_ms(lanes: list[Lane]) -> float:
    """Return the top of the scale: a round duration at or above the slowest request."""
    worst_ms = max((float(lane.worst_ms.max()) for lane in lanes), default=0)
    return next((ms for ms in (1e3, 3e3, 1e4, 3e4, 1e5) if ms >= worst_ms), 1e6)


def _lane_cell(lane: Lane, at: int, row: int, rows: int, top_ms: float) -> Span:
    """Return one cell of a lane. Row 0 is the lowest."""
    if at in lane.marks and not row:
        return _MARKS[lane.marks[at]][:2]
    if (worst_ms := float(lane.worst_ms[at])) > 0:
        share = max(0.01, log10(worst_ms / _LEAST_MS) / log10(top_ms / _LEAST_MS))
        return theme.tall_bar(share, row, rows), theme.WARNING
    if row:
        return " ", ""
    if lane.leading[at]:
        return "━", theme.node_style(lane.node)
    return "·" if lane.running[at] else " ", "dim"


def _has_api_errors(report: Report) -> bool:
    return any(facts.witnessed(Topic.API_ERROR) for facts in report.clusters)


def _legend(drawn: Timeline, shown: list[Lane], width: int) -> Line:
    """Return the signs that are on the lanes, in words. The plainest give way when narrow."""
    marks = {kind for lane in shown for kind in lane.marks.values()}
    signs = [_MARKS[kind] for kind in reversed(_MARKS) if kind in marks]
    signs += [("┊", "dim", "no logs")] if drawn.axis.gaps else []
    signs += [("━", "", "leader")] if any(lane.leading.any() for lane in shown) else []
    legend: Line = []
    for sign, style, meaning in signs:
        item = [(f"{'  ' * bool(legend)}{sign}", style), (f" {meaning}", "dim")]
        legend += item if text_layout.width_of(legend + item) <= width - 4 else []
    return legend


class Lanes(TimeBar):
    KEEPS_FOCUS = True

    def __init__(self, pane: Pane) -> None:
        super().__init__(pane, self._draw_lanes, "timeline", WHOLE)
        self.report: Report | None = None

    def rows_for(self, rows_a_lane: int) -> int:
        if not self.report or not self.report.nodes:
            return 0
        return len(self.report.nodes) * rows_a_lane + _FRAME_ROWS + _has_api_errors(self.report)

    def _draw_lanes(self, width: int, height: int) -> list[Line]:
        pane, report = self._pane, self.report
        if not report or not (selection := pane.moment.selection):
            return []
        names = pane.node_names(report.records, 10 if width < 110 else 20)
        margin = text_layout.name_width(names, 2) + _ROLE_CELLS + 3
        axis = with_the_trouble_enlarged(report, axis_for(selection, width - margin))
        drawn = pane.session.jobs.result("lanes", timeline, report, axis)
        if not drawn or len(drawn.lanes) > len(names):
            return [Rule("Timeline")]
        self.axis, self.margin = drawn.axis, margin
        lanes = [lane for lane in drawn.lanes if report.scope.has(lane.node)]
        room = max(1, height + 1 - self.rows_for(0))
        shown, top_ms = lanes[:room], _top_ms(lanes)
        rows = max(1, room // max(1, len(lanes)))
        self.foot = _legend(drawn, shown, width)
        lines = [self._title(drawn, len(lanes) - len(shown), top_ms), self.labels()]
        for lane in shown:
            for row in reversed(range(rows)):
                cells = [_lane_cell(lane, at, row, rows, top_ms) for at in range(drawn.axis.cells)]
                scale = f"{top_ms / 1000:g}s┤" if row == rows - 1 else "│"
                label = [(scale.rjust(margin), "dim")] if row else self._label(lane, names)
                lines.append([*label, *self.marked(cells)])
        return [*lines, self._api_lane(drawn)] if _has_api_errors(report) else lines

    def _title(self, drawn: Timeline, hidden_lanes: int, top_ms: float) -> Rule:
        remark = "« » squeezed" if drawn.axis.enlarged else ""
        remark = f"{hidden_lanes} more need a taller window" if hidden_lanes else remark
        scale = f" slowest request, {_LEAST_MS}ms to {top_ms / 1000:g}s"
        has_bars = any(lane.worst_ms.any() for lane in drawn.lanes)
        aside = [("▁▇", theme.WARNING), (scale, "dim")] if has_bars else []
        return Rule("Timeline", [(remark, "dim")] if remark else [], aside)

    def _label(self, lane: Lane, names: list[str]) -> Line:
        """Return a node's name, and its state at the end."""
        name = text_layout.fit(names[lane.node], self.margin - _ROLE_CELLS - 3)
        role, style = theme.role_look(lane.role)
        return [
            (f" {name} ", theme.node_style(lane.node)),
            (text_layout.fit(role, _ROLE_CELLS + 1), style),
        ]

    def _api_lane(self, drawn: Timeline) -> Line:
        most = int(drawn.api_errors.max())
        cells = [(theme.bar(count, most, 7), theme.HARM) for count in drawn.api_errors.tolist()]
        label = " API server errors" if self.margin > 18 else " API errors"
        return [(label.ljust(self.margin), ""), *self.marked(cells)]
