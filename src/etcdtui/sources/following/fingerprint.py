"""What is remembered of a text that was read, to know it again in another file."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

HEAD_BYTES = 4 << 10
TAIL_BYTES = 512
_RECENT_BYTES = 16 << 10  # how far back a copy may part from its original
_ALIKE_BYTES = 64
_TIME = re.compile(rb"\d\d:\d\d:\d\d")

TextFrom = Callable[[int], Iterator[bytes]]  # a file's text, from an offset on


def first_bytes(chunks: Iterable[bytes], size: int) -> bytes:
    data = b""
    for chunk in chunks:
        if len(data := data + chunk[: size - len(data)]) == size:
            break
    return data


@dataclass(frozen=True)
class Fingerprint:
    size: int = 0
    lines: int = 0
    head: bytes = b""
    recent: bytes = b""

    @property
    def tail(self) -> bytes:
        return self.recent[-TAIL_BYTES:]

    def plus(self, data: bytes) -> "Fingerprint":
        return Fingerprint(
            self.size + len(data),
            self.lines + data.count(b"\n"),
            self.head + data[: HEAD_BYTES - len(self.head)],
            (self.recent + data[-_RECENT_BYTES:])[-_RECENT_BYTES:],
        )

    def whole_lines(self, recent_bytes: int = _RECENT_BYTES) -> "Fingerprint":
        """Return this cut back to the last line that ends in `recent[:recent_bytes]`."""
        kept = self.recent.rfind(b"\n", 0, recent_bytes) + 1
        if not kept and self.size > len(self.recent):  # the line began before what we remember
            return self
        size = self.size - len(self.recent) + kept
        lines = self.lines - self.recent.count(b"\n", kept)
        return Fingerprint(size, lines, self.head[:size], self.recent[:kept])

    def starts_like(self, head: bytes) -> bool:
        size = min(len(head), len(self.head), _ALIKE_BYTES)
        return size > 0 and head[:size] == self.head[:size]

    def overlap(self, head: bytes, text_from: TextFrom) -> "Overlap | None":
        """Return how much of a file matches this text at the same offsets, if any does."""
        start = self.size - len(self.recent)
        window = first_bytes(text_from(start), len(self.recent) + 1)
        if window.startswith(self.recent):
            return Overlap(self, has_more=len(window) > len(self.recent), is_whole=True)
        if self.recent.startswith(window):
            is_sure = bool(window) or len(head) < HEAD_BYTES
            return Overlap(self, False, False, is_sure) if self.head.startswith(head) else None
        pairs = enumerate(zip(window, self.recent, strict=False))
        shared = self.whole_lines(next(at for at, (theirs, ours) in pairs if theirs != ours))
        # Two runs may print the same banner, but not the same time.
        is_fork = shared.size < self.size and _TIME.search(shared.recent)
        return Overlap(shared, has_more=True) if is_fork else None

    def found_in(self, chunks: Iterable[bytes]) -> "Fingerprint | None":
        """Find this text's tail in a file that was edited, and fingerprint the file up to there."""
        passed = Fingerprint()
        for chunk in chunks if _TIME.search(self.tail) else ():
            before = passed.tail
            if (at := (before + chunk).find(self.tail)) >= 0:
                return passed.plus(chunk[: at + len(self.tail) - len(before)])
            passed = passed.plus(chunk)
        return None


@dataclass(frozen=True)
class Overlap:
    shared: Fingerprint
    has_more: bool  # the file goes on with lines that were not read
    is_whole: bool = False  # it holds all of the text
    is_sure: bool = True  # not if it is too short to be compared beyond its head
