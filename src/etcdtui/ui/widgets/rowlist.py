"""A list of any length with a cursor. It asks only for the rows that are on screen."""

from collections.abc import Callable

from textual.events import Click

from etcdtui.ui.frames import Frame
from etcdtui.ui.text_layout import Line, Rule, width_of, wrapped
from etcdtui.ui.theme import BAR, MATCH
from etcdtui.ui.widgets.canvas import Canvas
from etcdtui.ui.widgets.keys import key

DrawRow = Callable[[int, int], list[Line]]  # position and width, to one line or more


def _under_cursor(style: str) -> str:
    """Return a style as it looks under the cursor. Matches, severities and bars keep colour."""
    if style == MATCH or style.startswith(BAR):
        return style
    return f"{style} reverse" if style.startswith(("bold red", "bold yellow")) else "reverse"


class RowList(Canvas, can_focus=True):
    BINDINGS = [
        key("j,down", "move(1)", help="down", shown_as="j ↓"),
        key("k,up", "move(-1)", help="up", shown_as="k ↑"),
        key("pagedown,ctrl+f,ctrl+d", "page(1)", help="page down", shown_as="PgDn"),
        key("pageup,ctrl+b,ctrl+u", "page(-1)", help="page up", shown_as="PgUp"),
        key("g,home", "move(-1e12)", help="first"),
        key("G,end", "move(1e12)", help="last; when following, stay at the end"),
    ]

    def __init__(
        self, draw_row: DrawRow, id: str | None = None, frame: Frame | None = None
    ) -> None:
        super().__init__(id=id, frame=frame)
        self._draw_row = draw_row
        self.count = self.cursor = self.top = 0
        self.empty_text = ""
        self._centring = False
        self.moved: Callable[[], object] = lambda: None
        self.chosen: Callable[[], object] = lambda: None
        self.one_click = False
        self.has_cursor = True  # without one, moving scrolls
        self.whole_row = True  # the cursor lights the row, not just its first cell
        self._shown: list[int] = []  # the position on each line

    def show(self, count: int, cursor: int | None = None) -> None:
        """Set the number of rows. A new `cursor` stays on the same line of the screen."""
        if cursor is not None:
            self.top, self.cursor = self.top + cursor - self.cursor, cursor
        self.count, self.cursor = count, max(0, min(self.cursor, count - 1))
        self.repaint()

    def centre(self, cursor: int) -> None:
        self.cursor, self._centring = cursor, True  # a hidden list has no height yet

    def action_move(self, rows: float) -> None:
        last = self.count - (1 if self.has_cursor else self.size.height)
        self.cursor = max(0, min(self.cursor + int(rows), last))
        self.top = self.top if self.has_cursor else self.cursor
        self.moved()
        self.repaint()

    def action_page(self, pages: int) -> None:
        rows = pages * max(1, len(set(self._shown)) - 1)
        self.top += rows
        self.action_move(rows)

    def on_mouse_scroll_down(self) -> None:
        self.action_move(3)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-3)

    def on_click(self, event: Click) -> None:
        event.prevent_default()
        if event.y < len(self._shown):
            self.screen.set_focus(self)
            self.action_move(self._shown[event.y] - self.cursor)
            if self.one_click or event.chain > 1:
                self.chosen()

    def draw(self, width: int, height: int) -> list[Line]:
        self._shown = []
        if not self.count or height < 1:
            return [[], *wrapped(self.empty_text, width - 2, indent="  ")]
        if self._centring:
            self.top, self._centring = self.cursor - height // 2, False
        rows: dict[int, list[Line]] = {}

        def row(position: int) -> list[Line]:
            if position not in rows:
                rows[position] = self._draw_row(position, width)
            return rows[position]

        def highest_top(last: int) -> int:
            """Return the first row of a screen that ends with row `last`."""
            top, used = last, len(row(last))
            while top > 0 and used + len(row(top - 1)) <= height:
                top, used = top - 1, used + len(row(top - 1))
            return top

        self.top = max(0, self.cursor - height + 1, min(self.top, self.cursor))
        if sum(len(row(position)) for position in range(self.top, self.cursor + 1)) > height:
            self.top = highest_top(self.cursor)
        if self.count - self.top < height:
            self.top = min(self.top, highest_top(self.count - 1))
        lines: list[Line] = []
        for position in range(self.top, self.count):
            if len(lines) >= height:
                break
            own = row(position)
            first = int(isinstance(own[0], Rule))  # a row may open a section
            for number, line in enumerate(own):
                has_cursor = (position, number) == (self.cursor, first)
                lines.append(self._with_cursor(line, width) if has_cursor else line)
                self._shown.append(position)
        return lines

    def _with_cursor(self, line: Line, width: int) -> Line:
        """Draw the cursor on a line, whose first cell is left free for it."""
        if self.screen.focused is not self or not self.has_cursor:
            return line
        (first, style), *rest = line or [("", "")]
        line = [(first[0] if first[:1] in ("*", "#") else "▶", style), (first[1:], style), *rest]
        if not self.whole_row:
            return line
        ends_in_bar = line[-1][1].startswith(BAR)
        line = [(text, _under_cursor(style)) for text, style in line]
        return [*line, (" " * (width - width_of(line)), line[-1][1] if ends_in_bar else "reverse")]
