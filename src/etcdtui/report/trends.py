"""The figures of etcd's own dashboard, from logs: each a headline, and points along time."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from etcdtui import units
from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.growth import LEAST_TREND_US, WARN_AT_SHARE, Growth, growth_of
from etcdtui.analysis.cluster.observations import Observations
from etcdtui.index.storage.columns import Column, Times
from etcdtui.parsing.catalogue import Topic
from etcdtui.report.analyst import Report
from etcdtui.units import DAY_US, FOREVER_US, MINUTE_US, SECOND_US

_YEAR_MS = 365 * DAY_US / 1000
_SOON_MS = 7 * DAY_US / 1000
_LEAST_COMPACTIONS = 6  # on one member, for a trend: two in each third
_SLOWING_FACTOR, _SLOWING_MS = 1.5, 50  # both must be passed; a compaction's time is noisy


class Series(NamedTuple):
    name: str
    time_us: Times  # oldest first
    values: Column
    rows: Column  # the record that each point is from


@dataclass(frozen=True, eq=False)
class Trend:
    title: str
    headline: str  # without any points: why not, and what would give some
    text_of: Callable[[float], str] = units.duration
    series: list[Series] = field(default_factory=list)
    is_a_level: bool = False  # it holds from one point to the next. Otherwise each is an event
    limit: float | None = None
    is_worrying: bool = False
    figures: dict[str, float | bool | None] = field(default_factory=dict)  # for JSON


def _joined(name: str, parts: list[tuple[Times, Column, Column]]) -> Series:
    time_us, values, rows = (np.concatenate(column) for column in zip(*parts, strict=True))
    order = np.argsort(time_us, kind="stable")
    return Series(name, time_us[order], values[order].astype(float), rows[order].astype(np.int64))


def _in_scope(facts: Facts, topic: Topic) -> Observations:
    found = facts.dated(facts.seen(topic)).within(facts.scope)
    return found if facts.scope.nodes is None else found.on(*facts.scope.nodes)


def _outlook(growth: Growth) -> str:
    if growth.bytes_per_s is None:
        if growth.trend_us >= LEAST_TREND_US:
            return "a forecast needs more sizes"
        needs = f"a forecast needs {LEAST_TREND_US // MINUTE_US}m"
        if (np.diff(growth.sizes["db_bytes"]) < 0).any():
            return f"it has just shrunk; {needs}"
        grown_bytes = growth.db_bytes - float(growth.sizes["db_bytes"][0])
        lasted = units.duration(int(np.ptp(growth.sizes["time_us"])) / 1000)
        return f"+{units.size(grown_bytes)} in {lasted}, {needs}" if grown_bytes else needs
    measured = units.duration(growth.trend_us / 1000)
    if not growth.bytes_per_s:
        return f"no growth in {measured}"
    rate = f"+{units.size(growth.bytes_per_s * growth.trend_us / SECOND_US)} in {measured}"
    if growth.full_in_ms < _YEAR_MS:
        return f"full in {units.duration(growth.full_in_ms)} at {rate}"
    return f"not full within a year at {rate}" if growth.quota_bytes else rate


def _database(report: Report) -> Trend:
    """Return the size of the fullest database. It decides, since one alarm stops the cluster."""
    fullest = []  # of each cluster
    for facts in report.clusters_in_scope:
        members = (each for each in facts.roster.members if report.scope.has(each.node))
        growths = [(g, member) for member in members if (g := growth_of(facts, member))]
        fullest += sorted(growths, key=lambda each: (each[0].share, len(each[0].sizes)))[-1:]
    if not fullest:
        return Trend("Database", "no size is logged here; --metrics asks for it")
    growth, member = max(fullest, key=lambda each: each[0].share)
    headline = units.size(growth.db_bytes)
    if len(report.clusters_in_scope) > 1:
        headline += f" on {member.name}"
    if growth.quota_bytes:
        whose = "" if growth.is_quota_known else " default"
        headline += f", {growth.share:.0%} of{whose} quota"
    series = []
    for name, column in (("size", "db_bytes"), ("in use", "in_use_bytes")):
        known = [each.sizes[each.sizes[column] > 0] for each, _ in fullest]
        series.append(_joined(name, [(own["time_us"], own[column], own["row"]) for own in known]))
    is_filling = growth.full_in_ms < _YEAR_MS
    return Trend(
        "Database",
        f"{headline}; {_outlook(growth)}",
        units.size,
        [each for each in series if len(each.rows)],
        is_a_level=True,
        limit=growth.quota_bytes,
        is_worrying=growth.share >= WARN_AT_SHARE or growth.full_in_ms < _SOON_MS,
        figures={
            "db_bytes": growth.db_bytes,
            "db_growth_bytes_per_s": growth.bytes_per_s,
            "db_full_in_s": growth.full_in_ms / 1000 if is_filling else None,
        },
    )


def _durations(report: Report, topic: Topic) -> list[tuple[Times, Column, Column]]:
    """Return the times, durations and rows of these records, for each node that has any."""
    took_ms = report.records.took_ms
    own = (
        each.where(~np.isnan(took_ms[each["row"]]))
        for facts in report.clusters_in_scope
        for each in _in_scope(facts, topic).split_by("node").values()
    )
    return [(each["time_us"], took_ms[each["row"]], each["row"]) for each in own if each]


def _early_and_late_ms(took_ms: Column) -> tuple[float, float]:
    """Return the medians of the first third and of the last."""
    third = len(took_ms) // 3
    return float(np.median(took_ms[:third])), float(np.median(took_ms[-third:]))


def _compactions(report: Report) -> Trend:
    if not (nodes := _durations(report, Topic.COMPACTION)):
        return Trend("Compactions", "none is logged; Kubernetes asks for one every 5 minutes")
    series = _joined("took", nodes)
    median_ms, worst_ms = float(np.median(series.values)), float(series.values.max())
    changes = [_early_and_late_ms(ms) for _, ms, _ in nodes if len(ms) >= _LEAST_COMPACTIONS]
    early_ms, late_ms = max(changes, key=lambda pair: pair[1] - pair[0], default=(0, 0))
    is_slowing = late_ms > max(early_ms * _SLOWING_FACTOR, early_ms + _SLOWING_MS)
    outlook = "not slowing" if changes else "too few for a trend"
    if is_slowing:
        outlook = f"slowing from {units.duration(early_ms)} to {units.duration(late_ms)}"
    return Trend(
        "Compactions",
        f"median {units.duration(median_ms)}, worst {units.duration(worst_ms)}; {outlook}",
        series=[series],
        is_worrying=is_slowing,
        figures={
            "compaction_median_ms": round(median_ms, 3),
            "are_compactions_slowing": is_slowing if changes else None,
        },
    )


def _per_second(rate: float) -> str:
    return f"{rate:,.0f}/s" if rate >= 10 else f"{rate:.2g}/s"


def _writes(report: Report) -> Trend:
    """Return the writes a second. Each makes one revision, and compactions name revisions."""
    parts, revisions, seconds = [], 0.0, 0.0
    for facts in report.clusters_in_scope:
        by_node = _in_scope(facts, Topic.COMPACTION).split_by("node").values()
        if own := max(by_node, key=len, default=None):
            own = own.where(own["compact_revision"] > 0)
            grown, span_s = np.diff(own["compact_revision"]), np.diff(own["time_us"]) / SECOND_US
            valid = (grown > 0) & (span_s >= 1)  # not across a restore, or a repeat after a start
            rates = grown[valid] / span_s[valid]
            parts.append((own["time_us"][1:][valid], rates, own["row"][1:][valid]))
            revisions += float(grown[valid].sum())
            seconds += float(span_s[valid].sum())
    if not seconds:
        return Trend("Writes", "needs a log with two compactions, whose revisions count them")
    series = _joined("a second", parts)
    mean, most = revisions / seconds, float(series.values.max())
    return Trend(
        "Writes",
        f"about {_per_second(mean)}, at most {_per_second(most)}, from the compacted revisions",
        _per_second,
        [series],
        figures={"writes_per_s": round(mean, 3)},
    )


def _slow_events(title: str, figure: str, series: Series, over: str) -> Trend:
    count, worst = len(series.rows), units.duration(float(series.values.max()))
    headline = f"{count:,} over {over}, the worst {worst}"
    return Trend(title, headline, series=[series], is_worrying=True, figures={figure: count})


def _slow_syncs(report: Report) -> Trend:
    if not (nodes := _durations(report, Topic.SLOW_SYNC)):
        return Trend("Slow WAL syncs", "none over 1s is logged; --metrics shows shorter ones")
    return _slow_events("Slow WAL syncs", "slow_wal_syncs", _joined("took", nodes), "1s")


def _slow_requests(report: Report) -> Trend:
    if not (slow := report.digest.slow.within(report.scope)):
        return Trend("Slow requests", "none over 100ms is logged")
    rows = np.maximum.reduce([slow[source] for source in ("trace", "warning", "stats")])
    series = Series("took", slow.start_us, slow["took_ms"], rows)
    return _slow_events("Slow requests", "slow_requests", series, "100ms")


def trends(report: Report) -> list[Trend]:
    """Return each trend for the report's time and nodes, whether or not it has any points."""
    makers = (_database, _compactions, _writes, _slow_syncs, _slow_requests)
    return [make(report) for make in makers]


