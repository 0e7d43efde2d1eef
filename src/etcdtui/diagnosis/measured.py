"""What the members' metrics confirm or rule out. The log shows only syncs over a second."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from etcdtui import units
from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.members import Member
from etcdtui.analysis.metrics import (
    COMMIT_LIMIT_MS,
    ROUND_TRIP_LIMIT_MS,
    SYNC_LIMIT_MS,
    Histogram,
    Period,
)
from etcdtui.diagnosis.candidate import Basis, Candidate, Clue, stated
from etcdtui.diagnosis.causes import CAUSES, Cause
from etcdtui.diagnosis.finding import Severity

_ENOUGH = 20  # syncs or commits, to speak of a share
_SLOW_SHARE = 0.05  # etcd asks for 1%. Many working clusters miss that, so an alarm takes more
_SLOW_COMMITS = "Commits are slow on {members}: its disk, or a lack of CPU"
_STALL_MS = 64  # no sync or commit this slow, and the disk held no request up for 100 ms


def _periods(facts: Facts, member: Member) -> list[Period]:
    return facts.metrics[member].periods if member in facts.metrics else []


def _over(name: str, times: Histogram, limit_ms: float) -> str:
    bound_ms = times.bound_above(limit_ms)
    return (
        f"{times.share_over(bound_ms):.0%} of {name} took over {bound_ms:g} "
        f"ms, where etcd wants 99% under {limit_ms:g} ms"
    )


class _SlowDisk(NamedTuple):
    period: Period
    clue: Clue
    is_proven: bool  # a lack of CPU makes commits slow too, but not WAL syncs


def _slow_disk(facts: Facts, member: Member, least_share: float) -> _SlowDisk | None:
    found = []
    for period in _periods(facts, member):
        timed = (
            ("WAL syncs", period.wal_sync, SYNC_LIMIT_MS),
            ("commits", period.commit, COMMIT_LIMIT_MS),
        )
        if slow := [
            (n, t, ms)
            for n, t, ms in timed
            if t.count >= _ENOUGH and t.share_over(t.bound_above(ms)) > least_share
        ]:
            figures = ", and ".join(_over(*each) for each in slow)
            text = f"In the metrics of {member.described}, {figures}"
            is_proven = slow[0][1] is period.wal_sync
            text += "" if is_proven else ". Its WAL syncs were quick, so it may be short of CPU"
            found.append(_SlowDisk(period, stated(text, [t.row for _, t, _ in slow]), is_proven))
    return max(found, key=lambda each: each.is_proven, default=None)


def _period_of(facts: Facts, member: Member, candidate: Candidate) -> Period | None:
    """Return the metrics that cover a candidate's start. Only those can rule a cause out."""
    covering = (p for p in _periods(facts, member) if p.from_us <= candidate.start_us <= p.to_us)
    return next(covering, None)


def _clean_disk(facts: Facts, member: Member, candidate: Candidate) -> Clue | None:
    period = _period_of(facts, member, candidate)
    if not period or period.wal_sync.count < _ENOUGH:
        return None
    # A process that is paused in the middle of a sync makes one look slow.
    slow = period.wal_sync.count_over(_STALL_MS) + period.commit.count_over(_STALL_MS)
    if slow > 2:
        return None
    text = (
        f"The metrics of {member.described} rule its disk out: {slow:.0f} of "
        f"{period.wal_sync.count + period.commit.count:,.0f} syncs and commits took over "
        f"{_STALL_MS} ms"
    )
    return stated(text, [period.wal_sync.row])


def _round_trips(facts: Facts) -> dict[frozenset[Member], list[Histogram]]:
    links: dict[frozenset[Member], list[Histogram]] = {}
    for member, metrics in facts.metrics.items():
        for peer_id, times in metrics.periods[0].round_trips.items():
            if (peer := facts.roster.with_id(peer_id)) and times.count:
                links.setdefault(frozenset((member, peer)), []).append(times)
    return links


def _slow_links(facts: Facts, member: Member) -> Clue | None:
    """Return a clue if all of a member's links are slow, and far slower than the others.

    The margin is wide because probes are few, and overstate round trips.
    """
    links = _round_trips(facts)
    own = [times for link, each in links.items() if member in link for times in each]
    others = [times.mean_ms for link, each in links.items() if member not in link for times in each]
    least_ms = max(ROUND_TRIP_LIMIT_MS / 2, 5 * max(others)) if others else ROUND_TRIP_LIMIT_MS
    link_count = sum(member in link for link in links)
    if link_count < 2 or min(times.mean_ms for times in own) < least_ms:
        return None
    mean = units.duration(sum(times.mean_ms for times in own) / len(own))
    rest = f", against at most {units.duration(max(others))} between the others" if others else ""
    return stated(
        f"In the metrics, round trips to and from {member.described} took {mean} on average{rest}",
        [t.row for t in own],
    )


