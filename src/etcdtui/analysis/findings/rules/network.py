"""Members that were running but could not hear each other, and clocks that disagree."""

from collections.abc import Iterator

import numpy as np

from etcdtui import units
from etcdtui.analysis.cluster.absences import STALE_US, Ending
from etcdtui.analysis.cluster.members import Member
from etcdtui.analysis.cluster.signs import Problem, Signs
from etcdtui.analysis.findings.case import WAKE_US, Case, common_member, names
from etcdtui.analysis.findings.finding import Confidence, Evidence, Finding, Severity
from etcdtui.parsing.catalogue import Topic
from etcdtui.parsing.gotime import SECOND_US

_CAMPAIGNS = 3  # fewer can be an ordinary election with a split vote
_LASTING_S = 3


def network_steps(members: list[Member]) -> list[str]:
    return [
        f"From {names(members)}, ping and curl each peer on port 2380; check firewalls and the MTU",
        "etcd_network_peer_round_trip_time_seconds",
    ]


def _partition(
    case: Case, members: list[Member], start_us: int, end_us: int, evidence: list[Evidence]
) -> Finding:
    case.claim("network-partition", start_us, end_us, members)
    title = f"{names(members)} cut off from the cluster"
    return Finding(
        cause="network-partition",
        title=title,
        members=members,
        start_us=start_us,
        end_us=end_us,
        severity=Severity.WARNING,
        evidence=evidence,
        next_steps=network_steps(members),
    )


def _is_waiting_to_form(case: Case, member: Member, burst: Signs) -> bool:
    """The first member up campaigns until a second one is."""
    started = any(
        0 <= burst.first_us + SECOND_US - s.time_us < 15 * SECOND_US for s in member.starts
    )
    led = any(term.since_us < burst.first_us for term in case.cluster.terms)
    return (
        started
        and not led
        and any(term.since_us < burst.last_us + WAKE_US for term in case.cluster.terms)
    )


def lossy_link(case: Case) -> Iterator[Finding]:
    """A member that keeps losing the leader and finding it again: packets do get through."""
    calls = case.unexplained(case.signs.of(Topic.CAMPAIGN))
    for member in case.writers(calls):
        followed_us = case.signs.on(member.node).of(Topic.LEADER)["time_us"]
        for burst in calls.on(member.node).bursts(12):
            in_a_row = np.unique(
                np.searchsorted(followed_us, burst["time_us"]), return_counts=True
            )[1]
            led = any(
                term.leader is member and burst.first_us <= term.since_us <= burst.last_us + WAKE_US
                for term in case.cluster.terms
            )
            others = calls.between(burst.first_us, burst.last_us).per_node()
            if (
                len(burst) < _CAMPAIGNS
                or in_a_row.max() >= _CAMPAIGNS
                or max(others.values()) > len(burst)
                or led
            ):
                continue
            if case.is_claimed(burst.first_us, burst.last_us) or case.signs.between(
                burst.first_us - STALE_US, burst.last_us
            ).of(Topic.LATE_HEARTBEAT):
                continue  # or it was the leader that kept stalling
            slow = case.unexplained_slow().between(
                burst.first_us - WAKE_US, burst.last_us + 2 * WAKE_US
            )
            start_us = int(slow["start_us"].min(initial=burst.first_us))
            end_us = int(slow.end_us.max(initial=burst.last_us))
            case.claim("slow-network", start_us, end_us)
            text = f"{member.name} lost the leader and found it again {len(in_a_row)} times"
            finding = Finding(
                cause="slow-network",
                title=f"Unreliable network to {member.name}",
                members=[member],
                start_us=start_us,
                end_us=end_us,
                severity=Severity.WARNING,
                evidence=[Evidence(text, burst.sample())],
                next_steps=network_steps([member]),
            )
            yield finding.doubt(Confidence.MEDIUM, "network-partition", "process-stall")


