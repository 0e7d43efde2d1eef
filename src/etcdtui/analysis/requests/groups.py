"""Slow requests in groups, with the spread of their durations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, tzinfo
from typing import overload

import numpy as np

from etcdtui.analysis.periods import period_name, period_starts_us
from etcdtui.analysis.requests import PERIODS
from etcdtui.analysis.requests.detail import request_at
from etcdtui.analysis.requests.subjects import READ_ROUND
from etcdtui.analysis.requests.table import Requests
from etcdtui.index.storage.columns import Column, Rows, Times, longest_first, order_of
from etcdtui.parsing.steps import NOT_LISTED, NOT_TRACED

ORDERS = ("name", "count", "median", "p99", "worst", "total")  # one for each column
COUNTED = ("resource", "namespace", "client", "key", "prefix")  # these come most frequent first
_LOOPBACK = ("127.", "[::1]", "::1", "localhost")
CAVEAT = "These describe only requests slow enough to be logged, not all traffic."


@dataclass(frozen=True)
class Group:
    name: str
    requests: int
    median_ms: float
    p99_ms: float
    worst_ms: float
    total_ms: float
    start_us: int
    members: Column  # positions in the table, slowest first


class Groups(Sequence[Group]):
    """Lists groups in order. A week can hold 100,000 stalls, so each is made when it is shown."""

    def __init__(
        self,
        requests: Requests,
        keys: Column,
        took_ms: Column,
        members: Column,
        name: Callable[[int, int], str],  # from its key and one of its requests
        order_by: str = "total",  # one of ORDERS, or "time" where the keys are times
    ) -> None:
        order = longest_first(took_ms)
        order = order.take(order_of(keys.take(order)))
        keys, self._took_ms, self._members = keys[order], took_ms[order], members[order]
        firsts = np.flatnonzero(np.diff(keys, prepend=-1))
        self._edges, self._keys = np.append(firsts, len(keys)), keys[firsts]
        self._totals = np.add.reduceat(self._took_ms, firsts, dtype=float) if len(keys) else keys
        self._requests, self._name, self.order_by = requests, name, order_by
        sizes = np.diff(self._edges)
        middles = self._took_ms[firsts + sizes // 2], self._took_ms[firsts + (sizes - 1) // 2]
        self._figures = {
            "count": sizes,
            "median": (middles[0].astype(float) + middles[1]) / 2,
            "p99": self._took_ms[firsts + sizes // 100],  # a duration that really occurred
            "worst": self._took_ms[firsts],
            "total": self._totals,
        }
        self._ranking = self._ranked()
        self.with_key_zero = int(sizes[self._keys == 0].sum())  # of labels, 0 is "not logged"
        self.largest_total_ms = float(self._totals.max(initial=0))
        self.worst_ms = float(took_ms.max(initial=0))

    def _ranked(self) -> Column:
        """Return the groups' numbers in order: names and times rising, and figures falling."""
        if self.order_by == "time":
            return np.arange(len(self))
        if self.order_by == "name":
            firsts = self._members[self._edges[:-1]].tolist()
            names = list(map(self._name, self._keys.tolist(), firsts))
            return np.array(sorted(range(len(self)), key=names.__getitem__), int)
        # Key 0 is "not logged", and how many those are answers no question.
        is_last = (self._keys == 0) & (self.order_by == "count")
        return np.lexsort((-self._totals, -self._figures[self.order_by], is_last))

    def __len__(self) -> int:
        return len(self._keys)

    @overload
    def __getitem__(self, position: int) -> Group: ...
    @overload
    def __getitem__(self, position: slice) -> list[Group]: ...
    def __getitem__(self, position: int | slice) -> Group | list[Group]:
        if isinstance(position, slice):
            return [self[each] for each in range(len(self))[position]]
        group = self._ranking[position]
        members = self._members[self._edges[group] : self._edges[group + 1]]
        return Group(
            name=self._name(int(self._keys[group]), int(members[0])),
            requests=len(members),
            median_ms=float(self._figures["median"][group]),
            p99_ms=float(self._figures["p99"][group]),
            worst_ms=float(self._figures["worst"][group]),
            total_ms=float(self._totals[group]),
            start_us=int(self._requests.table["start_us"][members].min()),
            members=members,
        )


