"""A defragmentation looks like a slow disk, but each slow request ends with it."""

from collections.abc import Iterator

import numpy as np

from etcdtui import units
from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.members import Member
from etcdtui.analysis.cluster.observations import Observations, is_during
from etcdtui.diagnosis import wording
from etcdtui.diagnosis.candidate import Basis, Candidate, Counted, Span
from etcdtui.diagnosis.causes import Cause
from etcdtui.diagnosis.finding import Severity
from etcdtui.diagnosis.reach import merged
from etcdtui.parsing.catalogue import Topic
from etcdtui.units import MINUTE_US, SECOND_US

_LONGEST_US = 30 * MINUTE_US
_ROUTINE_US = SECOND_US  # blocking a member for less, all told, is ordinary upkeep


def stalls(facts: Facts) -> Iterator[Candidate]:
    """Yield the defragmentations during which requests were slow."""
    for node, ends in facts.seen(Topic.DEFRAG_END).split_by("node").items():
        starts = facts.seen(Topic.DEFRAG_START).on(node)
        for burst in ends.bursts(MINUTE_US):
            if candidate := _stall(facts, facts.roster.on_node(node), starts, burst):
                yield candidate


def _blocked(facts: Facts, starts: Observations, ends: Observations) -> list[Span]:
    spans = []
    for row, end_us in ends.tuples("row", "time_us"):
        took_us = float(facts.records.took_ms[row]) * 1000
        began = starts.between(end_us - _LONGEST_US, end_us)
        stated_us = end_us - int(took_us) if 0 < took_us < _LONGEST_US else None
        spans.append((stated_us or (began.last_us if began else end_us), end_us))
    return merged(spans)  # some versions log the end twice


def _stall(
    facts: Facts, member: Member, starts: Observations, ends: Observations
) -> Candidate | None:
    blocked = _blocked(facts, starts, ends)
    held = facts.slow.between(blocked[0][0] - SECOND_US // 2, blocked[-1][1]).on(member.node)
    during = is_during(held.start_us, [(a - SECOND_US // 2, b) for a, b in blocked])
    is_the_call_itself = held["operation"] == facts.slow.requests.label("defragment")
    if not during.any():
        return None
    held = held.where(during & ~is_the_call_itself)
    lengths_us = np.diff(blocked).ravel()

    def say(shown: Observations) -> str:
        spans = _blocked(facts, starts, shown)
        longest = units.duration(int(np.diff(spans).max()) / 1000)
        how = "for" if len(spans) == 1 else f"{wording.times(len(spans))}, for up to"
        return f"{member.described} defragmented {how} {longest}"

    return Candidate(
        Cause.DEFRAG_STALL,
        [member],
        blocked[0][0],
        blocked[-1][1],
        Basis.DIRECT,
        [
            Counted(ends, say),
            Counted(held, lambda s: f"{units.count(len(s), 'request')} waited for it"),
        ],
        severity=Severity.WARNING if held and lengths_us.sum() >= _ROUTINE_US else Severity.INFO,
        stall_spans=blocked,
        stalled_ms=float(lengths_us.max()) / 1000 if held else 0,
        is_over=True,
    )
