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
from etcdtui.diagnosis.candidate import Basis, Candidate, Clue, Counted, span_of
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
    """Return the times at which faults explain warnings, and those at which they explain errors."""
    events = [each for fault in faults for each in fault.candidates if each.has_effects]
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
    alarms = [c for c in events if c.least_severity > Severity.INFO]
    excusing = [each for each in events if CAUSES[each.cause].excuses_errors]
    return Effects({None: merged(spans)}), Effects.of(facts, [*alarms, *excusing])


def _unexplained(
    found: Observations, clue: Clue, title: str, is_alarm: bool, action: Action, repeat_key: str
) -> Candidate:
    return Candidate(
        Cause.UNEXPLAINED,
        [],
        *span_of(found),
        Basis.GUESS,
        [clue],
        title=title,
        severity=Severity.WARNING if is_alarm else Severity.INFO,
        action=action,
        repeat_key=repeat_key,
        is_condition=True,
    )


def _unknown_message(
    facts: Facts, left: Observations, is_error: bool, is_alarm: bool, is_a_part: bool
) -> Candidate:
    aside = ", not counting those during other findings" if is_a_part else ""
    clue = Counted(left, lambda shown: wording.logged(facts, shown, aside))
    words = facts.records.record(left.first_row).msg.partition("\n")[0]
    if len(words) > _TITLE_CHARS:
        words = (words[:_TITLE_CHARS].rpartition(" ")[0] or words[:_TITLE_CHARS]) + "…"
    title = f"{'An error' if is_error else 'A warning'} that nothing explains: {words}"
    return _unexplained(left, clue, title, is_alarm, Action.READ_THE_ERROR, str(left["wording"][0]))


def _is_sustained(left: Observations) -> bool:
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
        if not (left := (for_errors if is_error else for_warnings).unexplained(same)):
            continue
        if failure and failure.when == When.OTHERWISE_UNEXPLAINED:
            known.setdefault(failure, []).append(left)
        elif not failure:
            unknown.append((is_error, left, len(left) < len(same)))
    for failure, parts in known.items():
        left = Observations.joined(parts)
        if _is_sustained(left) or is_much_of_the_log(facts, left):
            candidate = in_warnings(facts, failure, left, Basis.GUESS)
            yield replace(
                candidate, severity=Severity.WARNING, repeat_key=failure.sample, is_condition=True
            )
    unknown.sort(key=lambda each: (not each[0], -len(each[1]), each[1].first_row))
    for is_error, left, is_a_part in unknown[:_MOST_WORDINGS]:
        is_alarm = is_error or _is_sustained(left)
        if is_alarm or is_much_of_the_log(facts, left):
            yield _unknown_message(facts, left, is_error, is_alarm, is_a_part)


def _of_the_api_server(facts: Facts, faults: Sequence[Fault]) -> Iterator[Candidate]:
    if not (errors := facts.dated(facts.witnessed(Topic.API_ERROR))):
        return
    begins_us = min(facts.coverage[node].first_us for node in facts.roster.nodes)
    before = errors.between(0, begins_us - 1)
    during = errors.between(begins_us, facts.end_us + ALARM_GAP_US)
    left = _accounted_for(facts, faults)[0].unexplained(during)
    for found, title in (
        (before, "The API server had etcd errors before etcd's logs begin"),
        (left, "The API server had etcd errors that etcd's logs don't explain"),
    ):
        if found:
            clue = wording.counted(facts, found, "It logged {count}, such as: {words}")
            is_alarm = found is left and _is_sustained(found)
            yield _unexplained(found, clue, title, is_alarm, Action.ADD_LOGS, title)


def _of_its_starter(facts: Facts, faults: Sequence[Fault]) -> Iterator[Candidate]:
    """Yield the complaints of k3s, Talos or a start script that no fault accounts for."""
    if not (said := facts.witnessed(Topic.STARTER_FAILED)):
        return
    if left := _accounted_for(facts, faults)[0].unexplained(said):
        clue = wording.counted(facts, left, "Logged {times}: {words}")
        title = "The program that runs etcd reports trouble that etcd's logs don't explain"
        yield _unexplained(left, clue, title, _is_sustained(left), Action.READ_THE_ERROR, "starter")


def _without_a_leader(facts: Facts, faults: Sequence[Fault]) -> Iterator[Candidate]:
    """Yield a lost quorum if a log ends in an election, too soon to show more."""
    calls = facts.seen(Topic.CAMPAIGN).between(facts.end_us - RETRY_GAP_US, facts.end_us)
    if not calls or not (calls := _accounted_for(facts, faults)[0].unexplained(calls)):
        return
    members = [m for m in facts.writers(calls) if facts.states[m].has_leader is False]
    failed = facts.seen(*COMPLAINTS, Topic.UNHEALTHY).between(
        calls.first_us - RETRY_GAP_US, facts.end_us
    )
    if members and (len(calls) > 1 or failed or is_much_of_the_log(facts, calls)):
        text = "It called an election {times} and got no leader: {words}"
        called = wording.counted(facts, calls, text)
        yield Candidate(
            Cause.QUORUM_LOSS,
            members,
            calls.first_us,
            facts.end_us,
            Basis.GUESS,
            [called, wording.counted(facts, failed, "Meanwhile: {words}")],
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
