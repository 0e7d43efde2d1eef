"""An overlay that is one list under a title."""

from textual.app import ComposeResult
from textual.widget import Widget

from etcdtui.ui import text_layout
from etcdtui.ui.pane import Pane
from etcdtui.ui.session.session import Session
from etcdtui.ui.text_layout import Line
from etcdtui.ui.widgets.canvas import Canvas
from etcdtui.ui.widgets.rowlist import RowList


class Listing(Pane):
    def __init__(self, title: str, session: Session) -> None:
        super().__init__(title, session)
        self.list = RowList(self.draw_row)
        self.heading, self.hint = title, ""

    def compose(self) -> ComposeResult:
        yield Canvas(
            lambda width, _: [text_layout.Rule(self.heading, aside=[(self.hint, "dim")])], "title"
        )
        yield self.list

    @property
    def main(self) -> Widget:
        return self.list

    def draw_row(self, position: int, width: int) -> list[Line]:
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
