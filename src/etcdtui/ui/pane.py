"""What every tab and overlay has in common, and what it may ask of the app."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, cast

from textual.containers import Vertical
from textual.dom import DOMNode
from textual.widget import Widget

from etcdtui.index.queries.query import Query
from etcdtui.index.storage.columns import Rows
from etcdtui.index.storage.records import Place, Records
from etcdtui.output.export import Export
from etcdtui.output.marks import Mark, mark_key
from etcdtui.ui.session.moment import Moment
from etcdtui.ui.session.session import Session
from etcdtui.ui.text_layout import FROM_HOUR, FROM_MONTH, MONTH_TO_SECOND, Span, short_names
from etcdtui.ui.widgets.canvas import Canvas
from etcdtui.ui.widgets.prompt import Prompt
from etcdtui.units import DAY_US

Undo = Callable[[], bool]  # False: it was undone some other way, so Esc goes on to the step before


class ReproSteps(NamedTuple):
    """Says how to see a view again: by a command if one prints it, else by keys in the app."""

    command: str
    query: Query
    flags: Sequence[str] = ()
    keys: str = ""


class Shell(Protocol):
    @property
    def marks(self) -> Mapping[tuple[object, ...], Mark]: ...
    @property
    def tabs(self) -> Sequence["Pane"]: ...
    def apply(self, query: Query, term: str = "") -> None: ...
    def narrow_time(self, range_us: tuple[int, int] | None) -> None: ...
    def remember(self, undo: Undo) -> None: ...
    def show_lines(self, title: str, rows: Sequence[int] | Rows) -> None: ...
    def show_query(self, tab: str, query: Query, terms: str) -> None: ...
    def cover(self, overlay: str, subject: Any = None) -> None: ...
    def uncover(self) -> None: ...
    def perform(self, owner: DOMNode, action: str) -> None: ...
    def ask(self, prompt: Prompt) -> None: ...
    def copy_to_clipboard(self, text: str) -> None: ...
    def say(self, message: str, bad: bool = False) -> None: ...


class Pane(Vertical):
    CAN_EXPORT: ClassVar[bool] = True
    COMMAND: ClassVar[str] = "logs"  # the one that prints what the pane shows
    main: Widget  # has the focus at first; each pane sets it

    def __init__(self, title: str, session: Session) -> None:
        super().__init__(id=title.lower())
        self.title, self.session, self.naming = title, session, session.naming
        self.last_focus: Widget | None = None

    @property
    def shell(self) -> Shell:
        return cast(Shell, self.app)

    @property
    def moment(self) -> Moment:
        return self.session.moment

    def open(self, subject: Any) -> None:
        """Take what an overlay is to show."""

    def update(self) -> None:
        """Catch up with the session's latest results. Only the pane on screen is asked to."""

    def forget_rows(self) -> None:
        """Drop all row numbers held, since the memory limit has renumbered the records."""

    def paint(self) -> None:
        for canvas in self.query(Canvas):
            canvas.repaint()

    def status(self) -> str:
        """Return the size of what is listed, for the query bar."""
        return ""

    def repro_steps(self) -> ReproSteps:
        return ReproSteps(self.COMMAND, self.session.query)

    @property
    def has_selection(self) -> bool:
        return False

    def selected(self) -> Mark:
        """Return what is under the cursor, for marking, copying and saving."""
        raise NotImplementedError

    def plain_copy(self) -> tuple[str, str] | None:
        """Return text that y copies as it is, in place of Markdown, and what to call it."""
        return None

    def add_view(self, export: Export) -> None:
        """Add all that the pane lists to an export."""

    def view_state(self) -> dict[str, str]:
        """Return what a saved investigation keeps of the pane, for `restore`."""
        return {}

    def restore(self, state: Mapping[str, str]) -> None:
        """Go back to a saved `view_state`. It comes from a file, so it may hold anything."""

    def row_named(self, place: str) -> int | None:
        """Return the row at FILE:LINE, if there is one."""
        file, _, line = place.rpartition(":")
        progress = self.moment.progress
        is_a_place = line.isdecimal() and len(line) < 10
        return progress.records.row_at(Place(file, int(line))) if progress and is_a_place else None

    def mark_sign(self, kind: str, row: int, title: str = "") -> Span:
        mark = self.shell.marks.get(mark_key(kind, row, title))
        return (" ", "") if not mark else ("#" if mark.note else "*", "bold")

    def note_on(self, kind: str, row: int, title: str = "") -> str:
        mark = self.shell.marks.get(mark_key(kind, row, title))
        return mark.note if mark else ""

    @staticmethod
    def node_names(records: Records, width: int) -> list[str]:
        """Return short names for the nodes. Pass the records being drawn: later ones may differ."""
        return short_names(tuple(node.name for node in records.nodes), width)

    def time_text(self, time_us: int, span_us: tuple[int, int], width: int) -> str:
        """Return a row's time. If the rows span days, add the day, and drop the ms if narrow."""
        text = self.naming.clock(time_us, date=True, millis=True)
        if span_us[1] - span_us[0] <= DAY_US:
            return text[FROM_HOUR]
        return text[FROM_MONTH if width >= 100 else MONTH_TO_SECOND]

    def why_nothing(self, needs_report: bool) -> str:
        """Return why there is nothing to show, or "" if there should be something."""
        moment = self.moment
        if moment.is_loading or not moment.selection:
            return "Reading the logs…"
        if cause := self.session.loader.why_empty():
            if moment.is_following:
                return "Waiting for etcd to write something…"
            return f"Nothing to show: {cause}"
        if needs_report and not moment.report:
            return "Analysing… The Logs tab (2) works meanwhile."
        return ""

    def action_term(self, term: str, *replaced: str) -> None:
        """Remove a term from the query, or else add it in place of the terms named `replaced`."""
        query = self.session.selector.wanted
        rest = Query(tuple(each for each in query.terms if each.source != term))
        if rest == query:
            self.shell.apply(query.without(*replaced), term)
        else:
            self.shell.apply(rest)


def as_advice(why_empty: str | None) -> str:
    """Turn the reason why the query matches nothing into a sentence, with what to do next."""
    if not why_empty:
        return ""
    sentence = f"N{why_empty[1:]}" if why_empty.startswith("no ") else why_empty
    sentence = f"T{sentence[1:]}" if sentence.startswith("these ") else sentence
    return f"{sentence}{'' if sentence.endswith('?') else '.'} / edits the query, and Esc undoes."
