"""Pairing the records of one request. They share no id, only their start and their length.

Many requests end together after a stall, so neither adjacency nor end times would do.
"""

from collections.abc import Callable, Iterator

import numpy as np

from etcdtui.analysis.requests.parts import FACTS, Table
from etcdtui.analysis.requests.subjects import RequestFlag
from etcdtui.index.storage.columns import Column, Times, stacked
from etcdtui.parsing.catalogue import Topic

SOURCES = ("trace", "warning", "stats")  # the rows of a request's records, or -1
REQUEST = np.dtype([*FACTS, *((name, np.int32) for name in SOURCES), ("node", np.uint16)])

Fits = Callable[[Column, Column], Column]
_SLACK_US = 30_000  # between two clocks of one request, on a busy host
_ROUNDING_US = 1_100  # older versions write milliseconds
_NEAREST = 48  # candidates on each side
_BATCH_PARTS = 2000
_MAX_COST_BY_PASS_US = (100, np.inf)  # most pairs match closely, leaving few to search widely
_FROM_ANY_RECORD = (
    *("verb", "resource", "namespace", "prefix", "client"),
    *("keys", "response_kb", "key_hash"),
)


def _end_us(parts: Table) -> Times:
    end_us: Times = parts["start_us"] + (parts["took_ms"] * 1000.0).astype(np.int64)
    return end_us


class _Side:
    """Holds contiguous copies of the columns that pairing reads."""

    def __init__(self, parts: Table, time_us: Times) -> None:
        self.time_us, self.took_ms = time_us.copy(), parts["took_ms"].copy()
        self.key_hash, self.operation = parts["key_hash"].copy(), parts["operation"].copy()
        self.free: Column = np.arange(len(parts))  # not yet paired


def _candidates(a: _Side, b: _Side, fits: Fits, max_cost: float) -> Iterator[tuple[Column, ...]]:
    """Yield positions in `a` and `b` that could be one request, with how badly they match.

    It takes `a` in batches to bound memory: in a burst, each has a hundred candidates.
    """
    by_time = b.free[np.argsort(b.time_us[b.free], kind="stable")]
    sorted_us = b.time_us[by_time]
    for first in range(0, len(a.free), _BATCH_PARTS):
        some = a.free[first : first + _BATCH_PARTS]
        some_us = a.time_us[some]
        slack_us = np.minimum(_SLACK_US + a.took_ms[some] * 20, max_cost).astype(np.int64)
        middle = np.searchsorted(sorted_us, some_us)
        low = np.maximum(np.searchsorted(sorted_us, some_us - slack_us), middle - _NEAREST)
        high = np.searchsorted(sorted_us, some_us + slack_us, "right").clip(max=middle + _NEAREST)
        counts = np.maximum(high - low, 0)
        i = np.repeat(some, counts)
        j = by_time[np.arange(len(i)) + np.repeat(low - np.cumsum(counts) + counts, counts)]
        mine, theirs = a.key_hash[i], b.key_hash[j]
        same = (a.operation[i] == b.operation[j]) & ((mine == theirs) | (mine == 0) | (theirs == 0))
        i, j = i[same], j[same]
        took_gap_ms = np.abs(a.took_ms[i] - b.took_ms[j]).clip(0, 5)
        cost = np.abs(a.time_us[i] - b.time_us[j]) + took_gap_ms * 100
        possible = (cost <= max_cost) & fits(i, j)
        yield i[possible], j[possible], cost[possible]


