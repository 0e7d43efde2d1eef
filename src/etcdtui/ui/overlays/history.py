"""The cluster's events as a list."""

from etcdtui.analysis.report import Report
from etcdtui.analysis.timeline import Event, events
from etcdtui.output.evidence import Exhibit
from etcdtui.ui import look
from etcdtui.ui.look import Line
from etcdtui.ui.overlays.listing import Listing
from etcdtui.ui.pane import Recipe
from etcdtui.ui.widgets.keys import key


class HistoryOverlay(Listing):
    TITLE = "History"
    BINDINGS = [key("enter", "open", "line", "the event's log line", shown_as="Enter")]
    _report: Report | None = None
    _all: list[Event] = []
    _events: list[Event] = []

    def update(self) -> None:
        report, selection = self.session.report, self.session.selection
        if report and selection:
            if report is not self._report:
                self._report, self._all = report, events(report)
            since_us, until_us = selection.time_range_us
            self._events = [event for event in self._all if since_us <= event.time_us <= until_us]
        self.list.chosen = self.action_open
        self.list.empty_text = (
            self.why_nothing(True) or "No start, stop, election or alarm at this time."
        )
        self.list.show(len(self._events))

    def draw_row(self, position: int, width: int) -> list[Line]:
        assert self._report
        event = self._events[position]
        names = self.node_names(self._report.records, 16 if width < 120 else 40)
        node = event.member.node
        name = event.member.name if node is None else names[node]
        return [
            [
                (f" {self.voice.clock(event.time_us, True, True)}  ", "dim"),
                (name.ljust(look.name_width(names)), "" if node is None else look.node_style(node)),
                (
                    f"  {event.text}",
                    {"election": "bold", "crash": "red", "alarm": "red"}.get(event.kind, ""),
                ),
            ]
        ]

    def status(self) -> str:
        return look.share_of(len(self._events), len(self._all), "event")

    def recipe(self) -> Recipe:
        return Recipe("", self.session.query, keys="h")

    def add_view(self, exhibit: Exhibit) -> None:
        rows = [[f"TIME ({self.voice.zone_name})", "NODE", "EVENT", "LINE"]]
        for event in self._events:
            time, place = (
                self.voice.clock(event.time_us, True, True),
                exhibit.records.place(event.row),
            )
            rows.append([time, event.member.name, event.text, str(place)])
        exhibit.tables.append(rows)

    def action_open(self) -> None:
        if self._events:
            self.shell.show_lines("One event", [self._events[self.list.cursor].row])
