"""What every tab and overlay has in common, and what it may ask of the app."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, ClassVar, Protocol, cast

from textual.containers import Vertical
from textual.widget import Widget

from etcdtui.index.query import Query
from etcdtui.output.evidence import Exhibit
from etcdtui.ui.look import Span, short_names
from etcdtui.ui.session import Session
from etcdtui.ui.widgets.canvas import Canvas
from etcdtui.ui.widgets.prompt import Prompt

Addition = Callable[[Exhibit], object]


class Shell(Protocol):
    marks: dict[Hashable, Addition]

    def apply(self, query: Query) -> None: ...
    def narrow_time(self, range_us: tuple[int, int] | None) -> None: ...
    def show_lines(self, title: str, rows: Sequence[int]) -> None: ...
    def show_query(self, query: Query, tab: str) -> None: ...
    def cover(self, overlay: str, subject: Any = None) -> None: ...
    def uncover(self) -> None: ...
    def ask(self, prompt: Prompt) -> None: ...
    def say(self, message: str, bad: bool = False) -> None: ...


class Pane(Vertical):
    TITLE: ClassVar[str]
    COMMAND: ClassVar[str] = "logs"  # prints what this pane shows

    def __init__(self, session: Session) -> None:
        super().__init__(id=self.TITLE.lower())
        self.session, self.voice = session, session.voice
        self.last_focus: Widget | None = None

    @property
    def shell(self) -> Shell:
        return cast(Shell, self.app)

    @property
    def main(self) -> Widget:
        """What has the focus at first."""
        raise NotImplementedError

    def open(self, subject: Any) -> None:
        """An overlay is given what to show."""

    def update(self) -> None:
        """Catch up with the session. Only the pane on screen is asked to."""

    def paint(self) -> None:
        for canvas in self.query(Canvas):
            canvas.repaint()

    def back(self) -> bool:
        """Undo the last step into this pane, if there was one."""
        return False

    def status(self) -> str:
        """The size of what is listed."""
        return ""

    def options(self) -> list[str]:
        """The flags that make `COMMAND` match this view."""
        return []

    def selected(self) -> tuple[Hashable, Addition] | None:
        """What is under the cursor, for marking, copying and saving."""
        return None

    def add_view(self, exhibit: Exhibit) -> None:
        """All that the pane lists."""

    def mark(self, key: Hashable) -> Span:
        return ("*", "bold") if key in self.shell.marks else (" ", "")

    def node_names(self, width: int) -> list[str]:
        progress = self.session.progress
        return short_names(
            [node.name for node in progress.records.nodes] if progress else [], width
        )

    def why_nothing(self, needs_report: bool) -> str:
        """Why there is nothing to show yet, or at all; empty if there should be something."""
        session = self.session
        if session.is_loading or not session.selection:
            return "Reading the logs…"
        if cause := session.loader.why_empty():
            return (
                "Waiting for etcd to write something…"
                if session.is_following
                else f"Nothing to show: {cause}"
            )
        return (
            "Analysing… The Logs tab (2) works meanwhile."
            if needs_report and not session.report
            else ""
        )
