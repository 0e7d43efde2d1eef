"""Records that a terminal, a frame or a quoted e-mail broke over several lines."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, starmap

from etcdtui.parsing.formats import RECORD_START, load_object
from etcdtui.parsing.wrappers import STACK_LINE

NAME = "wrapped or framed text"

_FRAME = re.compile(r"[│┃║|] ?(.*?) ?[│┃║|]\s*$|(?:> ?)+(.*)")
_RULE = re.compile(r"[┌└╭╰╔╚├][─═].*|[─═]{8,}")
_OPENING = re.compile(r'\{ ?"(?:level|caller|log)"')
_STARTS_A_LINE = re.compile(
    r"(?:\w{3} [ \d]\d|\d{4}[-/]\d\d[-/]\d\d)[ T]\d\d:\d\d|raft\d{4}/|\[pod/"
    r"|(?:WARNING|ERROR|INFO): \d{4}/|\[WARNING\] "
)
# A piece that merely begins at a time doesn't count.
_HAS_PREFIX = re.compile(rf'(?:{_STARTS_A_LINE.pattern})[^\s"]* ')
_ONLY_A_PREFIX = re.compile(rf"(?:{_STARTS_A_LINE.pattern})\S*(?: \S+ \S+:| std\w+ F)? ?")
_ENDS_AT_A_HYPHEN = re.compile(r"\w-")
_LEAST_WIDTH, _MOST_WIDTH = 40, 300
_MOST_PIECES = 400


def _unframed(line: str) -> str:
    found = _FRAME.fullmatch(line)
    return line if not found else found[1] if found[2] is None else found[2]


@dataclass(frozen=True)
class _Wrapping:
    """Describes how a file's lines were broken."""

    width: int
    is_at_any_letter: bool  # as a terminal does it; otherwise between words where it can
    keeps_spaces: bool  # at the end of a line

    def glued(self, pieces: list[str]) -> str:
        if self.is_at_any_letter:  # copying drops the spaces at a line's end
            return "".join(piece.ljust(self.width) for piece in pieces).rstrip()
        if self.keeps_spaces:
            return "".join(pieces).rstrip()
        pieces = [piece.strip() for piece in pieces]
        return "".join([*starmap(self._with_its_space, pairwise(pieces)), pieces[-1]])

    def _with_its_space(self, piece: str, following: str) -> str:
        word = piece.rpartition(" ")[2] + following.partition(" ")[0]
        is_cut = len(piece) == self.width < len(word) and len(following) <= self.width
        return piece if is_cut or _ENDS_AT_A_HYPHEN.search(piece[-2:]) else f"{piece} "

    def is_full(self, piece: str, following: str) -> bool:
        """Return whether what follows could not have fitted on this line."""
        word = "" if self.is_at_any_letter else following.lstrip().partition(" ")[0]
        return len(piece.rstrip()) + 1 + len(word) >= self.width >= _LEAST_WIDTH


def _could_go_on(text: str) -> bool:
    """Return whether this could be a later piece of a record."""
    mark = STACK_LINE.match(text)
    starts = _STARTS_A_LINE.match(text) or RECORD_START.match(text) or _OPENING.search(text)
    return bool(text.strip()) and not starts and not (mark and (mark["panic"] or mark["goroutine"]))


def _wrapping_of(texts: list[str]) -> tuple[_Wrapping, bool]:
    """Return how lines were broken, and whether enough reach the edge to join text records."""
    broken = [(a, b) for a, b in pairwise(texts) if a.strip() and _could_go_on(b)]
    lengths = Counter(len(text) for text in texts if text)
    widest = max(lengths, default=0)
    is_common = lengths[widest] >= 2 and 5 * lengths[widest] >= lengths.total()
    # A terminal never leaves a line short to keep the next word whole.
    moved = sum(len(a) < widest - 3 < len(a) + len(b.partition(" ")[0]) for a, b in broken)
    if widest >= _LEAST_WIDTH and is_common and 20 * moved <= len(broken):
        return _Wrapping(widest, is_at_any_letter=True, keeps_spaces=False), True
    width = max((len(text) for text in texts if " " in text.strip()), default=0)
    keeps_spaces = 10 * sum(piece.endswith(" ") for piece, _ in broken) > len(broken)
    wrapping = _Wrapping(widest if is_common else width, False, keeps_spaces)
    full = sum(starmap(wrapping.is_full, broken))
    return wrapping, full >= max(3, lengths.total() // 5) and width <= _MOST_WIDTH


def _is_whole(text: str) -> bool:
    return text.endswith("}") and load_object(text[text.find('{"') :]) is not None


def _json_pieces(texts: list[str], at: int, wrapping: _Wrapping) -> int:
    """Count the lines of a JSON record. It must parse, so a record that was cut stays cut."""
    for stop in range(at + 1, min(len(texts), at + _MOST_PIECES) + 1):
        last = texts[stop - 1]
        if stop > at + 1 and (_OPENING.search(last) or _HAS_PREFIX.match(last)):
            break
        if last.rstrip().endswith("}") and _is_whole(wrapping.glued(texts[at:stop])):
            return stop - at
    return 1


def _text_pieces(texts: list[str], at: int, wrapping: _Wrapping) -> int:
    """Count the lines of a text record, which goes on while its lines reach the edge."""
    limit = min(len(texts), at + _MOST_PIECES)
    for stop in range(at + 1, limit):
        if not (wrapping.is_full(texts[stop - 1], texts[stop]) and _could_go_on(texts[stop])):
            return stop - at
    return limit - at


def _records(lines: list[str]) -> Iterator[tuple[int, int, str]]:
    """Yield each record's first line number, its count of lines, and its text."""
    texts = ["" if _RULE.fullmatch(line.strip()) else _unframed(line) for line in lines]
    wrapping, has_an_edge = _wrapping_of(texts)
    at = 0
    while at < len(texts):
        count, following = 1, "".join(texts[at + 1 : at + 2])
        if _OPENING.search(texts[at]):
            count = _json_pieces(texts, at, wrapping)
        elif has_an_edge and _OPENING.match(following) and _ONLY_A_PREFIX.fullmatch(texts[at]):
            count += _json_pieces(texts, at + 1, wrapping)
        elif has_an_edge and _STARTS_A_LINE.match(texts[at]):
            count = _text_pieces(texts, at, wrapping)
        pieces = texts[at : at + count]
        yield at + 1, count, wrapping.glued(pieces) if count > 1 else pieces[0].rstrip()
        at += count


def fits(head: str) -> bool:
    lines = head.splitlines()
    if any(_FRAME.fullmatch(line) and RECORD_START.search(line) for line in lines):
        return True
    joined = [text for _, count, text in _records(lines) if count > 1]
    return any(RECORD_START.search(text, 0, 400) for text in joined)


def lines(text: str) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, _, line in _records(text.split("\n")))
