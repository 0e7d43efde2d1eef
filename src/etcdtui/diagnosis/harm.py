"""What a fault cost, which decides how severe it is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from etcdtui import units
from etcdtui.analysis.cluster.errors import Problem
from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.leadership import RaftTerm
from etcdtui.analysis.cluster.observations import Observations
from etcdtui.analysis.requests.slow import SlowRequests
from etcdtui.analysis.requests.subjects import RequestFlag
from etcdtui.diagnosis.attribute import Fault
from etcdtui.diagnosis.causes import CAUSES
from etcdtui.diagnosis.finding import Severity
from etcdtui.diagnosis.reach import Effects
from etcdtui.diagnosis.timing import LONG_STALL_MS
from etcdtui.parsing.catalogue import Topic
from etcdtui.units import SECOND_US

_MANY_FAILURES = 10
_API_LAG_US = 7 * SECOND_US  # the API server hears of a failure when etcd's request times out
_GAVE_UP_MS = 1000  # a request that fails sooner was cancelled by its caller, not timed out


@dataclass(frozen=True)
class Harm:
    slow: int = 0
    failed: int = 0
    timed_out: int = 0
    refused: int = 0
    api_errors: int = 0
    worst_ms: float = 0
    stalled_ms: float = 0
    without_quorum_us: int = 0
    elections: tuple[RaftTerm, ...] = ()

    @staticmethod
    def total(harms: Sequence["Harm"]) -> "Harm":
        return Harm(
            slow=sum(harm.slow for harm in harms),
            failed=sum(harm.failed for harm in harms),
            timed_out=sum(harm.timed_out for harm in harms),
            refused=sum(harm.refused for harm in harms),
            api_errors=sum(harm.api_errors for harm in harms),
            worst_ms=max(harm.worst_ms for harm in harms),
            stalled_ms=max(harm.stalled_ms for harm in harms),
            without_quorum_us=sum(harm.without_quorum_us for harm in harms),
            elections=tuple(term for harm in harms for term in harm.elections),
        )

    @property
    def failovers(self) -> int:
        return sum(term.how == "failover" for term in self.elections)

    @property
    def impact(self) -> float:
        return 1 + self.slow + 10 * (self.failed + self.refused) + 100 * self.failovers

    def raised(self, least: Severity) -> Severity:
        """Raise a severity for this harm: a note to a warning, or a warning to critical."""
        hurt = self.timed_out >= _MANY_FAILURES or self.stalled_ms >= LONG_STALL_MS
        if least == Severity.INFO:
            return Severity.WARNING if self.stalled_ms >= LONG_STALL_MS else least
        hurt |= bool(self.failovers or self.without_quorum_us) or self.worst_ms >= LONG_STALL_MS
        return Severity.CRITICAL if hurt else least

    @property
    def phrases(self) -> list[str]:
        said = []
        if self.without_quorum_us:
            said.append(f"{units.duration(self.without_quorum_us / 1000)} without a quorum")
        if len(self.elections) > 2:
            said.append(f"{len(self.elections):,} elections")
        else:
            said += map(_change, self.elections)
        if (leaderless_us := sum(term.leaderless_us for term in self.elections)) >= SECOND_US:
            said.append(f"{units.duration(leaderless_us / 1000)} without a leader")
        if self.slow:
            worst = units.duration(self.worst_ms)
            said.append(f"{units.count(self.slow, 'slow request')} (worst {worst})")
        if self.failed:
            said.append(f"{self.failed:,} of them failed")
        if self.refused:
            said.append(units.count(self.refused, "refused write"))
        if self.api_errors:
            said.append(f"{units.count(self.api_errors, 'error')} in the API server")
        return said


def _change(term: RaftTerm) -> str:
    old = term.previous_leader
    if old is term.leader:
        return f"the re-election of {old.described}"
    return f"leader change {old.described if old else 'unknown'} → {term.leader.described}"


class Unclaimed:
    """This tracks the requests and errors not yet counted, so that only one finding counts each."""

    def __init__(self, facts: Facts) -> None:
        self._requests = np.zeros(len(facts.slow.requests.table), bool)
        self._rows = np.zeros(facts.records.size, bool)

    def take_requests(self, slow: SlowRequests) -> SlowRequests:
        taken = slow.where(~self._requests[slow.positions])
        self._requests[taken.positions] = True
        return taken

    def take_records(self, found: Observations) -> Observations:
        taken = found.where(~self._rows[found["row"]])
        self._rows[taken["row"]] = True
        return taken


def harm_of(facts: Facts, faults: Sequence[Fault], unclaimed: Unclaimed) -> Harm:
    """Return what one occurrence cost, within the scope."""
    scope, window = facts.scope, facts.scope.window
    candidates = [each for fault in faults for each in fault.candidates]
    events = (replace(each, is_condition=False) for each in candidates if each.has_effects)
    effects = Effects.of(facts, events)
    extent = effects.extent or [(0, -1)]
    start_us, end_us = extent[0][0], extent[-1][1]
    slow = facts.slow.between(start_us, end_us)
    slow = unclaimed.take_requests(slow.where(effects.cover_requests(slow)).within(scope))
    failed = slow.has(RequestFlag.FAILED)
    refused = 0
    if any(CAUSES[fault.root.cause].refuses_writes for fault in faults):
        # Each member logs the same refusal as it applies the write.
        refusals = facts.seen(Topic.APPLY_FAILED).between(start_us, end_us).within(scope)
        per_node = refusals.saying(Problem.QUOTA, Problem.CORRUPT).per_node()
        refused = max(per_node.values(), default=0)
    api = facts.witnessed(Topic.API_ERROR).between(start_us, end_us + _API_LAG_US)
    api = api.where(effects.prolonged(_API_LAG_US).cover(api["time_us"], api["node"]))
    stalls_ms = [c.stalled_ms for c in candidates if window.touches(c.start_us, c.end_us)]
    elections = [t for f in faults for t in f.elections if window.touches(t.since_us, t.since_us)]
    losses = [c for f in faults for c in f.consequences if CAUSES[c.cause].is_a_lost_quorum]
    return Harm(
        slow=len(slow),
        failed=int(np.count_nonzero(failed)),
        timed_out=int(np.count_nonzero(failed & (slow["took_ms"] >= _GAVE_UP_MS))),
        refused=refused,
        api_errors=len(unclaimed.take_records(api.within(scope))),
        worst_ms=slow.worst_ms,
        stalled_ms=max(stalls_ms, default=0),
        without_quorum_us=sum(
            max(0, min(loss.end_us, window.until_us) - max(loss.start_us, window.since_us))
            for loss in losses
        ),
        elections=tuple(sorted(elections, key=lambda term: term.since_us)),
    )
