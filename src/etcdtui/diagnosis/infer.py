"""Slowness that no record names a cause for. Who waited, and who didn't, has to tell.

- A slow disk holds the backend's lock through each commit, so that member's own applies are slow.
  So are those of a member that is short of CPU, so this is never proof.
- A stalled leader sends heartbeats late, yet has no slow applies.
- A slow network leaves neither mark: only waiting for raft, on the members behind the link.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from etcdtui import units
from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.members import Member, names
from etcdtui.analysis.cluster.observations import Observations
from etcdtui.analysis.requests.subjects import RequestFlag
from etcdtui.diagnosis import wording
from etcdtui.diagnosis.attribute import Fault
from etcdtui.diagnosis.candidate import Basis, Candidate, Clue, Counted, Span
from etcdtui.diagnosis.causes import CAUSES, Cause
from etcdtui.diagnosis.episodes import HEARTBEAT_ROUND_US, REPEATED, Episode, is_a_tail, unexplained
from etcdtui.diagnosis.finding import Severity
from etcdtui.diagnosis.reach import Effects, merged
from etcdtui.diagnosis.timing import ALARM_GAP_US, LONGEST_SILENCE_US, QUIET_US
from etcdtui.index.storage.columns import stretches
from etcdtui.parsing.steps import Wait
from etcdtui.units import MINUTE_US, SECOND_US

_JUDGED_SINGLY = 40  # past this many incidents, the rest are judged as one
_MOST_SPELLS = 200  # the largest are looked at, which bounds the work on a long log
_STORM_ELECTIONS = 4  # with fewer, each leader may have had a fault of its own
_SYMPTOMS_FOR_A_GUESS = 3  # fewer show no pattern
_BARELY_SLOW_MS = 200  # twice etcd's threshold. A stray request below it is not worth a note
_WARM_UP_US, _COLD_READ_MS = 2 * MINUTE_US, 1000
_COLD_READS = 40  # a host's boot gives up to about 30 reads that wait for the database
_READS_WHILE_JOINING = 8  # that wait for raft instead. More are a slow link
_REAL_SHARE = 0.2  # of the worst member's symptoms. A member with less only suffers along
_LOCK_WAITS = 2  # a pause catches one apply by chance; a disk does it commit after commit
_LOCK_WAITS_SHARE = 0.05  # of all the times that requests were held up
_LATE_AFTER_MS = 200  # a heartbeat is logged as late by what exceeds two intervals of 100 ms
_STALLED_SHARE = 0.1  # of the time that requests waited, which late heartbeats must account for
_TAKEN_WHILE_RUNNING = 10  # slow requests. A paused leader takes hardly any
# A slow link holds up every request; a pause, only the few that it catches.
_STEADY_SHARE = 0.25  # of the time, during which some request waited
_TOO_MANY_FOR_A_PAUSE = 20
_ELECTION_TIMEOUT_US = SECOND_US  # etcd's default: a leader is replaced this long after it fails
_SLOWNESS = tuple(c for c in CAUSES if CAUSES[c].is_slowness and c != Cause.UNEXPLAINED)
_HEDGED_TITLES = {
    Cause.SLOW_DISK: "The disk of {members} may be slow",
    Cause.PROCESS_STALL: "etcd may have stalled on {members}",
    Cause.SLOW_NETWORK: "The network to {members} may be slow",
}
_GUESSES = {
    Cause.SLOW_DISK: "probably the disk, not proven",
    Cause.PROCESS_STALL: "perhaps CPU or the disk",
    Cause.SLOW_NETWORK: "perhaps the network",
    Cause.UNEXPLAINED: "cause unknown",
}


def infer(facts: Facts, faults: Sequence[Fault]) -> Iterator[Candidate]:
    """Yield a candidate for each incident of slowness, and one note for the slowness in between."""
    left, effects = unexplained(facts, faults)
    if not len(left.times_us):
        return
    storms = list(_election_storms(facts, left))
    yield from storms
    left = left.without(Effects.of(facts, storms))
    incidents, judged, count = _incidents(facts, left, effects.extent)
    yield from incidents
    left = left.without(Effects({None: merged(judged)}))
    if len(left.times_us) and not _is_negligible(facts, left):
        symptoms = len(left.slow) + len(left.late_heartbeats) + len(left.waiting_reads)
        is_too_little = symptoms < _SYMPTOMS_FOR_A_GUESS
        unknown = _candidate(facts, left, Cause.UNEXPLAINED, [], Basis.GUESS, _SLOWNESS)
        candidate = unknown if is_too_little else _judge(facts, left)
        # It is made of many periods, so an early one is no stray.
        candidate = replace(candidate, start_us=left.start_us, is_condition=True)
        yield candidate if count > len(incidents) else _as_note(candidate, left)


def _incidents(
    facts: Facts, left: Episode, explained: list[Span]
) -> tuple[list[Candidate], list[Span], int]:
    """Return the worst incidents' candidates, the periods dealt with, and how many incidents."""
    candidates, judged, count = [], [], 0
    for spell in left.spells()[:_MOST_SPELLS]:
        episode = left.during(*spell)
        if is_a_tail(spell, explained) and not episode.failovers:
            judged.append(spell)
        elif episode.is_incident and not _is_warming_up(facts, episode):
            count += 1
            if count <= _JUDGED_SINGLY:
                judged.append(spell)
                candidates.append(_judge(facts, episode))
    return candidates, judged, count


