"""Some slow requests, with the questions that the diagnosis asks of them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from etcdtui.analysis.requests.groups import stall_numbers
from etcdtui.analysis.requests.join import SOURCES
from etcdtui.analysis.requests.subjects import RequestFlag
from etcdtui.analysis.requests.table import Requests
from etcdtui.analysis.scope import Scope
from etcdtui.index.storage.columns import (
    Column,
    Mask,
    Rows,
    Times,
    distinct,
    keeps_all,
    positions_by_value,
)
from etcdtui.parsing.steps import Wait, step_info

# etcd's own threshold. With --warning-apply-duration lowered, it logs requests that aren't slow.
SLOW_MS = 100


@dataclass(frozen=True)
class SlowRequests:
    requests: Requests
    positions: Rows  # in the table, oldest first
    start_us: Times
    _gathered: dict[str, Column] = field(default_factory=dict, compare=False)

    @staticmethod
    def among(requests: Requests, oldest_first: Rows) -> "SlowRequests":
        table = requests.table
        is_slow = (table["flags"] & RequestFlag.ROUND == 0) & (table["took_ms"] >= SLOW_MS)
        positions = oldest_first[is_slow[oldest_first]]
        return SlowRequests(requests, positions, table["start_us"][positions])

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, name: str) -> Column:
        """Return a column. Keeping it takes 0.15 s off the diagnosis of a million lines."""
        if name not in self._gathered:
            self._gathered[name] = self.requests.table[name][self.positions]
        return self._gathered[name]

    def where(self, which: Column | slice) -> "SlowRequests":
        if keeps_all(which, len(self)):
            return self
        return SlowRequests(self.requests, self.positions[which], self.start_us[which])

    def united(self, others: Iterable["SlowRequests"]) -> "SlowRequests":
        """Return these and the others, each request once."""
        positions = distinct(np.concatenate([each.positions for each in (self, *others)]))
        start_us = self.requests.table["start_us"][positions]
        order = start_us.argsort(kind="stable")
        return SlowRequests(self.requests, positions[order], start_us[order])

    def split(self, group_of_node: Column) -> dict[int, "SlowRequests"]:
        groups = group_of_node[self["node"]]
        if len(self) and groups.min() == groups.max():  # the usual case, which needs no copy
            return {int(groups[0]): self}
        return {group: self.where(at) for group, at in positions_by_value(groups).items()}

    def on(self, *nodes: int | None) -> "SlowRequests":
        return self.where(np.isin(self["node"], [node for node in nodes if node is not None]))

    def between(self, start_us: int, end_us: int) -> "SlowRequests":
        """Return the requests that started in this time."""
        return self.where(slice(*self.start_us.searchsorted([start_us, end_us + 1])))

    def within(self, scope: Scope) -> "SlowRequests":
        """Return the requests on the scope's nodes that were in progress during its time."""
        own = self if scope.nodes is None else self.on(*scope.nodes)
        if scope.window.is_everything:
            return own
        window = scope.window
        return own.where((own.start_us <= window.until_us) & (own.end_us >= window.since_us))

    def has(self, flag: RequestFlag) -> Mask:
        flagged: Mask = self["flags"] & int(flag) != 0
        return flagged

    def led_by(self, wait: Wait) -> Mask:
        """Return which requests spent most of their time in a step that waits for this."""
        steps, labels = self["step"], self.requests.labels
        used = np.flatnonzero(np.bincount(steps)).tolist()
        return np.isin(steps, [n for n in used if step_info(labels[n]).waits_for == wait])

    def per_node(self) -> Counter[int]:
        counts = np.bincount(self["node"]).tolist()
        return Counter({node: count for node, count in enumerate(counts) if count})

    @property
    def end_us(self) -> Times:
        end_us: Times = self.start_us + (self["took_ms"] * 1000.0).astype(np.int64)
        return end_us

    @property
    def first_us(self) -> int:
        return int(self.start_us[0])

    @property
    def last_us(self) -> int:
        return int(self.end_us.max())

    @property
    def worst_ms(self) -> float:
        return float(self["took_ms"].max(initial=0))

    @property
    def failures(self) -> int:
        return int(np.count_nonzero(self.has(RequestFlag.FAILED)))

    @property
    def bursts(self) -> int:
        """The number of separate times that requests were held up."""
        return int(stall_numbers(self.start_us, self["took_ms"])[-1]) + 1 if len(self) else 0

    @property
    def waited_s(self) -> float:
        """The time during which at least one of them was waiting."""
        end_us = np.maximum.accumulate(self.end_us)
        from_us = np.maximum(self.start_us, np.insert(end_us[:-1], 0, 0)[: len(self)])
        return float((end_us - from_us).sum()) / 1e6

    def sample(self, size: int = 4) -> list[int]:
        """Return the rows of the slowest, as evidence."""
        took_ms = self["took_ms"]
        top = np.argpartition(-took_ms, size)[:size] if len(self) > size else np.arange(len(self))
        worst = self.requests.table[self.positions[top[np.argsort(-took_ms[top])]]]
        return [next(int(each[name]) for name in SOURCES if each[name] >= 0) for each in worst]
