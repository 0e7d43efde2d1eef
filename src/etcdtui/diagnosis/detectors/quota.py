"""The database's quota. Every member holds the same data, so none of them is at fault."""

from collections.abc import Iterator
from dataclasses import replace

from etcdtui import units
from etcdtui.analysis.cluster.errors import Problem
from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.members import Member
from etcdtui.analysis.cluster.observations import Observations
from etcdtui.diagnosis import wording
from etcdtui.diagnosis.candidate import Basis, Candidate, counted, stated
from etcdtui.diagnosis.causes import Cause
from etcdtui.diagnosis.finding import Severity
from etcdtui.diagnosis.timing import ALARM_GAP_US, QUIET_US
from etcdtui.parsing.catalogue import Topic
from etcdtui.parsing.gotime import DAY_US, FOREVER_US, SECOND_US

_DEFAULT_QUOTA_BYTES = 2**31
_WARN_AT_SHARE = 0.8


def _signs_of_full(facts: Facts) -> Observations:
    full = facts.seen.saying(Problem.QUOTA) + facts.seen(Topic.OVER_QUOTA)
    return full.where(full["topic"] != Topic.ALARM_CLEARED)


def exceeded(facts: Facts) -> Iterator[Candidate]:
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
    is_over = True if disarmed else False if burst.of(Topic.ALARM) or is_recent else None
    if (alarms := facts.alarms) and alarms.status.time_us > burst.last_us and not disarmed:
        is_over = "NOSPACE" not in (alarms.status.alarms or ())
    candidate = Candidate(
        Cause.QUOTA_EXCEEDED,
        [],
        burst.first_us,
        end_us,
        Basis.DIRECT,
        [stated(text, raised.sample()), counted(disarmed, lambda _: "The alarm was disarmed")],
        moments=[(each.first_us, each.last_us) for each in burst.bursts(QUIET_US)],
        # From 3.6, neither raising the alarm nor disarming it is logged.
        is_over=is_over,
    )
    was = "The database was over its quota: writes were refused"
    return replace(candidate, title=was) if is_over else candidate


def nearing(facts: Facts) -> Iterator[Candidate]:
    """The quota is tested against the file's size, not against what is in use."""
    forecasts = [found for member in facts.roster.logged if (found := _forecast(facts, member))]
    if forecasts and not _signs_of_full(facts):
        yield max(forecasts, key=lambda forecast: forecast[0])[1]


def _forecast(facts: Facts, member: Member) -> tuple[float, Candidate] | None:
    if not (sizes := facts.db_sizes(member).between(0, facts.end_us)):
        return None
    quota, size = member.quota_bytes or _DEFAULT_QUOTA_BYTES, float(sizes["db_bytes"][-1])
    if not member.quota_bytes and sizes["db_bytes"].max() > quota:
        return None  # so its quota is not the default
    recent = sizes.between(sizes.last_us - DAY_US, sizes.last_us)
    grown = size - float(recent["db_bytes"][0])
    is_trend = recent.span_s >= 600 and len(recent) > 2 and grown > 0
    left_ms = (quota - size) / grown * recent.span_s * 1000 if is_trend else float("inf")
    share = size / quota
    if share < _WARN_AT_SHARE and not (share >= 0.5 and left_ms < DAY_US / 1000):
        return None
    text = f"On {member.name} it is {units.size(size)}, {share:.0%} of {units.size(quota)}"
    if in_use := float(recent["in_use_bytes"][-1]):
        text += f", with {units.size(in_use)} in use"
    if left_ms < 30 * DAY_US / 1000:
        text += f". At this rate it is full in {units.duration(max(left_ms, 0))}"
    is_known = member.quota_bytes is not None
    return share, Candidate(
        Cause.QUOTA_EXCEEDED,
        [],
        sizes.last_us,
        sizes.last_us,
        Basis.DIRECT if is_known else Basis.GUESS,
        [stated(text, recent.sample()[::-1])],
        title="The database is heading for its quota",
        severity=Severity.WARNING if is_known else Severity.INFO,
        would_decide="" if is_known else "The quota isn't logged: check that it is the default",
        variety="nearing",
        is_over=False,
        is_condition=True,
    )
