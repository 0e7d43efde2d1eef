"""One request among all that overlapped it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from etcdtui.analysis.requests.subjects import RequestFlag
from etcdtui.analysis.requests.table import Requests
from etcdtui.index.storage.columns import Column, Rows, Times, stretches
from etcdtui.parsing.catalogue import Topic
from etcdtui.report.analyst import Report

# The gap between ends that still count as together. A longer stall's queue takes longer to drain.
_LEAST_GAP_US, _GAP_SHARE, _MOST_GAP_US = 5000, 0.01, 50_000
_MATTERING_SHARE = 0.05  # of the request's time. Shorter work is left out
_CAUSING_SHARE = 0.2  # of the request's time, which the likely cause must overlap
_WORK = {
    Topic.SLOW_SYNC: "slow fdatasync",
    Topic.COMPACTION: "compaction",
    Topic.DEFRAG_END: "defragmentation",
}


class Happening(NamedTuple):
    """Something other than a request that went on meanwhile."""

    start_us: int
    end_us: int
    node: int | None
    text: str
    row: int
    can_block: bool = True  # a compaction works in short batches, so it is never the likely cause


class Release(NamedTuple):
    """Requests of one node that ended together, and so were waiting for the same thing."""

    node: int
    time_us: int
    positions: Rows


@dataclass(frozen=True)
class Waterfall:
    requests: Requests
    chosen: int
    positions: Rows  # oldest first
    happenings: list[Happening]
    releases: list[Release]  # that of the chosen request first, and then the largest
    span_us: tuple[int, int]
    has_several_nodes: bool
    likely_cause: Happening | None

    @cached_property
    def released(self) -> frozenset[int]:
        return frozenset(at for release in self.releases for at in release.positions.tolist())


def _happenings(report: Report, node: int, start_us: int, end_us: int) -> Iterator[Happening]:
    records = report.records
    for facts in (each for each in report.clusters if node in each.roster.nodes):
        for topic, text in _WORK.items():
            seen = facts.seen(topic)  # each is logged as it ends
            starts_us = seen["time_us"] - np.nan_to_num(records.took_ms[seen["row"]] * 1000.0)
            matters = seen["time_us"] - starts_us >= (end_us - start_us) * _MATTERING_SHARE
            overlaps = (starts_us <= end_us) & (seen["time_us"] >= start_us)
            can_block = topic != Topic.COMPACTION
            for at in np.flatnonzero(matters & overlaps):
                ended_us, writer, row = (int(seen[name][at]) for name in ("time_us", "node", "row"))
                yield Happening(int(starts_us[at]), ended_us, writer, text, row, can_block)
        for term in facts.leadership.terms:
            began_us = term.since_us - term.leaderless_us
            if began_us <= end_us and term.since_us >= start_us and term.how != "already leading":
                text = f"election: {term.leader.name} leads term {term.number}"
                yield Happening(began_us, term.since_us, term.leader.node, text, term.row)


def _likely_cause(happenings: list[Happening], start_us: int, end_us: int) -> Happening | None:
    """Return what blocked a member for the longest part of this time, if that is a real part."""

    def overlap_us(happening: Happening) -> int:
        return min(happening.end_us, end_us) - max(happening.start_us, start_us)

    alike: dict[tuple[int | None, str], list[Happening]] = {}  # such as one member's slow syncs
    for each in (each for each in happenings if each.can_block):
        alike.setdefault((each.node, each.text), []).append(each)
    most = max(alike.values(), key=lambda same: sum(map(overlap_us, same)), default=[])
    is_enough = sum(map(overlap_us, most)) >= (end_us - start_us) * _CAUSING_SHARE
    return max(most, key=overlap_us) if most and is_enough else None


def _releases(table: Column, positions: Rows, ends_us: Times, chosen: int) -> list[Release]:
    took_us = float(table["took_ms"][chosen]) * 1000
    gap_us = int(min(max(_LEAST_GAP_US, _GAP_SHARE * took_us), _MOST_GAP_US))
    is_request = table["flags"][positions] & RequestFlag.ROUND == 0
    nodes, found = table["node"][positions], []
    for node in np.unique(nodes).tolist():
        own = np.flatnonzero((nodes == node) & is_request)
        own = own[np.argsort(ends_us[own], kind="stable")]
        for part in stretches(ends_us[own], gap_us):
            # Under a steady flood every end is near the last, which is no release.
            if len(own[part]) > 1 and np.ptp(ends_us[own[part]]) <= 5 * gap_us:
                found.append(Release(node, int(ends_us[own[part][0]]), positions[own[part]]))
    return sorted(found, key=lambda r: (chosen not in r.positions, -len(r.positions)))


def waterfall(report: Report, chosen: int) -> Waterfall:
    """Return all that overlapped the chosen request in its own cluster."""
    requests, table = report.requests, report.requests.table
    node, starts_us = int(table["node"][chosen]), table["start_us"]
    ends_us = starts_us + (table["took_ms"] * 1000.0).astype(np.int64)
    start_us, end_us = int(starts_us[chosen]), int(ends_us[chosen])
    cluster = next((f.roster.nodes for f in report.clusters if node in f.roster.nodes), [node])
    positions = np.flatnonzero((starts_us <= end_us) & (ends_us >= start_us)).astype(np.uint32)
    positions = positions[np.isin(table["node"][positions], cluster)]
    positions = positions[np.argsort(starts_us[positions], kind="stable")]
    happenings = sorted(_happenings(report, node, start_us, end_us), key=lambda each: each[:2])
    is_the_work_itself = requests.labels[table["operation"][chosen]] == "defragment"
    cause = None if is_the_work_itself else _likely_cause(happenings, start_us, end_us)
    # What reaches far beyond the chosen request is cut off, or that would shrink to nothing.
    reach_us = (end_us - start_us) // 2
    first_us = min([int(starts_us[positions].min()), *(each.start_us for each in happenings)])
    last_us = max([int(ends_us[positions].max()), *(each.end_us for each in happenings)])
    span_us = max(first_us, start_us - reach_us), min(last_us, end_us + reach_us)
    ended = positions[ends_us[positions] <= span_us[1]]
    releases = _releases(table, ended, ends_us[ended], chosen)
    nodes = {*np.unique(table["node"][positions]).tolist(), *(each.node for each in happenings)}
    has_several = len(nodes) > 1
    return Waterfall(requests, chosen, positions, happenings, releases, span_us, has_several, cause)