def _pair(a: Table, a_us: Times, b: Table, b_us: Times, fits: Fits) -> Column:
    """Return for each of `a` the nearest one of `b` that fits, or -1. Best pairs are made first."""
    partner, taken = np.full(len(a), -1), np.zeros(len(b), bool)
    mine, theirs = _Side(a, a_us), _Side(b, b_us)
    for max_cost in _MAX_COST_BY_PASS_US:
        mine.free, theirs.free = np.flatnonzero(partner < 0), np.flatnonzero(~taken)
        if not (len(mine.free) and len(theirs.free)):
            break
        found = zip(*_candidates(mine, theirs, fits, max_cost), strict=True)
        i, j, cost = map(np.concatenate, found)
        best_first = np.argsort(cost, kind="stable")
        i, j = i[best_first], j[best_first]
        while len(i):
            best_i, best_j = (np.unique(side, return_index=True)[1] for side in (i, j))
            firsts = np.intersect1d(best_i, best_j, assume_unique=True)
            partner[i[firsts]], taken[j[firsts]] = j[firsts], True
            free = (partner[i] < 0) & ~taken[j]
            i, j = i[free], j[free]
    return partner


def join(parts: Table, topics: Column) -> Table:
    """Join one node's traces, warnings and stats into a table of requests."""
    traces, warnings, stats = (
        parts.compress(topics == topic)
        for topic in (Topic.TRACE, Topic.SLOW_APPLY, Topic.REQUEST_STATS)
    )
    trace_end, warning_end, stats_end = map(_end_us, (traces, warnings, stats))

    def stats_hold_trace(s: Column, t: Column) -> Column:
        longer_ms = stats["took_ms"][s] - traces["took_ms"][t]
        # A write that fails leaves no trace.
        traceless = (stats["flags"][s] & RequestFlag.FAILED != 0) & (stats["key_hash"][s] == 0)
        inside = traces["start_us"][t] >= stats["start_us"][s] - _ROUNDING_US
        fit: Column = inside & (longer_ms > -0.01) & (longer_ms < 30 + traces["took_ms"][t] / 10)
        fit &= ~(traceless & (traces["key_hash"][t] == 0))
        return fit

    def trace_holds_warning(w: Column, t: Column) -> Column:
        shorter = warnings["took_ms"][w] <= traces["took_ms"][t] + 0.01
        fit: Column = shorter & (warning_end[w] <= trace_end[t] + _SLACK_US)
        fit &= trace_end[t] - warning_end[w] < _SLACK_US + traces["took_ms"][t] * 500
        return fit

    trace_of_stats = _pair(stats, stats["start_us"], traces, traces["start_us"], stats_hold_trace)
    # A transaction's warning starts its clock after the wait for raft.
    applied_us = traces["start_us"] + (traces["wait_ms"] * 1000.0).astype(np.int64)
    trace_of_warning = _pair(
        warnings, warnings["start_us"], traces, applied_us, trace_holds_warning
    )

    lone_stats, lone = np.flatnonzero(trace_of_stats < 0), np.flatnonzero(trace_of_warning < 0)
    stats_of_lone = _pair(
        warnings.take(lone),
        warning_end[lone],
        stats.take(lone_stats),
        stats_end[lone_stats],
        lambda w, s: warnings["took_ms"][lone[w]] <= stats["took_ms"][lone_stats[s]] + 0.01,
    )

    # Traces first, then stats that have none, then warnings that have neither.
    trace_of_stats[lone_stats] = len(traces) + np.arange(len(lone_stats))
    alone = lone[stats_of_lone < 0]
    trace_of_warning[lone] = len(traces) + stats_of_lone
    trace_of_warning[alone] = len(traces) + len(lone_stats) + np.arange(len(alone))
    leads = stacked([traces, stats.take(lone_stats), warnings.take(alone)])
    requests = np.zeros(len(leads), REQUEST)
    for name, _ in FACTS:
        requests[name] = leads[name]
    for name in SOURCES:
        requests[name] = -1
    requests["trace"][: len(traces)] = traces["row"]
    others = (("stats", stats, trace_of_stats), ("warning", warnings, trace_of_warning))
    for name, more, at in others:
        requests[name][at] = more["row"]
        requests["flags"][at] |= more["flags"]
        for fact in _FROM_ANY_RECORD:
            known = more[fact] != 0
            requests[fact][at[known]] = more[fact][known]
    return requests
