"""The Logs pane: its parts, and its keys."""

from collections.abc import Mapping, Sequence

from textual.app import ComposeResult
from textual.containers import Horizontal

from etcdtui import units
from etcdtui.index.queries.matching import places_term
from etcdtui.index.queries.query import MAX_CHARS, Query, parse_query
from etcdtui.index.queries.selection import Selection
from etcdtui.index.storage.columns import Rows
from etcdtui.output.export import Export
from etcdtui.output.marks import Mark, record_mark
from etcdtui.ui import text_layout
from etcdtui.ui.frames import BOTTOM, TOP, WHOLE
from etcdtui.ui.pane import Pane, ReproSteps, Undo, as_advice
from etcdtui.ui.panes.logs.facets import Facets
from etcdtui.ui.panes.logs.finder import Finder
from etcdtui.ui.panes.logs.histogram import histogram_lines
from etcdtui.ui.panes.logs.preview import preview_lines
from etcdtui.ui.panes.logs.records import RecordList
from etcdtui.ui.session.session import Session
from etcdtui.ui.text_layout import DATE, Line
from etcdtui.ui.widgets.canvas import Canvas
from etcdtui.ui.widgets.keys import key
from etcdtui.ui.widgets.prompt import Prompt
from etcdtui.ui.widgets.timebar import TimeBar, time_terms

_NAMED_LINES = 60
_ROOM_FOR_FACETS_CELLS = 120
_MODES = ("is_folded", "is_side_by_side")


