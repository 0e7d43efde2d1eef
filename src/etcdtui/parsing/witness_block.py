"""A chunk of another program's own file to columns.

In an outage the API server writes one error thousands of times. Reading each wording once for each
hour makes `report` on 80,000 such lines over ten times as fast.
"""

from datetime import UTC, tzinfo
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from etcdtui.parsing.block import ROW, Block
from etcdtui.parsing.entries import other_record, read_entries
from etcdtui.parsing.messages import Kind, kind_of
from etcdtui.parsing.record import ENCODED
from etcdtui.parsing.witnesses import without_clocks, witness_stamp
from etcdtui.units import MINUTE_US, SECOND_US


class _Line(NamedTuple):
    time_us: int
    kind: Kind
    label: str
    flags: int


@lru_cache(maxsize=1024)
def _read(line: bytes, zone: tzinfo) -> _Line | None:
    """Read a line, unless it is blank. With no record of etcd's to follow, its own time counts."""
    if not (entry := next(read_entries(line, zone), None)):
        return None
    stamp = entry.line.stamp if entry.line.stamp.time_us else entry.record.stamp
    time_us, clock = stamp if stamp.time_us else witness_stamp(entry.record.text, zone)
    flags = clock | (ENCODED if entry.line.encoded else 0)
    return _Line(time_us, kind_of(other_record(entry.record.text)), entry.line.label, flags)


def _past_the_hour_us(clock: bytes) -> int:
    """Return a time such as `05:07.25` in microseconds."""
    micros = int(clock[6:12].ljust(6, b"0"))
    return int(clock[:2]) * MINUTE_US + int(clock[3:5]) * SECOND_US + micros


def parse_witness_block(chunk: bytes, zone: tzinfo = UTC) -> Block:
    """Return a row for each line that isn't blank."""
    kinds: dict[Kind, int] = {}
    labels: dict[str, int] = {}
    # For each line as it would read on the hour: which of its clocks gives its time, if any does.
    telling_clock: dict[bytes, int | None] = {}
    rows = []
    end = -1
    for number, raw in enumerate(chunk.removesuffix(b"\n").split(b"\n")):
        start, end = end + 1, end + 1 + len(raw)
        on_the_hour, clocks = without_clocks(raw)
        if not (line := _read(on_the_hour, zone)):
            continue
        if telling_clock.get(on_the_hour) is None and clocks:
            past_us = (_read(raw, zone) or line).time_us - line.time_us
            fitting = (at for at, clock in enumerate(clocks) if _past_the_hour_us(clock) == past_us)
            telling_clock[on_the_hour] = next(fitting, None) if past_us else None
        if (at := telling_clock.get(on_the_hour)) is None:
            time_us = (_read(raw, zone) or line).time_us if clocks else line.time_us
        else:
            time_us = line.time_us + _past_the_hour_us(clocks[at])
        kind = kinds.setdefault(line.kind, len(kinds))
        label = labels.setdefault(line.label, len(labels))
        rows.append((time_us, kind, label, np.nan, start, len(raw), number, line.flags))
    return Block(np.array(rows, ROW), chunk.count(b"\n"), list(kinds), list(labels))
