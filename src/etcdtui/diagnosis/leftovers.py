"""Errors and lasting warnings that no fault accounts for. No list of messages is complete."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from etcdtui.analysis.cluster.errors import Problem, own_words
from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.links import COMPLAINTS, PROBE_LAG_US
from etcdtui.analysis.cluster.observations import Observations
from etcdtui.diagnosis import wording
from etcdtui.diagnosis.actions import Action
from etcdtui.diagnosis.attribute import Fault
from etcdtui.diagnosis.candidate import Basis, Candidate, Counted
from etcdtui.diagnosis.causes import CAUSES, Cause
from etcdtui.diagnosis.detectors.failures import in_warnings, known_warnings
from etcdtui.diagnosis.detectors.pastes import is_much_of_the_log
from etcdtui.diagnosis.finding import Severity
from etcdtui.diagnosis.known_failures import FAILURES, Failure, When
from etcdtui.diagnosis.reach import Effects, effects_before_us, merged
from etcdtui.diagnosis.timing import ALARM_GAP_US, EFFECTS_AFTER_US, REJOIN_US, RETRY_GAP_US
from etcdtui.parsing.catalogue import Topic
from etcdtui.parsing.messages import lookup
from etcdtui.parsing.record import Level

_SUSTAINED = 10
_TITLE_CHARS = 60
_MOST_WORDINGS = 20  # the most frequent; more would bury the report
_HANDSHAKES = (Topic.REJECTED, Topic.REJECTED_CLIENT, Topic.REJECTED_PEER)
# What a client does to itself, or asks for in the ordinary way.
_HARMLESS_ERRORS = (
    *("lease not found", "context canceled", "has been compacted", "is a future revision"),
    *("use of closed network connection", "server stopped", "request cancelled", "raft: stopped"),
    *("etcdserver: permission denied", "auth: ", "already exists", "key not found"),
)
_TIMED_OUT = "etcdserver: request timed out"
_NO_MAJORITY = next(failure for failure in FAILURES if failure.cause == Cause.QUORUM_LOSS)


def _is_harmless(facts: Facts, same: Observations) -> bool:
    entry = lookup(facts.records.record(same.first_row).msg)
    words = own_words(facts.records, same.first_row)
    topic, problem = same["topic"][0], same["problem"][0]
    if entry and entry.is_routine:
        # A request's timeout shows among the slow requests, unless this line is all there is.
        return not (_TIMED_OUT in words and is_much_of_the_log(facts, same))
    if topic in _HANDSHAKES:  # a port probe, or one that the detector of certificates has judged
        return bool(problem != Problem.NONE) or "closed network" in words
    is_goodbye = (
        topic in COMPLAINTS and problem in (Problem.NONE, Problem.CLOSED) and ": " not in words
    )
    return is_goodbye or any(error in words for error in _HARMLESS_ERRORS)


def _accounted_for(facts: Facts, faults: Sequence[Fault]) -> tuple[Effects, Effects]:
    """When a fault may make any member warn, and when it may make one log an error."""
    events = [each for fault in faults for each in fault.candidates if not each.is_condition]
    spans = [(c.start_us - effects_before_us(c), c.end_us + PROBE_LAG_US) for c in events]
    spans += [(o.start_us - EFFECTS_AFTER_US, o.end_us + PROBE_LAG_US) for o in facts.outages]
    # A member that has just started takes a while to find its peers.
    starts = (start.time_us for member in facts.roster.logged for start in member.starts)
    serving = facts.seen(Topic.READY, Topic.LEADER)
    spans += [
        (at_us, ready.first_us + REJOIN_US)
        for at_us in starts
        if (ready := serving.between(at_us, at_us + 4 * RETRY_GAP_US))
    ]
    alarms = [c for c in events if (c.severity or CAUSES[c.cause].severity) > Severity.INFO]
    return Effects({None: merged(spans)}), Effects.of(
        facts, [*alarms, *(c for c in events if CAUSES[c.cause].excuses_errors)]
    )


def _outside(effects: Effects, found: Observations) -> Observations:
    return found.where(~effects.cover(found["time_us"], found["node"]))


def _unexplained(
    facts: Facts, left: Observations, is_error: bool, is_alarm: bool, is_a_part: bool = False
) -> Candidate:
    def quote(shown: Observations) -> str:
        how_often = f", {wording.times(len(shown))}" if len(shown) > 1 else ""
        besides = ", not counting those during other findings" if is_a_part else ""
        return (
            f"Logged {wording.where(facts, shown)}{how_often}{besides}: "
            f"{wording.quoted(facts, shown.first_row)}"
        )

    what = "An error" if is_error else "A warning"
    words = facts.records.record(left.first_row).msg.partition("\n")[0]
    if len(words) > _TITLE_CHARS:
        words = (words[:_TITLE_CHARS].rpartition(" ")[0] or words[:_TITLE_CHARS]) + "…"
    return Candidate(
        Cause.UNEXPLAINED,
        [],
        left.first_us,
        left.last_us,
        Basis.GUESS,
        [Counted(left, quote)],
        title=f"{what} that nothing explains: {words}",
        severity=Severity.WARNING if is_alarm else Severity.INFO,
        action=Action.READ_THE_ERROR,
        repeat_key=str(left["wording"][0]),
        is_condition=True,
    )


def _is_sustained(facts: Facts, left: Observations) -> bool:
    longest = max(left.bursts(ALARM_GAP_US // 5), key=len)
    return len(longest) >= _SUSTAINED


def _of_etcd(facts: Facts, faults: Sequence[Fault]) -> Iterator[Candidate]:
    warnings = [(f, same) for f, same in known_warnings(facts) if not _is_harmless(facts, same)]
    if not warnings:
        return
    for_warnings, for_errors = _accounted_for(facts, faults)
    known: dict[Failure, list[Observations]] = {}
    unknown = []
    for failure, same in warnings:
        level = facts.records.kind_at(same.first_row).level
        # Text logs write every broken link as an error.
        is_error = level >= Level.ERROR and same["topic"][0] not in COMPLAINTS
        if not (left := _outside(for_errors if is_error else for_warnings, same)):
            continue
        if failure and failure.when == When.OTHERWISE_UNEXPLAINED:
            known.setdefault(failure, []).append(left)
        elif not failure:
            unknown.append((is_error, left, len(left) < len(same)))
    for failure, parts in known.items():
        left = Observations.joined(parts)
        if _is_sustained(facts, left) or is_much_of_the_log(facts, left):
            candidate = in_warnings(facts, failure, left, Basis.GUESS)
            yield replace(
                candidate, severity=Severity.WARNING, repeat_key=failure.sample, is_condition=True
            )
    unknown.sort(key=lambda each: (not each[0], -len(each[1]), each[1].first_row))
    for is_error, left, is_a_part in unknown[:_MOST_WORDINGS]:
        is_alarm = is_error or _is_sustained(facts, left)
        if is_alarm or is_much_of_the_log(facts, left):
            yield _unexplained(facts, left, is_error, is_alarm, is_a_part)


def _of_the_api_server(facts: Facts, faults: Sequence[Fault]) -> Iterator[Candidate]:
    if not (errors := facts.dated(facts.witnessed(Topic.API_ERROR))):
        return
    begins_us = min(facts.coverage[node].first_us for node in facts.roster.nodes)
    before = errors.between(0, begins_us - 1)
    left = _outside(
        _accounted_for(facts, faults)[0], errors.between(begins_us, facts.end_us + ALARM_GAP_US)
    )
    for found, title in (
        (before, "The API server had etcd errors before etcd's logs begin"),
        (left, "The API server had etcd errors that etcd's logs don't explain"),
    ):
        if found:
            clue = Counted(
                found,
                lambda s: f"It logged {len(s):,}, such as: {wording.quoted(facts, s.first_row)}",
            )
            is_alarm = found is left and _is_sustained(facts, found)
            yield Candidate(
                Cause.UNEXPLAINED,
                [],
                found.first_us,
                found.last_us,
                Basis.GUESS,
                [clue],
                title=title,
                severity=Severity.WARNING if is_alarm else Severity.INFO,
                action=Action.ADD_LOGS,
                repeat_key=title,
                is_condition=True,
            )


def _of_its_starter(facts: Facts, faults: Sequence[Fault]) -> Iterator[Candidate]:
    """Yield the complaints of k3s, Talos or a start script that no fault accounts for."""
    if not (said := facts.witnessed(Topic.STARTER_FAILED)):
        return
    if left := _outside(_accounted_for(facts, faults)[0], said):
        clue = Counted(
            left, lambda s: f"Logged {wording.times(len(s))}: {wording.quoted(facts, s.first_row)}"
        )
        yield Candidate(
            Cause.UNEXPLAINED,
            [],
            left.first_us,
            left.last_us,
            Basis.GUESS,
            [clue],
            title="The program that runs etcd reports trouble that etcd's logs don't explain",
            severity=Severity.WARNING if _is_sustained(facts, left) else Severity.INFO,
            action=Action.READ_THE_ERROR,
            repeat_key="starter",
            is_condition=True,
        )


def _without_a_leader(facts: Facts, faults: Sequence[Fault]) -> Iterator[Candidate]:
    """A log that ends in an election, too soon for anything more to be said."""
    calls = facts.seen(Topic.CAMPAIGN).between(facts.end_us - RETRY_GAP_US, facts.end_us)
    if not calls or not (calls := _outside(_accounted_for(facts, faults)[0], calls)):
        return
    members = [m for m in facts.writers(calls) if facts.has_leader_at_end(m) is False]
    failed = facts.seen(*COMPLAINTS, Topic.UNHEALTHY).between(
        calls.first_us - RETRY_GAP_US, facts.end_us
    )
    if members and (len(calls) > 1 or failed or is_much_of_the_log(facts, calls)):
        yield Candidate(
            Cause.QUORUM_LOSS,
            members,
            calls.first_us,
            facts.end_us,
            Basis.GUESS,
            [
                Counted(
                    calls,
                    lambda s: (
                        f"It called an election {wording.times(len(s))} and got no "
                        f"leader: {wording.quoted(facts, s.first_row)}"
                    ),
                ),
                Counted(failed, lambda s: f"Meanwhile: {wording.quoted(facts, s.first_row)}"),
            ],
            title=_NO_MAJORITY.title,
            severity=Severity.WARNING,
            action=_NO_MAJORITY.action,
            could_be=_NO_MAJORITY.could_be,
            repeat_key=_NO_MAJORITY.sample,
            is_condition=True,
        )


def leftovers(facts: Facts, faults: Sequence[Fault]) -> Iterator[Candidate]:
    yield from _of_etcd(facts, faults)
    yield from _without_a_leader(facts, faults)
    yield from _of_the_api_server(facts, faults)
    yield from _of_its_starter(facts, faults)
