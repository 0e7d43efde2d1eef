"""The shell around the panes: it gives each key to its owner, and does what panes ask."""

from collections.abc import Mapping, Sequence
from datetime import UTC
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from textual import events
from textual.app import App, ComposeResult
from textual.dom import DOMNode
from textual.message import Message
from textual.widget import Widget

from etcdtui import units
from etcdtui.index.queries.query import TIME_TERMS, Query
from etcdtui.index.storage.columns import Rows
from etcdtui.output.marks import Mark
from etcdtui.ui.bars import Bars
from etcdtui.ui.exporter import Exporter
from etcdtui.ui.navigation import Navigator
from etcdtui.ui.notebook import Notebook
from etcdtui.ui.pane import Pane, Undo
from etcdtui.ui.query_box import QueryBox
from etcdtui.ui.registry import TABS
from etcdtui.ui.session.session import Session
from etcdtui.ui.widgets.keys import key
from etcdtui.ui.widgets.prompt import Prompt
from etcdtui.ui.widgets.timebar import time_terms

if TYPE_CHECKING:
    from etcdtui.ui.panes.logs.pane import LogsPane

_FIRST_FRAME_S = 0.1
_PROGRESS_S = 0.5


class Changed(Message):
    """Tells the app that the session has a new result."""

    def can_replace(self, message: Message) -> bool:
        return isinstance(message, Changed)


