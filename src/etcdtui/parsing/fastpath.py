"""The fast path: most lines repeat a shape that the general parser has already read.

One regex over a whole chunk cuts each zap JSON line into its time, its duration and its shape:
the prefix, level, caller and message. The general parser reads the first line of each shape, and
its answer serves for the rest. So nothing here knows a wrapper or a message, and a line that is
odd in any way is left to the general parser.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from etcdtui.parsing.entries import read_entries
from etcdtui.parsing.formats import ZAP_JSON, took_in
from etcdtui.parsing.gotime import LATEST_US, Clock, parse_stamp
from etcdtui.parsing.messages import Kind, kind_of

_LINE = re.compile(
    r"""(?:
        (?! \x20)
        (?: \d\d\d\d-\d\d-\d\dT\d\d:\d\d:\d\d (?:\.\d++)?+ (?:Z|[+-]\d\d:?\d\d) (?=\x20)
          | [A-Z][a-z][a-z]\x20[\x20\d]\d\x20\d\d:\d\d:\d\d (?:\.\d++)?+ (?=\x20)
        )?+                                                                # a wrapper's time
        ( [^{]{0,200}+ \{"level":"[^"]*+ )                                 # shape
        ","ts":"( [^"]*+ )",
        ( (?:"logger":"[^"]*+",)?+ "caller":"[^"]*+","msg":" (?:trace\[(?=\d))?+ )  # shape
        (?: (?<=\[) \d{1,10}+ (?=\]) )?+
        ( [^"]*+ )"                                                        # shape
        (?: ,"(?:detail|start\x20time)":"[^"]*+" )?+
        (?: ,"(?:took|duration|time\x20spent)":"( \d{1,9}+(?:\.\d{1,9}+)?+ )( m?s )" )?+
    )? .*+\n""",
    re.ASCII | re.VERBOSE,
)
_MAX_SHAPES = 20_000


class Shape(NamedTuple):
    kind: Kind
    label: str
    form: str


_shapes: dict[tuple[str, str, str], Shape | None] = {}


@dataclass(frozen=True)
class Lines:
    """Columns for every line of a chunk. They mean nothing where `odd` is set."""

    start: NDArray[np.int64]
    end: NDArray[np.int64]
    odd: NDArray[np.bool_]
    time_us: NDArray[np.int64]
    took_ms: NDArray[np.float64]
    shape: NDArray[np.int64]
    shapes: list[Shape | None]


def form_name(layers: list[str], form: str) -> str:
    named = [layer for layer in layers if layer != "timestamp"] or layers
    return " > ".join([*named, form])


def _learn(key: tuple[str, str, str], line: bytes) -> Shape | None:
    if len(_shapes) > _MAX_SHAPES:
        _shapes.clear()
    if not key[0] or key[2].endswith("\\") or key[1].count("\\") or len(key[2]) > 1000:
        return None
    entries = list(read_entries(line))
    record, peeled = entries[0].record, entries[0].line
    plain = record.form == ZAP_JSON and not peeled.encoded and len(entries) == 1
    shape = Shape(kind_of(record), peeled.label, form_name(peeled.layers, ZAP_JSON))
    _shapes[key] = shape if plain else None
    return _shapes[key]


def _times_us(texts: Sequence[str]) -> NDArray[np.int64]:
    """0 for a time that is bad or has no zone."""
    try:
        moments = list(map(datetime.fromisoformat, texts))
        if all(map(datetime.tzinfo.__get__, moments)):  # type: ignore[union-attr]
            seconds = np.array(list(map(datetime.timestamp, moments)))
            times_us = np.rint(seconds * 1e6).astype(np.int64)  # exact until the year 2106
            if times_us.max() < min(LATEST_US, 2**32 * 10**6):
                return times_us
    except ValueError:
        pass
    return np.array([t if clock == Clock.EXACT else 0 for t, clock in map(parse_stamp, texts)])


def scan_lines(chunk: bytes) -> Lines:
    """`chunk` is whole lines."""
    data = np.frombuffer(chunk, np.uint8)
    controls = np.flatnonzero(data < 32)
    end = controls[data[controls] == ord("\n")]
    start = np.concatenate(([0], end[:-1] + 1))
    text = chunk.decode("latin-1")  # a character a byte
    found = _LINE.findall(text)
    if len(found) != len(end):  # a match ran on from a line that is cut off
        found = [_LINE.findall(line + "\n")[0] for line in text.split("\n")[:-1]]
    prefixes, times, callers, msgs, numbers, units = zip(*found, strict=True)

    # Odd: no closing brace, a control code, or a second object (nested, or run together).
    last = end - 1 - (data[end - 1] == ord("\r"))
    odd = data[last] != ord("}")
    lines = np.searchsorted(end, controls)
    odd[lines[controls <= last[lines]]] = True
    braces = np.flatnonzero(data == ord("{"))
    objects = np.searchsorted(end, braces[data[braces + 1] == ord('"')])
    odd |= np.bincount(objects, minlength=len(end)) != 1

    time_us = _times_us(times)
    odd |= time_us <= 0

    # Each line gets the number of the first usual line of its shape.
    firsts: dict[tuple[str, str, str], int] = {}
    keys = list(zip(prefixes, callers, msgs, strict=True))
    for line in np.flatnonzero(odd).tolist():
        keys[line] = ("", "", "")
    first = np.array(list(map(firsts.setdefault, keys, range(len(keys)))))
    shapes = [
        _shapes.get(key) or _learn(key, chunk[start[line] : end[line]])
        for key, line in firsts.items()
    ]
    shape = np.searchsorted(list(firsts.values()), first)
    odd |= np.array([known is None for known in shapes])[shape]

    took_ms = np.array([float(number) if number else np.nan for number in numbers])
    took_ms[np.array(list(map(len, units))) == 1] *= 1e3
    rest = np.flatnonzero(np.isnan(took_ms) & ~odd)  # elsewhere in the line, or in another unit
    spans = zip(start[rest].tolist(), end[rest].tolist(), strict=True)
    took_ms[rest] = np.array(
        [took_in(chunk[a:b].decode(errors="replace")) for a, b in spans], float
    )
    return Lines(start, end, odd, time_us, took_ms, shape, shapes)
