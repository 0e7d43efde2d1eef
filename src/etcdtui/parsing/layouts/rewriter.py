"""Tells a file's layout from its start. Most pass straight through; the rest are held whole."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from etcdtui.parsing.layouts import document, quoted_printable, table, wrapped

HEAD_BYTES = 1 << 16
_LINES_AT_ONCE = 5000
_TIME = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[.\d]*|[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d[.\d]*"
_OWN_TIME, _ANY_TIME = re.compile(rf'"ts[\\"]+: ?[\\"]+({_TIME})'), re.compile(f"({_TIME})")
_CURLED = re.compile(r"\{[“”]level[“”]:|range request [“”]key:")  # by a forum or a word processor

Lines = Iterable[tuple[int, str]]


class TooLarge(Exception):
    """Says that a file is too large to hold whole. Its message is the layout's name."""


def _as_they_are(text: str) -> Lines:
    return enumerate(text.split("\n"), 1)


def _is_newest_first(lines: Iterable[str]) -> bool:
    found = (_OWN_TIME.search(line, 0, 4000) or _ANY_TIME.search(line, 0, 4000) for line in lines)
    times = (each[1] for each in found if each)
    steps = [later < earlier for earlier, later in pairwise(times) if later != earlier]
    return sum(steps) >= max(2, 0.8 * len(steps))


def _ends_lines_with_cr(head: str) -> bool:
    return head.count("\r") - head.count("\r\n") > 2 * head.rstrip().count("\n")


def _cleaned(text: str) -> str:
    newline = "\r" if _ends_lines_with_cr(text[:HEAD_BYTES]) else "\r\n"
    if _CURLED.search(text, 0, HEAD_BYTES):
        text = text.replace("“", '"').replace("”", '"')
    return text.removeprefix("\ufeff").replace(newline, "\n").replace("\xa0", " ")


def _layout_of(head: str) -> tuple[str, Callable[[str], Lines]] | None:
    text = _cleaned(head)
    for layout in (document, table, quoted_printable, wrapped):
        if layout.fits(text):
            return layout.NAME, layout.lines
    if _is_newest_first(text.split("\n")):
        return "written newest first", _as_they_are
    if _CURLED.search(head):
        return "text with curly quotes", _as_they_are
    return ("text with CR line ends", _as_they_are) if _ends_lines_with_cr(head) else None


class Rewriter:
    def __init__(
        self,
        line_jumps: list[tuple[int, int]],
        most_bytes: int,
        is_ours: bool = False,
        read_fragments: Callable[[bytes], bytes] = bytes,
    ) -> None:
        """Make a rewriter that fills in a `LogFile`'s `line_jumps`, and leaves our own files be.

        An input that is smaller than a head is a paste, and goes through `read_fragments` too.
        """
        self._read_fragments = read_fragments
        self._jumps, self._most_bytes = line_jumps, most_bytes
        self._held = bytearray()
        self._is_decided = is_ours or bool(line_jumps)  # with those, it was rewritten and saved
        self._layout: tuple[str, Callable[[str], Lines]] | None = None
        self._given = self._taken = 0  # lines

    def feed(self, data: bytes) -> Iterator[bytes]:
        if self._is_decided and not self._layout:
            yield data
            return
        self._held += data
        if self._layout and len(self._held) > self._most_bytes:
            self._held.clear()
            raise TooLarge(self._layout[0])
        if len(self._held) >= HEAD_BYTES:
            yield from self.pause()

    def pause(self) -> Iterator[bytes]:
        """Decide the layout from what has arrived, since a live source can't wait for more."""
        if not self._is_decided and self._held:
            self._is_decided = True
            self._layout = _layout_of(self._held[:HEAD_BYTES].decode(errors="replace"))
            if not self._layout:
                held, self._held = bytes(self._held), bytearray()
                yield self._if_pasted(held)

    def _if_pasted(self, data: bytes) -> bytes:
        """Return data with its fragments read, if it is short enough to be a paste."""
        return self._read_fragments(data) if len(data) < HEAD_BYTES else data

    def finish(self) -> Iterator[bytes]:
        yield from self.pause()
        if not self._layout or not self._held:
            return
        text, self._held = _cleaned(self._held.decode(errors="replace")), bytearray()
        lines = [(self._taken + n, line) for n, line in self._layout[1](text) if line.strip()]
        self._taken += text.count("\n")
        del text
        # So that a start comes before what follows from it, and a stack after its record.
        if _is_newest_first(line for _, line in lines):
            lines.reverse()
        for start in range(0, len(lines), _LINES_AT_ONCE):
            some = lines[start : start + _LINES_AT_ONCE]
            for number, line in some:
                self._jumps.append((self._given + 1, number))
                self._given += 1 + line.count("\n")
            data = "".join(f"{line}\n" for _, line in some).encode(errors="replace")
            yield self._if_pasted(data) if len(some) == len(lines) else data