def _quick_links(facts: Facts, member: Member, candidate: Candidate) -> Clue | None:
    period = _period_of(facts, member, candidate)
    own = list(period.round_trips.values()) if period else []
    is_sampled = candidate.end_us - candidate.start_us >= units.MINUTE_US  # a probe goes every 30 s
    if not own or not is_sampled or any(times.count_over(ROUND_TRIP_LIMIT_MS / 2) for times in own):
        return None
    text = (
        f"The metrics of {member.described} rule the network out: no round "
        f"trip took over {ROUND_TRIP_LIMIT_MS / 2:g} ms"
    )
    return stated(text, [times.row for times in own])


def _was_late(facts: Facts, member: Member) -> bool:
    return any(period.late_heartbeats for period in _periods(facts, member))


def _with_cause(
    candidate: Candidate, cause: Cause, basis: Basis, clue: Clue, *could_be: Cause
) -> Candidate:
    """Give a candidate the metrics' cause. A note stays a note unless the disk is proven slow."""
    is_note = candidate.severity == Severity.INFO and basis != Basis.DIRECT
    is_a_stall = cause == Cause.PROCESS_STALL
    guess = "not the disk" if is_a_stall else f"perhaps the {cause.removeprefix('slow-')}"
    title = f"Occasional slow requests on {{members}}: {guess}" if is_note else ""
    if not is_note and cause == Cause.SLOW_DISK and basis != Basis.DIRECT:
        title = "The disk of {members} may be slow"
    return replace(
        candidate,
        cause=cause,
        basis=basis,
        clues=[clue, *candidate.clues],
        title=title,
        severity=Severity.INFO if is_note else None,
        repeat_key=candidate.repeat_key if is_note else "",
        action=None,
        could_be=could_be,
        would_decide="",
    )


def _settled(facts: Facts, candidate: Candidate) -> Candidate:
    """Return a candidate for slowness as the metrics confirm, change or narrow it."""
    slow_disks = {m: found for m in candidate.members if (found := _slow_disk(facts, m, 0.01))}
    if slow_disks and len(slow_disks) == len(candidate.members):
        period, clue, is_proven = next(iter(slow_disks.values()))
        if not candidate.is_inferred:
            is_the_disk = candidate.cause == Cause.SLOW_DISK
            return replace(candidate, clues=[*candidate.clues, clue]) if is_the_disk else candidate
        # A disk that is slow now probably was then, but that is no proof.
        if is_proven and period.from_us <= candidate.end_us:
            return _with_cause(candidate, Cause.SLOW_DISK, Basis.DIRECT, clue)
        return _with_cause(candidate, Cause.SLOW_DISK, Basis.INDIRECT, clue, Cause.PROCESS_STALL)
    if not candidate.is_inferred or len(candidate.members) != 1:
        return candidate
    (member,) = candidate.members
    slow_links = _slow_links(facts, member)
    # A process that is short of CPU answers probes late too, but it also sends heartbeats late.
    if slow_links and not _was_late(facts, member):
        return _with_cause(
            candidate, Cause.SLOW_NETWORK, Basis.INDIRECT, slow_links, Cause.PROCESS_STALL
        )
    ruled_out = {
        Cause.SLOW_DISK: _clean_disk(facts, member, candidate),
        Cause.SLOW_NETWORK: _quick_links(facts, member, candidate),
    }
    left = [cause for cause in candidate.could_be if not ruled_out.get(cause)]
    if against := ruled_out.get(candidate.cause):
        network = [Cause.SLOW_NETWORK] if slow_links else []
        return _with_cause(
            candidate, Cause.PROCESS_STALL, candidate.basis, against, *left, *network
        )
    return replace(
        candidate, could_be=left, clues=[*candidate.clues, *filter(None, ruled_out.values())]
    )


def _shown_only_by_metrics(facts: Facts, candidates: Sequence[Candidate]) -> Iterator[Candidate]:
    alarms = [each for each in candidates if each.least_severity > Severity.INFO]
    for member, metrics in facts.metrics.items():
        causes = {candidate.cause for candidate in alarms if member in candidate.members}
        if Cause.SLOW_DISK not in causes and (found := _slow_disk(facts, member, _SLOW_SHARE)):
            period, clue, is_proven = found
            yield Candidate(
                Cause.SLOW_DISK,
                [member],
                period.from_us,
                period.to_us,
                Basis.DIRECT if is_proven else Basis.INDIRECT,
                [clue],
                title="" if is_proven else _SLOW_COMMITS,
                could_be=() if is_proven else [Cause.PROCESS_STALL],
                repeat_key="metrics",
                is_condition=True,
            )
        elif not causes and not _was_late(facts, member) and (links := _slow_links(facts, member)):
            period = metrics.periods[0]
            yield Candidate(
                Cause.SLOW_NETWORK,
                [member],
                period.from_us,
                period.to_us,
                Basis.INDIRECT,
                [links],
                could_be=[Cause.PROCESS_STALL],
                repeat_key="metrics",
                is_condition=True,
            )


def weigh_metrics(facts: Facts, candidates: list[Candidate]) -> list[Candidate]:
    if not facts.metrics:
        return candidates
    settled = [_settled(facts, c) if CAUSES[c.cause].is_slowness else c for c in candidates]
    return [*settled, *_shown_only_by_metrics(facts, settled)]
