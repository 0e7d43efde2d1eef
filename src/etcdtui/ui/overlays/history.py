"""The cluster's events as a list."""

from etcdtui.analysis.report import Report
from etcdtui.analysis.timeline import Event, events
from etcdtui.output import text
from etcdtui.output.evidence import Exhibit
from etcdtui.ui import look
from etcdtui.ui.look import Line
from etcdtui.ui.overlays.listing import Listing
from etcdtui.ui.widgets.keys import key


class HistoryOverlay(Listing):
    TITLE = "History"
    COMMAND = "report"
    BINDINGS = [key("enter", "open", "line", shown_as="Enter")]
    _report: Report | None = None
    _events: list[Event] = []

    def update(self) -> None:
        if (report := self.session.report) and report is not self._report:
            self._report, self._events = report, events(report)
        self.list.empty_text = (
            self.why_nothing(True) or "No start, stop, election or alarm in these logs."
        )
        self.list.show(len(self._events))

    def draw_row(self, position: int, width: int) -> list[Line]:
        event, names = self._events[position], self.node_names(16 if width < 120 else 40)
        node = event.member.node
        name = event.member.name if node is None else names[node]
        return [
            [
                (f" {self.voice.clock(event.time_us, True, True)}  ", "dim"),
                (name.ljust(max(map(len, names))), "" if node is None else look.node_style(node)),
                (
                    f"  {event.text}",
                    {"election": "bold", "crash": "red", "alarm": "red"}.get(event.kind, ""),
                ),
            ]
        ]

    def add_view(self, exhibit: Exhibit) -> None:
        if self._report:
            exhibit.tables.append(text.history_rows(self._report, self.voice, (0, 2**62)))

    def action_open(self) -> None:
        if self._events:
            self.shell.show_lines("One event", [self._events[self.list.cursor].row])
