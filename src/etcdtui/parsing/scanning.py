"""Pieces for finding values in text that may be cut off, or quoted any number of times."""

import re
from collections.abc import Iterable
from string import ascii_letters, digits

# Each wrapper escapes a quote once more. A string runs to a quote escaped as its first one was.
QUOTE = r'\\{0,31}+"'
OPENING_QUOTE = r'(?P<escape>\\{0,31}+)"'
_BACKSLASH = r"(?P=escape)\\"
IN_QUOTES = rf'(?:[^"\\\n]++|{_BACKSLASH}(?:{_BACKSLASH}|(?P=escape)")|\\++(?!"))++'
# After `name=` or `name:`, a quote may only end the string that those words are in.
NOT_CLOSING = rf'(?!{QUOTE}(?:\]?, ?{QUOTE}|\]?\}}(?:$|[\\"\r])|\](?:,|$)))'

ZEROED = bytes.maketrans(b"123456789", b"000000000")
_LONGEST_NAME = 100
_IN_A_NAME = ascii_letters + digits + "_-"
_REST_OF_NAME = re.compile(r"[A-Za-z0-9_-]*+")


def lower(text: str) -> str:
    """Return text in lower case with its length unchanged. `İ` would become two characters."""
    return text.replace("İ", "I").lower()


def name_around(text: str, position: int) -> tuple[int, int]:
    """Return the span of the variable, flag or field whose name has a letter at `position`."""
    first = max(position - _LONGEST_NAME, 0)
    start = first + len(text[first:position].rstrip(_IN_A_NAME))
    if start < position and text.endswith(("\\n", "\\t"), 0, start + 1):
        start += 1
    rest = _REST_OF_NAME.match(text, position)
    return start, rest.end() if rest else position


def spliced(text: str, changes: Iterable[tuple[int, int, str]]) -> str:
    """Replace spans, given in order, with new text. An overlapping span joins the one before."""
    parts, done = [], 0
    for start, end, new in changes:
        if start >= done:
            parts += [text[done:start], new]
        done = max(done, end)
    return "".join([*parts, text[done:]])


def without_numbers(text: str) -> bytes:
    """Return text with zeros for its numbers, so that most lines of a log repeat earlier ones."""
    zeroed = text.encode(errors="replace").translate(ZEROED)
    for zeros in (b"000000", b"000", b"00", b"00"):
        zeroed = zeroed.replace(zeros, b"0")
    return zeroed
