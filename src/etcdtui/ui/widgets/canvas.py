"""The one place where text reaches the screen.

Lines are plain segments, never markup, with control codes spelt out. A repaint sends only the
cells that changed, which is what keeps a cursor move small over SSH.
"""

from collections.abc import Callable
from itertools import zip_longest
from typing import ClassVar

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.events import Click
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from etcdtui.output.safe import visible
from etcdtui.ui.frames import Frame, framed, titled
from etcdtui.ui.text_layout import Line, Rule
from etcdtui.ui.theme import in_ascii

Draw = Callable[[int, int], list[Line]]


def _differing_cells(before: Line, after: Line, width: int) -> tuple[int, int]:
    """Return the start and the end of the cells in which two lines differ."""
    old, new = (
        [(letter, style) for text, style in line for letter in visible(text[: 4 * width])]
        for line in (before, after)
    )
    if any(cell_len(letter) != 1 for letter, _ in {*old, *new}):
        return 0, width  # letters and cells are out of step
    pairs = enumerate(zip_longest(old, new, fillvalue=(" ", "")))
    differing = [min(at, width - 1) for at, (one, other) in pairs if one != other]
    if (len(old) > width) != (len(new) > width):  # an ellipsis comes or goes
        differing.append(width - 1)
    return (differing[0], differing[-1] + 1) if differing else (0, 1)


class Canvas(Widget):
    ascii_only: ClassVar[bool] = False
    ALLOW_SELECT = False
    place = ""  # where the help says that its keys work

    def __init__(
        self, draw: Draw | None = None, id: str | None = None, frame: Frame | None = None
    ) -> None:
        super().__init__(id=id)
        self._draw, self.frame = draw, frame
        self.foot: Line = []  # in the frame's bottom edge
        self.title_of: Widget = self  # whose focus lights this title
        self._lines: list[Line] = []
        self._drawn_size, self._rows_set = (0, 0), 0
        self.clicked: Callable[[int, int], object] = lambda x, y: None

    def draw(self, width: int, height: int) -> list[Line]:
        return self._draw(width, height) if self._draw else []

    @property
    def inset(self) -> int:
        """The number of cells that the frame takes on each side."""
        return 1 if self.frame else 0

    @property
    def inner_width(self) -> int:
        return max(0, self.size.width - 2 * self.inset)

    def _drawn(self) -> list[Line]:
        """Return what `draw` gives, with its rules as edges and in its frame."""
        width, height = self.size
        if not self.frame:
            lines = self.draw(width, height)
            return [titled(x, "──", width) if isinstance(x, Rule) else x for x in lines]
        lines = self.draw(max(1, self.inner_width), max(0, height - self.frame.closes))
        return framed(lines, self.frame, self.size, self.foot, self.screen.focused is self.title_of)

    def repaint(self) -> None:
        if not self.size:
            self._drawn_size = (0, 0)
            self.refresh()  # it is about to be shown, and must not show what it last did
            return
        old = self._lines
        self._lines, self._drawn_size = self._drawn(), self.size
        for y, (before, after) in enumerate(zip_longest(old, self._lines)):
            if y < self.size.height and before != after:
                start, stop = _differing_cells(before or [], after or [], self.size.width)
                self.refresh(Region(start, y, stop - start, 1))

    def set_rows(self, rows: int) -> None:
        """Set the height. A height of 0 hides the canvas."""
        if self.display != bool(rows) or (rows and self._rows_set != rows):
            self.styles.height, self.display, self._rows_set = rows, bool(rows), rows

    def render_lines(self, crop: Region) -> list[Strip]:
        if self._drawn_size != self.size:
            self._lines, self._drawn_size = self._drawn(), self.size
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        width, segments = self.size.width, []
        for text, style in self._lines[y] if y < len(self._lines) else ():
            text = visible(text[: 4 * width])
            text = in_ascii(text) if self.ascii_only else text
            segments.append(Segment(text, Style.parse(style or "none")))
        strip = Strip(segments).simplify()
        if strip.cell_length > width:
            ellipsis = Segment("~" if self.ascii_only else "…", Style())
            strip = Strip([*strip.crop(0, width - 1), ellipsis])
        return strip.extend_cell_length(width, Style())

    def on_click(self, event: Click) -> None:
        self.clicked(event.x - self.inset, event.y)
