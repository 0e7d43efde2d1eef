"""Latency over time: a dot for each request, with its duration up on a log scale."""

from etcdtui.report.latency import LatencyGrid
from etcdtui.ui import theme
from etcdtui.ui.text_layout import Line, Rule
from etcdtui.ui.widgets.braille import letters
from etcdtui.ui.widgets.timebar import TimeBar

MARGIN = 7
TITLE = "Slow requests over time"
_SELECTED = ("●", "bold")
_LEGEND: Line = [("⠂", theme.WARNING), (" a request  ", "dim"), _SELECTED, (" selected", "dim")]


def chart_lines(bar: TimeBar, grid: LatencyGrid, cursor: tuple[int, int] | None) -> list[Line]:
    """Return the chart. `cursor` is the row and the cell of the request that is selected."""
    bar.axis, bar.margin = grid.axis, MARGIN
    lines: list[Line] = [Rule(TITLE, aside=_LEGEND)]
    rows = reversed(list(enumerate(grid.floors_ms)))
    for (row, floor_ms), text in zip(rows, letters(grid.dots), strict=True):
        cells = [(letter, theme.WARNING) for letter in text]
        if cursor and cursor[0] == row:
            cells[cursor[1]] = _SELECTED
        label = f"{floor_ms:g}ms" if floor_ms < 1000 else f"{floor_ms / 1000:g}s"
        lines.append([(f"{label:>{MARGIN - 1}}┤", "dim"), *bar.marked(cells)])
    return [*lines, bar.labels()]
