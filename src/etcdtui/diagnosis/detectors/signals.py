"""A member that is told to stop again and again, or just after it has started."""

from collections.abc import Iterator

import numpy as np

from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.outages import Outage
from etcdtui.analysis.cluster.runs import Run, was_reconfigured
from etcdtui.diagnosis import wording
from etcdtui.diagnosis.candidate import Basis, Candidate, stated
from etcdtui.diagnosis.causes import Cause
from etcdtui.diagnosis.detectors.pastes import is_much_of_the_log
from etcdtui.diagnosis.detectors.witnesses import testimony, unlogged_starts, witnesses_of
from etcdtui.diagnosis.timing import ALARM_GAP_US
from etcdtui.index.storage.columns import stretches
from etcdtui.parsing.catalogue import Topic
from etcdtui.units import MINUTE_US

_AGAIN_AND_AGAIN = 3
_JUST_STARTED_US = 15 * MINUTE_US


def repeated_stops(facts: Facts) -> Iterator[Candidate]:
    """Yield members that were told to stop repeatedly or just after a start, unlike the rest."""
    signals = facts.seen(Topic.STOP)
    for member in facts.writers(signals):
        stops = [
            (outage, run)
            for outage in facts.outages
            if outage.member is member
            and not witnesses_of(facts, outage).of(Topic.MANIFEST_CHANGED)
            for run in outage.runs
            if run.was_signalled and not outage.crashes and not was_reconfigured(run)
        ]
        for spell in stretches(np.array([run.end_us for _, run in stops], np.int64), ALARM_GAP_US):
            own = stops[spell]
            near = signals.between(
                own[0][1].end_us - ALARM_GAP_US, own[-1][1].end_us + ALARM_GAP_US
            )
            # A rollout stops every member about as often.
            others = max(
                (n for node, n in near.per_node().items() if node != member.node), default=0
            )
            is_repeated = len(own) >= _AGAIN_AND_AGAIN and len(own) > 2 * others
            if is_repeated or (not others and _had_just_started(facts, *own[-1])):
                yield _stopped(facts, own, is_repeated)


def _had_just_started(facts: Facts, outage: Outage, run: Run) -> bool:
    """Return whether a run was stopped soon after its start, and nothing more is heard of it."""
    is_young = run.end_us - run.start_us < _JUST_STARTED_US
    stops = facts.seen(Topic.STOP).on(run.member.node)
    has_begun = run.start or run.has_served or is_much_of_the_log(facts, stops)
    return not outage.has_returned and is_young and bool(has_begun) and not outage.complaints


def _stopped(facts: Facts, stops: list[tuple[Outage, Run]], is_repeated: bool) -> Candidate:
    _, first = stops[0]
    outage, last = stops[-1]
    how = f" {wording.length(last.start_us, last.end_us)} after it started" if last.start else ""
    if is_repeated:
        how = f" {len(stops):,} times in {wording.length(first.end_us, last.end_us)}"
    text = (
        f"{first.member.described} was told to stop{how}, with no error "
        f"before: {wording.quoted(facts, last.end_row)}"
    )
    witnesses = testimony(facts, outage)
    is_alone_in_it = len(facts.roster.logged) > 1 or bool(witnesses)
    return Candidate(
        Cause.STOPPED_FROM_OUTSIDE,
        [first.member],
        first.end_us,
        outage.end_us,
        Basis.DIRECT if is_repeated and is_alone_in_it else Basis.INDIRECT,
        [
            stated(text, [run.end_row for _, run in stops[-4:]]),
            *witnesses,
            *unlogged_starts(facts, last),
        ],
        title="" if is_repeated else "Something stopped {members}, which had logged no error",
        could_be=[] if is_repeated and is_alone_in_it else [Cause.RESTART],
        is_over=None if outage.has_returned else False,
    )
