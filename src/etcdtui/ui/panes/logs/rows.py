"""Drawing a record: across the list, or in its node's column."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from etcdtui import units
from etcdtui.output.naming import DisplayNames
from etcdtui.output.record_text import summarize
from etcdtui.parsing.record import Level, Record
from etcdtui.ui import text_layout, theme
from etcdtui.ui.text_layout import Line

LEAST_COLUMN_CELLS = 21
_WRAPPED_LINES = 8
_BEFORE_MATCH_CHARS = 6


@dataclass
class TextView:
    """Says how messages are fitted into their room."""

    sought: re.Pattern[str] | None = None
    is_wrapped: bool = False
    scrolled: int = 0  # characters

    def seek(self, phrases: Sequence[str]) -> None:
        self.sought = re.compile("|".join(map(re.escape, phrases)), re.I) if phrases else None


def _text(line: Line) -> str:
    return "".join(text for text, _ in line)


def _highlighted(line: Line, sought: re.Pattern[str] | None) -> Line:
    spans, at = [], 0
    for match in sought.finditer(_text(line)) if sought else ():
        spans += [*text_layout.cropped(line, at, match.start()), (match[0], theme.MATCH)]
        at = match.end()
    return [*spans, *text_layout.cropped(line, at)]


def _with_match_in_view(line: Line, record: Record, sought: re.Pattern[str], room: int) -> Line:
    """Bring a match into view by cutting out text between it and the message's start."""
    if not sought.search(_text(line)) and (hidden := sought.search(record.text)):
        start = max(0, hidden.start() - 4 * _BEFORE_MATCH_CHARS)  # in a field that isn't shown
        line = [*line, (f" …{record.text[start : hidden.end() + room]}", "dim")]
    match = sought.search(_text(line))
    if not match or match.end() < room:
        return line
    kept = max(0, min(room // 2, room - len(match[0]) - _BEFORE_MATCH_CHARS - 3))
    last_start = len(_text(line)) + kept + 1 - room  # any later would leave room unused
    resumed = max(kept, min(match.start() - _BEFORE_MATCH_CHARS, last_start))
    return [*text_layout.cropped(line, 0, kept), ("…", "dim"), *text_layout.cropped(line, resumed)]


def message_lines(
    record: Record, repeats: tuple[int, float], view: TextView, naming: DisplayNames, room: int
) -> list[Line]:
    """Return a record's message. `repeats` is the row's count of records, and their worst ms."""
    msg, fields = summarize(record, naming)
    times, worst_ms = repeats
    took = "" if record.took_ms is None else units.duration(record.took_ms) + " "
    if times > 1 and worst_ms >= 0:
        took = f"up to {units.duration(worst_ms)} "
    count: Line = [(f"×{times:,} ", "bold cyan")] if times > 1 else []
    plain = "dim" if record.level <= Level.DEBUG else ""
    room -= text_layout.width_of(count)
    if view.is_wrapped:
        text = f"{took}{msg}  {fields}"[: room * _WRAPPED_LINES]
        first, *rest = text_layout.wrapped(text, room, plain, indent="")[:_WRAPPED_LINES]
        return [_highlighted(line, view.sought) for line in (count + first, *rest)]
    line = [(took, "bold"), (f"{msg}  ", plain), (fields, "dim")]
    if view.scrolled:
        line = text_layout.cropped(line, view.scrolled)
    elif view.sought:
        line = _with_match_in_view(line, record, view.sought, room)
    return [count + _highlighted(text_layout.cropped(line, 0, 2 * room), view.sought)]


def in_column(head: Line, body: list[Line], column: int, columns: int, cells: int) -> list[Line]:
    """Return a row with `body` in one of several columns, each `cells` wide with its rule."""
    empty: Line = [("│", "dim"), (" " * (cells - 1), "")]
    before, after = empty * column, empty * (columns - column - 1)
    fitted = (text_layout.fit_line(line, cells - 1) for line in body)
    return text_layout.across(head, [[*before, ("│", "dim"), *line, *after] for line in fitted])
