"""Drawing the list's rows and heading. A column that would say the same in each is left out."""

from etcdtui import units
from etcdtui.analysis.requests import PERIODS
from etcdtui.analysis.requests.detail import Request
from etcdtui.analysis.requests.groups import CAVEAT, COUNTED, ORDERS, Groups
from etcdtui.output import describe
from etcdtui.parsing.steps import step_info
from etcdtui.ui import text_layout, theme
from etcdtui.ui.pane import Pane
from etcdtui.ui.panes.traces.listed import Listed
from etcdtui.ui.text_layout import Line
from etcdtui.ui.widgets.steps import step_bar, title_style

_CLIENT_CELLS = 22
_FIGURE_CELLS = 8


class RequestColumns:
    def __init__(self, pane: Pane, listed: Listed, width: int) -> None:
        self._pane, self._listed, self._width = pane, listed, width
        self._names = pane.node_names(listed.requests.records, 8 if width < 120 else 14)
        has_one_node = listed.only_node is not None
        self.node_cells = 0 if has_one_node else text_layout.name_width(self._names, 4) + 1
        self.time_cells = len(self._time(0))
        self._client_cells = _CLIENT_CELLS if width >= 110 and listed.has_clients else 0
        room = width - 10 - self.node_cells - self.time_cells - self._client_cells
        self._title_cells = max(8, min(room * 2 // 3, 88))
        self._bar_cells = max(1, room - self._title_cells)

    def _time(self, time_us: int) -> str:
        return self._pane.time_text(time_us, self._listed.span_us, self._width) + " "

    def heading(self) -> Line:
        choice, node = self._listed.choice, self._listed.only_node
        took, when = ("TOOK", "START▼") if choice.by_time else ("TOOK▼", "START")
        what = f"REQUESTS OF {choice.opened.name}" if choice.opened else "REQUEST"
        if node is not None and self._names[1:] and not choice.opened:
            what += f" on {self._names[node]}"
        text = f" {took:>6} {text_layout.fit('NODE', self.node_cells)}{when:{self.time_cells}}"
        text += f"{text_layout.fit(what, self._title_cells)} CLIENT" if self._client_cells else what
        return [(text, "bold")]

    def row(self, request: Request) -> Line:
        cells = max(1, round(request.duration_ms / self._listed.longest_ms * self._bar_cells))
        name = text_layout.fit(self._names[request.node], self.node_cells)
        client = text_layout.fit(f" {request.client}", self._client_cells)
        return [
            self._pane.mark_sign("request", request.rows[0]),
            (f"{units.duration(request.duration_ms):>6} ", "bold"),
            (name, theme.node_style(request.node)),
            (self._time(request.start_us), "dim"),
            (text_layout.fit(request.title, self._title_cells), title_style(request)),
            (f"{client} ", "dim"),
            *step_bar(request, min(cells, self._bar_cells)),
        ]


def _name_cells(by: str, width: int) -> int:
    room = width - 7 * _FIGURE_CELLS + (8 if width < 100 else 0)
    return max(8, min(17 if by in PERIODS else 70, room))


def group_order_at(x: int, by: str, width: int) -> str:
    """Return the order that a click on the groups' heading asks for."""
    widths = [1 + _name_cells(by, width), *[_FIGURE_CELLS] * (len(ORDERS) - 1)]
    column = text_layout.column_at(widths, x)
    return ORDERS[-1 if column is None else column]


def group_title(groups: Groups, by: str) -> Line:
    legend = [("■", "blue"), (f" {'worst' if by in PERIODS else 'total'} time  ", "dim")]
    unknown = groups.with_key_zero if by in COUNTED else 0
    headline = [(f"{unknown:,} with none logged", "")] if unknown else []
    return text_layout.Rule(f"By {by}", headline, [*legend, ("o", "bold"), (" sorts", "dim")])


def group_heading(groups: Groups, by: str, width: int) -> Line:
    sorted_by = by.upper() if groups.order_by in ("time", "name") else groups.order_by.upper()
    headings = (by.upper(), *describe.GROUP_HEADINGS)
    name, *figures = (f"{each}▼" if each == sorted_by else each for each in headings)
    aligned = "".join(each.rjust(_FIGURE_CELLS) for each in figures)
    return [(f" {text_layout.fit(name, _name_cells(by, width))}{aligned}", "bold")]


def group_row(pane: Pane, groups: Groups, position: int, by: str, width: int) -> Line:
    group = groups[position]
    name, cells = describe.group_name(group, by, pane.naming), _name_cells(by, width)
    if by in ("key", "prefix") and len(name) > cells:  # its end tells it from the others
        name = f"…{name[1 - cells :]}"
    name = text_layout.fit(name, cells)
    text = f" {name}{''.join(f'{cell:>{_FIGURE_CELLS}}' for cell in describe.group_cells(group))} "
    share = group.total_ms / (groups.largest_total_ms or 1)
    if by in PERIODS:
        share = group.worst_ms / (groups.worst_ms or 1)
    room = width - _name_cells(by, width) - 5 * _FIGURE_CELLS - 3
    return [(text, ""), ("■" * max(room > 0, round(share * room)), f"{theme.BAR} blue")]


def group_notes(groups: Groups, position: int, by: str, width: int) -> list[Line]:
    name = groups[position].name
    meaning = step_info(name).meaning if by == "step" else ""
    texts = (
        name[: 2 * width] if len(name) > _name_cells(by, width) else "",
        meaning and f"In this time: {meaning}.",
        CAVEAT,
        "Enter lists a group's requests.",
    )
    lines = (line for text in texts if text for line in text_layout.wrapped(text, width, "dim"))
    return [text_layout.Rule(), *lines]
