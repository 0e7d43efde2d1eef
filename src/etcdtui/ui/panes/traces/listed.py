"""Which requests the list holds. The functions run as jobs, off the UI thread."""

from dataclasses import dataclass
from datetime import tzinfo
from functools import cached_property
from typing import NamedTuple

import numpy as np

from etcdtui.analysis.requests import PERIODS
from etcdtui.analysis.requests.groups import Groups, group_requests
from etcdtui.analysis.requests.table import Requests
from etcdtui.analysis.requests.terms import requests_matching, why_no_request
from etcdtui.index.queries.query import Query
from etcdtui.index.storage.columns import NO_ROWS, Mask, Rows
from etcdtui.ui.session.moment import Ranked
from etcdtui.ui.session.selector import Selector


@dataclass(frozen=True, eq=False)
class OpenGroup:
    name: str
    members: Rows
    cursor: int  # where it stood among the groups


class Choice(NamedTuple):
    by_time: bool = False
    with_rounds: bool = False
    by: str = ""
    opened: OpenGroup | None = None
    group_order: str = ""  # the grouping's own, unless a column was chosen


@dataclass(frozen=True, eq=False)
class Listed:
    requests: Requests
    choice: Choice
    positions: Rows
    groups: Groups | None
    total: int  # without the query
    hidden_rounds: int
    why_empty: str

    def __post_init__(self) -> None:
        """Compute the cached properties in the job's thread, so that drawing needn't."""
        _ = self.longest_ms, self.span_us, self.only_node, self.has_clients

    def has_the_requests_of(self, other: "Listed") -> bool:
        is_same_table = self.requests is other.requests
        return is_same_table and np.array_equal(self.is_listed, other.is_listed)

    @cached_property
    def is_listed(self) -> Mask:
        """A mask of the listed requests. It reads a large table far faster than `positions`."""
        is_listed = np.zeros(len(self.requests), bool)
        is_listed[self.positions] = True
        return is_listed

    @cached_property
    def longest_ms(self) -> float:
        return float(self.requests.table["took_ms"][self.is_listed].max(initial=1))

    @cached_property
    def span_us(self) -> tuple[int, int]:
        starts_us = self.requests.table["start_us"][self.is_listed]
        return (int(starts_us.min()), int(starts_us.max())) if len(starts_us) else (0, 0)

    @cached_property
    def only_node(self) -> int | None:
        nodes = np.flatnonzero(np.bincount(self.requests.table["node"][self.is_listed]))
        return int(nodes[0]) if len(nodes) == 1 else None

    @cached_property
    def has_clients(self) -> bool:
        """Whether there are several clients, so that they are worth a column."""
        counts = np.bincount(self.requests.table["client"][self.is_listed])
        return bool(np.count_nonzero(counts[1:]) > 1)  # client 0 is none


def _members(requests: Requests, positions: Rows, choice: Choice, zone: tzinfo | None) -> Rows:
    assert choice.opened
    if choice.by in ("stall", "key", *PERIODS):  # there can be too many of these to search by name
        return choice.opened.members
    groups = group_requests(requests, positions, choice.by, zone)  # it grows with the log
    return next((group.members for group in groups if group.name == choice.opened.name), NO_ROWS)


def listed_as(
    selector: Selector, ranked: Ranked, query: Query, choice: Choice, zone: tzinfo | None
) -> Listed:
    requests, matcher = ranked.requests, selector.matcher
    positions = ranked.oldest_first if choice.by_time else ranked.slowest_first
    whole = positions if choice.with_rounds else requests.without_rounds(positions)
    total, groups = len(whole), None
    if query.terms:
        for _share in matcher.search(query, requests.records):
            selector.jobs.checkpoint()
        positions = positions.compress(requests_matching(requests, query, matcher).take(positions))
    why_empty = "" if len(positions) else why_no_request(requests, query, matcher)
    matched = len(positions)
    if not choice.with_rounds:
        positions = requests.without_rounds(positions) if query.terms else whole
    hidden_rounds = matched - len(positions)
    selector.jobs.checkpoint()
    if choice.opened:
        members = _members(requests, positions, choice, zone)
        positions = positions.compress(np.isin(positions, members))
    elif choice.by:
        groups = group_requests(requests, positions, choice.by, zone, choice.group_order)
    return Listed(requests, choice, positions, groups, total, hidden_rounds, why_empty)
