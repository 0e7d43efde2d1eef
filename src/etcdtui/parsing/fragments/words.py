"""Finding a message of the catalogue, or an error that we know, in a line of no known form."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from etcdtui.parsing.catalogue import CATALOGUE
from etcdtui.parsing.formats import unquote_go
from etcdtui.parsing.messages import lookup

# Whether these words are an error whose cause is known. The diagnosis holds that table.
IsFailure = Callable[[str], bool]

_SHORTEST_LITERAL_CHARS = 12  # shorter words, such as `trace`, are in any program's log
# A message starts the line, a quotation, or what follows a heading.
_OPENING = re.compile(r"""^\W*|(?:[:|>\]\t]| -|\d|[A-Z]{4})\s+["'`]?|["'`\[(]""")
_QUOTED = {mark: re.compile(rf"(?:[^{mark}\\]++|\\.)*+") for mark in "\"'`"}
_VALUES_FOLLOW = re.compile(r'\s*\{"|\t|\s+\[?[a-z][\w-]+=|",\s?"|"$|[,:]? \(?took\b|`')
_HEADING = re.compile(r"^.{0,200}?(?:\.go:\d+\]?:?|[CEWI] \||\b(?:ERROR|FATAL|PANIC)\W?)\s+(?=\S)")
_QUOTATION = re.compile(r"""(["`])((?:\\.|.)+?)\1""")
_GO_ERROR = re.compile(r"[\w\]]: \w|\(\d+\)|\b[0-9a-f]{12,16}\b")
_SPEAKER = re.compile(r"^(?:[A-Z][^:]*: )+")  # Go's errors begin in lower case
_PROSE = re.compile(r"\b(?:I|[Ww]e|[Yy]ou|[Mm]y|[Oo]ur|[Ww]hen|[Ii]f|means|which|error that)\b")
_MOST_OPENINGS = 40


@cache
def _literals() -> re.Pattern[str]:
    """Return a pattern for the longest fixed words of each message, which rules most lines out."""
    patterns = (pattern for entry in CATALOGUE for pattern in entry.patterns)
    longest = {max(re.split(r"\{[\w-]*\}", pattern), key=len).strip() for pattern in patterns}
    telling = (each for each in longest if len(each) >= _SHORTEST_LITERAL_CHARS)
    return re.compile("|".join(map(re.escape, telling)))


def _phrases(text: str) -> Iterator[str]:
    """Yield each part of a line that could be a whole message, the innermost first."""
    openings = [found.end() for found in _OPENING.finditer(text)][:_MOST_OPENINGS]
    for start in reversed(openings):
        if quoted := _QUOTED.get(text[start - 1 : start]):
            inside = quoted.match(text, start)
            yield unquote_go(inside[0]) if inside else ""
        else:
            yield _VALUES_FOLLOW.split(text[start:], maxsplit=1)[0].strip()
            yield text[start:].strip()


def known_message(text: str) -> str:
    """Return the catalogue's message that stands by itself in a line, or ""."""
    if not _literals().search(text):
        return ""
    known = [each for each in _phrases(text) if _literals().search(each) and lookup(each)]
    # A pattern that begins with any text fits the whole line too, so a quoted one is preferred.
    return next((each for each in known if not each.startswith(("[", "{"))), "")


def known_error(text: str, is_failure: IsFailure) -> str:
    """Return the part of a line that holds a known error, or "". A quoted part is preferred."""
    quoted = [unquote_go(found[2]) for found in _QUOTATION.finditer(text)]
    after_heading, headings = _HEADING.subn("", text, count=1)
    # Without a heading, only the error's own shape tells it from a sentence about it.
    is_an_error = _GO_ERROR.search(text) and not _PROSE.search(text)
    error = _SPEAKER.sub("", after_heading.strip())
    unquoted = [error, after_heading.strip()] if headings or is_an_error else []
    return next(filter(is_failure, [*quoted, *unquoted]), "")
