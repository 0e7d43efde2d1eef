"""An overlay that is one list under a title."""

from textual.app import ComposeResult

from etcdtui.ui import text_layout
from etcdtui.ui.pane import Pane
from etcdtui.ui.session.session import Session
from etcdtui.ui.text_layout import Line
from etcdtui.ui.widgets.canvas import Canvas
from etcdtui.ui.widgets.prompt import Prompt
from etcdtui.ui.widgets.rowlist import RowList


class Listing(Pane):
    def __init__(self, title: str, session: Session) -> None:
        super().__init__(title, session)
        self.list = RowList(self.draw_row)
        self.main = self.list
        self.heading, self.hint = title, ""

    def compose(self) -> ComposeResult:
        yield Canvas(
            lambda width, _: [text_layout.Rule(self.heading, aside=[(self.hint, "dim")])], "title"
        )
        yield self.list

    def draw_row(self, position: int, width: int) -> list[Line]:
        raise NotImplementedError


class Picker(Listing):
    """Narrows its list as the user types, and acts on the row that is chosen."""

    def start_picking(self, label: str, hint: str) -> None:
        self.list.chosen, self.list.one_click = self.pick, True
        self.narrow("")
        prompt = Prompt(
            label,
            hint=hint,
            edited=self.narrow,
            moved=self.list.action_move,
            submitted=lambda _: self.pick(),
            cancelled=self.shell.uncover,
        )
        self.shell.ask(prompt)

    def narrow(self, typed: str) -> None:
        raise NotImplementedError

    def pick(self) -> None:
        raise NotImplementedError


class Page(Listing):
    """Shows text to read, which scrolls a line at a time."""

    def __init__(self, title: str, session: Session) -> None:
        super().__init__(title, session)
        self.list.has_cursor = False
        self._lines: list[Line] = []

    def lines(self, width: int) -> list[Line]:
        raise NotImplementedError

    def update(self) -> None:
        self._lines = self.lines(self.screen.size.width)
        self.list.show(len(self._lines))

    def draw_row(self, position: int, width: int) -> list[Line]:
        return [self._lines[position]]
