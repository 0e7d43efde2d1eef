"""Clocks that disagree. Only the member whose clock is ahead says so."""

from collections.abc import Iterator

from etcdtui import units
from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.links import COMPLAINTS
from etcdtui.analysis.cluster.members import names
from etcdtui.analysis.cluster.observations import Observations
from etcdtui.diagnosis import wording
from etcdtui.diagnosis.candidate import Basis, Candidate, Counted, span_of
from etcdtui.diagnosis.causes import Cause
from etcdtui.diagnosis.detectors.pairs import common_members, pairs_in
from etcdtui.diagnosis.finding import Severity
from etcdtui.diagnosis.timing import ALARM_GAP_US, RETRY_GAP_US
from etcdtui.parsing.catalogue import Topic

_BEYOND_ANY_DELAY_MS = 10_000


def drift(facts: Facts) -> Iterator[Candidate]:
    """Yield each period in which the members' clocks differed by more than a round trip."""
    drifts = facts.seen(Topic.CLOCK_DRIFT)
    # A delayed reply inflates the drift, so only a drift above the round trip counts.
    for burst in drifts.where(drifts["drift_ms"] > drifts["round_trip_ms"]).bursts(ALARM_GAP_US):
        is_large = bool((burst["drift_ms"] > _BEYOND_ANY_DELAY_MS).any())
        if is_large or burst.span_s >= 20 or len(burst) > 2:
            yield _drift(facts, burst, is_large)


def _drift(facts: Facts, drifts: Observations, is_large: bool) -> Candidate:
    def say(shown: Observations) -> str:
        ahead, behind = names(facts.writers(shown)), names(facts.subjects(shown)) or "a peer"
        return f"{ahead} ran up to {units.duration(shown['drift_ms'].max())} ahead of {behind}"

    writers = facts.writers(drifts)
    members = common_members(facts, drifts) or writers
    if len(members) == 2 and len(writers) == 1 and len(facts.roster.logged) > 2:
        members = writers
    # While a peer can't be reached, the prober repeats the last figure, which that may have skewed.
    broken = facts.seen(*COMPLAINTS).around(drifts, RETRY_GAP_US, 0)
    is_stale = bool(broken.about(*set(drifts["peer"].tolist())))
    is_sure = len(pairs_in(facts, drifts)) > 1 and not is_stale  # of two, either could be wrong
    return Candidate(
        Cause.CLOCK_DRIFT,
        members,
        *span_of(drifts),
        Basis.DIRECT if is_sure and (is_large or drifts.span_s >= 60) else Basis.INDIRECT,
        [Counted(drifts, say)],
        would_decide=wording.add_logs(facts) if facts.unlogged and not is_sure else "",
        severity=Severity.INFO if is_stale else None,
        is_noticed_late=True,
        is_condition=True,
    )
