"""What is known of each line of a chunk, and of each shape."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from etcdtui.parsing.entries import Entry, read_entries
from etcdtui.parsing.fastpath.chunk import Flags, Ints
from etcdtui.parsing.messages import Kind, kind_of

PREFIX_TIME = re.compile(rb"(\d{4}-\d\d-\d\dT|\w{3} [ \d]\d )\d\d:\d\d:\d\d(\.\d+)?[Z\d:+-]* ")
_MAX_SHAPES = 20_000


class Shape(NamedTuple):
    kind: Kind
    label: str
    layers: tuple[str, ...]
    form: str
    # In text: which number from the line's end its duration is, and that number's unit.
    took_from_end: int = 0
    took_unit_ms: float = 0


@dataclass
class Lines:
    """Holds columns for some lines. They mean nothing where `odd` is set."""

    odd: Flags
    time_us: Ints
    flags: NDArray[np.uint8]
    took_ms: NDArray[np.float64]
    shape: Ints
    shapes: list[Shape | None] = field(default_factory=list)

    @staticmethod
    def all_odd(count: int) -> "Lines":
        numbers = np.zeros((2, count), np.int64)
        flags, took_ms = np.zeros(count, np.uint8), np.full(count, np.nan)
        return Lines(np.ones(count, bool), numbers[0], flags, took_ms, numbers[1])

    def take(self, lines: Ints, found: "Lines") -> None:
        """Copy in the columns that a scanner found for these lines."""
        self.odd[lines] = found.odd | np.array([not shape for shape in found.shapes])[found.shape]
        self.time_us[lines], self.flags[lines] = found.time_us, found.flags
        self.took_ms[lines], self.shape[lines] = found.took_ms, found.shape + len(self.shapes)
        self.shapes += found.shapes


known: dict[tuple[object, bytes], Shape | None] = {}


def remembered(key: bytes, learn: Callable[[bytes], Shape | None], line: bytes) -> Shape | None:
    if (learn, key) not in known:
        if len(known) > _MAX_SHAPES:
            known.clear()
        known[learn, key] = learn(line)
    return known.get((learn, key))


def read_alone(line: bytes) -> Entry | None:
    """Return the general parser's entry for a line, if it is one plain record."""
    # What only looks like a time at the line's start may be a node's name, with digits that count.
    looks_timed = line[:1] != b"{" and b":" in line[12:14]
    entries = list(read_entries(line + b"\n"))
    if len(entries) != 1 or (looks_timed and not (PREFIX_TIME.match(line) or line[10:11] == b" ")):
        return None
    return None if entries[0].line.encoded or entries[0].record.damaged else entries[0]


def shape_of(entry: Entry) -> Shape:
    line, record = entry.line, entry.record
    return Shape(kind_of(record), line.label, tuple(line.layers), record.form)
