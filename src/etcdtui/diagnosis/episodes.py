"""Find the periods of slowness that no fault accounts for."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.observations import Observations
from etcdtui.analysis.requests.slow import SlowRequests
from etcdtui.diagnosis.attribute import Fault
from etcdtui.diagnosis.candidate import Span
from etcdtui.diagnosis.reach import Effects
from etcdtui.diagnosis.timing import LONG_STALL_MS, QUIET_US
from etcdtui.index.storage.columns import Times, stretches
from etcdtui.parsing.catalogue import Topic
from etcdtui.units import SECOND_US

HEARTBEAT_ROUND_US = SECOND_US // 10  # a late heartbeat is logged once for each follower
REPEATED = 3  # times. Twice can be chance
# Any of these makes slowness an incident, and not a hiccup:
_VERY_LATE_MS = 50  # repeated heartbeats that are this late
_LONG_WAIT_S = LONG_STALL_MS / 1000  # or half of it, in repeated waits
_MANY_WAITS = 8
_ONSET_SHARE = 0.2  # of the symptoms, among which a stray early one can be
_STRAY_GAP_US = QUIET_US // 2  # between such a stray symptom and the rest
_TAIL_GAP_US = 2 * SECOND_US


@dataclass(frozen=True)
class Episode:
    times_us: Times  # of every symptom, and of each request's start and end
    slow: SlowRequests
    late_heartbeats: Observations
    waiting_reads: Observations
    failovers: Observations  # the first record of each

    @staticmethod
    def gathered(slow: SlowRequests, *symptoms: Observations) -> "Episode":
        times_us = np.concatenate([slow.start_us, slow.end_us, *(s["time_us"] for s in symptoms)])
        times_us.sort()
        return Episode(times_us, slow, *symptoms)

    @property
    def start_us(self) -> int:
        return int(self.times_us[0])

    @property
    def end_us(self) -> int:
        return int(self.times_us[-1])

    @property
    def onset_us(self) -> int:
        """The time when it really began, leaving out a stray symptom a few seconds earlier."""
        early = self.times_us[: int(len(self.times_us) * _ONSET_SHARE) + 1]
        return int(early[stretches(early, _STRAY_GAP_US)[-1].start])

    @property
    def is_incident(self) -> bool:
        """Whether it is more than the occasional slowness that every cluster has."""
        slow, late = self.slow, self.late_heartbeats
        very_late_us = late["time_us"][late["late_ms"] >= _VERY_LATE_MS]
        return bool(
            self.failovers
            or self.waiting_reads.of(Topic.READ_TIMEOUT)
            or len(stretches(very_late_us, HEARTBEAT_ROUND_US)) >= REPEATED
            or slow.failures >= REPEATED
            or (slow.waited_s >= _LONG_WAIT_S / 2 and slow.bursts >= REPEATED)
            or slow.waited_s >= _LONG_WAIT_S
            or slow.bursts >= _MANY_WAITS
        )

    def during(self, start_us: int, end_us: int) -> "Episode":
        times_us = self.times_us[slice(*self.times_us.searchsorted([start_us, end_us + 1]))]
        symptoms = (self.late_heartbeats, self.waiting_reads, self.failovers)
        within = (each.between(start_us, end_us) for each in symptoms)
        return Episode(times_us, self.slow.between(start_us, end_us), *within)

    def without(self, effects: Effects) -> "Episode":
        if not effects.spans:
            return self
        symptoms = (self.late_heartbeats, self.waiting_reads, self.failovers)
        slow = self.slow.where(~effects.cover_requests(self.slow))
        return Episode.gathered(slow, *map(effects.unexplained, symptoms))

    def spells(self) -> list[Span]:
        """Return its periods of slowness: those with an election first, then the largest."""
        spans = stretches(self.times_us, QUIET_US)
        starts_us = self.times_us[[span.start for span in spans]]
        elected = np.searchsorted(starts_us, self.failovers["time_us"], "right") - 1
        sizes = np.array([span.stop - span.start for span in spans])
        order = np.lexsort((-sizes, ~np.isin(np.arange(len(spans)), elected))).tolist()
        return [(int(starts_us[at]), int(self.times_us[spans[at].stop - 1])) for at in order]


def is_a_tail(spell: Span, explained: list[Span]) -> bool:
    """Return whether a period of slowness is short, and follows straight on from a fault."""
    at = bisect_left(explained, spell[0] - _TAIL_GAP_US, key=lambda span: span[1])
    return spell[1] - spell[0] < QUIET_US and at < len(explained) and explained[at][0] <= spell[0]


def unexplained(facts: Facts, faults: Sequence[Fault]) -> tuple[Episode, Effects]:
    """Return the symptoms that no fault accounts for, and the effects that cover the others."""
    effects = Effects.of(facts, (each for fault in faults for each in fault.candidates))
    slow = facts.slow.where(~effects.cover_requests(facts.slow))
    late = effects.unexplained(facts.seen(Topic.LATE_HEARTBEAT))
    waiting = effects.unexplained(facts.seen(Topic.READ_WAITING, Topic.READ_TIMEOUT))
    elected = facts.seen(Topic.LEADER)
    explained = {term for fault in faults for term in fault.elections}
    rows = [t.row for t in facts.leadership.terms if t.how == "failover" and t not in explained]
    failovers = elected.where(np.isin(elected["row"], rows))
    return Episode.gathered(slow, late, waiting, failovers), effects
