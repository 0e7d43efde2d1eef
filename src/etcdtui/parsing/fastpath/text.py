"""capnslog's text. A line's shape is all of it, less its times, digits and what is quoted:

    [TIME cp-1 etcd[812]: ]TIME W | etcdserver: request "" took too long (0.0ms) to execute

In the journal, etcd leaves out its own time, its level and its package.
"""

import re
from datetime import tzinfo
from itertools import count

import numpy as np
from numpy.typing import NDArray

from etcdtui.parsing.entries import Entry
from etcdtui.parsing.fastpath.chunk import (
    POWERS,
    WIDEST,
    Chunk,
    Flags,
    Ints,
    distinct_rows,
    prefix_time_ends,
    prefix_times,
    prefixes,
    times_at,
)
from etcdtui.parsing.fastpath.others import message_starts
from etcdtui.parsing.fastpath.shapes import Lines, Shape, read_alone, remembered, shape_of
from etcdtui.parsing.gotime import parse_duration_ms
from etcdtui.parsing.messages import lookup
from etcdtui.parsing.scanning import ZEROED

_TIME_BYTES = len("2026-09-01 00:52:50.175349")
_MAX_LINE_BYTES = 3900  # a kind is made from the first 4,000 characters of a message
_QUOTED = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_OWN_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{6} [A-Z] \| ")
_SIMPLE_DURATION = re.compile(r"\d+(?:\.\d+)?(ms|s|µs|ns)")
_ID_DIGITS = 12  # so long a number is folded as an id


def _unquoted(chunk: Chunk, body: Ints, odd: Flags) -> Chunk:
    """Return each line from `body` on, less what is quoted. Set `odd` where that is unclear."""
    data, end = chunk.data, chunk.end
    quotes = np.flatnonzero(data == ord('"'))
    lines = np.searchsorted(end, quotes)
    before, is_real = data.take(quotes - 1), np.ones(len(quotes), bool)
    is_real[before == ord("\\")] = False
    opened = np.cumsum(is_real)
    opened -= np.concatenate(([0], opened))[np.searchsorted(quotes, chunk.start)][lines]
    is_unclear = ~is_real & ((data.take(quotes - 2) == ord("\\")) | (opened % 2 == 0))
    odd[lines[is_unclear | (before == ord("{")) | (quotes < body[lines])]] = True
    odd |= np.bincount(lines[is_real], minlength=len(end)) % 2 == 1
    is_used = is_real & ~odd[lines]
    edges = np.concatenate(
        [chunk.start, np.where(odd, end, body), (quotes + opened % 2)[is_used], [len(data)]]
    )
    edges.sort()  # dropped, kept, dropped and so on
    keep = np.repeat(np.arange(len(edges) - 1) % 2 == 1, np.diff(edges))
    return Chunk(data[keep].tobytes())


def _shortened(rest: Chunk, odd: Flags) -> tuple[list[bytes], Ints]:
    """Return each line with a single 0 for each number, and where the numbers begin."""
    is_digit = rest.bytes - np.uint8(ord("0")) < 10
    edges = np.flatnonzero(np.diff(is_digit, prepend=False))
    numbers, lengths = edges[::2], edges[1::2] - edges[::2]
    odd[np.searchsorted(rest.end, numbers[lengths >= _ID_DIGITS])] = True
    keep = ~is_digit[: len(rest.data)]
    keep[numbers] = True
    return rest.data[keep].tobytes().translate(ZEROED).split(b"\n")[:-1], numbers