class Explorer(App[None], inherit_bindings=False):
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = None
    VERTICAL_BREAKPOINTS = [(0, "short"), (36, "tall")]
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (200, "wide")]
    BINDINGS = [
        key("slash", "query", help="edit the query, which applies to every pane", shown_as="/"),
        key("escape,u", "back", "back", "undo one step (u is quicker in tmux)", "Esc"),
        key("tab", "focus_step(1)", "focus", "the next part of the pane", "Tab"),
        key("shift+tab", "focus_step(-1)"),
        key("e", "note", "note", "write a note on a record, request, finding or event"),
        key("s", "save(False)", "save", "export the marks or the selection: Markdown, JSON or log"),
        key("S", "save(True)", help="export the whole view; on Overview, a Markdown postmortem"),
        key("I", "save(False, True)", help="save the investigation: logs, query, marks and notes"),
        key("m", "mark", "mark", "mark a record, request, finding or event"),
        key("M", "unmark", help="unmark all that have no note"),
        key("apostrophe", "cover('Marks')", help="list the marks and notes", shown_as="'"),
        key(
            "y", "copy", "copy", "copy the marks or the selection as Markdown, or a step's command"
        ),
        key("i", "cover('Sources')", help="sources: what was read, and what wasn't"),
        key("Z", "zone", help="UTC or local time"),
        *(key(str(n), f"tab('{title}')", help=f"go to {title}") for n, title in enumerate(TABS, 1)),
        key("colon", "cover('Actions')", "more", "find any action by name", ":"),
        key("question_mark,f1", "cover('Help')", "help", "help: the keys and the query", "?"),
        key("q,ctrl+c", "leave", "quit", "quit"),
        key("ctrl+z", "suspend_process"),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"
        self.session = session
        self.failure: Exception | None = None
        self._navigator = Navigator(self, session)
        self._query_box = QueryBox(session, partial(self._navigator.remember, everywhere=True))
        self._notebook = Notebook(self, session)
        self._exporter = Exporter(self, session, self._navigator, self._notebook)
        self._bars = Bars(self, session, self._navigator, self._query_box, self._notebook)
        self._view_to_restore = session.setup.work.view
        self._once_read = session.setup.once_read

    def compose(self) -> ComposeResult:
        yield from (self._bars.tabs, self._bars.query, self.pane, self._bars.keys)
        yield self._bars.notice

    def on_mount(self) -> None:
        self.session.on_change(lambda: self.post_message(Changed()))
        # After ctrl+z the screen is blank, but Textual believes it is still drawn.
        self.app_resume_signal.subscribe(self, lambda _: self.screen.refresh())
        self._navigator.go_to(self._navigator.tab)
        self.repaint()
        self.post_message(Changed())
        self.set_timer(_FIRST_FRAME_S, self._finish_starting)
        self._show_redaction()

    def _show_redaction(self) -> None:
        """Repaint on a timer while redaction learns names, since no records arrive until then."""
        if self._once_read:
            self.repaint()
            self.set_timer(_PROGRESS_S, self._show_redaction)

    async def _finish_starting(self) -> None:
        """Mount the other panes and allow workers. The first frame doesn't wait for these."""
        if len(self._navigator.panes) == 1 and self.screen_stack:
            rest = self._navigator.make_other_panes()
            self.session.loader.workers_allowed.set()
            await self.screen.mount(*rest, before=self._bars.keys)

    @property
    def pane(self) -> Pane:
        return self._navigator.pane

    @property
    def _logs(self) -> "LogsPane":
        return cast("LogsPane", self._navigator.panes["Logs"])

    def repaint(self) -> None:
        if not (self.is_running and self.pane.is_attached):  # results still come during exit
            return
        with self.session.jobs.frame():
            self.pane.update()
            self.pane.paint()
            self._bars.repaint()

    async def on_changed(self) -> None:
        if self.session.catch_up():
            self._navigator.forget_rows()
        if self._once_read and not self.session.moment.is_loading:
            query, work = self._once_read()
            self._once_read = None
            self._notebook.take_saved(work.marks)
            self.session.answers = work.answers
            self.say("Names are stand-ins. In a query, type those: real names match nothing.")
            if query.terms:
                self.apply(query)
        self._notebook.catch_up()
        self._bars.tell_of_sources()
        if self._view_to_restore and self.session.moment.report:
            await self._finish_starting()
            self._restore(self._view_to_restore)
        self.repaint()

    def _restore(self, view: Mapping[str, str]) -> None:
        self._view_to_restore = {}
        for pane in self.tabs:
            own = f"{pane.title}."
            self._navigator.tab = pane.title  # so that Esc undoes its modes there
            pane.restore({k.removeprefix(own): v for k, v in view.items() if k.startswith(own)})
        self._navigator.go_to(view["tab"] if view.get("tab") in TABS else next(iter(TABS)))

    def on_resize(self) -> None:
        self.call_after_refresh(self.repaint)

    async def on_event(self, event: events.Event) -> None:
        fresh, prompt = not event.is_forwarded, self._bars.prompt
        if not fresh and isinstance(event, events.Key):
            return  # no binding wanted it, and the screen may be gone by the time it bubbles back
        if isinstance(event, events.InputEvent):
            await self._finish_starting()
        if fresh and isinstance(event, events.Key):
            self._bars.message = []
        if fresh and prompt and isinstance(event, events.Key) and event.key != "ctrl+z":
            self._type(prompt, event)
        elif fresh and prompt and isinstance(event, events.Paste):
            prompt.insert(event.text)
        else:
            await super().on_event(event)
        if isinstance(event, events.Key | events.Paste) and fresh:
            self.repaint()
        elif isinstance(event, events.MouseUp | events.MouseScrollDown | events.MouseScrollUp):
            self.call_after_refresh(self.repaint)

    def _type(self, prompt: Prompt, event: events.Key) -> None:
        if event.key in ("escape", "ctrl+c"):
            self._bars.prompt = None
            prompt.cancelled()
        elif event.key == "enter" or prompt.one_key:
            self._bars.prompt = None
            prompt.submitted((event.character or "") if prompt.one_key else prompt.text)
        else:
            prompt.press(event.key, event.character)

    def _handle_exception(self, error: Exception) -> None:
        """Keep the error and exit. Textual would print local variables, which hold log text."""
        self.failure = self.failure or error
        self.exit(return_code=1)

    # What panes may ask for.

    @property
    def marks(self) -> Mapping[tuple[object, ...], Mark]:
        return self._notebook.marks

    @property
    def tabs(self) -> Sequence[Pane]:
        return [self._navigator.panes[title] for title in TABS]

    def apply(self, query: Query, term: str = "") -> None:
        self._query_box.apply(f"{query} {term}")

    def narrow_time(self, range_us: tuple[int, int] | None) -> None:
        progress = self.session.moment.progress
        terms = time_terms(range_us, progress.records.span_us) if range_us and progress else ""
        self.apply(self.session.selector.wanted.without(*TIME_TERMS), terms)

    def remember(self, undo: Undo) -> None:
        self._navigator.remember(undo)

    def show_lines(self, title: str, rows: Sequence[int] | Rows) -> None:
        self._navigator.jump("Logs", self._logs.take_detour(title, rows))

    def show_query(self, tab: str, query: Query, terms: str) -> None:
        self.apply(query, terms)
        self._navigator.jump(tab, self._navigator.undo)  # Esc undoes the query too

    def cover(self, overlay: str, subject: Any = None) -> None:
        navigator, below = self._navigator, self.pane
        navigator.show(navigator.tab, [*(c for c in navigator.covers if c != overlay), overlay])
        self.pane.open(below if subject is None else subject)

    def uncover(self) -> None:
        self._bars.prompt = None
        self._navigator.show(self._navigator.tab, self._navigator.covers[:-1])

    def perform(self, owner: DOMNode, action: str) -> None:
        """Go to where an action works, and run it as if its key were pressed."""
        pane = next((each for each in owner.ancestors_with_self if isinstance(each, Pane)), None)
        if pane and pane is not self.pane:
            self.action_tab(pane.title)
        self.pane.update()
        if isinstance(owner, Widget) and owner.can_focus and owner.display:
            self.screen.set_focus(owner, scroll_visible=False)

        async def run() -> None:
            if not await self.run_action(action, owner):
                self.say("That does nothing here.")
            self.repaint()

        self.call_next(run)

    def ask(self, prompt: Prompt) -> None:
        self._bars.prompt = prompt

    def say(self, message: str, bad: bool = False) -> None:
        self._bars.say(message, bad)

    # Keys.

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Return whether an action would do something. The footer offers only those."""
        if action == "focus_step":
            return len(self.screen.focus_chain) > 1
        if action in ("mark", "note"):
            return self.pane.has_selection
        return self.pane.CAN_EXPORT or action not in ("copy", "save")

    def action_tab(self, tab: str) -> None:
        self._logs.leave_detours()
        self._bars.prompt = None
        self._navigator.go_to(tab)

    def action_focus_step(self, step: int) -> None:
        chain = self.screen.focus_chain
        at = chain.index(self.focused) if self.focused in chain else 0
        self.screen.set_focus(chain[(at + step) % len(chain)], scroll_visible=False)

    def action_cover(self, overlay: str) -> None:
        if self._navigator.covers[-1:] == [overlay]:
            self.uncover()
        else:
            self.cover(overlay)

    async def action_back(self) -> None:
        if self._navigator.covers:
            self.uncover()
        elif self.session.selector.error:
            self._query_box.drop_error()
        elif self.focused is not self.pane.main:
            self.screen.set_focus(self.pane.main, scroll_visible=False)
        elif not self._navigator.undo():
            self._query_box.drop_last_term()

    def action_query(self) -> None:
        self.ask(self._query_box.prompt())

    def action_zone(self) -> None:
        self.session.set_zone(None if self.session.naming.zone is UTC else UTC)
        self.say(f"Times are now {self.session.naming.zone_name}.")

    def action_mark(self) -> None:
        self._notebook.toggle(self.pane)

    def action_note(self) -> None:
        self._notebook.edit_note(self.pane)

    def action_unmark(self) -> None:
        self._notebook.unmark_all()

    def action_copy(self) -> None:
        self._exporter.copy()

    def action_save(self, whole_view: bool, as_investigation: bool = False) -> None:
        self._exporter.save(whole_view, as_investigation)

    def action_leave(self) -> None:
        def answered(letter: str) -> None:
            if letter == "y":
                self.exit()
            elif letter == "s":
                self.action_save(False, as_investigation=True)

        if unsaved := self._notebook.unsaved_notes:
            question = f"Quit, and lose {units.count(unsaved, 'unsaved note')}?"
            hint = "s saves the investigation; y quits; any other key stays"
            self.ask(Prompt(question, hint=hint, submitted=answered, one_key=True))
        else:
            self.exit()