def _is_negligible(facts: Facts, rest: Episode) -> bool:
    """Return whether it is a stray request or two that were barely slow, in a whole log."""
    slow = rest.slow
    if rest.late_heartbeats or rest.waiting_reads or rest.failovers or slow.failures:
        return False
    is_stray = len(slow) < _SYMPTOMS_FOR_A_GUESS and slow.worst_ms < _BARELY_SLOW_MS
    return is_stray and facts.end_us - facts.coverage[int(slow["node"][0])].first_us > QUIET_US


def _is_warming_up(facts: Facts, episode: Episode) -> bool:
    """Return whether it is only a few short reads just after a start, when the caches are cold."""
    slow = episode.slow
    if episode.late_heartbeats or episode.waiting_reads or episode.failovers or slow.failures:
        return False
    starts = [member.start_before(episode.start_us) for member in facts.writers(slow)]
    is_early = all(start and episode.end_us - start.time_us < _WARM_UP_US for start in starts)
    are_reads = not slow.has(RequestFlag.SLOW_WRITE_APPLY).any()
    is_cold_cache = slow.led_by(Wait.BACKEND).all()
    are_few = len(slow) < (_COLD_READS if is_cold_cache else _READS_WHILE_JOINING)
    return is_early and are_reads and are_few and slow.worst_ms < _COLD_READ_MS


def _election_storms(facts: Facts, left: Episode) -> Iterator[Candidate]:
    """Yield each run of elections in which several leaders fell, so none of them is the cause."""
    for storm in left.failovers.bursts(ALARM_GAP_US):
        if len(storm) >= _STORM_ELECTIONS and len(facts.subjects(storm)) > 1:
            episode = left.during(storm.first_us - QUIET_US, storm.last_us + QUIET_US)
            guess = _candidate(facts, episode, Cause.UNEXPLAINED, [], Basis.GUESS, _SLOWNESS)
            guess = replace(guess, title="The leader keeps changing")
            yield replace(_disk(facts, episode) or guess, start_us=episode.start_us)


def _as_note(candidate: Candidate, rest: Episode) -> Candidate:
    on_whom = " on {members}" if candidate.members else ""
    what = "late heartbeats" if rest.late_heartbeats and not rest.slow else "slow requests"
    return replace(
        candidate,
        title=f"Occasional {what}{on_whom}: {_GUESSES[candidate.cause]}",
        severity=Severity.INFO,
        basis=candidate.basis if candidate.cause == Cause.SLOW_DISK else Basis.GUESS,
        could_be=list(dict.fromkeys([*candidate.could_be, Cause.SLOW_DISK, Cause.PROCESS_STALL])),
        repeat_key="hiccups",
    )


def _judge(facts: Facts, episode: Episode) -> Candidate:
    return _disk(facts, episode) or _stalled_leader(facts, episode) or _waiting(facts, episode)


def _candidate(
    facts: Facts,
    episode: Episode,
    cause: Cause,
    members: list[Member],
    basis: Basis,
    could_be: Sequence[Cause],
    *first_clues: Clue,
) -> Candidate:
    clues = [
        *first_clues,
        Counted(episode.slow, partial(wording.slow_requests, facts), figure="slow requests"),
        wording.counted(facts, episode.failovers, "The leader was voted out {times}", "failovers"),
    ]
    if not episode.slow:
        text = "Reads waited for the leader {where}"
        clues.append(wording.counted(facts, episode.waiting_reads, text, figure="waiting reads"))
        if not first_clues:
            clues.append(_late_heartbeats(facts, episode))
    seen_on = facts.roster.in_order(
        [*facts.writers(episode.slow), *facts.writers(episode.waiting_reads)]
    )
    return Candidate(
        cause,
        members,
        episode.onset_us,
        episode.end_us,
        basis,
        clues,
        title=_HEDGED_TITLES.get(cause, "") if basis == Basis.GUESS else "",
        could_be=could_be,
        seen_on=() if episode.failovers or episode.late_heartbeats else seen_on,
        stall_spans=[(episode.start_us, episode.end_us)],
        is_inferred=True,
    )


def _late_heartbeats(facts: Facts, episode: Episode) -> Clue:
    def say(late: Observations) -> str:
        worst = units.duration(late["late_ms"].max())
        return f"Heartbeats from {names(facts.writers(late))} were up to {worst} late"

    return Counted(episode.late_heartbeats, say, figure="late heartbeats")


def _most_affected(facts: Facts, counts: Counter[int], least: int = 1) -> list[Member]:
    """Return the members whose count is a real share of the highest."""
    enough = max(least, max(counts.values(), default=0) * _REAL_SHARE)
    return [facts.roster.on_node(node) for node in facts.roster.nodes if counts[node] >= enough]


