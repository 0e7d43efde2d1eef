"""One trend as a chart. The functions run as a job, off the UI thread."""

from typing import NamedTuple

import numpy as np

from etcdtui.index.storage.columns import Column
from etcdtui.report.axis import DOTS_ACROSS, Axis
from etcdtui.report.trends import Trend, along
from etcdtui.ui import theme
from etcdtui.ui.text_layout import Line
from etcdtui.ui.widgets.braille import dots_of, letters

SERIES_STYLES = ("blue", "magenta")
_LIMIT_IN_VIEW_SHARE = 0.4  # below this, a scale up to the limit would flatten the line


class Chart(NamedTuple):
    trend: Trend
    values: list[Column]  # of each series, for each dot across

    @property
    def highest(self) -> float:
        return max((float(np.nan_to_num(each).max()) for each in self.values), default=0)

    @property
    def shows_limit(self) -> bool:
        limit = self.trend.limit
        return bool(limit and self.highest >= limit * _LIMIT_IN_VIEW_SHARE)

    @property
    def top(self) -> float:
        """The value at the top of the chart. The bottom is always 0."""
        return max(self.highest, self.trend.limit or 0) if self.shows_limit else self.highest

    def values_in(self, cells: range) -> list[tuple[str, str]]:
        """Return each series' name and value in these cells: a level's last, or the highest."""
        dots = slice(cells.start * DOTS_ACROSS, cells.stop * DOTS_ACROSS)
        known = (values[dots][~np.isnan(values[dots])] for values in self.values)
        return [
            (series.name, self.trend.text_of(own[-1] if self.trend.is_a_level else own.max()))
            for series, own in zip(self.trend.series, known, strict=True)
            if len(own)
        ]


def charts_on(trends: list[Trend], axis: Axis) -> tuple[Axis, list[Chart]]:
    """Return each trend's values along an axis, together with that axis."""
    edges_us = axis.dot_edges_us
    return axis, [
        Chart(trend, [along(series, edges_us, trend.is_a_level) for series in trend.series])
        for trend in trends
    ]


def chart_cells(chart: Chart, rows: int) -> list[Line]:
    """Return a span for each cell, by rows from the top. The first series covers the rest."""
    trend, top = chart.trend, chart.top or 1
    cells = len(chart.values[0]) // DOTS_ACROSS
    drawn: list[Line] = [[(" ", "")] * cells for _ in range(rows)]
    if chart.shows_limit and trend.limit:
        drawn[min(rows - 1, int((1 - trend.limit / top) * rows))] = [("┄", theme.WARNING)] * cells
    styles = (theme.WARNING,) if trend.is_worrying and not trend.is_a_level else SERIES_STYLES
    for values, style in reversed(list(zip(chart.values, styles, strict=False))):
        texts = letters(dots_of(values / top, rows, is_filled=not trend.is_a_level))
        for line, text in zip(drawn, texts, strict=True):
            line[:] = [
                old if new == " " else (new, style) for old, new in zip(line, text, strict=True)
            ]
    return drawn
