"""How many records there are at each time."""

from etcdtui.index.queries.selection import Selection
from etcdtui.report.axis import axis_for
from etcdtui.ui import theme
from etcdtui.ui.text_layout import Line, Rule
from etcdtui.ui.widgets.timebar import TimeBar


def histogram_lines(bar: TimeBar, selection: Selection, width: int) -> list[Line]:
    bar.axis, bar.margin = axis_for(selection, width - 6), 5
    counts, warnings = selection.histogram(bar.axis.edges_us)
    most = int(counts.max())
    # The root keeps a quiet stretch visible beside a storm.
    cells = [
        (theme.bar(n**0.5, most**0.5), "yellow" if warned else "")
        for n, warned in zip(counts, warnings, strict=True)
    ]
    scale = (
        str(most) if most < 10_000 else f"{most // 1000}k" if most < 10**6 else f"{most // 10**6}M"
    )
    title = Rule("Records over time", aside=[("▂▅", theme.WARNING), (" has warnings", "dim")])
    return [title, [(f"{scale:>4} ", "dim"), *bar.marked(cells)], bar.labels()]
