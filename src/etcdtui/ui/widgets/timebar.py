"""Something drawn along time, with a cursor that picks a range for every pane."""

from typing import ClassVar

from textual.events import Click

from etcdtui.output.naming import DisplayNames
from etcdtui.parsing.gotime import time_text
from etcdtui.report.axis import Axis
from etcdtui.ui.frames import Frame
from etcdtui.ui.pane import Pane
from etcdtui.ui.text_layout import DATE, HOUR_TO_SECOND, YEAR_TO_SECOND, Line
from etcdtui.ui.widgets.canvas import Canvas, Draw
from etcdtui.ui.widgets.keys import key
from etcdtui.units import SECOND_US


def time_terms(range_us: tuple[int, int], span_us: tuple[int, int]) -> str:
    """Return `since:` and `until:` terms, rounded out to seconds. One day's logs need no date."""
    since_us, until_us = max(0, range_us[0]), range_us[1] + SECOND_US - 1
    one_day = len({time_text(at)[DATE] for at in (since_us, until_us, *span_us)}) == 1
    shown = HOUR_TO_SECOND if one_day else YEAR_TO_SECOND
    return f"since:{time_text(since_us)[shown]}Z until:{time_text(until_us)[shown]}Z"


class TimeBar(Canvas, can_focus=True):
    KEEPS_FOCUS: ClassVar[bool] = False  # after a pick; otherwise the pane's main part gets it
    BINDINGS = [
        key("right,l", "move(1)", "move", "move along time", "← →"),
        key("left,h", "move(-1)"),
        key("shift+right,L,pagedown", "move(8)", help="move further along time", shown_as="H L"),
        key("shift+left,H,pageup", "move(-8)"),
        key("g,home", "move(-10000)"),
        key("G,end", "move(10000)"),
        key("space", "anchor", "start range", "start a range here", "Space"),
        key("enter", "pick", "narrow", "narrow every pane to the range, or to here", "Enter"),
        key("backspace", "widen", "all time", "show all time again", "Bksp"),
    ]

    def __init__(self, pane: Pane, draw: Draw, id: str, frame: Frame) -> None:
        super().__init__(draw, id, frame)
        self._pane, self.place = pane, f"on the {id}"
        self.axis: Axis | None = None  # as it was last drawn
        self.margin = 0  # columns before the first cell
        self._cell, self._anchor = 0, -1

    @property
    def cells(self) -> range:
        """The cells under the cursor, or none without the focus."""
        if self.screen.focused is not self or not self.axis:
            return range(0)
        cell = max(0, min(self._cell, self.axis.cells - 1))
        other = min(self._anchor, self.axis.cells - 1) if self.has_anchor else cell
        return range(min(cell, other), max(cell, other) + 1)

    @property
    def has_anchor(self) -> bool:
        """Whether a range has been started."""
        return self._anchor >= 0

    def start_at_the_end(self) -> None:
        self._cell = 10_000

    def action_move(self, cells: int) -> None:
        last = self.axis.cells - 1 if self.axis else 0
        self._cell = max(0, min(min(self._cell, last) + cells, last))
        self.repaint()

    def action_anchor(self) -> None:
        self._anchor = -1 if self.has_anchor else self._cell
        self.repaint()

    def _narrow(self, range_us: tuple[int, int] | None) -> None:
        self._pane.shell.narrow_time(range_us)
        if not self.KEEPS_FOCUS:
            self.screen.set_focus(self._pane.main)

    def action_pick(self) -> None:
        if (cells := self.cells) and self.axis:
            self._cell, self._anchor = 0, -1
            self._narrow((self.axis.edges_us[cells.start], self.axis.edges_us[cells.stop] - 1))

    def on_blur(self) -> None:
        self._anchor = -1

    def action_widen(self) -> None:
        self._narrow(None)

    def on_click(self, event: Click) -> None:
        """Start a range, or end the one that is started."""
        self.screen.set_focus(self)
        self._cell = max(0, event.x - self.inset - self.margin)
        if not self.has_anchor:
            self.action_anchor()
        else:
            self.action_pick()

    def marked(self, cells: Line, has_cursor: bool = True) -> Line:
        """Return a span for each cell, with the gaps and the cursor drawn in."""
        under = self.cells if has_cursor else range(0)
        gaps = self.axis.gaps if self.axis else ()
        shown = (("┊", "dim") if at in gaps else cell for at, cell in enumerate(cells))
        return [
            (text, "reverse" if at in under else style) for at, (text, style) in enumerate(shown)
        ]

    def labels(self) -> Line:
        """Return the times along the bar, or the time under the cursor."""
        if not (axis := self.axis):
            return []
        if cells := self.cells:
            window = self._pane.naming.window(axis.edges_us[cells.start], axis.edges_us[cells.stop])
            return [(" " * self.margin + window, "bold")]
        return self.ticks()

    def ticks(self) -> Line:
        """Return round times along the bar, with their zone where there is room for it."""
        assert self.axis
        text, zone = tick_text(self.axis, self._pane.naming), self._pane.naming.zone_name
        if self.margin > len(zone):
            return [(f" {zone}".ljust(self.margin) + text, "dim")]
        if len(text) + len(zone) < self.axis.cells:
            text = text.ljust(self.axis.cells - len(zone)) + zone
        return [(" " * self.margin + text, "dim")]


def tick_text(axis: Axis, naming: DisplayNames) -> str:
    text = ""
    for cell, label in axis.ticks(naming.zone):
        text = f"{text:{cell}}│{label}"
    return text
