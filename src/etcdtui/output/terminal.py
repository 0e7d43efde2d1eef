"""Fitting printed text to a terminal: wrapping prose, and colouring severities."""

import os
import textwrap
from collections.abc import Iterable, Iterator

from etcdtui.output.safe import visible

_COLOURS = {"CRITICAL": "1;31", "WARNING": "1;33", "OK": "1;32", "UNKNOWN": "1;35"}
_NARROWEST = 40


class Prose(str):
    """A line that may be wrapped, unlike a command or a row of a table."""


class Headline(Prose):
    """Prose that begins with a severity."""


def prose(text: str) -> Prose:
    return Prose(visible(text))


def _wrapped(line: str, width: int) -> list[str]:
    """Wrap a line, with its later parts indented past its bullet. A path is never broken."""
    indent = len(line) - len(line.lstrip(" -"))
    hanging = " " * (indent + 2 * (indent > 0 and not line[:indent].strip()))
    wrapper = textwrap.TextWrapper(width, "", hanging)
    wrapper.break_long_words = wrapper.break_on_hyphens = False
    return wrapper.wrap(line) or [""]


def _coloured(line: str) -> str:
    word = line.split(" ")[0].rstrip(":")
    return f"\x1b[{_COLOURS[word]}m{word}\x1b[0m{line[len(word) :]}" if word in _COLOURS else line


def fitted(lines: Iterable[str]) -> Iterator[str]:
    """Yield the lines as standard output should get them: unchanged, unless it is a terminal."""
    if not os.isatty(1):
        yield from lines
        return
    width = max(os.get_terminal_size(1).columns or 80, _NARROWEST)
    has_colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    for line in lines:
        first, *rest = _wrapped(line, width) if isinstance(line, Prose) else [line]
        yield _coloured(first) if has_colour and isinstance(line, Headline) else first
        yield from rest
