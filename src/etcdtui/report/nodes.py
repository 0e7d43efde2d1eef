"""Each node in figures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.requests.subjects import RequestFlag
from etcdtui.analysis.requests.table import Requests
from etcdtui.analysis.scope import Scope
from etcdtui.index.storage.columns import position_at
from etcdtui.parsing.catalogue import Topic
from etcdtui.parsing.record import Level


@dataclass(frozen=True)
class NodeSummary:
    """One node's figures. Counts are of the scope's time, and states are at its end."""

    node: int
    name: str
    member_id: str
    cluster_id: str
    version: str
    role: str
    starts: int
    first_us: int  # of its whole log
    last_us: int
    has_file_time: bool
    records: int
    warnings: int
    slow_requests: int
    worst_ms: float
    compactions: int
    db_bytes: int | None
    in_use_bytes: int | None
    quota_bytes: int | None


class _Counts:
    """Counts each node's records, warnings and slow requests in the scope's time."""

    def __init__(self, requests: Requests, scope: Scope) -> None:
        records, table, window = requests.records, requests.table, scope.window
        size = len(records.nodes)
        first = position_at(records.order, records.time_us, window.since_us)
        stop = position_at(records.order, records.time_us, window.until_us + 1)
        rows = records.order[first:stop]
        nodes, levels = records.node_of(rows), records.level_of_kind[records.kind[rows]]
        self.records = np.bincount(nodes[levels != Level.OTHER], minlength=size)
        self.warnings = np.bincount(nodes[levels >= Level.WARN], minlength=size)
        wanted = table["flags"] & RequestFlag.ROUND == 0
        if not window.is_everything:
            end_us = table["start_us"] + table["took_ms"] * 1000.0
            wanted &= (table["start_us"] <= window.until_us) & (end_us >= window.since_us)
        self.slow_requests = np.bincount(table["node"][wanted], minlength=size)
        self.worst_ms = np.zeros(size, np.float32)
        np.maximum.at(self.worst_ms, table["node"][wanted], table["took_ms"][wanted])


def _summary(facts: Facts, number: int, counts: _Counts) -> NodeSummary:
    member, node, scope = facts.roster.on_node(number), facts.records.nodes[number], facts.scope
    state = facts.states[member]
    starts = sum(scope.window.touches(each.time_us, each.time_us) for each in member.starts)
    return NodeSummary(
        node=number,
        name=member.name,
        member_id=node.latest("member_id") or "".join(f"{i:x}" for i in member.ids[:1]),
        cluster_id=node.latest("cluster_id") or facts.roster.cluster_id,
        version=state.version or "",
        role=facts.role_of(member),
        starts=max(starts, node.kubelet_starts) if scope.window.is_everything else starts,
        first_us=facts.coverage[number].first_us,
        last_us=facts.coverage[number].last_us,
        has_file_time=all(stream.file.is_timeless for stream in node.streams),
        records=int(counts.records[number]),
        warnings=int(counts.warnings[number]),
        slow_requests=int(counts.slow_requests[number]),
        worst_ms=float(counts.worst_ms[number]),
        compactions=len(facts.seen(Topic.COMPACTION).within(scope).on(number)),
        db_bytes=state.db_bytes,
        in_use_bytes=state.in_use_bytes,
        quota_bytes=state.quota_bytes,
    )


def summarize_nodes(
    clusters: Sequence[Facts], requests: Requests, scope: Scope
) -> list[NodeSummary]:
    counts = _Counts(requests, scope)
    nodes = [
        _summary(f, node, counts) for f in clusters for node in f.roster.nodes if scope.has(node)
    ]
    return sorted(nodes, key=lambda summary: summary.node)
