"""The Overview pane: its parts, and how they share the screen."""

from collections.abc import Mapping
from functools import lru_cache

from textual.app import ComposeResult
from textual.containers import Container
from textual.widget import Widget

from etcdtui import units
from etcdtui.output import describe, record_text, text
from etcdtui.output.export import Export
from etcdtui.output.marks import Mark, event_mark, finding_mark
from etcdtui.report.verdict import verdict
from etcdtui.ui import text_layout, theme
from etcdtui.ui.pane import Pane, ReproSteps
from etcdtui.ui.panes.overview.findings import FindingList
from etcdtui.ui.panes.overview.lanes import MOST_ROWS_A_LANE, Lanes
from etcdtui.ui.session.session import Session
from etcdtui.ui.text_layout import Line
from etcdtui.ui.widgets.canvas import Canvas
from etcdtui.ui.widgets.events import EventList
from etcdtui.ui.widgets.keys import key

_PREVIEW_RECORDS = 8
_LEAST_FINDING_ROWS = 10
_HISTORY_BESIDE_CELLS = 150
_LEAST_HISTORY_ROWS = 5
# The columns of the nodes table that give way on a narrow screen, in that order.
_SPARE_COLUMNS = ("IN USE", "TO", "FROM", "RECORDS", "STARTS", "SPAN", "DB", "VERSION", "WARN")


class OverviewPane(Pane):
    BINDINGS = [key("h", "history", "history", "who led when, starts, stops and alarms, as a list")]

    def __init__(self, title: str, session: Session) -> None:
        super().__init__(title, session)
        self._list, self._lanes = FindingList(self), Lanes(self)
        self._events = EventList(self, "events")
        self._story = Container(self._list, self._events)
        self._verdict = Canvas(lambda width, _: self._first_lines(width), "verdict")
        self._node_table = Canvas(self._draw_nodes, "nodes")
        self._sentences = lru_cache(maxsize=1)(verdict)

    def compose(self) -> ComposeResult:
        yield from (self._verdict, self._story, self._lanes, self._node_table)

    @property
    def main(self) -> Widget:
        return self._list

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "history" or self.screen.focused is not self._lanes  # where h is left

    def update(self) -> None:
        self._lanes.report = report = self.session.scoped_report
        self._list.empty_text = self.why_nothing(True)
        if report and not report.scope.is_everything:
            self._list.empty_text = "No finding matches the query. Esc undoes."
        self._list.update(report)
        self._share_the_screen(len(report.nodes) if report else 0)
        if self._events.display:
            self._events.update()

    def forget_rows(self) -> None:
        self._events.forget_rows()

    def _share_the_screen(self, nodes: int) -> None:
        """The findings come first. Spare rows go to the table, the lanes and the history."""
        width, height = self.screen.size
        self._verdict.set_rows(first_rows := len(self._first_lines(width)))
        room = height - 3 - first_rows
        lanes = min(self._lanes.rows_for(1), max(4, room // 2)) if room > 8 else 0
        table = nodes + 1 + (room >= 26) if nodes else 0
        is_beside = width >= _HISTORY_BESIDE_CELLS
        list_cells = width - width * 2 // 5 if is_beside else width
        wanted = self._list.rows_wanted(list_cells, room - lanes - table)
        if room - lanes - table < min(wanted, _LEAST_FINDING_ROWS):
            table = 0
        spare = room - lanes - table - wanted
        if lanes == self._lanes.rows_for(1) and nodes:
            taller = min(MOST_ROWS_A_LANE - 1, max(0, spare) // (1 if is_beside else 2) // nodes)
            lanes, spare = lanes + taller * nodes, spare - taller * nodes
        self._lanes.set_rows(lanes)
        self._node_table.set_rows(table)
        self._story.set_class(is_beside, "beside")
        history = (
            room - lanes - table if is_beside else spare if spare >= _LEAST_HISTORY_ROWS else 0
        )
        self._events.set_rows(max(0, history) if nodes else 0)

    def _first_lines(self, width: int) -> list[Line]:
        if not (report := self._list.report):
            return self._latest_records(width)
        said = filter(None, self._sentences(report))
        lines = [line for each in said for line in text_layout.wrapped(each, width, "bold")]
        return text_layout.clipped(lines, max(2, self.screen.size.height // 3))

    def _latest_records(self, width: int) -> list[Line]:
        """Something to read until there is a diagnosis: warnings, if there are any yet."""
        if not (selection := self.moment.selection) or not len(selection.rows):
            return []
        warned = len(selection.warnings) > 0
        rows = (selection.warnings if warned else selection.rows)[-_PREVIEW_RECORDS:]
        title = f"The latest {'warnings' if warned else 'records'} read so far"
        lines = record_text.lines(selection.records, rows, self.naming)
        return [text_layout.rule(title, width), *([(f" {line[11:]}", "")] for line in lines)]

    def status(self) -> str:
        if not (report := self.moment.report):
            return ""
        return text_layout.share_of(
            self._list.count, max(self._list.count, len(report.findings)), "finding"
        )

    def repro_steps(self) -> ReproSteps:
        return ReproSteps("report", self.session.query)

    @property
    def has_selection(self) -> bool:
        return bool((self._events if self.screen.focused is self._events else self._list).count)

    def selected(self) -> Mark:
        if self.screen.focused is self._events or not (finding := self._list.finding):
            return event_mark(self._events.events[self._events.cursor])
        return finding_mark(finding)

    def add_view(self, export: Export) -> None:
        if report := self._list.report:
            export.report, export.findings = report, report.findings
            export.marks = list(self.shell.marks.values())

    def view_state(self) -> dict[str, str]:
        return {"finding": finding.title} if (finding := self._list.finding) else {}

    def restore(self, state: Mapping[str, str]) -> None:
        titles = [each.title for each in self.moment.report.findings] if self.moment.report else []
        self._list.cursor = titles.index(state["finding"]) if state.get("finding") in titles else 0

    def _draw_nodes(self, width: int, height: int) -> list[Line]:
        if not (report := self._list.report):
            return []
        names = self.node_names(report.records, 12 if width < 120 else 44)
        rows = (
            [[*describe.node_cells(report.nodes[0], self.naming), "SPAN"]] if report.nodes else [[]]
        )
        for node in report.nodes:
            span = units.duration((node.last_us - node.first_us) / 1000)
            rows.append(
                [
                    names[node.node],
                    *[c or "-" for c in describe.node_cells(node, self.naming).values()][1:],
                    span,
                ]
            )
        for spare in _SPARE_COLUMNS:
            if max(map(len, text.table(rows))) < width:
                break
            at = rows[0].index(spare)
            rows = [row[:at] + row[at + 1 :] for row in rows]
        heading, *body = text.table(rows)
        lines = [text_layout.rule("Nodes", width)] if height > len(rows) else []
        lines.append([(f" {heading}", "bold")])
        for node, line in zip(report.nodes, body, strict=True):
            name = names[node.node]
            lines.append([(f" {name}", theme.node_style(node.node)), (line[len(name) :], "")])
        return lines

    def action_history(self) -> None:
        self.shell.cover("History")
