"""The Overview pane: its parts, and how they share the screen."""

from collections.abc import Mapping
from functools import lru_cache

from textual.app import ComposeResult
from textual.containers import Container, Vertical

from etcdtui import units
from etcdtui.output import describe, record_text
from etcdtui.output.export import Export
from etcdtui.output.marks import Mark, event_mark, finding_mark
from etcdtui.report.analyst import Report
from etcdtui.report.verdict import verdict
from etcdtui.ui import text_layout
from etcdtui.ui.frames import BOTTOM, TOP, WHOLE
from etcdtui.ui.pane import Pane
from etcdtui.ui.panes.overview.detail import finding_detail, notes_detail
from etcdtui.ui.panes.overview.findings import FindingList
from etcdtui.ui.panes.overview.lanes import MOST_ROWS_A_LANE, Lanes
from etcdtui.ui.panes.overview.names import briefly
from etcdtui.ui.session.session import Session
from etcdtui.ui.text_layout import FROM_HOUR, Line
from etcdtui.ui.widgets.canvas import Canvas
from etcdtui.ui.widgets.events import EventList
from etcdtui.ui.widgets.keys import key
from etcdtui.ui.widgets.table import table_lines

_PREVIEW_RECORDS = 8
_VERDICT_ROWS = 3
_LEAST_DETAIL_ROWS = 6  # with its two edges
_MOST_DETAIL_ROWS = 16
_HISTORY_BESIDE_CELLS = 150
_LEAST_HISTORY_ROWS = 5
# The columns of the nodes table that give way on a narrow screen, in that order.
_SPARE_COLUMNS = ("IN USE", "TO", "FROM", "RECORDS", "STARTS", "SPAN", "DB", "VERSION", "WARN")