class LogsPane(Pane):
    BINDINGS = [
        key("w", "term('level>=warn', 'level')", "warn", "only warnings and worse, or all levels"),
        key(
            "R",
            "term('-is:routine')",
            "routine",
            "hide or show routine messages, known to be harmless",
        ),
        key("r", "mode('is_folded')", "fold", "fold repeats into one row with a count"),
        key("vertical_line", "mode('is_side_by_side')", "nodes", "the nodes side by side", "|"),
        key("F", "find", "find", "find text without filtering"),
        key("f", "facets", "facets", "show or hide the facets: levels, nodes and callers"),
        key("c", "app.cover('Callers')", "caller", "pick a caller by fuzzy search"),
        key("x", "context", "context", "this record among all the others, and back"),
        key("n", "next(1)", "next", "next match, or else next warning"),
        key("N", "next(-1)", help="previous match, or else previous warning"),
        key("t", "go_to_time", "time", "go to a time"),
        key("o", "term('-level:other')", help="hide or show other programs' lines"),
        key("W", "wrap", help="wrap long lines"),
    ]

    def __init__(self, title: str, session: Session) -> None:
        super().__init__(title, session)
        self._list, self._facets = RecordList(self), Facets(self, self.action_facets)
        self.main = self._list
        self._finder = Finder(self, self._list)
        self._titles = Canvas(self._list.draw_column_titles, "title")
        self._histogram = TimeBar(self, self._draw_histogram, "histogram", TOP)
        self._preview = Canvas(self._draw_preview, "preview", BOTTOM)
        self._wants_facets: bool | None = None  # None: if there is room

    def compose(self) -> ComposeResult:
        yield self._titles
        with Horizontal():
            yield self._list
            yield self._facets
        yield self._histogram
        yield self._preview

    def update(self) -> None:
        is_side_by_side, shown = self._list.is_side_by_side, self._wants_facets
        if shown is None:
            shown = self.screen.size.width >= _ROOM_FOR_FACETS_CELLS and not is_side_by_side
        if self._facets.display != shown:
            self._facets.display = shown
            self.screen.set_focus(self._facets if self._wants_facets else self._list)
        self._titles.set_rows(int(is_side_by_side))
        self._preview.set_class(not is_side_by_side, "beside")
        is_beside = self.screen.has_class("wide") and self._preview.has_class("beside")
        self._preview.frame, self._histogram.frame = (WHOLE, WHOLE) if is_beside else (BOTTOM, TOP)
        self._histogram.set_rows(3 + is_beside)
        selection = self.moment.selection
        terms = selection.query.simple_terms if selection else []
        text_terms = [term for term in terms if term.name == "text" and not term.negated]
        words = [word for term in text_terms for word in term.values if word]
        self._list.text_view.seek([self._finder.text] if self._finder.text else words)
        self._list.empty_text = self._why_empty()
        self._list.update()
        self._finder.update()
        if selection and shown:
            self._facets.update(selection)

    def forget_rows(self) -> None:
        self._list.listed, self._list.held_row, self._list.detours = None, None, []
        self._list.record.cache_clear()
        self._list.show(0)

    def _why_empty(self) -> str:
        selection, session = self.moment.selection, self.session
        if not selection:
            return self.why_nothing(False)
        if waiting := self.why_nothing(selection.query.needs_requests):
            return waiting
        if selection.searched < 1:
            return "Searching…"
        if len(selection.rows):
            return "These nodes have no such record. ← and → show the others."
        matcher = session.selector.matcher
        return as_advice(session.jobs.result("why", Selection.why_empty, selection, matcher))

    def status(self) -> str:
        if not (listed := self._list.listed):
            return ""
        total, shown = len(listed.records.order), len(listed.all_rows)
        size, elsewhere = units.count(total, "record"), ""
        if listed.shape.nodes is not None and not listed.shape.detour:
            elsewhere, shown = f"{shown:,} here", len(listed.selection.rows)
        if listed.selection.query.terms or shown != total:
            size = f"{shown:,} of {size}"
        state = self._list.detours[-1].title if self._list.detours else ""
        if self.moment.is_following and not state:
            state = "FOLLOWING" if self._list.is_live else "PAUSED (G follows)"
        folded = f" in {units.count(len(listed.rows), 'row')}" if listed.repeats else ""
        return " · ".join(filter(None, [self._finder.status(), state, elsewhere, size + folded]))

    def repro_steps(self) -> ReproSteps:
        if not self._list.detours:
            return super().repro_steps()
        rows, records = self._list.detours[-1].rows, self._list.records
        if rows is None or not len(rows):
            return ReproSteps("logs", Query())
        if len(rows) <= _NAMED_LINES and len(term := places_term(records, rows)) < MAX_CHARS:
            streams = (records.streams[at] for at in records.stream[rows])
            has_witness = any(stream.file.log.is_witness for stream in streams)
            return ReproSteps("logs", parse_query(term), ["--witnesses"] if has_witness else [])
        # Too many to name, so give the time that holds them.
        first_us, last_us = records.time_us[rows[[0, -1]]].tolist()
        return ReproSteps("logs", parse_query(time_terms((first_us, last_us), records.span_us)))

    def take_detour(self, title: str, rows: Sequence[int] | Rows) -> Undo:
        self.last_focus = None
        return self._list.take_detour(title, rows)

    def leave_detours(self) -> None:
        if self._list.detours:
            self._list.leave(self._list.detours[0])

    @property
    def has_selection(self) -> bool:
        return self._list.row is not None

    def selected(self) -> Mark:
        return record_mark(self._list.records, self._list.row or 0, self.naming)

    def add_view(self, export: Export) -> None:
        if self._list.listed:
            export.row_lists.append(self._list.listed.all_rows)

    def view_state(self) -> dict[str, str]:
        state = {mode: "yes" for mode in _MODES if getattr(self._list, mode)}
        row = self._list.row
        return state if row is None else state | {"at": str(self._list.records.place(row))}

    def restore(self, state: Mapping[str, str]) -> None:
        for mode in state.keys() & _MODES:
            self.action_mode(mode)
        self._list.held_row, self._list.listed = self.row_named(state.get("at", "")), None
        self._list.count = 0

    def _draw_histogram(self, width: int, height: int) -> list[Line]:
        if not (listed := self._list.listed) or not listed.records.size:
            return []
        return histogram_lines(self._histogram, listed.selection, width)

    def _draw_preview(self, width: int, height: int) -> list[Line]:
        if (row := self._list.row) is None:
            return [text_layout.Rule()]
        records, record = self._list.records, self._list.record(row)
        file, line = records.place(row)
        when = self.naming.clock(int(records.time_us[row]), date=True)[DATE]
        if (repeats := self._list.repeats) is not None:
            last = self.naming.clock(int(records.time_us[repeats[-1]]), date=True)
            when = f"×{len(repeats):,} until {last}"
        title = " · ".join(filter(None, [f"{file.rpartition('/')[2]}:{line}", when, record.caller]))
        return preview_lines(title, record, self.note_on("record", row), self.naming, width, height)

    def action_facets(self) -> None:
        self._wants_facets = not self._facets.display

    def action_mode(self, mode: str) -> None:
        def turn_off() -> bool:
            was_on: bool = getattr(self._list, mode)
            setattr(self._list, mode, False)
            return was_on

        if not turn_off():
            setattr(self._list, mode, True)
            self.shell.remember(turn_off)

    def action_wrap(self) -> None:
        view = self._list.text_view
        view.is_wrapped, view.scrolled = not view.is_wrapped, 0

    def action_context(self) -> None:
        if self._list.detours and self._list.detours[-1].rows is None:
            self._list.leave(self._list.detours[-1])
        elif self.has_selection:
            self.shell.remember(self._list.take_detour("In context", None))

    def action_find(self) -> None:
        self.shell.ask(self._finder.prompt())

    def action_next(self, direction: int) -> None:
        (self._finder.step if self._finder.text else self._list.go_to_warning)(direction)

    def action_go_to_time(self) -> None:
        hint = f"15:16:30 or 2026-09-18T15:16 ({self.naming.zone_name})"
        self.shell.ask(Prompt("Go to", hint=hint, submitted=self._list.go_to_time))
