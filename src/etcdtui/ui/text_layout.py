"""Fitting styled text into terminal cells: cutting, padding and wrapping."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate, chain

from rich.cells import cell_len, set_cell_size

from etcdtui import units
from etcdtui.output.safe import visible

Span = tuple[str, str]  # text, and a Rich style
Line = list[Span]

# The parts of a time that is written as 2026-09-18 15:16:30.123.
DATE, FROM_MONTH, FROM_HOUR = slice(10), slice(5, None), slice(11, None)
MONTH_TO_SECOND, YEAR_TO_SECOND, HOUR_TO_SECOND = slice(5, 19), slice(19), slice(11, 19)


class Rule(Line):
    """Stands for a titled edge. The canvas draws it, since only the canvas knows its frame."""

    def __init__(self, title: str = "", headline: Line | None = None, aside: Line | None = None):
        super().__init__([(title, "")])
        self.title, self.headline, self.aside = title, headline or [], aside or []
        self.is_lit: bool | None = None  # while its canvas has the focus; None: if it is the first


def fit(text: str, width: int, right: bool = False) -> str:
    """Pad or cut text to exactly `width` cells. A cut ends in an ellipsis."""
    text = visible(text[: 4 * max(width, 0) + 1])
    if (length := cell_len(text)) > width:
        return set_cell_size(text, width - 1) + "…" if width > 0 else ""
    return " " * (width - length) + text if right else text + " " * (width - length)


def width_of(line: Iterable[Span]) -> int:
    return sum(cell_len(visible(text)) for text, _ in line)


def _differing_words(names: Sequence[str], width: int) -> list[str]:
    """Drop the words that all names start or end with, but keep one before a bare number."""
    words = [re.findall(r"[^-._/]*[-._/]|[^-._/]+", name) for name in names]
    shortest = min(map(len, words))
    head = next((i for i in range(shortest - 1) if len({w[i] for w in words}) > 1), shortest - 1)
    ends = range(shortest - head - 1)
    tail = next((i for i in ends if len({w[-1 - i] for w in words}) > 1), len(ends))

    def cut(start: int) -> list[str]:
        return ["".join(w[start : len(w) - tail]).rstrip("-._/") for w in words]

    is_bare = head > 0 and name_width(cut(head)) < 4 and name_width(cut(head - 1)) <= width
    return cut(head - is_bare)


def _cut_in_the_middle(name: str, head_chars: int, width: int) -> str:
    tail_chars = width - head_chars - 1
    return name if cell_len(name) <= width else f"{name[:head_chars]}…{name[-tail_chars:]}"


@lru_cache(maxsize=16)
def short_names(names: tuple[str, ...], width: int) -> list[str]:
    """Return names that fit the width. Those that are too long keep the part that differs."""
    whole = [visible(name) or "?" for name in names]
    bare = _differing_words(whole, width) if whole[1:] else whole
    hosts = [name if name[:1].isdigit() else name.partition(".")[0] for name in bare]
    last_parts = [name.rpartition("/")[2] for name in hosts]
    # Half of each end reads best, but it must not make two names alike.
    heads = sorted(range(max(1, width - 1)), key=lambda chars: abs(chars - (width - 1) // 2))
    cut = (
        [_cut_in_the_middle(name, chars, width) for name in spelling]
        for spelling in (hosts, bare)
        for chars in heads
    )
    for short in chain([whole, bare, hosts, last_parts], cut):
        if name_width(short) <= width and len(set(short)) == len(set(whole)):
            return short
    return [f"{fit(name, width - 3).rstrip()}#{number}" for number, name in enumerate(bare, 1)]


def column_at(widths: Sequence[int], x: int) -> int | None:
    return next((at for at, end in enumerate(accumulate(widths)) if x < end), None)


def cropped(line: Line, start: int, stop: int | None = None) -> Line:
    """Return the characters from `start` to `stop`, with their styles."""
    spans, at = [], 0
    for text, style in line:
        end = None if stop is None else max(0, stop - at)
        spans.append((text[max(0, start - at) : end], style))
        at += len(text)
    return [span for span in spans if span[0]]


def fit_line(line: Line, width: int) -> Line:
    """Pad or cut a styled line to exactly `width` cells."""
    text = fit("".join(visible(text[: 4 * width]) for text, _ in line), width)
    styled = cropped([(visible(text), style) for text, style in line], 0, len(text.rstrip("… ")))
    return [*styled, (text[len(text.rstrip("… ")) :], "")]


def name_width(names: Iterable[str], least: int = 0) -> int:
    return max([least, *map(cell_len, names)])


def ends(left: Line, right: Line, width: int) -> Line:
    """Return `left`, and `right` against the far edge if there is room for it."""
    gap = width - width_of(left) - width_of(right)
    return [*left, (" " * gap, ""), *right] if gap > 0 else left


def share_of(shown: int, total: int, noun: str) -> str:
    whole = units.count(total, noun)
    return whole if shown == total else f"{shown:,} of {whole}"


def wrapped(
    text: str, width: int, style: str = "", indent: str = " ", hang: str = ""
) -> list[Line]:
    """Wrap text to `width` cells, at spaces where possible. `hang` indents the later lines."""
    lines: list[Line] = []
    rest = visible(text)
    while rest or not lines:
        prefix = indent + (hang if lines else "")
        room = max(4, width - len(prefix))
        head = rest[:room]
        while cell_len(head) > room:
            head = head[:-1]
        if len(head) < len(rest) and rest[len(head)] != " " and head.rfind(" ") > room // 2:
            head = head[: head.rfind(" ")]
        lines.append([(prefix + head, style)])
        rest = rest[len(head) :].removeprefix(" ")
    return lines


def across(head: Line, body: list[Line]) -> list[Line]:
    """Put `head` before the first line of `body`, and indent the others as far."""
    indent = (" " * width_of(head), "")
    return [head + body[0], *([indent, *line] for line in body[1:])]


def labelled(label: str, text: str, width: int, label_cells: int, style: str = "") -> list[Line]:
    """Return a text that is wrapped in a column of its own, after its label."""
    head = [(fit(f" {label}", label_cells), "dim")]
    return across(head, wrapped(text, width - label_cells, style))


def clipped(lines: list[Line], most: int) -> list[Line]:
    """Return the first `most` lines, with an ellipsis if there were more."""
    if len(lines) <= most:
        return lines
    if most < 1 or isinstance(lines[most - 1], Rule):
        return lines[: max(0, most)]
    return [*lines[: most - 1], [*lines[most - 1], ("…", "dim")]]
