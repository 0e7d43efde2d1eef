"""Records that tell a cluster's story, as named columns to ask questions of."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from etcdtui.analysis.cluster.errors import Problem
from etcdtui.analysis.cluster.observe import columns_of
from etcdtui.analysis.scope import Scope
from etcdtui.index.storage.columns import (
    Column,
    Mask,
    Times,
    keeps_all,
    positions_by_value,
    stretches,
)
from etcdtui.parsing.catalogue import Topic
from etcdtui.units import FOREVER_US, SECOND_US


def is_during(times_us: Times, spans_us: Sequence[tuple[int, int]]) -> Mask:
    """Return which times are inside a span. The spans must be sorted by their starts."""
    starts_us, ends_us = np.array([(-FOREVER_US, -FOREVER_US), *spans_us]).T
    latest = np.searchsorted(starts_us, times_us, "right") - 1
    during: Mask = times_us <= np.maximum.accumulate(ends_us)[latest]
    return during


@dataclass(frozen=True, eq=False)
class Observations:
    """Holds observations, oldest first. Each filter returns the ones that pass it.

    All have `time_us`, `node`, `topic`, and the `COMMON_COLUMNS` of observe.py. Those of one topic
    also have the numbers that its catalogue entries name, such as `term` or `db_bytes`.
    """

    columns: Mapping[str, Column]

    @staticmethod
    def from_table(topic: Topic, table: Column, times_us: Times, nodes: Column) -> "Observations":
        columns = {name: table[name] for name in table.dtype.names or ()}
        topics = np.full(len(table), topic, np.uint8)
        found = Observations(columns | {"time_us": times_us, "node": nodes, "topic": topics})
        return found.where(np.lexsort((table["row"], times_us)))

    @staticmethod
    def joined(parts: Iterable["Observations"]) -> "Observations":
        """Merge the parts in time order, keeping only the columns that all of them have."""
        first, *rest = [part for part in parts if part] or [_none_of(Topic.NONE)]
        if not rest:
            return first
        names = [name for name in first.columns if all(name in part.columns for part in rest)]
        both = Observations({n: np.concatenate([p[n] for p in (first, *rest)]) for n in names})
        return both.where(np.lexsort((both["row"], both["time_us"])))

    def __len__(self) -> int:
        return len(self.columns["row"])

    def __getitem__(self, name: str) -> Column:
        return self.columns[name]

    def __add__(self, other: "Observations") -> "Observations":
        return Observations.joined([self, other.excluding(self)])

    def united(self, others: Iterable["Observations"]) -> "Observations":
        """Return these and the others, each record once."""
        everything = Observations.joined([self, *others])
        return everything.where(np.sort(np.unique(everything["row"], return_index=True)[1]))

    def excluding(self, other: "Observations") -> "Observations":
        return self.where(~np.isin(self["row"], other["row"])) if self and other else self

    def where(self, which: Column | slice) -> "Observations":
        if keeps_all(which, len(self)):
            return self
        return Observations({name: column[which] for name, column in self.columns.items()})

    def _having(self, name: str, values: Iterable[int | None]) -> "Observations":
        if not len(self):
            return self
        column, found = self[name], np.zeros(len(self), bool)
        for value in values:
            if value is not None:
                found |= column == column.dtype.type(value)
        return self.where(found)

    def of(self, *topics: Topic) -> "Observations":
        return self._having("topic", topics)

    def saying(self, *problems: Problem) -> "Observations":
        return self._having("problem", problems)

    def on(self, *nodes: int | None) -> "Observations":
        return self._having("node", nodes)

    def about(self, *ids: int) -> "Observations":
        return self._having("peer", ids)

    def between(self, start_us: int, end_us: int) -> "Observations":
        if not len(self):
            return self
        return self.where(slice(*self["time_us"].searchsorted([start_us, end_us + 1])))

    def around(self, other: "Observations", before_us: int, after_us: int) -> "Observations":
        """Return those from this long before the other's first to this long after its last."""
        return self.between(other.first_us - before_us, other.last_us + after_us)

    def outside(self, spans_us: Iterable[tuple[int, int]]) -> "Observations":
        return self.where(~is_during(self["time_us"], sorted(spans_us)))

    def within(self, scope: Scope) -> "Observations":
        """Return those in the scope's time, from any node: peers give evidence about a node."""
        return self.between(scope.window.since_us, scope.window.until_us)

    def bursts(self, gap_us: int) -> list["Observations"]:
        return [self.where(stretch) for stretch in stretches(self["time_us"], gap_us)]

    def split_by(self, name: str) -> dict[int, "Observations"]:
        return {value: self.where(at) for value, at in positions_by_value(self[name]).items()}

    def tuples(self, *names: str) -> Iterator[tuple[Any, ...]]:
        """Return each observation's values in these columns, as plain numbers."""
        return zip(*(self[name].tolist() for name in names), strict=True)

    def per_node(self) -> Counter[int]:
        return Counter(self["node"].tolist())

    @property
    def first_us(self) -> int:
        return int(self["time_us"][0])

    @property
    def last_us(self) -> int:
        return int(self["time_us"][-1])

    @property
    def first_row(self) -> int:
        return int(self["row"][0])

    @property
    def span_s(self) -> float:
        return (self.last_us - self.first_us) / SECOND_US if len(self) else 0

    def sample(self, size: int = 4) -> list[int]:
        """Return rows to show as evidence: each node's first, then a spread of the rest."""
        if not len(self):
            return []
        firsts = self["row"][np.sort(np.unique(self["node"], return_index=True)[1])].tolist()
        spread = self["row"][np.linspace(0, len(self) - 1, size).astype(int)].tolist()
        return list(dict.fromkeys([*firsts, *spread]))[: max(size, len(firsts))]


@cache
def _none_of(topic: Topic) -> Observations:
    table = np.empty(0, columns_of(topic))
    return Observations.from_table(topic, table, np.empty(0, np.int64), np.empty(0, np.uint16))


class Seen:
    """All that some nodes observed. Call it with the topics that you want."""

    def __init__(self, by_topic: Mapping[Topic, Observations]) -> None:
        self.by_topic = by_topic
        self._joined: dict[tuple[Topic, ...], Observations] = {}

    def __call__(self, *topics: Topic) -> Observations:
        if topics not in self._joined:
            parts = [self.by_topic[topic] for topic in topics if topic in self.by_topic]
            self._joined[topics] = Observations.joined(parts) if parts else _none_of(topics[0])
        return self._joined[topics]

    def saying(self, *problems: Problem) -> Observations:
        """Return the observations of any topic that report one of these problems."""
        return Observations.joined(each.saying(*problems) for each in self.by_topic.values())

    def split(self, group_of_node: Column) -> dict[int, "Seen"]:
        groups: dict[int, dict[Topic, Observations]] = {}
        for topic, observations in self.by_topic.items():
            for group, at in positions_by_value(group_of_node[observations["node"]]).items():
                groups.setdefault(group, {})[topic] = observations.where(at)
        return {group: Seen(by_topic) for group, by_topic in groups.items()}


NOTHING_SEEN = Seen({})