def stall_numbers(start_us: Times, took_ms: Column) -> Column:
    """Number the stretches in which requests, sorted by start, overlap."""
    end_us = np.maximum.accumulate(start_us + (took_ms * 1000.0).astype(np.int64))
    return np.cumsum(np.insert(start_us[1:] > end_us[:-1], 0, False))[: len(start_us)]


def group_requests(
    requests: Requests, chosen: Rows, by: str, zone: tzinfo | None = UTC, order_by: str = ""
) -> Groups:
    """Group these requests. Without `order_by`, each kind of group has its most useful order."""
    table, labels, nodes = requests.table, requests.labels, requests.records.nodes
    if by != "operation":  # a round overlaps the reads that wait for it
        chosen = requests.without_rounds(chosen)
    took_ms = table["took_ms"][chosen]
    if by == "step":
        return _by_step(requests, chosen, order_by or "total")

    def name(key: int, position: int) -> str:
        if by in PERIODS:
            return period_name(key, by, zone)
        if by == "key":
            return request_at(requests, position).key or "(not logged)"
        if by in ("node", "stall"):
            return nodes[key if by == "node" else key >> 32].name
        if by == "client" and key >> 16:
            return f"{labels[key & 0xFFFF]} on {nodes[(key >> 16) - 1].name}"
        if by != "operation":
            return labels[key] or "(not logged)"
        operation, verb = labels[key >> 16], labels[key & 0xFFFF]
        verb = "read-index round, not a request" if operation == READ_ROUND else verb
        return f"{operation} ({verb})" if verb else operation

    if by in PERIODS:
        starts_us = period_starts_us(table["start_us"][chosen], by, zone)
        order_by = "time" if order_by in ("", "name") else order_by
        return Groups(requests, starts_us, took_ms, chosen, name, order_by)
    keys = table[{"stall": "node", "key": "key_hash"}.get(by, by)][chosen].astype(np.int64)
    if by == "key":  # the labels tell apart two keys with one hash
        keys = keys << 16 | table["resource"][chosen] ^ table["namespace"][chosen]
    elif by == "operation":
        keys = keys << 16 | table["verb"][chosen]
    elif by == "client" and len(nodes) > 1:  # each host's loopback is a client of its own
        loopbacks = [number for number, label in enumerate(labels) if label.startswith(_LOOPBACK)]
        keys |= np.isin(keys, loopbacks) * (table["node"][chosen].astype(np.int64) + 1) << 16
    elif by == "stall":
        start_us, owners = table["start_us"][chosen], keys.copy()
        for node in np.unique(owners).tolist():
            mine = np.flatnonzero(owners == node)
            mine = mine[np.argsort(start_us[mine], kind="stable")]
            keys[mine] = node << 32 | stall_numbers(start_us[mine], took_ms[mine])
    usual_order = "count" if by in COUNTED else "total"
    return Groups(requests, keys, took_ms, chosen, name, order_by or usual_order)


def _by_step(requests: Requests, chosen: Rows, order_by: str) -> Groups:
    """Group time by step. Unlisted time has groups too, so the totals add up to the requests'."""
    table, steps = requests.table, requests.steps
    labels = [NOT_LISTED, NOT_TRACED, *requests.labels]
    traces = table["trace"][chosen]
    position = np.full(requests.records.size + 1, -1, np.int32)
    position[traces] = np.arange(len(chosen))
    owners = position[steps["trace"]]
    steps, owners = steps[owners >= 0], owners[owners >= 0]
    rest_ms = table["took_ms"][chosen] - np.bincount(owners, steps["took_ms"], len(chosen))
    return Groups(
        requests,
        np.concatenate([steps["step"].astype(np.int32) + 2, traces < 0]),
        np.concatenate([steps["took_ms"], rest_ms.clip(0).astype(np.float32)]),
        np.concatenate([chosen[owners], chosen]),
        lambda key, _: labels[key],
        order_by,
    )