def _disk(facts: Facts, episode: Episode) -> Candidate | None:
    """Blame the disks of the members whose small requests waited for the database's lock."""
    slow = episode.slow
    is_small = slow.led_by(Wait.BACKEND) & ~slow.has(RequestFlag.WIDE)
    locked = slow.where(slow.has(RequestFlag.SLOW_WRITE_APPLY) | is_small)
    bursts = Counter({node: locked.on(node).bursts for node in locked.per_node()})
    members = _most_affected(facts, bursts, least=_LOCK_WAITS)
    if not members or bursts.total() < slow.bursts * _LOCK_WAITS_SHARE:
        return None
    waits = Counted(
        locked,
        lambda s: (
            f"{units.count(len(s), 'small request')} waited for the database's lock "
            f"{wording.where(facts, s)}. A slow commit holds that lock, and so does a lack of "
            "CPU"
        ),
        figure="lock waits",
    )
    clues = (waits, _late_heartbeats(facts, episode))
    could_be = [Cause.PROCESS_STALL]
    return _candidate(facts, episode, Cause.SLOW_DISK, members, Basis.INDIRECT, could_be, *clues)


def _stalled_leader(facts: Facts, episode: Episode) -> Candidate | None:
    """Blame the leaders whose heartbeats were late enough to explain the waiting."""
    if not (late := episode.late_heartbeats):
        return None
    # One heartbeat a little late doesn't explain seconds of waiting.
    rounds = [each.start for each in stretches(late["time_us"], HEARTBEAT_ROUND_US)]
    stalled_ms = (np.maximum.reduceat(late["late_ms"], rounds) + _LATE_AFTER_MS).sum()
    if stalled_ms < episode.slow.waited_s * 1000 * _STALLED_SHARE:
        return None
    members = _most_affected(facts, late.per_node())
    clue = _late_heartbeats(facts, episode)
    could_be = [Cause.SLOW_DISK]  # syncs under a second aren't logged
    return _candidate(facts, episode, Cause.PROCESS_STALL, members, Basis.INDIRECT, could_be, clue)


def _waiting(facts: Facts, episode: Episode) -> Candidate:
    """Guess why requests waited for raft, from who waited and whether the leader did."""
    slow, roster = episode.slow, facts.roster
    waiters = _most_affected(facts, slow.per_node() + episode.waiting_reads.per_node())
    leader = facts.leadership.leader_at(episode.onset_us - _ELECTION_TIMEOUT_US)
    heard = [member for member in roster.logged if facts.may_have_logged(member, episode.start_us)]
    # A leader's log that ends long before its followers' may be cut short, and so shows nothing.
    ended_by_us = min(episode.start_us, facts.end_us - LONGEST_SILENCE_US)
    if leader in heard and waiters[1:] and facts.coverage[leader.node or 0].last_us <= ended_by_us:
        heard.remove(leader)
    quiet = [member for member in heard if member not in waiters]

    def guess(
        cause: Cause, members: list[Member], could_be: Sequence[Cause] = _SLOWNESS
    ) -> Candidate:
        return _candidate(facts, episode, cause, members, Basis.GUESS, could_be)

    if len(facts.membership.members_at(episode.start_us)) == 1 and roster.logged[0].starts:
        return guess(Cause.SLOW_DISK, roster.logged[:1], [Cause.PROCESS_STALL])  # it has no peers
    if leader and leader not in heard and not quiet:
        return replace(
            guess(Cause.UNEXPLAINED, [leader]),
            title="Followers waited for the leader, {members}",
            would_decide=wording.add_logs(facts, [leader]),
        )
    if leader and episode.failovers:
        was_running = len(slow.on(leader.node)) >= _TAKEN_WHILE_RUNNING
        return guess(Cause.SLOW_NETWORK if was_running else Cause.PROCESS_STALL, [leader])
    if len(waiters) == 1 and quiet and waiters[0] is not leader:
        share = slow.waited_s * SECOND_US / max(1, episode.end_us - episode.start_us)
        is_steady = share > _STEADY_SHARE and slow.bursts >= REPEATED
        is_the_link = is_steady or len(slow) >= _TOO_MANY_FOR_A_PAUSE
        cause = Cause.SLOW_NETWORK if is_the_link else Cause.PROCESS_STALL
        candidate = guess(cause, waiters, [Cause.PROCESS_STALL, Cause.SLOW_NETWORK])
        is_shown = is_steady and not facts.unlogged
        return replace(candidate, basis=Basis.INDIRECT) if is_shown else candidate
    if leader and len(waiters) > 1:  # all that they share is the leader
        return guess(Cause.SLOW_NETWORK if leader in waiters else Cause.PROCESS_STALL, [leader])
    unheard = facts.unlogged or [member for member in roster.logged if member not in heard]
    decide = wording.add_logs(facts, unheard) if unheard or len(heard) == 1 else ""
    return replace(guess(Cause.UNEXPLAINED, []), would_decide=decide)
