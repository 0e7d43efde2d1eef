"""The cluster's events as a list."""

from etcdtui.output import describe
from etcdtui.report.analyst import Report
from etcdtui.report.history import HistoryEvent, events
from etcdtui.ui import text_layout, theme
from etcdtui.ui.frames import WHOLE
from etcdtui.ui.pane import Pane
from etcdtui.ui.text_layout import Line
from etcdtui.ui.widgets.keys import key
from etcdtui.ui.widgets.rowlist import RowList

_STYLES = {"election": "bold", "crash": "red", "alarm": "red", "fault": "bold"}


def _history(report: Report) -> tuple[Report, list[HistoryEvent]]:
    return report, events(report)


class EventList(RowList):
    BINDINGS = [key("enter", "open", "line", "the event's log line", "Enter")]
    place = "in the history"

    def __init__(self, pane: Pane, id: str | None = None) -> None:
        super().__init__(self._draw_event, id, WHOLE if id else None)
        self._pane, self.chosen = pane, self.action_open
        self._report: Report | None = None
        self.events: list[HistoryEvent] = []

    def update(self) -> None:
        session = self._pane.session
        report = session.scoped_report
        if report and (history := session.jobs.result("history", _history, report)):
            self._report, self.events = history
        nothing = "No start, stop, election or alarm at this time." if self._report else ""
        self.empty_text = self._pane.why_nothing(True) or nothing
        self.show(len(self.events))

    def forget_rows(self) -> None:
        self.events = []
        self.show(0)

    def draw(self, width: int, height: int) -> list[Line]:
        if not self.id:
            return super().draw(width, height)
        lines = super().draw(width, height - 1)  # as a part of the Overview, it needs a title
        self._shown.insert(0, self.top)
        return [text_layout.Rule("History", aside=[("h for all of it", "dim")]), *lines]

    def _draw_event(self, position: int, width: int) -> list[Line]:
        assert self._report
        pane, event, records = self._pane, self.events[position], self._report.records
        names = pane.node_names(records, 10 if self.screen.size.width < 120 else 20)
        node = event.member.node
        span_us = (self.events[0].time_us, self.events[-1].time_us)
        time = pane.time_text(event.time_us, span_us, width)
        if describe.is_file_time(records, event.row, event.time_us, event.time_us):
            time += " (file time)"
        cells = text_layout.name_width(names, len("cluster"))
        name = event.member.name if node is None else names[node]
        head = [
            pane.mark_sign("event", event.row, event.text),
            (f"{time} ", "dim"),
            (name.ljust(cells), "" if node is None else theme.node_style(node)),
        ]
        indent = text_layout.width_of(head)
        style = _STYLES.get(event.kind, "")
        lines = text_layout.wrapped(event.text[:600], width - indent, style)
        return text_layout.across(head, text_layout.clipped(lines, 3))

    def action_open(self) -> None:
        if self.events:
            self._pane.shell.show_lines("One event", [self.events[self.cursor].row])
