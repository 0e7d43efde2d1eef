"""The fast path: most lines repeat a shape that the general parser has already read.

A line's shape is its start, up to the end of `msg`, less the times and the trace id:

    [TIME stderr F ]{"level":"info","ts":"TIME","caller":"a/b.go:1","msg":"trace[ID] range"

numpy finds a whole chunk's quotes, and from them each line's shape, time and duration. The general
parser reads the first line of each shape, and its answer serves for the rest. So nothing here
knows a wrapper or a message, and a line that is odd in any way is left to the general parser.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from etcdtui.parsing.entries import read_entries
from etcdtui.parsing.formats import ZAP_JSON, took_in
from etcdtui.parsing.gotime import Clock, parse_stamp
from etcdtui.parsing.messages import Kind, kind_of

Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

_HEAD = re.compile(
    rb'[^"]*\{"level":"\w+","ts":"[^"]*",("logger":"[^"\\]*",)?"caller":"[^"\\]*","msg":"[^"\\]*"'
)
_WRAPPER_TIME = re.compile(rb"(\d{4}-\d\d-\d\dT|\w{3} [ \d]\d )\d\d:\d\d:\d\d(\.\d+)?[Z\d:+-]* ")
_WIDEST = 256  # bytes in one part of a shape
_FIRST_BYTES = (np.arange(_WIDEST) < np.arange(_WIDEST + 1)[:, None]).astype(np.uint8) * 255
_MIXERS = np.cumprod(np.full(_WIDEST, 0x9E3779B97F4A7C15, np.uint64))
_POWERS = 10 ** np.arange(14)
_TO_MICROS = np.maximum([10**6 // _POWERS, _POWERS // 10**6], 1)  # multiply, then divide
_MAX_SHAPES = 20_000


class Shape(NamedTuple):
    kind: Kind
    label: str
    form: str


_shapes: dict[bytes, Shape | None] = {}


@dataclass(frozen=True)
class Lines:
    """Columns for every line of a chunk. They mean nothing where `odd` is set."""

    start: Ints
    end: Ints
    odd: Flags
    time_us: Ints
    took_ms: NDArray[np.float64]
    shape: Ints
    shapes: list[Shape | None]


def form_name(layers: list[str], form: str) -> str:
    named = [layer for layer in layers if layer != "timestamp"] or layers
    return " > ".join([*named, form])


class _Chunk:
    """Reads at many places at once. Padding makes any place near a line safe to read."""

    def __init__(self, chunk: bytes) -> None:
        self.text = chunk
        self.bytes = np.frombuffer(chunk + bytes(2 * _WIDEST), np.uint8)

    def window(self, places: Ints, width: int) -> NDArray[np.uint8]:
        everywhere = np.ndarray(len(self.bytes) - _WIDEST, f"V{width}", self.bytes, strides=(1,))
        return everywhere[places].view(np.uint8).reshape(-1, width)

    def span(self, start: Ints, stop: Ints) -> NDArray[np.uint8]:
        """A row of bytes for each span, filled with zeros to a whole number of words."""
        length = np.clip(stop - start, 0, _WIDEST)
        width = max(8, -(-int(length.max()) // 8) * 8)
        rows = self.window(start, width)
        rows &= _FIRST_BYTES[:, :width].take(length, axis=0)
        return rows

    def holds(self, places: Ints, *texts: bytes) -> list[Flags]:
        """For each text of up to 16 bytes, the places where it stands."""
        low, high = self.window(places, 16).view(np.uint64).T
        found = []
        for text in texts:
            both = text.ljust(16, b"\0") + (b"\xff" * len(text)).ljust(16, b"\0")
            first, second, first_mask, second_mask = np.frombuffer(both, np.uint64)
            found.append((low & first_mask == first) & (high & second_mask == second))
        return found

    def decimal(self, places: Ints) -> tuple[Ints, Ints, Ints]:
        """Numbers such as 12.5 as their digits (125), decimal places (1), and where they end."""
        values = self.window(places, 13).T.copy() - np.uint8(ord("0"))  # a row for each offset
        is_digit, dots = values < 10, (values == (ord(".") - ord("0")) % 256).view(np.uint8)
        going = is_digit | dots.view(bool)
        for offset in range(1, len(values)):
            dots[offset] += dots[offset - 1]
            going[offset] &= going[offset - 1]
        going &= dots < 2
        taken = (going & is_digit).view(np.uint8)
        digits = np.zeros(len(places), np.int64)
        for scale, value in zip(taken * np.uint8(9) + np.uint8(1), values * taken, strict=True):
            digits *= scale
            digits += value
        decimals = (taken & dots).sum(axis=0, dtype=np.uint8).astype(np.int64)
        return digits, decimals, places + going.sum(axis=0, dtype=np.uint8)


def scan_lines(text: bytes) -> Lines:
    """`text` is whole lines."""
    chunk = _Chunk(text)
    data = chunk.bytes[: len(text)]
    controls = np.flatnonzero(data < 32)
    end = controls[data[controls] == ord("\n")]
    start = np.concatenate(([0], end[:-1] + 1))
    quotes = np.flatnonzero(data == ord('"'))
    first = np.searchsorted(quotes, start)

    def quote(number: Ints | int) -> Ints:
        places: Ints = quotes.take(first + number, mode="clip") if len(quotes) else end
        return places.clip(max=end)

    # Odd: no closing brace, a control code, or a second object (nested, or run together).
    last = end - 1 - (data[end - 1] == ord("\r"))
    odd = data[last] != ord("}")
    lines = np.searchsorted(end, controls)
    odd[lines[controls <= last[lines]]] = True
    objects = np.searchsorted(end, quotes.compress(data.take(quotes - 1) == ord("{")))
    odd |= np.bincount(objects, minlength=len(end)) != 1

    ts_open, ts_close = quote(6), quote(7)
    msg = 14 + 4 * chunk.holds(ts_close, b'","logger')[0]
    time_us = _times_us(chunk, ts_open + 1, ts_close)
    odd |= time_us == 0
    shape, shapes = _find_shapes(
        chunk, start, end, odd, (ts_open, ts_close, quote(msg), quote(msg + 1))
    )
    odd |= np.array([known is None for known in shapes])[shape]

    after = data[1:].take(quotes)
    keys = quotes.compress((after == ord("t")) | (after == ord("d")))
    return Lines(start, end, odd, time_us, _tooks_ms(chunk, start, end, odd, keys), shape, shapes)


def _times_us(chunk: _Chunk, start: Ints, stop: Ints) -> Ints:
    """The general parser reads each new minute; only the seconds are added here. 0 if odd."""
    digits, decimals, zone = chunk.decimal(start + 17)
    seconds_us = digits * _TO_MICROS[0].take(decimals) // _TO_MICROS[1].take(decimals)
    usual = (zone - start == 19 + decimals + (decimals > 0)) & (chunk.bytes[start + 16] == ord(":"))
    usual &= (seconds_us < 60_000_000) & (chunk.bytes[start + 18] != ord(".")) & (stop - zone < 8)
    minute = np.hstack([chunk.window(start, 16), chunk.span(zone, np.where(usual, stop, zone))])
    words = minute.view(np.uint64)
    changed = np.concatenate(([True], (words[1:] != words[:-1]).any(axis=1)))
    minutes_us = []
    for text in minute[changed].view("S24").ravel().tolist():
        stamp = parse_stamp((text[:16] + b":00" + text[16:]).decode("latin-1"))
        exact = stamp.clock == Clock.EXACT and text[16:17] in b"Z+-"
        minutes_us.append(stamp.time_us if exact else 0)
    minute_us = np.array(minutes_us)[np.cumsum(changed) - 1]
    return np.where(usual & (minute_us > 0), minute_us + seconds_us, 0)


def _find_shapes(
    chunk: _Chunk, start: Ints, end: Ints, odd: Flags, quotes: tuple[Ints, Ints, Ints, Ints]
) -> tuple[Ints, list[Shape | None]]:
    ts_open, ts_close, msg_open, msg_close = quotes
    id_end = msg_open + 7 + (chunk.window(msg_open + 7, 11) - np.uint8(ord("0")) > 9).argmax(axis=1)
    trace = chunk.holds(msg_open, b'"trace[')[0] & (chunk.bytes[id_end] == ord("]"))
    trace &= id_end > msg_open + 7
    parts = [
        (start, ts_open),
        (ts_close, msg_open + 7 * trace),
        (np.where(trace, id_end, msg_open), msg_close),
    ]
    for left, right in parts:
        odd |= right - left > _WIDEST
    prefix, *rest = (chunk.span(left, np.where(odd, left, right)) for left, right in parts)

    # Blank the digits of a wrapper's time, which ends at the first space after its seconds.
    timed = ((chunk.bytes[start + 12] == ord(":")) | (chunk.bytes[start + 13] == ord(":"))) & ~odd
    timed &= chunk.bytes[start] != ord("{")
    if timed.any():
        length = (chunk.window(start + 15, 24) == ord(" ")).argmax(axis=1) + 15
        inside = _FIRST_BYTES[:, : prefix.shape[1]].take(length * timed, axis=0)
        prefix &= ~(inside & (prefix - np.uint8(ord("0")) < 10).view(np.uint8) * np.uint8(15))

    words = np.hstack([prefix, *rest]).view(np.uint64)
    mixed = (words ^ words >> np.uint64(29)) @ _MIXERS[: words.shape[1]]
    _, firsts, shape = np.unique(mixed, return_index=True, return_inverse=True)
    odd[np.flatnonzero(words != words[firsts][shape]) // words.shape[1]] = True  # equal by chance
    if len(_shapes) > _MAX_SHAPES:
        _shapes.clear()
    shapes = []
    for line in firsts.tolist():
        key = words[line].tobytes().replace(b"\0", b"")
        if key not in _shapes and not odd[line]:
            _shapes[key] = _learn(chunk.text[start[line] : end[line]], bool(timed[line]))
        shapes.append(_shapes.get(key))
    return shape, shapes


def _learn(line: bytes, timed: bool) -> Shape | None:
    if not _HEAD.match(line) or (timed and not _WRAPPER_TIME.match(line)):
        return None
    entry, *more = read_entries(line)
    if more or entry.record.form != ZAP_JSON or entry.line.encoded:
        return None
    return Shape(kind_of(entry.record), entry.line.label, form_name(entry.line.layers, ZAP_JSON))


def _tooks_ms(chunk: _Chunk, start: Ints, end: Ints, odd: Flags, keys: Ints) -> NDArray[np.float64]:
    """Each line's first duration. One that isn't plainly in ms or s is read the slow way."""
    took, duration, spent = chunk.holds(keys, b'"took":', b'"duration":', b'"time spent":')
    size = 7 * took + 11 * duration + 13 * spent
    values = (keys + size)[size > 0]
    lines, firsts = np.unique(np.searchsorted(end, values), return_index=True)
    values = values[firsts]
    digits, decimals, unit = chunk.decimal(values + 1)
    seconds, millis = chunk.holds(unit, b's"', b'ms"')
    plain = (chunk.bytes[values] == ord('"')) & (seconds | millis) & (digits > 0)
    took_ms = np.full(len(end), np.nan)
    took_ms[lines] = digits / _POWERS.take(decimals) * np.where(seconds, 1e3, 1)
    for line in lines[~plain & ~odd[lines]].tolist():
        found = took_in(chunk.text[start[line] : end[line]].decode(errors="replace"))
        took_ms[line] = np.nan if found is None else found
    return took_ms
