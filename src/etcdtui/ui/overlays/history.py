"""The history on the whole screen."""

from etcdtui import units
from etcdtui.output.export import Export
from etcdtui.output.marks import Mark, event_mark
from etcdtui.ui.overlays.listing import Listing
from etcdtui.ui.pane import ReproSteps
from etcdtui.ui.session.session import Session
from etcdtui.ui.text_layout import DATE
from etcdtui.ui.widgets.events import EventList


class HistoryOverlay(Listing):
    def __init__(self, title: str, session: Session) -> None:
        super().__init__(title, session)
        self.main = self.list = self._events = EventList(self)

    def update(self) -> None:
        self._events.update()
        if events := self._events.events:
            date = self.naming.clock(events[self.list.cursor].time_us, date=True)[DATE]
            self.heading = f"History · {date} {self.naming.zone_name}"

    def forget_rows(self) -> None:
        self._events.forget_rows()

    def status(self) -> str:
        return units.count(self.list.count, "event")

    def repro_steps(self) -> ReproSteps:
        return ReproSteps("", self.session.query, keys="h")

    @property
    def has_selection(self) -> bool:
        return bool(self.list.count)

    def selected(self) -> Mark:
        return event_mark(self._events.events[self.list.cursor])

    def add_view(self, export: Export) -> None:
        rows = [[f"TIME ({self.naming.zone_name})", "NODE", "EVENT", "LINE"]]
        for event in self._events.events:
            time = self.naming.clock(event.time_us, True, True)
            rows.append([time, event.member.name, event.text, str(export.records.place(event.row))])
        export.tables.append(rows)
