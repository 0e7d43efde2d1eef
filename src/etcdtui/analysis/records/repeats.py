"""Folding a message that a node keeps writing into the first of its records."""

from dataclasses import dataclass

import numpy as np

from etcdtui.index.storage.columns import Column, Mask, Rows, order_of
from etcdtui.index.storage.records import Records
from etcdtui.parsing.messages import lookup
from etcdtui.parsing.record import Level
from etcdtui.units import MINUTE_US

REPEAT_GAP_US = MINUTE_US


@dataclass(frozen=True)
class Repeats:
    firsts: Rows  # oldest first
    counts: Column
    worst_ms: Column  # NaN for messages that have no duration
    _members: Rows  # each run's records, run after run
    _starts: Column  # where each of `firsts` is in those

    def rows_at(self, position: int) -> Rows:
        start = int(self._starts[position])
        return self._members[start : start + int(self.counts[position])]

    def holding(self, is_wanted: Mask) -> Mask:
        """Return which runs have one of these records."""
        before = np.insert(np.cumsum(is_wanted[self._members]), 0, 0)
        found: Mask = before[self._starts + self.counts] > before[self._starts]
        return found

    def position_of(self, row: int) -> int | None:
        """Return the position of the run that a record is in, or None."""
        at = np.flatnonzero(self._members == row)[:1]
        if not len(at):
            return None
        runs = np.flatnonzero((self._starts <= at) & (at < self._starts + self.counts))
        return int(runs[0]) if len(runs) else None


def _alike_kinds(records: Records) -> Column:
    """Number the kinds so that routine messages which differ only in a name share a number."""
    firsts: dict[object, int] = {}
    keys = (
        (kind.level, lookup(kind.template) or kind) if kind.is_routine else kind
        for kind in records.kinds
    )
    return np.array([firsts.setdefault(key, at) for at, key in enumerate(keys)], np.uint16)


def fold_repeats(records: Records, rows: Rows) -> Repeats:
    """Fold the rows into runs: one kind from one node, until it pauses for a minute."""
    nodes = len(records.nodes)
    keys_of_kind = _alike_kinds(records).astype(np.uint32) * np.uint32(nodes)
    keys_of_kind = keys_of_kind.astype(np.min_scalar_type(len(records.kinds) * nodes))
    keys = (keys_of_kind.take(records.kind) + records.node_of(slice(None))).take(rows)
    order = order_of(keys)
    members, keys = rows.take(order), keys.take(order)
    places = members.astype(np.intp)
    begins = np.ones(len(rows), bool)
    begins[1:] = (keys[1:] != keys[:-1]) | (np.diff(records.time_us.take(places)) > REPEAT_GAP_US)
    # Other programs' lines are all of one kind, whatever they say.
    if (is_other := records.level_of_kind == Level.OTHER).any():
        begins |= is_other.take(keys // nodes)
    starts = np.flatnonzero(begins)
    counts, by_time = np.diff(starts, append=len(rows)), np.argsort(order[starts])
    worst_ms = np.fmax.reduceat(records.took_ms.take(places), starts) if len(rows) else starts
    firsts = starts[by_time]
    return Repeats(members[firsts], counts[by_time], worst_ms[by_time], members, firsts)
