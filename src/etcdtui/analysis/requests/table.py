"""All slow requests as a table that grows with the index."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from etcdtui.analysis.requests.join import REQUEST, SOURCES, join
from etcdtui.analysis.requests.parts import LABELS, PART, RequestRecords, Table
from etcdtui.analysis.requests.steps import STEP
from etcdtui.analysis.requests.subjects import RequestFlag
from etcdtui.index.storage.columns import (
    Column,
    Growing,
    Mask,
    Names,
    Rows,
    longest_first,
    positions_by_value,
    stacked,
)
from etcdtui.index.storage.records import Records
from etcdtui.index.workers.memory import release_free_memory
from etcdtui.parsing.catalogue import REQUEST as REQUEST_TOPICS
from etcdtui.parsing.record import Level
from etcdtui.units import DAY_US, SECOND_US

_BATCH_PARTS = 10_000
OPEN_US = 3 * SECOND_US  # a request's records are written well within this of each other
_SLOW_MS = 100  # at debug level etcd writes stats for every call
_MAX_LABELS = 2**16 - 1


@dataclass(frozen=True)
class Requests:
    records: Records
    table: Table
    steps: Table
    labels: Sequence[str]

    def __len__(self) -> int:
        return len(self.table)

    def label(self, text: str) -> int:
        return self.labels.index(text) if text in self.labels else -1

    def values_of(self, name: str) -> list[str]:
        """Return the values that a query's term of this name could match."""
        if name not in LABELS:
            return []
        used = np.bincount((self.steps if name == "step" else self.table)[name])
        return sorted(self.labels[number] for number in np.flatnonzero(used).tolist() if number)

    def position_of(self, row: int) -> int | None:
        """Return the position of the request that a record is part of, or None."""
        own = np.flatnonzero(np.logical_or.reduce([self.table[name] == row for name in SOURCES]))
        return int(own[0]) if len(own) else None

    def without_rounds(self, positions: Rows) -> Rows:
        return positions.compress((self.table["flags"] & RequestFlag.ROUND == 0).take(positions))

    def slowest_first(self) -> Rows:
        return longest_first(self.table["took_ms"])

    def oldest_first(self) -> Rows:
        return np.argsort(self.table["start_us"], kind="stable").astype(np.uint32)


def is_request(levels: Column, topics: Column, kinds: Column, took_ms: Column) -> Mask:
    """Return which records tell of a slow request. `levels` and `topics` are those of the kinds."""
    has_duration = (took_ms >= 0) & (took_ms < 1e10)
    is_slow = (levels != Level.DEBUG)[kinds] | (took_ms >= _SLOW_MS)
    found: Mask = np.isin(topics, REQUEST_TOPICS)[kinds] & has_duration & is_slow
    return found


def request_rows(records: Records) -> Rows:
    levels, topics = records.level_of_kind, records.topic_of_kind
    return records.new_rows(0, is_request(levels, topics, records.kind, records.took_ms))


def _last_rows(requests: Table) -> Rows:
    last: Rows = np.maximum.reduce([requests[name] for name in SOURCES])
    return last


class RequestBuilder:
    """Joins in batches. Records near the edge of a batch or a file stay open for the next one."""

    def __init__(self) -> None:
        self._table, self._steps = Growing(REQUEST), Growing(STEP)
        self._labels = Names()
        self._open: Table = np.empty(0, PART)
        self._batch: list[Table] = []
        self._settled = 0
        self._with_nodes = 0  # so many requests have been given their node for good
        self._is_shared = False  # a reader holds the rows that are still open

    def expect(self, parts: int) -> None:
        self._table.reserve(self._settled + parts)
        self._steps.reserve(self._steps.size + parts)

    def add(self, parts: RequestRecords, records: Records) -> None:
        self._batch.append(self._adopt(parts, records))
        # Each join goes over the open ends of every stream, so many streams need larger batches.
        least = _BATCH_PARTS * (1 + len(records.streams) // 20)
        if sum(map(len, self._batch)) >= least and self._can_settle(records):
            # While logs are loading, it may not be known yet which streams are one node's.
            self._join(records, np.arange(len(records.streams)))

    def _can_settle(self, records: Records) -> bool:
        """Return whether the batch spans enough time to join. A short one would be joined twice."""
        edges = [parts["row"][at] for parts in self._batch if len(parts) for at in (0, -1)]
        return int(np.ptp(records.time_us[edges])) > 3 * OPEN_US

    def result(self, records: Records) -> Requests:
        self._join(records, records.node_of_stream)
        new = self._table.view()[self._with_nodes :]
        new["node"] = records.node_of(_last_rows(new))
        self._with_nodes, self._is_shared = self._settled, True
        return Requests(records, self._table.view(), self._steps.view(), self._labels.texts)

    def _adopt(self, found: RequestRecords, records: Records) -> Table:
        """Keep the steps, and return the parts, changed to use our labels and the index's times."""
        labels = self._labels
        is_full = len(labels.texts) + len(found.labels) > _MAX_LABELS
        numbers = np.array(
            [max(0, labels.find(t)) if is_full else labels.number(t) for t in found.labels]
        )
        parts, steps = found.parts, found.steps
        for name in LABELS:
            parts[name] = numbers.take(parts[name])
        steps["step"] = numbers[steps["step"]]
        self._steps.extend(steps)
        parts["took_ms"] = records.took_ms[parts["row"]]
        parts["step"][parts["step_ms"] * 2 <= parts["took_ms"]] = 0
        implied_us = records.time_us[parts["row"]] - (parts["took_ms"] * 1000.0).astype(np.int64)
        unknown = np.abs(parts["start_us"] - implied_us) > DAY_US
        parts["start_us"][unknown] = implied_us[unknown]
        return parts

    def _join(self, records: Records, group_of_stream: Column) -> None:
        """Join the batch and what is still open, pairing records only within a group of streams."""
        parts, self._batch = stacked([self._open, *self._batch]), []
        if not len(parts):
            return
        rows = parts["row"]
        topics = records.topic_of_kind[records.kind[rows]]
        groups = positions_by_value(group_of_stream[records.stream[rows]]).values()
        requests = stacked([join(parts.take(own), topics[own]) for own in groups])

        last = _last_rows(requests)
        stream, time_us = records.stream[last], records.time_us[last]
        latest_us = np.zeros(len(records.streams), np.int64)
        np.maximum.at(latest_us, stream, time_us)
        first_us = np.array([stream.first_us for stream in records.streams])
        is_open = (time_us > latest_us[stream] - OPEN_US) | (time_us < first_us[stream] + OPEN_US)
        still_open = requests.compress(is_open)
        self._open = parts.compress(
            np.isin(rows, [still_open[name] for name in SOURCES], kind="table")
        )
        self._table.shorten(self._settled, keep_views=self._is_shared)
        self._is_shared = False
        self._table.extend(requests.compress(~is_open))
        self._settled = self._table.size
        self._table.extend(still_open)
        release_free_memory()
