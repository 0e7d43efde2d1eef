"""Overlapping copies of one log, such as `kubectl logs` beside the pod's own files.

Copies have the same records at the same microsecond, whatever wraps them, so in time order they
are neighbours.
"""

from collections.abc import Collection

import numpy as np

from etcdtui.index.storage.columns import NO_ROWS, Column, Rows
from etcdtui.index.storage.records import Records
from etcdtui.parsing.record import Level
from etcdtui.units import SECOND_US

_TEXTS_COMPARED = 8


def _same_as_before(*columns: Column) -> Column:
    same: Column = np.logical_and.reduce([column[1:] == column[:-1] for column in columns])
    return same


def twins(records: Records) -> tuple[Rows, Rows]:
    """Return the pairs of rows from different streams that the columns can't tell apart."""
    tied = _same_as_before(records.time_us[records.order])
    rows = NO_ROWS
    if tied.any():
        rows = records.order[np.append(tied, False) | np.insert(tied, 0, False)]
    key = [records.time_us[rows], records.kind[rows], records.took_ms[rows].view(np.uint32)]
    stream = records.stream[rows]
    by_stream = np.lexsort((stream, *key))
    # A log may repeat itself within a millisecond: its second such record pairs with a second.
    again = np.insert(_same_as_before(*(c[by_stream] for c in (stream, *key))), 0, False)
    position = np.arange(len(rows))
    rank = np.empty_like(position)
    rank[by_stream] = position - np.maximum.accumulate(np.where(again[: len(rows)], 0, position))
    paired = np.lexsort((stream, rank, *key))
    same = _same_as_before(*(column[paired] for column in (rank, *key)))
    return rows[paired][:-1][same], rows[paired][1:][same]


def _same_text(records: Records, first: int, second: int) -> bool:
    a, b = records.record(first, masked=False), records.record(second, masked=False)
    return (a.msg, a.fields) == (b.msg, b.fields)


def find_copies(records: Records, first: Rows, second: Rows) -> set[tuple[int, int]]:
    """Return the pairs of streams that agree on most of the time that they share."""
    etcd = records.level_of_kind[records.kind[first]] != Level.OTHER
    first, second = first[etcd], second[etcd]
    pairs = records.stream[first].astype(np.int64) << 32 | records.stream[second]
    copies = set()
    for pair in np.unique(pairs).tolist():
        a, b = records.streams[pair >> 32], records.streams[pair & 0xFFFFFFFF]
        mine, theirs = first[pairs == pair], second[pairs == pair]
        if a.file is b.file and a.label != b.label and ".log" not in a.label + b.label:
            continue  # the prefixes name two writers
        one_node = records.node_of_stream[a.number] == records.node_of_stream[b.number]
        if not one_node and np.count_nonzero(records.time_us[mine] % SECOND_US) < 3:
            continue  # members do log the same thing in the same second
        start_us, end_us = max(a.first_us, b.first_us), min(a.last_us, b.last_us)
        shared = records.stream[(records.time_us >= start_us) & (records.time_us <= end_us)]
        fewer = min(np.count_nonzero(shared == a.number), np.count_nonzero(shared == b.number))
        step = max(1, len(mine) // _TEXTS_COMPARED)
        samples = zip(mine[::step].tolist(), theirs[::step].tolist(), strict=True)
        if 2 * len(mine) > fewer and all(_same_text(records, *sample) for sample in samples):
            copies.add((a.number, b.number))
    return copies


def repeats(
    records: Records, first: Rows, second: Rows, copies: Collection[tuple[int, int]]
) -> Rows:
    pairs = records.stream[first].astype(np.int64) << 32 | records.stream[second]
    repeated = np.isin(pairs, [a << 32 | b for a, b in copies])
    repeated &= records.node_of(first) == records.node_of(second)
    # Other programs' lines are all of one kind, so only their text can tell.
    other = repeated & (records.level_of_kind[records.kind[first]] == Level.OTHER)
    for position in np.flatnonzero(other).tolist():
        repeated[position] = _same_text(records, first[position], second[position])
    return second[repeated]
