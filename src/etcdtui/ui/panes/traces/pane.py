"""The Traces pane: its parts, and its keys."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np
from textual.app import ComposeResult

from etcdtui import units
from etcdtui.analysis.requests import GROUPINGS
from etcdtui.analysis.requests.detail import Request, request_at
from etcdtui.analysis.requests.groups import ORDERS, Groups
from etcdtui.analysis.requests.subjects import READ_ROUND
from etcdtui.output import describe
from etcdtui.output.export import Export
from etcdtui.output.marks import Mark, request_mark
from etcdtui.report.axis import Axis, axis_for
from etcdtui.report.latency import LatencyGrid, latency_grid
from etcdtui.ui import text_layout
from etcdtui.ui.frames import BOTTOM, MIDDLE, TOP
from etcdtui.ui.pane import Pane, ReproSteps, as_advice
from etcdtui.ui.panes.traces import chart, rows
from etcdtui.ui.panes.traces.listed import Choice, Listed, OpenGroup, listed_as
from etcdtui.ui.session.session import Session
from etcdtui.ui.text_layout import Line, Rule
from etcdtui.ui.widgets.canvas import Canvas
from etcdtui.ui.widgets.keys import key
from etcdtui.ui.widgets.prompt import Prompt
from etcdtui.ui.widgets.rowlist import RowList
from etcdtui.ui.widgets.steps import LEGEND, breakdown_lines
from etcdtui.ui.widgets.timebar import TimeBar

_GROUP_KEYS = dict(zip("sornchlkpmHd", GROUPINGS, strict=True))
_GROUP_QUESTION = "Group by:  p key prefix  m minute  H hour  d day  - nothing"
_GROUP_HINT = "s step  o operation  r resource  n namespace  k key  c client  h node  l stall"


def _grid(listed: Listed, axis: Axis, height: int) -> LatencyGrid:
    return latency_grid(listed.requests, listed.is_listed, axis, height)


class _RequestList(RowList):
    BINDINGS = [key("enter", "choose", "open", "a request's lines, or a group's requests", "Enter")]
    place = "in the list"

    def action_choose(self) -> None:
        self.chosen()


class TracesPane(Pane):
    BINDINGS = [
        key("x", "waterfall", "overlap", "the waterfall: all that overlapped this request"),
        key(
            "b",
            "group",
            "group",
            "group by key prefix, step, resource, key, client, node, minute and more",
        ),
        key("f", "term('is:failed')", "failed", "only the requests that failed"),
        key("o", "sort", "order", "slowest first or oldest first; of groups, by the next column"),
        key("r", "rounds", "rounds", "show or hide read-index rounds, which are not requests"),
    ]

    def __init__(self, title: str, session: Session) -> None:
        super().__init__(title, session)
        self._list = _RequestList(self._draw_row, "requests", MIDDLE)
        self._list.chosen = self._open
        self.main = self._list
        self._chart = TimeBar(self, self._draw_chart, "chart", TOP)
        self._heading = Canvas(self._draw_heading, "heading", TOP)
        self._heading.title_of = self._list
        self._heading.clicked = self._click_heading
        self._choice = Choice()
        self._listed: Listed | None = None
        self._charted: Listed | None = None  # a new order needs no new chart
        self._row_to_restore: int | None = None
        self._request = lru_cache(maxsize=256)(self._read)

    def compose(self) -> ComposeResult:
        yield from (self._chart, self._heading, self._list)
        yield Canvas(self._draw_breakdown, "breakdown", BOTTOM)

    def update(self) -> None:
        session, ranked, selection = self.session, self.moment.ranked, self.moment.selection
        self._list.empty_text = self.why_nothing(not ranked) or "Sorting…"
        if not ranked or not selection or selection.searched < 1:
            return
        inputs = (session.selector, ranked, selection.query, self._choice, self.naming.zone)
        if not (listed := session.jobs.result("traces", listed_as, *inputs)):
            return
        cursor = None
        if listed is not self._listed:
            cursor = self._cursor_in(listed)
            self._listed = listed
            if not (self._charted and self._charted.has_the_requests_of(listed)):
                self._charted = listed
            self._request.cache_clear()
        self._list.empty_text = (
            self.why_nothing(False)
            or as_advice(listed.why_empty)
            or ("Only read-index rounds match; r shows them." if listed.hidden_rounds else "")
        )
        is_first = not self._list.count
        self._list.show(len(listed.positions if listed.groups is None else listed.groups), cursor)
        if is_first:
            self._list.centre(self._list.cursor)
        height = self.screen.size.height
        has_chart = height >= 20 and len(ranked.requests) > 0
        self._chart.set_rows(min(12, height // 5 + 2) if has_chart else 0)
        self._heading.frame = MIDDLE if has_chart else TOP

    def forget_rows(self) -> None:
        self._listed, self._choice = None, self._choice._replace(opened=None)
        self._list.show(0)

    def _cursor_in(self, listed: Listed) -> int | None:
        old, row = self._listed, self._row_to_restore
        if listed.groups is not None:
            if old and old.choice.opened:
                return old.choice.opened.cursor
            return None if old and old.choice == listed.choice else 0
        if old and old.choice == listed.choice and self._list.cursor and self._list.count:
            row = self._request(self._list.cursor).rows[0]  # keep the cursor on this request
        self._row_to_restore = None
        position = None if row is None else listed.requests.position_of(row)
        if position is None or not len(listed.positions):
            return 0
        return int(np.argmax(listed.positions == position))

    def _read(self, position: int) -> Request:
        assert self._listed
        return request_at(self._listed.requests, int(self._listed.positions[position]))

    @property
    def _groups(self) -> Groups | None:
        return self._listed.groups if self._listed else None

    def status(self) -> str:
        if not (listed := self._listed):
            return ""
        noun = "row" if listed.choice.with_rounds else "request"
        size = text_layout.share_of(len(listed.positions), listed.total, noun)
        if listed.groups is None:
            return size
        return f"{units.count(len(listed.groups), 'group')} · {size}"

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "waterfall" or self.has_selection

    def repro_steps(self) -> ReproSteps:
        choice, query = self._choice, self.session.query
        if choice.by and not choice.opened:
            return ReproSteps("traces", query, ["--by", choice.by])
        keys = ["r"] if choice.with_rounds else []
        if choice.opened:
            letter = next(letter for letter, by in _GROUP_KEYS.items() if by == choice.by)
            keys += ["b", letter, f"Enter on row {choice.opened.cursor + 1}"]
        if choice.by_time:
            keys.append("o")
        if choice.opened or choice.by_time:
            return ReproSteps("", query, keys=", ".join(["3", *keys]))
        has_rounds = self._listed and self._listed.hidden_rounds
        return ReproSteps("traces", query.plus(f"-operation:{READ_ROUND}") if has_rounds else query)

    @property
    def has_selection(self) -> bool:
        return bool(self._list.count) and self._groups is None

    def selected(self) -> Mark:
        return request_mark(self._request(self._list.cursor))

    def add_view(self, export: Export) -> None:
        if not (listed := self._listed):
            return
        if listed.groups is None:
            export.request_lists.append((listed.requests, listed.positions))
        else:
            export.tables.append(describe.group_rows(listed.groups, listed.choice.by, self.naming))

    def view_state(self) -> dict[str, str]:
        choice = self._choice
        state = {name: "yes" for name in ("by_time", "with_rounds") if getattr(choice, name)}
        if self.has_selection:
            return state | {"at": str(self._request(self._list.cursor).places[0])}
        return state | {"by": choice.by}

    def restore(self, state: Mapping[str, str]) -> None:
        self._row_to_restore = self.row_named(state.get("at", ""))
        self._choice = Choice("by_time" in state, "with_rounds" in state)
        if state.get("by") in GROUPINGS:
            self._choose(self._choice._replace(by=state["by"]))

    def _draw_chart(self, width: int, height: int) -> list[Line]:
        if not self._charted or not (selection := self.moment.selection) or height < 3:
            return [Rule(chart.TITLE)]
        axis = axis_for(selection, width - chart.MARGIN)
        if not (grid := self.session.jobs.result("chart", _grid, self._charted, axis, height - 2)):
            return [Rule(chart.TITLE)]
        request = self._request(self._list.cursor) if self.has_selection else None
        cursor = grid.place_of(request.start_us, request.duration_ms) if request else None
        return chart.chart_lines(self._chart, grid, cursor)

    def _draw_heading(self, width: int, height: int) -> list[Line]:
        if not (listed := self._listed) or not self._list.count:
            return [Rule("Requests")]
        if (groups := listed.groups) is not None:
            by = listed.choice.by
            return [rows.group_title(groups, by), rows.group_heading(groups, by, width)]
        columns = rows.RequestColumns(self, listed, width)
        return [Rule("Requests", aside=LEGEND), columns.heading()]

    def _click_heading(self, x: int, y: int) -> None:
        if not self._listed:
            return
        width = self._heading.inner_width
        if self._groups is not None:
            order = rows.group_order_at(x, self._choice.by, width)
            self._choice = self._choice._replace(group_order=order)
            return
        columns = rows.RequestColumns(self, self._listed, width)
        column = text_layout.column_at([8, columns.node_cells, columns.time_cells], x)
        if column in (0, 2):
            self._choice = self._choice._replace(by_time=column == 2)
        else:
            self._choose(self._choice._replace(by="node" if column else "resource", opened=None))

    def _draw_row(self, position: int, width: int) -> list[Line]:
        assert self._listed
        if (groups := self._groups) is not None:
            return [rows.group_row(self, groups, position, self._listed.choice.by, width)]
        return [rows.RequestColumns(self, self._listed, width).row(self._request(position))]

    def _draw_breakdown(self, width: int, height: int) -> list[Line]:
        if not self._list.count or not self._listed:
            return []
        if (groups := self._groups) is not None:
            return rows.group_notes(groups, self._list.cursor, self._listed.choice.by, width)
        request = self._request(self._list.cursor)
        return breakdown_lines(request, self.note_on("request", request.rows[0]), width, height)

    def _choose(self, choice: Choice) -> None:
        """Change the grouping, as a step that Esc undoes."""
        by, opened = self._choice.by, self._choice.opened

        def undo() -> bool:
            chosen, self._choice = self._choice, self._choice._replace(by=by, opened=opened)
            return chosen != self._choice

        self._choice = choice
        self.shell.remember(undo)

    def _open(self) -> None:
        if not self._list.count or not self._listed or self._listed.choice != self._choice:
            return
        if (groups := self._groups) is None:
            self.shell.show_lines("One request", self._request(self._list.cursor).rows)
            return
        group = groups[self._list.cursor]
        name = describe.group_name(group, self._choice.by, self.naming)
        opened = OpenGroup(name, group.members, self._list.cursor)
        self._choose(self._choice._replace(opened=opened))

    def action_waterfall(self) -> None:
        self.shell.cover("Waterfall", self._request(self._list.cursor))

    def action_sort(self) -> None:
        if self._groups is None:
            self._choice = self._choice._replace(by_time=not self._choice.by_time)
            return
        now = self._choice.group_order or self._groups.order_by.replace("time", "name")
        following = ORDERS[(ORDERS.index(now) + 1) % len(ORDERS)]
        self._choice = self._choice._replace(group_order=following)

    def action_rounds(self) -> None:
        self._choice = self._choice._replace(with_rounds=not self._choice.with_rounds)

    def action_group(self) -> None:
        def choose(letter: str) -> None:
            if letter in (*_GROUP_KEYS, "-"):
                by = _GROUP_KEYS.get(letter, "")
                self._choose(self._choice._replace(by=by, opened=None, group_order=""))

        self.shell.ask(Prompt(_GROUP_QUESTION, hint=_GROUP_HINT, submitted=choose, one_key=True))
