"""zap's JSON. A line's shape is its start, up to the end of `msg`, less its times and trace id:

[TIME stderr F ]{"level":"info","ts":"TIME","caller":"a/b.go:1","msg":"trace[ID] range"
"""

import re
from datetime import tzinfo

import numpy as np
from numpy.typing import NDArray

from etcdtui.parsing.fastpath.chunk import (
    WIDEST,
    Chunk,
    Flags,
    Ints,
    distinct_rows,
    prefix_time_ends,
    prefixes,
    times_at,
)
from etcdtui.parsing.fastpath.shapes import Lines, Shape, read_alone, remembered, shape_of
from etcdtui.parsing.formats import ZAP_JSON, took_in
from etcdtui.parsing.record import ONE_ZAP_LINE

_HEAD = re.compile(
    rb'[^"]*\{"level":"\w+","ts":"[^"]*",("logger":"[^"\\]*",)?"caller":"[^"\\]*","msg":"[^"\\]*"'
)


def scan(chunk: Chunk, zone: tzinfo) -> Lines:
    """Scan lines that end with a brace as zap's JSON."""
    data, start, end = chunk.data, chunk.start, chunk.end
    quotes = np.flatnonzero(data == ord('"'))
    first = np.searchsorted(quotes, start)

    def quote(number: Ints | int) -> Ints:
        places: Ints = quotes.take(first + number, mode="clip") if len(quotes) else end
        return places.clip(max=end)

    # A second object is nested, or another record that was run together with this one.
    objects = np.searchsorted(end, quotes.compress(data.take(quotes - 1) == ord("{")))
    odd = np.bincount(objects, minlength=len(end)) != 1
    ts_open, ts_close = quote(6), quote(7)
    msg = 14 + 4 * chunk.holds(ts_close, b'","logger')[0]
    time_us, clock = times_at(chunk, ts_open + 1, ts_close, zone)
    odd |= time_us == 0
    shape, shapes = _find_shapes(chunk, odd, ts_open, ts_close, quote(msg), quote(msg + 1))
    after = data[1:].take(quotes)
    keys = quotes.compress((after == ord("t")) | (after == ord("d")))
    flags = clock | np.uint8(ONE_ZAP_LINE)
    return Lines(odd, time_us, flags, _tooks_ms(chunk, odd, keys), shape, shapes)


def _find_shapes(
    chunk: Chunk, odd: Flags, ts_open: Ints, ts_close: Ints, msg_open: Ints, msg_close: Ints
) -> tuple[Ints, list[Shape | None]]:
    id_end = msg_open + 7 + (chunk.window(msg_open + 7, 11) - np.uint8(ord("0")) > 9).argmax(axis=1)
    trace = chunk.holds(msg_open, b'"trace[')[0] & (chunk.bytes[id_end] == ord("]"))
    trace &= id_end > msg_open + 7
    parts = [(ts_close, msg_open + 7 * trace), (np.where(trace, id_end, msg_open), msg_close)]
    for left, right in ((chunk.start, ts_open), *parts):
        odd |= right - left > WIDEST
    prefix = prefixes(chunk, prefix_time_ends(chunk), np.where(odd, chunk.start, ts_open))
    rest = (chunk.span(left, np.where(odd, left, right)) for left, right in parts)
    shape, firsts = distinct_rows(np.hstack([prefix, *rest]), odd)
    return shape, [
        None if odd[line] else remembered(key, _learn, chunk.line(line))
        for line, key in firsts.items()
    ]


def _learn(line: bytes) -> Shape | None:
    entry = read_alone(line) if _HEAD.match(line) else None
    return shape_of(entry) if entry and entry.record.form == ZAP_JSON else None


def _tooks_ms(chunk: Chunk, odd: Flags, keys: Ints) -> NDArray[np.float64]:
    """Return each line's first duration. An unusual one, such as 1m2s, is read the slow way."""
    took, duration, spent = chunk.holds(keys, b'"took":', b'"duration":', b'"time spent":')
    size = 7 * took + 11 * duration + 13 * spent
    values = (keys + size)[size > 0]
    lines, firsts = np.unique(np.searchsorted(chunk.end, values), return_index=True)
    values = values[firsts]
    found_ms = chunk.duration_ms(values + 1, b'"')
    plain = (chunk.bytes[values] == ord('"')) & (found_ms > 0)
    took_ms = np.full(len(chunk.end), np.nan)
    took_ms[lines] = found_ms
    for line in lines[~plain & ~odd[lines]].tolist():
        found = took_in(chunk.line(line).decode(errors="replace"))
        took_ms[line] = np.nan if found is None else found
    return took_ms
