"""The lines around every pane: tabs, the query, a notice, and the keys that work now."""

from textual import events
from textual.app import App
from textual.binding import Binding

from etcdtui import units
from etcdtui.index.queries.explain import has_time_of_day
from etcdtui.sources.events import Trouble
from etcdtui.ui import text_layout
from etcdtui.ui.navigation import Navigator
from etcdtui.ui.notebook import Notebook
from etcdtui.ui.query_box import QueryBox
from etcdtui.ui.registry import TABS
from etcdtui.ui.session.session import Session
from etcdtui.ui.text_layout import DATE, Line
from etcdtui.ui.widgets.canvas import Canvas
from etcdtui.ui.widgets.prompt import Prompt

_ALWAYS_OFFERED = ("more", "help", "quit")


def _progress(label: str, share: float | None) -> Line:
    return [(f"{label}… " if share is None else f"{label} {share:3.0%} ", "bold")]


def _cells(binding: Binding) -> int:
    return len(binding.key_display or "") + len(binding.description) + 3


class Bars:
    def __init__(
        self, app: App[None], session: Session, panes: Navigator, box: QueryBox, notebook: Notebook
    ) -> None:
        self._app, self._session, self._navigator = app, session, panes
        self._query_box, self._notebook = box, notebook
        self.prompt: Prompt | None = None
        self.message: Line = []
        self._told: set[str] = set()
        self._offered: list[Binding] = []  # in the footer as it was last drawn
        self.tabs, self.query = Canvas(self._draw_tabs, "tabs"), Canvas(self._draw_query, "query")
        self.keys = Canvas(self._draw_keys, "keys")
        self.notice = Canvas(lambda width, height: [self._notice()], "notice")
        self.tabs.clicked, self.keys.clicked = self._click_tab, self._click_key
        self.query.clicked = lambda x, y: self._press("slash")

    def repaint(self) -> None:
        self.notice.set_rows(1 if self._notice() else 0)
        for line in (self.tabs, self.query, self.notice, self.keys):
            line.repaint()

    def say(self, message: str, bad: bool = False) -> None:
        self.message = [(f" {message}", "bold red" if bad else "bold")]

    def tell_of_sources(self) -> None:
        """Say each new problem with a source once, unless another message is showing."""
        for notice in [] if self._session.moment.is_loading else self._session.loader.notices():
            if not notice.trouble.is_routine and (topic := notice.topic) not in self._told:
                self._told.add(topic)
                if not self.message:
                    name = f"{notice.path.rpartition('/')[2]}: " if notice.path else ""
                    is_bad = notice.trouble != Trouble.NOTE
                    self.say(f"{name}{notice.text} (i for sources)", is_bad)

    def _press(self, key: str) -> None:
        if not self.prompt:
            self._app.post_message(events.Key(key, None))

    def _click_tab(self, x: int, y: int) -> None:
        if (at := text_layout.column_at([len(title) + 4 for title in TABS], x)) is not None:
            self._press(str(at + 1))

    def _click_key(self, x: int, y: int) -> None:
        if (at := text_layout.column_at(list(map(_cells, self._offered)), x)) is not None:
            self._press(self._offered[at].key)

    def _state(self, brief: bool) -> Line:
        loader, moment = self._session.loader, self._session.moment
        if moment.is_loading or not moment.selection:
            return _progress("Reading", loader.fraction)
        if moment.selection.searched < 1:
            return _progress("Searching", moment.selection.searched)
        if not moment.report:
            return _progress("Analysing", moment.analysed)
        kinds = [notice.trouble for notice in loader.notices()]
        if troubles := sum(not kind.is_routine and kind != Trouble.NOTE for kind in kinds):
            return [(f"{units.count(troubles, 'problem')} (i) ", "bold red")]
        records = moment.selection.records
        parts = [
            units.count(len(records.nodes), "node"),
            "live" if moment.is_following else "",
            "" if brief else units.count(len(records.order), "record"),
        ]
        return [(f"{' · '.join(filter(None, parts))} ", "dim")]

    def _draw_tabs(self, width: int, height: int) -> list[Line]:
        tabs = [
            (f" {number} {title} ", "bold reverse" if title == self._navigator.tab else "")
            for number, title in enumerate(TABS, 1)
        ]
        return [text_layout.ends(tabs, self._state(brief=width < 100), width)]

    def _date_taken(self) -> str:
        selection = self._session.moment.selection
        if not selection or not has_time_of_day(selection.query):
            return ""
        since_us, until_us = selection.time_range_us
        return f" on {self._session.naming.clock(since_us or until_us, date=True)[DATE]}"

    def _draw_query(self, width: int, height: int) -> list[Line]:
        marks, text, date = self._notebook.marks, self._query_box.text, self._date_taken()
        marked = f"{len(marks)} marked" if marks else ""
        status = " · ".join(filter(None, [marked, self._navigator.pane.status()]))
        if self.prompt:
            line = [*self.prompt.line(width), (date if self.prompt.label == "/" else "", "dim")]
        elif text:
            shown = text_layout.fit(text, width - len(status) - len(date) - 6).rstrip()
            line = [(" / ", "bold"), (shown, ""), (date, "dim")]
        else:
            line = [(" / ", "bold"), ("filter", "dim")]
        return [text_layout.ends(line, [(f"{status} ", "")], width)]

    def _notice(self) -> Line:
        """Return what was last said, or else why the query is wrong."""
        error = self._session.selector.error
        if self.prompt and (self.prompt.label != "/" or self.prompt.offers):
            return self.message  # the prompt isn't the query's, or a term may yet be completed
        return self.message or ([(f" {error}", "bold red")] if error else [])

    def _draw_keys(self, width: int, height: int) -> list[Line]:
        self._offered = []
        if self.prompt:
            return [self.prompt.offers_line()]
        self._offered = self._keys_that_fit(width)
        pairs = ((f" {each.key_display} ", f"{each.description} ") for each in self._offered)
        return [[span for name, label in pairs for span in ((name, "bold"), (label, "dim"))]]

    def _keys_that_fit(self, width: int) -> list[Binding]:
        """Return the footer's keys: as many as fit, the focused widget's first, then help, quit."""
        by_label: dict[str, Binding] = {}
        for _, binding, enabled, _ in self._app.screen.active_bindings.values():
            if binding.show and enabled:
                by_label.setdefault(binding.description, binding)
        always = [by_label.pop(label) for label in _ALWAYS_OFFERED if label in by_label]
        if self._navigator.covers and "back" in by_label:
            always.insert(0, by_label.pop("back"))
        offered, room = [], width - sum(map(_cells, always))
        for binding in by_label.values():
            if (room := room - _cells(binding)) >= 0:
                offered.append(binding)
        return [*offered, *always]
