"""Other programs' lines in a journal. The shape is the prefix, and how klog or logrus begins:

TIME cp-1 k3s[812]: I0901
"""

import re
from datetime import tzinfo

import numpy as np

from etcdtui.parsing.fastpath.chunk import (
    Chunk,
    Ints,
    distinct_rows,
    prefix_time_ends,
    prefix_times,
    prefixes,
)
from etcdtui.parsing.fastpath.shapes import Lines, Shape, read_alone, remembered, shape_of
from etcdtui.parsing.gotime import Clock
from etcdtui.parsing.messages import OTHER_KIND

_BEGINNING = re.compile(rb'[^"\]]*\]: (?:[IWEF]\d{4} |time=")')
# A line with one of these may hold a record, or be a witness's.
_OF_A_WITNESS = (b"etcd", b":2379", b".service: ", b"Killed process", b"Stopping ", b"data store")
_TELLING = (*_OF_A_WITNESS, b"==> ", b'"level', b" | ", b"raft2", b'"caller')


def message_starts(chunk: Chunk) -> Ints:
    """Return the place after the `]: ` of each line's journal prefix, or 0 if it has none."""
    bracket = chunk.first(b"]", chunk.start + 16, 128)
    has_one = chunk.holds(bracket, b"]: ")[0] & (bracket < chunk.stop - 9)
    return np.where(has_one, bracket + 3, 0)


def may_be_others(chunk: Chunk) -> Ints:
    starts = message_starts(chunk)
    head = chunk.window(starts, 8)
    is_klog = (head[:, 1:5] - np.uint8(ord("0")) < 10).all(axis=1) & (head[:, 5] == ord(" "))
    is_logrus = chunk.holds(starts, b'time="')[0]
    return np.flatnonzero((is_klog | is_logrus) & (starts > 0))


def scan(chunk: Chunk, zone: tzinfo) -> Lines:
    time_ends, odd = prefix_time_ends(chunk), np.zeros(len(chunk.end), bool)
    for text in _TELLING:
        odd[chunk.lines_with(text)] = True
    time_us, clock = prefix_times(chunk, time_ends, zone)
    odd |= time_us == 0
    # Such a line's local time could be hours off etcd's own, so only an exact one is kept.
    is_exact = clock == Clock.EXACT
    time_us, clock = time_us * is_exact, np.where(is_exact, clock, np.uint8(Clock.NONE))
    shape, firsts = distinct_rows(prefixes(chunk, time_ends, message_starts(chunk) + 1), odd)
    shapes = [
        None if odd[at] else remembered(key, _learn, chunk.line(at)) for at, key in firsts.items()
    ]
    return Lines(odd, time_us, clock, np.full(len(odd), np.nan), shape, shapes)


def _learn(line: bytes) -> Shape | None:
    """Return a line's shape from its beginning alone, which is all that such lines share."""
    beginning = _BEGINNING.match(line)
    entry = read_alone(beginning[0] + b'a b"') if beginning else None
    shape = shape_of(entry) if entry and entry.line.layers == ["timestamp", "journal"] else None
    return shape if shape and shape.kind == OTHER_KIND else None
