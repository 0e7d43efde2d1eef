"""Kinds of message against nodes, or against time, with the most lopsided first."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from etcdtui.analysis.requests.groups import Group, Groups
from etcdtui.analysis.requests.table import Requests
from etcdtui.analysis.requests.terms import requests_matching
from etcdtui.index.queries.matcher import Matcher
from etcdtui.index.queries.matching import wanted_kinds, wanted_nodes
from etcdtui.index.queries.query import TIME_TERMS, Query
from etcdtui.index.queries.selection import Selection
from etcdtui.index.storage.columns import Column
from etcdtui.index.storage.nodes import Node
from etcdtui.index.storage.records import Records
from etcdtui.parsing.catalogue import REQUEST
from etcdtui.parsing.record import Level
from etcdtui.units import FOREVER_US, SECOND_US

_BY_CHANCE = 0.05
_STARTING_US = 5 * SECOND_US


@dataclass(frozen=True)
class Comparison:
    template: str
    level: Level
    counts: list[int]
    standout: int | None  # the column that has far more than its share
    is_of_starts: bool  # written once a start, however long the log


@dataclass(frozen=True)
class Contrast:
    nodes: list[int] | None  # None: the columns are the time range and the rest
    covered_us: list[int]  # how much time each column's logs cover
    kinds: list[Comparison]

    @property
    def needs_rates(self) -> bool:
        """Whether the logs differ too much in length for their counts to be compared."""
        return max(self.covered_us, default=0) > 1.5 * min(self.covered_us, default=0)


def _written_at_starts(records: Records) -> set[str]:
    """Return the kinds that first appear just after a start, and show no work or trouble."""
    starts_us = np.array([s.first_us for s in records.streams if s.started], np.int64)
    firsts_us = records.time_us[records.example_of_kind].tolist()
    return {
        kind.template
        for kind, first_us in zip(records.kinds, firsts_us, strict=True)
        if (kind.is_routine or kind.level < Level.WARN)
        and kind.topic not in REQUEST
        and (np.abs(starts_us - first_us) < _STARTING_US).any()
    }


def _ranked(selection: Selection, counts: Column, expected: Column) -> list[Comparison]:
    """Compare each kind's counts across the columns, and return the most lopsided first.

    `counts` are kinds by columns. `expected` is the largest share that is normal for each column.
    """
    records = selection.records
    sums: dict[str, Column] = {}
    levels: dict[str, Level] = {}
    is_shown = wanted_kinds(selection.query, records) & counts.any(axis=1)
    for number in np.flatnonzero(is_shown).tolist():
        level, _, template, *_ = records.kinds[number]  # callers move between versions
        sums[template] = sums.get(template, 0) + counts[number]
        levels[template] = max(level, levels.get(template, level))
    of_starts = _written_at_starts(records)
    scored = []
    for template, row in sums.items():
        excess = (row / row.sum() - expected) / np.maximum(1 - expected, 1e-9)
        # A much longer log may be the only one to have lasted until some rare, regular message.
        is_longer = expected > 1.5 / len(expected)
        excess[is_longer & (expected ** row.sum() > _BY_CHANCE)] = 0
        column = int(excess.argmax())
        # Lopsidedness counts most; among equals, the frequent and the severe.
        level = levels[template]
        score = excess[column] ** 2 * np.log1p(row.sum()) * (2 if level >= Level.WARN else 1)
        standout = column if excess[column] >= 0.6 else None
        comparison = Comparison(template, level, row.tolist(), standout, template in of_starts)
        scored.append((-score, -row.sum(), comparison))
    return [comparison for *_, comparison in sorted(scored, key=lambda each: each[:2])]


def _covered_us(node: Node, range_us: tuple[int, int]) -> int:
    total_us, reached_us = 0, range_us[0]
    for stream in (each for each in node.streams if each.first_us):
        total_us += max(0, min(stream.last_us, range_us[1]) - max(stream.first_us, reached_us))
        reached_us = max(reached_us, stream.last_us)
    return total_us


def by_node(selection: Selection) -> Contrast:
    records = selection.records
    nodes = np.flatnonzero(wanted_nodes(selection.query, records)).tolist()
    covered_us = [_covered_us(records.nodes[node], selection.time_range_us) for node in nodes]
    # Some messages come once a start and others once a minute. To stand out, a node must have too
    # many by either measure.
    by_length = np.array(covered_us) / max(1, sum(covered_us))
    expected = np.maximum(by_length, 1 / max(1, len(nodes)))
    return Contrast(nodes, covered_us, _ranked(selection, selection.counts[:, nodes], expected))


def by_time(selection: Selection) -> Contrast:
    """Compare the query's time range with the rest. What is new in the range comes first."""
    wanted = wanted_nodes(selection.query, selection.records)
    inside = selection.counts[:, wanted].sum(axis=1)
    counts = np.stack([inside, selection.counts_any_time[:, wanted].sum(axis=1) - inside], axis=1)
    nodes = list(compress(selection.records.nodes, wanted))
    inside_us, whole_us = (
        sum(_covered_us(node, span) for node in nodes) // max(1, len(nodes))
        for span in (selection.time_range_us, (0, FOREVER_US))
    )
    share = inside_us / max(1, whole_us)
    ranked = _ranked(selection, counts, np.array([share, 1 - share]))
    ranked.sort(key=lambda comparison: comparison.standout != 0)
    return Contrast(None, [inside_us, whole_us - inside_us], ranked)


def requests_compared(
    requests: Requests, query: Query, contrast: Contrast, matcher: Matcher
) -> list[Group | None]:
    """Return the slow requests of each column, or None where it has none."""
    matched = requests_matching(requests, query, matcher)
    column, wanted = requests.table["node"], contrast.nodes or []
    if contrast.nodes is None:
        column, wanted = ~matched, [0, 1]
        matched = requests_matching(requests, query.without(*TIME_TERMS), matcher)
    chosen = requests.without_rounds(np.flatnonzero(matched).astype(np.uint32))
    keys, took_ms = column[chosen].astype(np.int64), requests.table["took_ms"][chosen]
    groups = Groups(requests, keys, took_ms, chosen, lambda key, _: str(key))
    by_column = {int(group.name): group for group in groups}
    return [by_column.get(each) for each in wanted]