def isolated_member(case: Case) -> Iterator[Finding]:
    """A running member keeps calling elections and no one follows: it can't hear the leader."""
    calls = case.unexplained(case.signs.of(Topic.CAMPAIGN))
    refusals = case.signs.of(Topic.VOTE_IGNORED)
    lonely = []
    for member in case.roster.members:
        tries = (
            calls.on(member.node)
            if member.node is not None
            else case.unexplained(refusals).about(*member.ids)
        )
        for burst in tries.bursts(12):
            # Without its log, even votes that arrive all at once, on healing, show that it ran.
            lasting = burst.span_s >= _LASTING_S or member.node is None
            if (
                len(burst) >= _CAMPAIGNS
                and lasting
                and not _is_waiting_to_form(case, member, burst)
            ):
                lonely.append((member, burst))
    while lonely:
        member, burst = lonely[0]
        group = [
            (m, b) for m, b in lonely if b.first_us <= burst.last_us and burst.first_us <= b.last_us
        ]
        lonely = [each for each in lonely if not any(each[1] is b for _, b in group)]
        start_us, end_us = min(b.first_us for _, b in group), max(b.last_us for _, b in group)
        members = list(dict.fromkeys(m for m, _ in group))
        silent = [
            a
            for a in case.cluster.absences
            if a.ending == Ending.SILENT
            and a.start_us <= end_us + STALE_US
            and start_us <= a.end_us + STALE_US
        ]
        start_us = min([start_us, *(a.start_us for a in silent if a.member in members)])
        # It ends when the member follows a leader again, which can be well after packets flow.
        later = case.signs.between(end_us, end_us + STALE_US).on(member.node).of(Topic.LEADER)
        end_us = later.first_us if later else end_us
        window = case.signs.between(start_us - WAKE_US, end_us + WAKE_US)
        start_us = min(
            [start_us, *window.on(member.node).of(Topic.STEPPED_DOWN)["time_us"].tolist()]
        )
        evidence = [
            Evidence(
                f"{m.name} was running and asked for votes {len(b):,} times in vain", b.sample()
            )
            for m, b in group
        ]
        if timeouts := window.saying(Problem.TIMEOUT):
            evidence.append(
                Evidence(f"Timeouts to peers: {case.tally(timeouts.per_node())}", timeouts.sample())
            )

        # A third member that hears the campaign all along is not cut off from it.
        heard = refusals.between(start_us, end_us).about(*member.ids)
        leader = case.cluster.leader_at(start_us - 2 * SECOND_US)
        heard = heard.where(heard["node"] != (leader.node if leader else -1))
        one_link = heard.span_s >= max(_LASTING_S, burst.span_s / 2) and leader is not member
        one_link = one_link and not timeouts.on(*heard.per_node()).about(*member.ids)
        if one_link:
            text = f"{names(case.writers(heard))} heard both it and the leader throughout"
            evidence.append(Evidence(text, heard.sample()))
            members += [leader] if leader and leader not in members else []
        finding = _partition(case, members, start_us, end_us, evidence)
        for absence in silent:
            case.claim("network-partition", absence.start_us, absence.end_us, [absence.member])
        witnesses = [m for m in case.roster.logged if m not in members]
        if one_link:
            finding.title = (
                f"Link cut between {names(members) if leader else member.name + ' and the leader'}"
            )
        elif not witnesses:
            finding.severity = Severity.CRITICAL
            finding.doubt(Confidence.LOW, "quorum-loss", decide=case.add_logs())
        elif case.roster.unlogged and leader is not member:
            finding.doubt(Confidence.MEDIUM, decide=f"{case.add_logs()}: only one link may be cut")
        yield finding if leader or not one_link else finding.doubt(Confidence.MEDIUM)


def broken_links(case: Case) -> Iterator[Finding]:
    """Connections to a member that is running time out, yet it keeps its leader."""
    broken = case.signs.of()
    for outage in case.cluster.link_outages:
        complaints = outage.complaints.saying(Problem.TIMEOUT, Problem.REFUSED)
        if complaints.of(Topic.LINK_DOWN) or complaints.span_s > 10:  # more than a lost probe
            broken += complaints
    for burst in broken.bursts(30):
        if case.is_claimed(burst.first_us - STALE_US + 2 * WAKE_US, burst.first_us):
            continue
        if not (members := common_member(case.links(burst)) or case.subjects(burst)):
            continue
        peers = names(case.subjects(burst))
        text = f"Connections to {peers} failed while it ran: {case.tally(burst.per_node())}"
        # Peers notice late; the members' own slow requests show when it began.
        before = case.unexplained_slow().between(burst.first_us - STALE_US, burst.first_us)
        start_us = int(before["start_us"][0]) if before else burst.first_us
        finding = _partition(
            case, members, start_us, burst.last_us, [Evidence(text, burst.sample())]
        )
        case.claim("network-partition", start_us, burst.last_us)
        finding.title = f"Peer connections of {names(members)} fail"
        yield finding.doubt(Confidence.MEDIUM, "slow-network", "process-stall")


def clock_drift(case: Case) -> Iterator[Finding]:
    """Only the member whose clock is ahead says so, and a delayed reply inflates the figure."""
    drifts = case.signs.of(Topic.CLOCK_DRIFT)
    large = drifts["amount"] > 10_000
    drifts = drifts.where(
        large
        | (~case.claimed(drifts["time_us"], drifts["node"]) & (drifts["amount"] > drifts["extra"]))
    )
    if not drifts or not (drifts.span_s >= 20 or large.any() or len(drifts) > 2):
        return
    members = common_member(case.links(drifts)) or case.writers(drifts)
    ahead, behind = names(case.writers(drifts)), names(case.subjects(drifts)) or "a peer"
    text = f"{ahead} ran up to {units.duration(float(drifts['amount'].max()))} ahead of {behind}"
    if len(members) == 2 and case.roster.size > 2 and not case.roster.unlogged:
        members = case.writers(drifts) if len(case.writers(drifts)) == 1 else members
    finding = Finding(
        cause="clock-drift",
        title=f"Clock drift on {names(members)}",
        members=members,
        start_us=drifts.first_us,
        end_us=drifts.last_us,
        severity=Severity.WARNING,
        evidence=[Evidence(text, drifts.sample())],
        next_steps=[
            f"chronyc tracking on {names(members)}",
            "Times from different nodes are skewed by as much",
        ],
        standing=True,
    )
    yield (
        finding
        if len(case.links(drifts)) > 1
        else finding.doubt(Confidence.MEDIUM, decide=case.add_logs() * bool(case.roster.unlogged))
    )