def scan(chunk: Chunk, zone: tzinfo) -> Lines:
    start, time_ends = chunk.start, prefix_time_ends(chunk)
    bar = chunk.first(b"|", start + _TIME_BYTES, 160)
    own_time = (bar - _TIME_BYTES - 3).clip(0)
    has_own = chunk.holds(bar - 1, b" | ")[0] & (bar < chunk.stop)
    has_own &= bar - _TIME_BYTES - 3 >= start
    has_own &= chunk.holds(own_time + 10, b" ")[0] & chunk.holds(own_time + 19, b".")[0]
    time_us, clock = times_at(chunk, own_time, own_time + _TIME_BYTES, zone)
    prefix_stop = own_time
    if not has_own.all():
        prefix_us, prefix_clock = prefix_times(chunk, time_ends, zone)
        time_us = np.where(has_own, time_us, prefix_us)
        clock = np.where(has_own, clock, prefix_clock)
        prefix_stop = np.where(has_own, own_time, message_starts(chunk))
    odd = (time_us == 0) | (prefix_stop < start) | (prefix_stop - start > WIDEST)
    odd |= chunk.end - start > _MAX_LINE_BYTES
    rest = _unquoted(chunk, np.where(has_own, bar - 3, prefix_stop), odd)
    texts, numbers = _shortened(rest, odd)
    prefix_rows = prefixes(chunk, time_ends, np.where(odd, start, prefix_stop))
    prefix, firsts = distinct_rows(prefix_rows, odd)
    heads = list(firsts.values())
    first_lines: dict[bytes, int] = {}
    text = np.fromiter(map(first_lines.setdefault, texts, count()), np.int64, len(texts))
    keys = np.where(odd, -1, (text * len(heads) + prefix) * 2 + has_own)
    _, examples, shape = np.unique(keys, return_index=True, return_inverse=True)
    shapes: list[Shape | None] = []
    for at in examples.tolist():
        key = heads[prefix[at]] + b"\n" + texts[at]
        learn = _learn_with_time if has_own[at] else _learn_bare
        shapes.append(None if odd[at] else remembered(key, learn, chunk.line(at)))
    return Lines(odd, time_us, clock, _tooks_ms(rest, numbers, shape, shapes), shape, shapes)


def _tooks_ms(
    rest: Chunk, numbers: Ints, shape: Ints, shapes: list[Shape | None]
) -> NDArray[np.float64]:
    from_end = np.array([each.took_from_end if each else 0 for each in shapes])[shape]
    took_ms, lines = np.full(len(shape), np.nan), np.flatnonzero(from_end)
    if len(lines):
        places = numbers[np.searchsorted(numbers, rest.end[lines]) - from_end[lines]]
        digits, decimals, _ = rest.decimal(places)
        unit_ms = np.array([each.took_unit_ms if each else 0 for each in shapes])[shape[lines]]
        took_ms[lines] = digits / POWERS.take(decimals) * unit_ms
    return took_ms


def _learn_with_time(line: bytes) -> Shape | None:
    entry = read_alone(line)
    is_whole = entry and _OWN_TIME.match(entry.record.text) and entry.record.form == "capnslog"
    return _shape(entry) if entry and is_whole else None


def _learn_bare(line: bytes) -> Shape | None:
    entry = read_alone(line)
    is_bare = entry and entry.line.layers == ["timestamp", "journal"]
    # A message that the catalogue doesn't know may be part of a stack.
    is_known = entry and entry.record.form == "message only" and lookup(entry.record.msg)
    return _shape(entry) if entry and is_bare and is_known else None


def _shape(entry: Entry) -> Shape | None:
    shape, record = shape_of(entry), entry.record
    if re.search(r"\d", shape.kind.template + shape.kind.caller):  # the shape has lost that digit
        return None
    if not (took := record.fields.get("took")):
        return shape
    unquoted = _QUOTED.sub('""', record.text)
    unit = _SIMPLE_DURATION.fullmatch(took)
    if not unit or record.took_ms is None or unquoted.count(took) != 1:
        return None
    from_end = len(re.findall(r"\d+", unquoted[unquoted.index(took) :]))
    unit_ms = parse_duration_ms(f"1{unit[1]}") or 0
    return shape._replace(took_from_end=from_end, took_unit_ms=unit_ms)