class OverviewPane(Pane):
    COMMAND = "report"
    BINDINGS = [key("h", "history", "history", "who led when, starts, stops and alarms, as a list")]

    def __init__(self, title: str, session: Session) -> None:
        super().__init__(title, session)
        self._list, self._lanes = FindingList(self), Lanes(self)
        self.main = self._list
        self._events = EventList(self, "events")
        self._title = Canvas(self._draw_title, "title", TOP)
        self._title.title_of = self._list
        self._detail = Canvas(self._draw_detail, "finding", BOTTOM)
        self._story = Container(Vertical(self._title, self._list, self._detail), self._events)
        self._verdict = Canvas(lambda width, _: self._first_lines(width), "verdict")
        self._node_table = Canvas(self._draw_nodes, "nodes", WHOLE)
        self._sentences = lru_cache(maxsize=1)(verdict)
        self._longest_detail = lru_cache(maxsize=1)(self._measure_details)

    def compose(self) -> ComposeResult:
        yield from (self._verdict, self._story, self._lanes, self._node_table)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "history" or self.screen.focused is not self._lanes  # h moves left there

    def update(self) -> None:
        self._lanes.report = report = self.session.scoped_report
        self._list.empty_text = self.why_nothing(True)
        if report and not report.scope.is_everything:
            self._list.empty_text = "No finding matches the query. Esc undoes."
        elif report and not self._list.empty_text:
            self._list.empty_text = "None. 3 shows the slow requests, and 6 the database's trends."
        self._list.update(report)
        self._share_the_screen(len(report.nodes) if report else 0)
        if self._events.display:
            self._events.update()

    def forget_rows(self) -> None:
        self._events.forget_rows()

    def _share_the_screen(self, nodes: int) -> None:
        """Give rows to the findings first, and then to the table, the lanes and the history."""
        width, height = self.screen.size
        first_rows = len(self._first_lines(width))
        room = height - 3 - first_rows
        lanes = min(self._lanes.rows_for(1), max(4, room // 2)) if room > 12 else 0
        room -= lanes
        is_beside = width >= _HISTORY_BESIDE_CELLS
        listed = 1 + (self._list.count or 3)
        detail = self._detail_rows(width - width * 2 // 5 if is_beside else width)
        detail = min(detail, max(room - listed, min(_LEAST_DETAIL_ROWS, room - 3)))
        spare = max(0, room - listed - detail)
        table = nodes + 3 if 0 < nodes <= spare - 3 else 0
        spare -= table
        if nodes and lanes == self._lanes.rows_for(1):
            taller = min(MOST_ROWS_A_LANE - 1, spare // (1 if is_beside else 2) // nodes)
            lanes += taller * nodes
            room -= taller * nodes
            spare -= taller * nodes
        history = spare if spare >= _LEAST_HISTORY_ROWS and nodes and not is_beside else 0
        self._verdict.set_rows(first_rows)
        self._detail.set_rows(max(1, detail + (spare - history) * bool(self._list.count)))
        self._lanes.set_rows(lanes)
        self._node_table.set_rows(table)
        self._story.set_class(is_beside, "beside")
        self._events.set_rows(max(0, room - table) if is_beside and nodes else history)

    def _detail_rows(self, width: int) -> int:
        """Return the rows that the longest finding wants, so that nothing moves with the cursor."""
        report = self._list.report
        if not report or not report.findings:
            return 1
        return 1 + self._longest_detail(report, width)

    def _measure_details(self, report: Report, width: int) -> int:
        size = (width - 2, _MOST_DETAIL_ROWS)
        first = report.findings[:_MOST_DETAIL_ROWS]
        return max(len(finding_detail(f, "", report.records, self.naming, size)) for f in first)

    def _draw_title(self, width: int, height: int) -> list[Line]:
        findings = self._list.report.findings if self._list.report else []
        has_steps = any(each.is_incident and not each.is_over for each in findings)
        aside = [("d", "bold"), (" shows the steps", "dim")] if has_steps else []
        return [text_layout.Rule("Findings", aside=aside)]

    def _draw_detail(self, width: int, height: int) -> list[Line]:
        report, finding = self._list.report, self._list.finding
        if not report or not self._list.count:
            return []
        if not finding:
            return notes_detail(self._list.notes, report.records)
        note = self.note_on("finding", finding.rows[0], finding.title)
        return finding_detail(finding, note, report.records, self.naming, (width, height))

    def _first_lines(self, width: int) -> list[Line]:
        """Return the verdict, with its first sentence in bold, and then what was not read."""
        if not (report := self._list.report):
            return self._latest_records(width)
        said, *unread = (briefly(each, report.records) for each in self._sentences(report))
        lines, bold_chars = [], len(said.partition(". ")[0]) + 2
        for line in text_layout.wrapped(said, width):
            text = line[0][0]
            lines.append([(text[: max(0, bold_chars)], "bold"), (text[max(0, bold_chars) :], "")])
            bold_chars -= len(text)
        lines += (line for each in unread for line in text_layout.wrapped(each, width, "yellow"))
        return text_layout.clipped(lines, max(_VERDICT_ROWS, self.screen.size.height // 5))

    def _latest_records(self, width: int) -> list[Line]:
        """Return the latest warnings, or else records, to read until there is a diagnosis."""
        if not (selection := self.moment.selection) or not len(selection.rows):
            return []
        warned = len(selection.warnings) > 0
        rows = (selection.warnings if warned else selection.rows)[-_PREVIEW_RECORDS:]
        title = f"The latest {'warnings' if warned else 'records'} read so far"
        lines = record_text.lines(selection.records, rows, self.naming)
        return [text_layout.Rule(title), *([(f" {line[FROM_HOUR]}", "")] for line in lines)]

    def status(self) -> str:
        if not (report := self.moment.report):
            return ""
        shown = len(self._list.report.findings) if self._list.report else 0
        return text_layout.share_of(shown, max(shown, len(report.findings)), "finding")

    @property
    def has_selection(self) -> bool:
        is_in_history = self.screen.focused is self._events
        return bool(self._events.count if is_in_history else self._list.finding)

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
        self._list.go_to(state.get("finding", ""))

    def _draw_nodes(self, width: int, height: int) -> list[Line]:
        if not (report := self._list.report) or not report.nodes:
            return []
        cells = [
            describe.node_cells(node, self.naming)
            | {"SPAN": units.duration((node.last_us - node.first_us) / 1000)}
            for node in report.nodes
        ]
        numbers = {node.name: node.node for node in report.nodes}
        rows = table_lines(describe.filled_columns(cells), numbers, _SPARE_COLUMNS, width)
        return [text_layout.Rule("Nodes"), *rows]

    def action_history(self) -> None:
        self.shell.cover("History")
