"""Each member's own records, and what time its log can speak for."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass

import numpy as np

from etcdtui.index.loading.window import Window
from etcdtui.index.storage.columns import Mask, Rows, Times, positions_by_value
from etcdtui.index.storage.nodes import Node
from etcdtui.index.storage.records import Records
from etcdtui.parsing.catalogue import Topic
from etcdtui.parsing.record import Level
from etcdtui.units import MINUTE_US, SECOND_US

# Kubernetes has etcd compact every 5 minutes, so a longer gap between two files is a missing one.
_HOLE_US = 10 * MINUTE_US


@dataclass(frozen=True, eq=False)
class Coverage:
    rows: Rows  # oldest first
    _times_us: Times  # of all rows, not only these
    spans_us: list[tuple[int, int]]

    @property
    def first_us(self) -> int:
        return self.spans_us[0][0]

    @property
    def last_us(self) -> int:
        return self.spans_us[-1][1]

    def covers(self, start_us: int, end_us: int) -> bool:
        """Return whether the log has records on both sides, with no file missing between."""
        return any(first <= start_us and end_us <= last for first, last in self.spans_us)

    def rows_between(self, since_us: int, until_us: int) -> tuple[Rows, Times]:
        first = bisect_left(self.rows, since_us, key=self._times_us.item)
        rows = self.rows[first : bisect_right(self.rows, until_us, key=self._times_us.item)]
        return rows, self._times_us[rows]

    def last_row_before(self, time_us: int) -> tuple[int, int] | None:
        """Return the last row before this time, and that row's time."""
        at = bisect_left(self.rows, time_us, key=self._times_us.item) - 1
        return (int(self.rows[at]), int(self._times_us[self.rows[at]])) if at >= 0 else None

    def first_time_after(self, time_us: int) -> int | None:
        at = bisect_right(self.rows, time_us, key=self._times_us.item)
        return int(self._times_us[self.rows[at]]) if at < len(self.rows) else None


def ordered_times_us(records: Records) -> Times:
    """Return all rows' times, with raft's whole seconds raised to follow the line before."""
    is_raft = np.array([kind.caller == "raft" for kind in records.kinds], bool)
    if not is_raft.any():
        return records.time_us
    by_stream = np.argsort(records.stream, kind="stable")
    times_us, streams = records.time_us[by_stream], records.stream[by_stream]
    is_rounded = is_raft[records.kind[by_stream]] & (times_us % SECOND_US == 0)
    rounded = np.flatnonzero(is_rounded)
    earlier = np.maximum.accumulate(np.where(is_rounded, 0, np.arange(records.size)))[rounded]
    follows = times_us[earlier] // SECOND_US == times_us[rounded] // SECOND_US
    follows &= streams[earlier] == streams[rounded]
    ordered_us = records.time_us.copy()
    ordered_us[by_stream[rounded[follows]]] = times_us[earlier[follows]]
    return ordered_us


def members_rows(records: Records, window: Window) -> Mask:
    """Return which rows a member wrote and are needed to judge this window."""
    is_servers = (records.level_of_kind != Level.OTHER) & (records.topic_of_kind != Topic.CLIENT)
    is_member = np.array([not stream.is_throwaway for stream in records.streams], bool)
    wanted: Mask = is_servers[records.kind] & is_member[records.stream]
    if not window.is_everything:
        wanted &= window.needs(records.time_us, records.topic_of_kind[records.kind])
    return wanted


def _spans_us(node: Node) -> list[tuple[int, int]]:
    streams = [stream for stream in node.streams if stream.first_us and not stream.is_throwaway]
    spans: list[tuple[int, int]] = []
    for before, stream in zip([None, *streams], streams, strict=False):
        if before and (stream.file is before.file or stream.first_us - spans[-1][1] <= _HOLE_US):
            spans[-1] = spans[-1][0], max(spans[-1][1], stream.last_us)
        else:
            spans.append((stream.first_us, stream.last_us))
    return spans


def find_coverage(records: Records, wanted: Mask, times_us: Times) -> dict[int, Coverage]:
    """Return the coverage of each node that has a member's records."""
    rows = records.order[wanted[records.order]]
    if times_us is not records.time_us:
        rows = rows[np.lexsort((rows, times_us[rows]))]
    own = {node: rows[at] for node, at in positions_by_value(records.node_of(rows)).items()}
    coverage = {}
    for number, node in enumerate(records.nodes):
        if spans := _spans_us(node):
            mine = own.get(number, rows[:0])
            coverage[number] = Coverage(mine, times_us, spans)
    return coverage
