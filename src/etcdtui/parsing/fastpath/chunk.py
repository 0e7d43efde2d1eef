"""Reading a chunk at many places at once."""

from datetime import tzinfo

import numpy as np
from numpy.typing import NDArray

from etcdtui.parsing.gotime import Clock, Stamp, parse_stamp
from etcdtui.parsing.wrappers import leading_stamp

Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

WIDEST = 256  # bytes in one part of a shape
POWERS = 10 ** np.arange(14)
FIRST_BYTES = (np.arange(WIDEST) < np.arange(WIDEST + 1)[:, None]).astype(np.uint8) * 255
_TO_MICROS = np.maximum([10**6 // POWERS, POWERS // 10**6], 1)  # multiply, then divide
_UNITS_MS = {b"s": 1e3, b"ms": 1, "µs".encode(): 1e-3, b"ns": 1e-6}
_MIXERS = np.cumprod(np.full(WIDEST, 0x9E3779B97F4A7C15, np.uint64))


def cut(text: bytes, starts: Ints, stops: Ints) -> list[bytes]:
    return [text[start:stop] for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)]


class Chunk:
    """Holds whole lines as an array, padded so that reading past the last one is safe."""

    def __init__(self, chunk: bytes) -> None:
        self.text = chunk
        self.bytes = np.frombuffer(chunk + bytes(2 * WIDEST), np.uint8)
        self.data = self.bytes[: len(chunk)]
        controls = np.flatnonzero(self.data < 32)
        self.end = controls[self.data[controls] == ord("\n")]
        self.start = np.concatenate(([0], self.end[:-1] + 1))
        self.stop = self.end - (self.bytes[self.end - 1] == ord("\r"))  # of each line's text
        self.has_controls = np.zeros(len(self.end), bool)
        if len(controls) > len(self.end):
            lines = np.searchsorted(self.end, controls)
            self.has_controls[lines[controls < self.stop[lines]]] = True

    def only(self, lines: Ints) -> "Chunk":
        if len(lines) == len(self.end):
            return self
        return Chunk(b"".join(cut(self.text, self.start[lines], self.end[lines] + 1)))

    def line(self, number: int) -> bytes:
        return self.text[self.start[number] : self.end[number]]

    def first(self, byte: bytes, start: Ints, width: int) -> Ints:
        """Return where a byte first stands within `width` of each start, or else that start."""
        places: Ints = start + (self.window(start, width) == ord(byte)).argmax(axis=1)
        return places

    def lines_with(self, text: bytes) -> Ints:
        """Return the numbers of the lines that contain `text`. It is quick only if few do."""
        places, at = [], self.text.find(text)
        while at >= 0:
            places.append(at)
            at = self.text.find(text, self.text.index(b"\n", at))
        return np.searchsorted(self.end, np.array(places, np.int64))

    def window(self, places: Ints, width: int) -> NDArray[np.uint8]:
        everywhere = np.ndarray(len(self.bytes) - WIDEST, f"V{width}", self.bytes, strides=(1,))
        return everywhere[places].view(np.uint8).reshape(-1, width)

    def span(self, start: Ints, stop: Ints) -> NDArray[np.uint8]:
        """Return a row of bytes for each span, padded with zeros to a whole number of words."""
        length = np.clip(stop - start, 0, WIDEST)
        width = max(8, -(-int(length.max()) // 8) * 8)
        rows = self.window(start, width)
        rows &= FIRST_BYTES[:, :width].take(length, axis=0)
        return rows

    def holds(self, places: Ints, *texts: bytes) -> list[Flags]:
        """Return, for each text of up to 16 bytes, whether it stands at each place."""
        low, high = self.window(places, 16).view(np.uint64).T
        found = []
        for text in texts:
            both = text.ljust(16, b"\0") + (b"\xff" * len(text)).ljust(16, b"\0")
            first, second, first_mask, second_mask = np.frombuffer(both, np.uint64)
            found.append((low & first_mask == first) & (high & second_mask == second))
        return found

    def decimal(self, places: Ints) -> tuple[Ints, Ints, Ints]:
        """Read a number such as 12.5 at each place: its digits (125), decimals (1) and end."""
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

    def duration_ms(self, places: Ints, ending: bytes) -> NDArray[np.float64]:
        """Read a duration such as 12.5ms, and then `ending`, at each place. NaN if it is not so."""
        digits, decimals, unit_start = self.decimal(places)
        has_unit = self.holds(unit_start, *(unit + ending for unit in _UNITS_MS))
        unit_ms = np.select(has_unit, list(_UNITS_MS.values()), np.nan)
        has_a_digit_first = self.bytes[places] - np.uint8(ord("0")) < 10
        return np.where(has_a_digit_first, digits / POWERS.take(decimals) * unit_ms, np.nan)


def _minute(text: bytes, seconds_at: int, zone: tzinfo, is_a_prefix: bool) -> Stamp:
    whole = (text[: seconds_at - 1] + b":00" + text[seconds_at - 1 :]).decode("latin-1")
    if text[seconds_at - 1 : seconds_at] not in b"Z+-":
        return Stamp(0, Clock.NONE)
    return leading_stamp(whole, zone) if is_a_prefix else parse_stamp(whole, zone)


def times_at(
    chunk: Chunk,
    start: Ints,
    stop: Ints,
    zone: tzinfo,
    seconds_at: int = 17,
    is_a_prefix: bool = False,
) -> tuple[Ints, NDArray[np.uint8]]:
    """Return times and clocks, with 0 for an odd time. Each distinct minute is parsed once."""
    digits, decimals, rest = chunk.decimal(start + seconds_at)
    seconds_us = digits * _TO_MICROS[0].take(decimals) // _TO_MICROS[1].take(decimals)
    usual = (rest - start == seconds_at + 2 + decimals + (decimals > 0)) & (seconds_us < 60_000_000)
    usual &= (chunk.bytes[start + seconds_at - 1] == ord(":")) & (stop - rest < 8) & (stop >= rest)
    usual &= chunk.bytes[start + seconds_at + 1] != ord(".")
    minute = np.zeros((len(start), 24), np.uint8)
    minute[:, : seconds_at - 1] = chunk.window(start, seconds_at - 1)
    minute[:, seconds_at - 1 : seconds_at + 7] = chunk.span(rest, np.where(usual, stop, rest))
    words = minute.view(np.uint64)
    changed = np.concatenate(([True], (words[1:] != words[:-1]).any(axis=1)))
    texts = minute[changed].view("S24").ravel().tolist()
    known = {text: _minute(text, seconds_at, zone, is_a_prefix) for text in set(texts)}
    minute_us, clock = np.array([known[text] for text in texts])[np.cumsum(changed) - 1].T
    return np.where(usual & (minute_us > 0), minute_us + seconds_us, 0), clock.astype(np.uint8)


def prefix_time_ends(chunk: Chunk) -> Ints:
    """Return where each line's leading time ends, or the line's start if it has none."""
    start = chunk.start
    is_timed = (chunk.bytes[start + 12] == ord(":")) | (chunk.bytes[start + 13] == ord(":"))
    is_timed &= chunk.bytes[start] != ord("{")
    return np.where(is_timed, chunk.first(b" ", start + 15, 24), start) if is_timed.any() else start


def prefix_times(chunk: Chunk, ends: Ints, zone: tzinfo) -> tuple[Ints, NDArray[np.uint8]]:
    """Return the time and clock that begin each line, in ISO 8601's form or syslog's."""
    is_syslog = chunk.bytes[chunk.start + 12] == ord(":")
    time_us, clock = np.zeros(len(ends), np.int64), np.full(len(ends), Clock.NONE, np.uint8)
    for own, seconds_at in ((is_syslog, 13), (~is_syslog, 17)):
        if len(lines := np.flatnonzero(own & (ends > chunk.start))):
            found = times_at(chunk, chunk.start[lines], ends[lines], zone, seconds_at, True)
            time_us[lines], clock[lines] = found
    return time_us, clock


def prefixes(chunk: Chunk, time_ends: Ints, stop: Ints) -> NDArray[np.uint8]:
    """Return each line up to `stop`, with the digits of its leading time blanked."""
    rows = chunk.span(chunk.start, stop)
    if (lengths := time_ends - chunk.start).any():
        width = min(rows.shape[1], 40)
        times = rows[:, :width]
        inside = FIRST_BYTES[:, :width].take(lengths, axis=0)
        times &= ~(inside & (times - np.uint8(ord("0")) < 10).view(np.uint8) * np.uint8(15))
    return rows


def distinct_rows(rows: NDArray[np.uint8], odd: Flags) -> tuple[Ints, dict[int, bytes]]:
    """Number the distinct rows, and map the first of each to its bytes. Set `odd` on a clash."""
    words = rows.view(np.uint64)
    mixed = (words ^ words >> np.uint64(29)) @ _MIXERS[: words.shape[1]]
    mixed[odd] = 0
    _, firsts, numbers = np.unique(mixed, return_index=True, return_inverse=True)
    odd |= (words != words[firsts][numbers]).any(axis=1)  # equal by chance
    return numbers, {line: words[line].tobytes().replace(b"\0", b"") for line in firsts.tolist()}
