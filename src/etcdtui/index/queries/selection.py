"""The records that a query selects, with the counts that facets and histograms show."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from etcdtui.index.queries.explain import why_empty
from etcdtui.index.queries.matcher import Matcher
from etcdtui.index.queries.matching import caller_file, wanted_kinds, wanted_nodes
from etcdtui.index.queries.query import TIME_TERMS, Query, term_text
from etcdtui.index.storage.columns import NO_ROWS, Column, Mask, Rows, merged, position_at
from etcdtui.index.storage.records import Records
from etcdtui.parsing.block import UNLISTED
from etcdtui.parsing.record import Level

_BY_KIND_OR_NODE = ("level", "caller", "kind", "fuzzy", "node")
_ROWS_AT_ONCE = 1 << 16
_PARTIAL_S = 0.15


class Facet(NamedTuple):
    name: str
    value: str
    matches: int  # with the query's other terms
    chosen: bool | None  # None: the query doesn't filter by this name


@dataclass(frozen=True, eq=False)
class Selection:
    query: Query
    records: Records
    rows: Rows  # oldest first
    warnings: Rows  # those of level warn and worse
    # Kinds by nodes, before the level, caller and node terms: in the time range, and at any time.
    counts: Column
    counts_any_time: Column
    time_range_us: tuple[int, int]
    searched: float = 1.0  # below 1, more rows are on the way

    def histogram(self, edges: Sequence[int]) -> tuple[Column, Column]:
        """Count the records, and the warnings, between each pair of edges."""
        times = self.records.time_us
        all_rows = np.diff([position_at(self.rows, times, edge) for edge in edges])
        return all_rows, np.diff([position_at(self.warnings, times, edge) for edge in edges])

    def why_empty(self, matcher: Matcher) -> str:
        def count(query: Query) -> int:
            return len(_select(query, self.records, matcher, None, 1.0).rows)

        return why_empty(self.query, self.records, count, "record")

    def facets(self, name: str) -> list[Facet]:
        """Count each value's matches, ignoring this facet's terms to show what choosing it adds."""
        records, rest, own = self.records, self.query.without(name), self.query.only(name)
        kinds, nodes = wanted_kinds(rest, records), wanted_nodes(rest, records)
        counts = self.counts * kinds[:, None] * nodes
        if name == "node":
            values = [node.name for node in records.nodes]
            chosen, totals = wanted_nodes(own, records), counts.sum(0)
        else:
            level = name == "level"
            values = [str(k.level) if level else caller_file(k.caller) for k in records.kinds]
            chosen, totals = wanted_kinds(own, records), counts.sum(1)
        summed: Counter[str] = Counter()
        for value, total in zip(values, totals.tolist(), strict=True):
            summed[value] += total
        on = {value for value, is_on in zip(values, chosen, strict=True) if is_on}
        facets = [Facet(name, v, n, v in on if own.terms else None) for v, n in summed.items() if v]
        if name == "level":
            return sorted(facets, key=lambda facet: Level[facet.value.upper()] or len(Level))
        return sorted(facets, key=lambda facet: -facet.matches) if name == "caller" else facets

    def toggled(self, name: str, value: str) -> Query:
        """Return the query with a value switched on or off. Choosing none or all shows all."""
        facets = self.facets(name)
        values = [facet.value for facet in facets if bool(facet.chosen) != (facet.value == value)]
        rest = self.query.without(name)
        everything = len(values) == len(facets) and len(self.query.only(name).terms) > 0
        return rest if not values or everything else rest.plus(term_text(name, values))


def select(
    query: Query, records: Records, matcher: Matcher, earlier: Selection | None = None
) -> Iterator[Selection | None]:
    """Yield partial selections while a search runs, then the whole. None is a chance to cancel.

    If `earlier` answered the same query on fewer records, only the new ones are looked at.
    """
    time_range_us = matcher.time_range_us(query, records)
    if earlier and query.needs_requests:  # a later record can change an earlier one's request
        earlier = None
    if earlier and (earlier.searched < 1 or earlier.records.epoch != records.epoch):
        earlier = None
    if earlier and (earlier.query != query or earlier.time_range_us != time_range_us):
        earlier = None
    due = time.monotonic() + _PARTIAL_S / 3
    for searched in matcher.search(query, records):
        partial = not earlier and searched < 1 and time.monotonic() > due
        # A negated search would show rows that it has yet to rule out, so it shows none.
        yield _select(query, records, matcher, None, searched) if partial else None
        due = time.monotonic() + _PARTIAL_S * 2 if partial else due
    yield _select(query, records, matcher, earlier, 1.0)


def select_all(query: Query, records: Records, matcher: Matcher) -> Selection:
    for _ in matcher.search(query, records):
        pass
    return _select(query, records, matcher, None, 1.0)


def _select(
    query: Query, records: Records, matcher: Matcher, earlier: Selection | None, searched: float
) -> Selection:
    start = earlier.records.size if earlier else 0
    new = slice(start, None)
    keep: Mask = records.flags[new] & UNLISTED == 0
    for term in query.without(*_BY_KIND_OR_NODE, *TIME_TERMS).terms:
        keep &= matcher.rows_matching(term, records, new) != term.negated
        if searched < 1 and any(side.negated for side in term.sides or (term,)):
            keep[:] = False

    shape = (len(records.kinds), len(records.nodes))
    since_us, until_us = time_range_us = matcher.time_range_us(query, records)
    wanted = wanted_kinds(query, records)[:, None] & wanted_nodes(query, records)
    grade = wanted * (1 + (records.level_of_kind >= Level.WARN)[:, None]).astype(np.uint8)
    grades = np.empty(len(keep), np.uint8)  # 0 out, 1 in, 2 in and a warning
    counts, counts_any_time = np.zeros((2, *shape), np.int64)
    for part in _slices(len(keep)):
        own = slice(start + part.start, start + part.stop)
        cell = records.kind[own].astype(np.intp) * shape[1] + records.node_of(own)
        kept = keep[part]
        counted = _counted(cell, kept, shape)
        counts_any_time += counted
        if query.only(*TIME_TERMS).terms:
            kept &= (records.time_us[own] >= since_us) & (records.time_us[own] <= until_us)
            counted = _counted(cell, kept, shape)
        counts += counted
        grades[part] = grade.ravel().take(cell) * kept
    if earlier:
        warnings = merged(earlier.warnings, records.new_rows(start, grades == 2), records.time_us)
        rows, added = records.order, records.new_rows(start, grades >= 1)
        if len(earlier.rows) + len(added) < len(rows):
            rows = merged(earlier.rows, added, records.time_us)
        counts = counts + _grown(earlier.counts, shape)
        counts_any_time = counts_any_time + _grown(earlier.counts_any_time, shape)
    elif len(records.order):
        ordered = [records.order[part] for part in _slices(len(records.order))]
        graded = [(part, grades.take(part)) for part in ordered]
        warnings = np.concatenate([part.compress(marks == 2) for part, marks in graded])
        rows = records.order
        if not (grades == 1).any():
            rows = warnings
        elif not grades.all():
            rows = np.concatenate([part.compress(marks >= 1) for part, marks in graded])
    else:
        rows = warnings = NO_ROWS
    return Selection(
        query, records, rows, warnings, counts, counts_any_time, time_range_us, searched
    )


def _slices(size: int) -> list[slice]:
    """Split a range into slices, so that numpy's index of 8 bytes a row stays small."""
    return [slice(at, at + _ROWS_AT_ONCE) for at in range(0, size, _ROWS_AT_ONCE)]


def _counted(cell: Column, keep: Mask, shape: tuple[int, int]) -> Column:
    kept = cell if keep.all() else cell.compress(keep)
    return np.bincount(kept, minlength=shape[0] * shape[1]).reshape(shape)


def _grown(counts: Column, shape: tuple[int, int]) -> Column:
    return np.pad(counts, [(0, new - old) for new, old in zip(shape, counts.shape, strict=True)])
