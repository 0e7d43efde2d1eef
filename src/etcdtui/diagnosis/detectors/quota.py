"""The database's quota. Every member holds the same data, so none of them is at fault."""

from collections.abc import Iterator

import numpy as np

from etcdtui import units
from etcdtui.analysis.cluster.errors import Problem
from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.growth import WARN_AT_SHARE, growth_of
from etcdtui.analysis.cluster.members import Member
from etcdtui.analysis.cluster.observations import Observations
from etcdtui.diagnosis import wording
from etcdtui.diagnosis.candidate import Basis, Candidate, Counted, span_of, stated
from etcdtui.diagnosis.causes import Cause
from etcdtui.diagnosis.finding import Severity
from etcdtui.diagnosis.timing import ALARM_GAP_US, QUIET_US
from etcdtui.parsing.catalogue import Topic
from etcdtui.units import DAY_US, FOREVER_US, SECOND_US

_HEADING_FOR_SHARE = 0.5


def _signs_of_full(facts: Facts) -> Observations:
    full = facts.seen.saying(Problem.QUOTA) + facts.seen(Topic.OVER_QUOTA)
    return full.where(full["topic"] != Topic.ALARM_CLEARED)


def title_of_alarm(facts: Facts) -> str:
    """Return a title for an alarm that is still raised after room was made, or else ""."""
    states = [state for state in facts.states.values() if state.is_asked("db_bytes")]
    shares = [(s.db_bytes or 0) / s.quota_bytes if s.quota_bytes else 1 for s in states]
    has_room = max(shares, default=1) < WARN_AT_SHARE
    return "The NOSPACE alarm is raised though there is room: writes are refused" * has_room


def exceeded(facts: Facts) -> Iterator[Candidate]:
    """Yield each period in which the database was over its quota."""
    for burst in _signs_of_full(facts).bursts(ALARM_GAP_US):
        yield _over_quota(facts, burst)


def _over_quota(facts: Facts, burst: Observations) -> Candidate:
    quotas = [quota for member in facts.roster.logged if (quota := member.quota_bytes)]
    limit = f" of {units.size(min(quotas))}" if quotas else ""
    raised = burst.of(Topic.OVER_QUOTA, Topic.ALARM) or burst
    text = (
        f"The database has no space left in its quota{limit}: "
        f"{wording.quoted(facts, raised.first_row)}"
    )
    disarmed = facts.seen(Topic.ALARM_CLEARED).between(burst.last_us - 2 * SECOND_US, FOREVER_US)
    disarmed = disarmed.saying(Problem.QUOTA).where(slice(1))
    end_us = max(burst.last_us, disarmed.first_us if disarmed else 0)
    is_recent = facts.end_us - burst.last_us <= ALARM_GAP_US
    is_over = False if burst.of(Topic.ALARM) or is_recent else None
    accepted = _writes_accepted_after(facts, burst.last_us)
    if disarmed or accepted:
        is_over = True
    elif (alarms := facts.alarms) and alarms.status.time_us > burst.last_us:
        is_over = "NOSPACE" not in (alarms.status.alarms or ())
    ended = "Later revisions show that writes were accepted again"
    if disarmed:
        ended = "The alarm was disarmed"
    return Candidate(
        Cause.QUOTA_EXCEEDED,
        [],
        burst.first_us,
        end_us,
        Basis.DIRECT,
        [stated(text, raised.sample()), Counted(disarmed or accepted, lambda _: ended)],
        stall_spans=[span_of(each) for each in burst.bursts(QUIET_US)],
        title="" if is_over else title_of_alarm(facts),
        is_over=is_over,
        needs_proof=True,
    )


def _writes_accepted_after(facts: Facts, time_us: int) -> Observations:
    """Return a later compaction that shows writes going on: 3.6 doesn't log a disarmed alarm.

    The first may be the one that made room. A full database takes deletes, so its size counts too.
    """
    later = facts.seen(Topic.COMPACTION).between(time_us + 1, facts.end_us)
    rising = later.where(later["compact_revision"] > later["compact_revision"].min(initial=np.inf))
    states = facts.states.values()
    is_full = any(s.db_bytes and s.quota_bytes and s.db_bytes >= s.quota_bytes for s in states)
    return rising.where(slice(0 if is_full else 1))


def nearing(facts: Facts) -> Iterator[Candidate]:
    """Yield the database nearest to its quota, if one is near. The file's size is what counts."""
    forecasts = [found for member in facts.roster.members if (found := _forecast(facts, member))]
    is_raised = facts.alarms and "NOSPACE" in (facts.alarms.status.alarms or ())
    if forecasts and not is_raised and all(each.is_over for each in exceeded(facts)):
        yield max(forecasts, key=lambda forecast: forecast[0])[1]


def _forecast(facts: Facts, member: Member) -> tuple[float, Candidate] | None:
    if not (growth := growth_of(facts, member)) or not growth.quota_bytes:
        return None
    share, left_ms, is_known = growth.share, growth.full_in_ms, growth.is_quota_known
    if share < WARN_AT_SHARE and not (share >= _HEADING_FOR_SHARE and left_ms < DAY_US / 1000):
        return None
    size, quota = units.size(growth.db_bytes), units.size(growth.quota_bytes)
    text = f"On {member.described} it is {size}, {share:.0%} of {quota}"
    if growth.in_use_bytes:
        text += f", with {units.size(growth.in_use_bytes)} in use"
    if left_ms < 30 * DAY_US / 1000:
        text += f". At this rate it is full in {units.duration(left_ms)}"
    time_us = int(growth.sizes["time_us"][-1])
    return share, Candidate(
        Cause.QUOTA_EXCEEDED,
        [],
        time_us,
        time_us,
        Basis.DIRECT if is_known else Basis.GUESS,
        [stated(text, growth.sizes["row"][:-5:-1].tolist())],
        title="The database is nearly full"
        if share >= WARN_AT_SHARE
        else "The database is heading for its quota",
        severity=Severity.WARNING if is_known else Severity.INFO,
        would_decide="" if is_known else "The quota isn't logged: check that it is the default",
        repeat_key="nearing",
        is_over=False,
        is_condition=True,
    )
