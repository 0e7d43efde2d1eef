"""Whose slowness a candidate can account for, and when."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.links import PROBE_LAG_US
from etcdtui.analysis.cluster.observations import Observations, is_during
from etcdtui.analysis.requests.slow import SlowRequests
from etcdtui.diagnosis.candidate import Candidate, Span
from etcdtui.diagnosis.causes import CAUSES, Reach
from etcdtui.diagnosis.timing import EFFECTS_AFTER_US, EFFECTS_BEFORE_US, REJOIN_US
from etcdtui.index.storage.columns import Column, Mask, Times
from etcdtui.units import SECOND_US


def effects_before_us(candidate: Candidate) -> int:
    return PROBE_LAG_US if candidate.is_noticed_late else CAUSES[candidate.cause].effects_before_us


def effects_span(candidate: Candidate) -> Span:
    """Return the time in which a candidate can have effects."""
    return candidate.start_us - effects_before_us(candidate), candidate.end_us + EFFECTS_AFTER_US


def may_lead(facts: Facts, candidate: Candidate, time_us: int) -> bool:
    """Return whether a candidate's members may hold up the cluster, by leading or by number."""
    leader = facts.leadership.leader_at(time_us)
    return leader is None or leader in candidate.members or len(candidate.members) != 1


def edges(candidate: Candidate) -> list[Span]:
    """Return the times around a candidate's start and end.

    Only those affect the others: while a member is away for a day, they can have their own faults.
    """
    first_us, last_us = effects_span(candidate)
    leaving = (first_us, candidate.start_us + EFFECTS_AFTER_US)
    returning = (max(first_us, candidate.end_us - REJOIN_US), last_us)
    return [leaving] if candidate.is_over is False else [leaving, returning]


def merged(spans: Iterable[Span]) -> list[Span]:
    found: list[Span] = []
    for start_us, end_us in sorted(spans):
        if found and start_us <= found[-1][1]:
            found[-1] = found[-1][0], max(found[-1][1], end_us)
        else:
            found.append((start_us, end_us))
    return found


@dataclass(frozen=True)
class Effects:
    """The times at which slowness is accounted for, by node. None stands for every node."""

    spans: dict[int | None, list[Span]]

    @staticmethod
    def of(facts: Facts, candidates: Iterable[Candidate]) -> "Effects":
        spans: dict[int | None, list[Span]] = {}
        for candidate in candidates:
            own, shared = _spans(facts, candidate)
            spans.setdefault(None, []).extend(shared)
            for member in candidate.members:
                if member.node is not None:
                    spans.setdefault(member.node, []).extend(own)
        return Effects({node: merged(each) for node, each in spans.items() if each})

    @property
    def extent(self) -> list[Span]:
        return merged(span for spans in self.spans.values() for span in spans)

    def cover(self, times_us: Times, nodes: Column) -> Mask:
        covered = np.zeros(len(times_us), bool)
        for node, spans in self.spans.items() if len(times_us) else ():
            during = is_during(times_us, spans)
            covered |= during if node is None else during & (nodes == node)
        return covered

    def unexplained(self, found: Observations) -> Observations:
        """Return the observations that these effects don't cover."""
        return found.where(~self.cover(found["time_us"], found["node"]))

    def cover_requests(self, slow: SlowRequests) -> Mask:
        """Return which requests began or ended at a time that is accounted for."""
        return self.cover(slow.start_us, slow["node"]) | self.cover(slow.end_us, slow["node"])

    def prolonged(self, by_us: int) -> "Effects":
        """Return these effects with each span ending that much later."""
        later = {node: merged((a, b + by_us) for a, b in own) for node, own in self.spans.items()}
        return Effects(later)


def _spans(facts: Facts, candidate: Candidate) -> tuple[list[Span], list[Span]]:
    """Return when a candidate slows its own members, and when it slows all members."""
    reach = CAUSES[candidate.cause].slows
    if candidate.is_condition or reach == Reach.NO_ONE:
        return [], []
    if candidate.is_inferred:
        return [], list(candidate.stall_spans)
    before_us = PROBE_LAG_US if candidate.is_noticed_late else EFFECTS_BEFORE_US
    own = [(start - SECOND_US // 2, end + SECOND_US) for start, end in candidate.stall_spans]
    own = own or [(candidate.start_us - before_us, candidate.end_us + EFFECTS_AFTER_US)]
    if reach == Reach.IF_LEADER:
        return own, [span for span in own if may_lead(facts, candidate, span[0])]
    return own, {Reach.CLUSTER: own, Reach.AT_ITS_EDGES: edges(candidate)}.get(reach, [])
