"""Slowness that no record names a cause for. Who waited, and who didn't, has to tell.

- A slow disk holds the backend's lock through each commit, so that member's own applies are slow.
- A stalled leader sends heartbeats late, yet has no slow applies.
- A slow network leaves neither mark: only waiting for raft, on the members behind the link.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from etcdtui import units
from etcdtui.analysis.cluster.members import Member
from etcdtui.analysis.cluster.signs import Signs
from etcdtui.analysis.findings.case import Case, names
from etcdtui.analysis.findings.finding import Confidence, Evidence, Finding, Severity
from etcdtui.analysis.findings.rules.network import network_steps
from etcdtui.analysis.findings.rules.storage import disk_steps
from etcdtui.analysis.findings.slow import Slow
from etcdtui.analysis.requests.parts import Mark
from etcdtui.index.columns import Times, runs
from etcdtui.parsing.catalogue import Topic
from etcdtui.parsing.gotime import SECOND_US

_QUIET_US = 10 * SECOND_US  # this long without a symptom ends an episode
_MOST_EPISODES = 40  # judged one by one; lesser ones are judged together
_LOCK_STEPS = (
    "compare",
    "range keys from in-memory",
    "get key's previous",
    "get previous",
    "marshal",
)
_SYMPTOMS = (Topic.LATE_HEARTBEAT, Topic.READ_WAITING, Topic.READ_TIMEOUT)


@dataclass(frozen=True)
class Episode:
    start_us: int
    end_us: int
    slow: Slow
    signs: Signs  # symptoms, and the first record of each unplanned election

    @property
    def is_incident(self) -> bool:
        """More than the odd hiccup that every cluster has."""
        late = self.signs.of(Topic.LATE_HEARTBEAT)
        return bool(
            self.signs.of(Topic.LEADER, Topic.READ_TIMEOUT)
            or len(late.where(late["amount"] >= 50).bursts(0.1)) >= 3
            or self.slow.has(Mark.FAILED).sum() >= 3
            or (self.slow.stalled_s >= 2.5 and self.slow.stalls >= 3)
            or (self.slow.stalled_s >= 5 and len(self.slow) >= 3)
            or self.slow.stalls >= 8
        )


def _onset_us(times_us: Times) -> int:
    """When it began in earnest: a stray hiccup a few seconds earlier is not the beginning."""
    early = times_us[: len(times_us) // 10 + 1]
    return int(early[runs(early, _QUIET_US // 2)[-1].start])


def stalls(case: Case) -> Iterator[Finding]:
    slow = case.unexplained_slow()
    failovers = [term.row for term in case.cluster.terms if term.how == "failover"]
    signs = case.unexplained(
        case.signs.of(*_SYMPTOMS) + case.signs.where(np.isin(case.signs["row"], failovers))
    )
    times_us = np.sort(np.concatenate([slow["start_us"], slow.end_us, signs["time_us"]]))
    spans = [
        (int(times_us[run.start]), int(times_us[run.stop - 1]), run.stop - run.start)
        for run in runs(times_us, _QUIET_US)
    ]
    # Elections first, then by how much happened.
    elected_us = signs.of(Topic.LEADER)["time_us"].tolist()
    spans.sort(
        key=lambda span: (not any(span[0] <= at <= span[1] for at in elected_us[:100]), -span[2])
    )
    incidents = 0
    for start_us, end_us, _ in spans[: _MOST_EPISODES * 5]:
        episode = Episode(
            start_us, end_us, slow.between(start_us, end_us), signs.between(start_us, end_us)
        )
        if end_us - start_us < _QUIET_US and case.is_claimed(start_us - 2 * SECOND_US, start_us):
            case.claim_exactly("stalls", start_us, end_us)  # the tail of a fault already found
        elif incidents < _MOST_EPISODES and episode.is_incident:
            incidents += 1
            case.claim_exactly("stalls", start_us, end_us)
            finding = _judge(case, episode)
            finding.start_us = _onset_us(
                times_us[slice(*np.searchsorted(times_us, [start_us, end_us + 1]))]
            )
            yield finding

    rest, signs = case.unexplained_slow(), case.unexplained(signs)
    if len(rest) + len(signs) >= 3:
        times_us = np.concatenate([rest["start_us"][:1], rest.end_us[-1:], signs["time_us"]])
        finding = _judge(case, Episode(int(times_us.min()), int(times_us.max()), rest, signs))
        if incidents == _MOST_EPISODES:  # the rest is more of the same, not hiccups
            yield finding
            return
        who, cause = names(finding.members), _GUESSES[finding.cause]
        finding.title = f"Brief stalls{' on ' + who if who else ''}: {cause}"
        finding.severity, finding.standing, finding.impact = Severity.INFO, True, 1 + rest.stalled_s
        yield finding.doubt(
            Confidence.MEDIUM if finding.cause == "slow-disk" else Confidence.LOW,
            "slow-disk",
            "process-stall",
        )


_GUESSES = {
    "slow-disk": "probably the disk, not proven",
    "process-stall": "perhaps CPU or the disk",
    "slow-network": "perhaps the network",
    "unexplained": "cause unknown",
}


def _judge(case: Case, episode: Episode) -> Finding:
    return _disk(case, episode) or _stalled_leader(case, episode) or _waiting(case, episode)


def _finding(
    case: Case, episode: Episode, cause: str, members: list[Member], *evidence: Evidence
) -> Finding:
    who, slow = names(members), episode.slow
    title, steps = {
        "slow-disk": (f"Slow disk on {who}", disk_steps(members)),
        "slow-network": (f"Slow network to {who}", network_steps(members)),
        "process-stall": (
            f"etcd stalled on {who}",
            [f"vmstat 1 on {who}: CPU starvation, steal, swapping; also CPU limits"],
        ),
        "unexplained": (
            "Slow, for no cause that the logs show",
            ["Compare the members' disk, CPU and network metrics"],
        ),
    }[cause]
    found = list(evidence)
    if slow:
        worst = units.duration(slow.worst_ms)
        text = f"Slow requests in {units.count(slow.stalls, 'stall')}, worst {worst}"
        found.append(Evidence(f"{text}: {case.tally(slow.per_node())}", slow.sample()))
    if elections := episode.signs.of(Topic.LEADER):
        found.append(
            Evidence(f"{units.count(len(elections), 'unplanned election')}", elections.sample())
        )
    found = found or [
        Evidence(
            f"Reads waited for the leader: {case.tally(episode.signs.per_node())}",
            episode.signs.sample(),
        )
    ]
    return Finding(
        cause=cause,
        title=title,
        members=members,
        start_us=episode.start_us,
        end_us=episode.end_us,
        severity=Severity.WARNING,
        evidence=found,
        next_steps=steps,
    )


def _main(case: Case, counts: Counter[int], least: int = 1) -> list[Member]:
    """The members with a real share of these."""
    most = max(counts.values(), default=0)
    return [m for m in case.roster.logged if counts[m.node or 0] >= max(least, most / 5)]


def _disk(case: Case, episode: Episode) -> Finding | None:
    slow = episode.slow
    applies = slow.has(Mark.SLOW_WRITE_APPLY)
    locked = slow.where(applies | (slow.led_by(*_LOCK_STEPS) & ~slow.has(Mark.WIDE)))
    # A pause catches an apply now and then by chance; a disk does it commit after commit.
    times = Counter({node: locked.on(node).stalls for node in locked.per_node()})
    members = _main(case, times, least=2)
    if not members or sum(times.values()) * 20 < slow.stalls:
        return None
    text = f"Small requests waited for a backend commit: {case.tally(locked.per_node())}"
    evidence = [Evidence(text, locked.sample(source="warning"))]
    if late := episode.signs.of(Topic.LATE_HEARTBEAT):
        evidence.append(Evidence(f"Late heartbeats: {case.tally(late.per_node())}", late.sample(2)))
    finding = _finding(case, episode, "slow-disk", members, *evidence)
    if len(members) > 1:
        finding.next_steps.insert(0, "Several at once: look at the storage that they share")
    if applies.sum() < 5 or (len(members) > 1 and case.roster.unlogged):
        finding.doubt(Confidence.MEDIUM, "process-stall")
    return finding


def _stalled_leader(case: Case, episode: Episode) -> Finding | None:
    if not (late := episode.signs.of(Topic.LATE_HEARTBEAT)):
        return None
    # One heartbeat a little late doesn't explain seconds of waiting. Each follower gets a record.
    stalled_ms = sum(float(moment["amount"].max()) + 200 for moment in late.bursts(0.1)[:1000])
    if stalled_ms < episode.slow.stalled_s * 100 and len(late) < 1000:
        return None
    members = _main(case, late.per_node())
    worst = units.duration(float(late["amount"].max()))
    text = f"Heartbeats up to {worst} late: {case.tally(late.per_node())}"
    evidence = Evidence(
        f"{text}. No slow sync or applies, despite etcd's 'slow disk'", late.sample()
    )
    finding = _finding(case, episode, "process-stall", members, evidence)
    return finding.doubt(Confidence.MEDIUM, "slow-disk")  # syncs under a second aren't logged


def _waiting(case: Case, episode: Episode) -> Finding:
    slow, roster = episode.slow, case.roster
    waiters = _main(case, slow.per_node() + episode.signs.of(Topic.READ_WAITING).per_node())
    leader = case.cluster.leader_at(episode.start_us - SECOND_US)
    quiet = [member for member in roster.logged if member not in waiters]
    everything = ("slow-disk", "process-stall", "slow-network")
    if roster.size == 1 and roster.logged[0].starts:  # no network in it
        return _finding(case, episode, "slow-disk", roster.logged).doubt(
            Confidence.LOW, "process-stall"
        )

    if leader and leader.node is None and not quiet:
        finding = _finding(case, episode, "unexplained", [leader])
        finding.title = f"Followers waited for the leader, {leader.name}"
        return finding.doubt(Confidence.LOW, *everything, decide=case.add_logs([leader]))
    if leader and episode.signs.of(Topic.LEADER):
        # A paused leader takes no requests; one that kept taking them was running.
        cause = "slow-network" if len(slow.on(leader.node)) >= 10 else "process-stall"
        return _finding(case, episode, cause, [leader]).doubt(Confidence.LOW, *everything)
    if len(waiters) == 1 and quiet and waiters[0] is not leader:
        # A slow link holds up every request; a pause, only the few that it catches.
        steady = (
            slow.stalled_s * SECOND_US > (episode.end_us - episode.start_us) / 4
            and slow.stalls >= 3
        )
        cause, other = (
            ("slow-network", "process-stall")
            if steady or len(slow) >= 20
            else ("process-stall", "slow-network")
        )
        return _finding(case, episode, cause, waiters).doubt(
            Confidence.MEDIUM if steady and not roster.unlogged else Confidence.LOW, other
        )
    if leader and len(waiters) > 1:  # all that they share is the leader
        cause, other = (
            ("slow-network", "process-stall")
            if leader in waiters
            else ("process-stall", "slow-network")
        )
        return _finding(case, episode, cause, [leader]).doubt(Confidence.LOW, other, "slow-disk")
    decide = case.add_logs() if roster.unlogged or len(roster.logged) == 1 else ""
    return _finding(case, episode, "unexplained", []).doubt(
        Confidence.LOW, *everything, decide=decide
    )
