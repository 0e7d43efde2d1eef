"""Titled frames around what a canvas draws.

A canvas draws a `Rule` where it wants a title. In a frame that becomes a border, and every other
line gets sides. Several canvases in a column share one frame, since at 80x24 each row counts.
"""

from collections.abc import Sequence
from typing import NamedTuple

from etcdtui.ui.text_layout import Line, Rule, Span, fit_line, width_of

BORDER = "dim"
_TITLE, _FOCUSED_TITLE = "bold", "bold reverse"


class Frame(NamedTuple):
    """Says which part of a frame a canvas draws."""

    opens: bool = False  # its first rule is the top edge
    closes: bool = False  # its last row is the bottom edge


TOP, MIDDLE, BOTTOM, WHOLE = Frame(opens=True), Frame(), Frame(closes=True), Frame(True, True)


def _padded(line: Line) -> Line:
    return [(" ", ""), *line, (" ", "")] if width_of(line) else []


def edge(corners: str, title: Line, aside: Line, width: int) -> Line:
    """Return a horizontal edge. What is `aside` stands at its right end, and outlasts the title."""
    room = max(0, width - 4)
    aside = _padded(aside) if width_of(aside) + 2 <= room - min(width_of(title), 12) else []
    title = _padded(title)
    if width_of(title) > room - width_of(aside):
        title = fit_line(title, room - width_of(aside))
    fill = "─" * (room - width_of(title) - width_of(aside))
    left, right = (f"{corners[0]}─", BORDER), (f"─{corners[1]}", BORDER)
    return [left, *title, (fill, BORDER), *aside, right]


def titled(rule: Rule, corners: str, width: int, is_focused: bool = False) -> Line:
    """Return the edge that a rule stands for."""
    title = [(rule.title, _FOCUSED_TITLE if is_focused else _TITLE)]
    if rule.headline:
        title += [("  " * bool(rule.title), ""), *rule.headline]
    return edge(corners, title, rule.aside, width)


def framed(
    lines: Sequence[Line], frame: Frame, size: tuple[int, int], foot: Line, is_focused: bool
) -> list[Line]:
    """Return the lines inside their part of a frame. With the focus, the first title is lit."""
    width, height = size
    side: Span = ("│", BORDER)
    rows = height - frame.closes
    drawn = []
    for number, line in enumerate([*lines, *[[]] * rows][:rows]):
        if isinstance(line, Rule):
            corners = "╭╮" if frame.opens and not number else "├┤"
            is_lit = not number if line.is_lit is None else line.is_lit
            drawn.append(titled(line, corners, width, is_focused and is_lit))
        else:
            room = width - 2 - width_of(line)
            inside = [*line, (" " * room, "")] if room >= 0 else fit_line(line, width - 2)
            drawn.append([side, *inside, side])
    return [*drawn, edge("╰╯", foot, [], width)] if frame.closes else drawn