def along(series: Series, edges_us: Times, is_a_level: bool) -> Column:
    """Return a value between each two edges, and NaN where there is none.

    Of events it is the highest. Of a level it is the latest, which holds until the next point.
    """
    after = series.time_us.searchsorted(edges_us)  # the first point from each edge on
    if not is_a_level:
        values = np.full(len(edges_us) + 1, np.nan)  # the first and the last are outside the edges
        np.fmax.at(values, edges_us.searchsorted(series.time_us, "right"), series.values)
        return values[1:-1]
    # Before the first point and after the last, as across a day with none, there is no level.
    gaps_us = np.diff(series.time_us, prepend=0, append=FOREVER_US)[after[1:]]
    is_known = (after[1:] > after[:-1]) | (gaps_us < DAY_US)
    return np.where(is_known, series.values[after[1:] - 1], np.nan)


def rows_near(trend: Trend, start_us: int, end_us: int, most: int) -> list[int]:
    """Return the records of the highest points in this time, or else of the nearest point."""
    series = trend.series[0]
    within = np.arange(*series.time_us.searchsorted([start_us, end_us]))
    if not len(within):
        within = np.array([np.abs(series.time_us - (start_us + end_us) // 2).argmin()])
    return sorted(set(series.rows[within[np.argsort(-series.values[within])[:most]]].tolist()))
