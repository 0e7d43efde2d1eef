"""What is wrong by the members' statuses, and that no fault in the logs accounts for."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from etcdtui import units
from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.members import Member
from etcdtui.analysis.cluster.membership import majority_of
from etcdtui.analysis.cluster.statuses import StatusAt
from etcdtui.diagnosis.actions import Action
from etcdtui.diagnosis.candidate import Basis, Candidate, Clue, stated
from etcdtui.diagnosis.causes import CAUSES, Cause
from etcdtui.diagnosis.detectors.quota import title_of_alarm
from etcdtui.diagnosis.finding import Severity
from etcdtui.parsing.gotime import to_datetime
from etcdtui.sources.status.member import From
from etcdtui.units import DAY_US

WARN_AHEAD_US = 30 * DAY_US
_LEAST_FREE_BYTES = 500_000_000  # the WAL takes 64 MB at a time, and keeps five files


def _now(
    cause: Cause, members: list[Member], said: Sequence[StatusAt], texts: list[str], **more: Any
) -> Candidate:
    """Make a candidate of what statuses say. It is a state, so it accounts for nothing else."""
    time_us = max(each.status.time_us for each in said)
    clues: list[Clue] = [stated(text, [each.row]) for text, each in zip(texts, said, strict=True)]
    more = {"basis": Basis.DIRECT, "repeat_key": more.get("title", "status")} | more
    return Candidate(
        cause, members, time_us, time_us, clues=clues, is_over=False, is_condition=True, **more
    )


def _why_down(member: Member, said: StatusAt) -> str:
    if said.status.host:
        return f"The manifest of {member.described} was moved aside, which stops etcd"
    where = "on its own host" if said.status.source == From.METRICS else f"to {said.status.source}"
    return f"{member.described} gave no answer {where}: {said.status.error}"


def _without_a_quorum(facts: Facts, going_on: Sequence[Candidate]) -> Iterator[Candidate]:
    states = facts.states
    voters = facts.roster.in_order(facts.membership.voters_at(facts.end_us))
    blamed = {m for each in going_on if CAUSES[each.cause].keeps_down for m in each.members}
    down = {
        m: said
        for m in voters
        if states[m].is_running is False and (said := states[m].answer_on("is_running"))
    }
    lost = {
        m: said
        for m in voters
        if states[m].has_leader is False and (said := states[m].answer_on("has_leader"))
    }
    has_leader = any(states[m].has_leader and states[m].is_asked("has_leader") for m in voters)
    is_explained = any(CAUSES[each.cause].can_cost_the_leader for each in going_on)
    too_few = len(voters) > 1 and len(voters) - len(down) < majority_of(len(voters))
    if not has_leader and (lost or too_few):
        if not is_explained and not (down and set(down) <= blamed):
            texts = [
                f"{m.described} has no leader, by its {s.status.source}" for m, s in lost.items()
            ]
            texts += [_why_down(m, said) for m, said in down.items()]
            title = "" if down else "The cluster has no leader"
            could_be = [] if too_few else [Cause.NETWORK_PARTITION]
            words = [*lost.values(), *down.values()]
            yield _now(Cause.QUORUM_LOSS, list(down), words, texts, title=title, could_be=could_be)
        return
    for member, said in down.items():
        if member not in blamed:
            yield _now(
                Cause.MEMBER_DOWN,
                [member],
                [said],
                [_why_down(member, said)],
                title="{members} is stopped" if said.status.host else "{members} doesn't answer",
                severity=Severity.CRITICAL if len(voters) == 1 else None,
                action=Action.START_MEMBER,
            )
    for member, said in lost.items():
        if member not in blamed and not is_explained:
            why = said.status.error or "it has no leader, while others have"
            yield _now(
                Cause.MEMBER_DOWN if said.status.error else Cause.NETWORK_PARTITION,
                [member],
                [said],
                [f"{member.described} is unhealthy, by its {said.status.source}: {why}"],
                title="{members} fails its health check" if said.status.error else "",
                could_be=[Cause.NETWORK_PARTITION, Cause.PROCESS_STALL],
            )


def _alarms(facts: Facts, going_on: Sequence[Candidate]) -> Iterator[Candidate]:
    if not (said := facts.alarms):
        return
    causes = {each.cause for each in going_on if not each.is_condition}
    for alarm in said.status.alarms or ():
        text = f"The {alarm} alarm is raised, by {said.status.source}"
        alarmed = partial(_now, members=[], said=[said], texts=[text])
        if alarm == "NOSPACE" and Cause.QUOTA_EXCEEDED not in causes:
            yield alarmed(Cause.QUOTA_EXCEEDED, title=title_of_alarm(facts))
        elif alarm == "CORRUPT" and Cause.DATA_CORRUPTION not in causes:
            title = "The members' data differs: requests are refused"
            yield alarmed(Cause.DATA_CORRUPTION, title=title, action=Action.COMPARE_HASHES)


def _hashes(facts: Facts, going_on: Sequence[Candidate]) -> Iterator[Candidate]:
    hashed = facts.comparable_hashes
    counts = Counter(each.status.data_hash for each in hashed)
    if len(counts) < 2 or any(each.cause == Cause.DATA_CORRUPTION for each in going_on):
        return
    odd = [each.member for each in hashed if counts[each.status.data_hash] == 1 and each.member]
    is_sure = len(odd) == 1 and len(counts) == 2
    texts = [
        f"{each.member.described if each.member else 'A member'} has the hash "
        f"{each.status.data_hash} at revision {each.status.revision:,}"
        for each in hashed
    ]
    yield _now(
        Cause.DATA_CORRUPTION,
        odd if is_sure else [],
        hashed,
        texts,
        title="" if is_sure else "The members' data differs",
        action=None if is_sure else Action.COMPARE_HASHES,
    )


def _certificates(facts: Facts, going_on: Sequence[Candidate]) -> Iterator[Candidate]:
    renewing = [each for each in going_on if each.action == Action.RENEW_CERTIFICATES]
    ending: dict[tuple[bool, bool], list[tuple[Member, StatusAt, str]]] = {}
    for member, state in facts.states.items():
        if not (said := state.answer_on("host")) or not said.status.host:
            continue
        ends_us = said.status.host.certificates_end_us
        for path, end_us in sorted(ends_us.items(), key=lambda each: each[1]):
            if (left_us := end_us - said.status.time_us) < WARN_AHEAD_US:
                when = f"{to_datetime(end_us):%Y-%m-%d %H:%M} UTC"
                ends = "expired" if left_us < 0 else "expires"
                text = f"{path} on {member.described} {ends} on {when}"
                kind = (left_us < 0, path.endswith("ca.crt"))
                ending.setdefault(kind, []).append((member, said, text))
    for (has_expired, is_ca), found in ending.items():
        members, statuses, texts = map(list, zip(*found, strict=True))
        if is_ca or not any(set(members) <= set(each.members) for each in renewing):
            what = "The CA of" if is_ca else "A certificate of"
            ends = "has expired" if has_expired else "expires within 30 days"
            yield _now(
                Cause.TLS_FAILURE,
                facts.roster.in_order(members),
                statuses,
                texts,
                title=f"{what} {{members}} {ends}",
                severity=Severity.CRITICAL if has_expired else Severity.WARNING,
                action=Action.REPLACE_CA if is_ca else Action.RENEW_CERTIFICATES,
            )


def _disks(facts: Facts, going_on: Sequence[Candidate]) -> Iterator[Candidate]:
    full = {m for each in going_on if each.cause == Cause.DISK_FULL for m in each.members}
    for member, state in facts.states.items():
        said = state.answer_on("host")
        free_bytes = state.host and state.host.free_bytes
        needed_bytes = max(_LEAST_FREE_BYTES, state.db_bytes or 0)  # to defragment, room for a copy
        is_low = isinstance(free_bytes, int) and free_bytes < needed_bytes
        if said and is_low and member not in full:
            free, needed = units.size(free_bytes or 0), units.size(needed_bytes)
            text = f"Its data folder has {free} free, and needs {needed}"
            title = "The disk of {members} is nearly full"
            yield _now(
                Cause.DISK_FULL, [member], [said], [text], title=title, severity=Severity.WARNING
            )


def only_in_statuses(facts: Facts, going_on: Sequence[Candidate]) -> Iterator[Candidate]:
    """Yield what the statuses show beyond `going_on`, the logs' faults that are not over."""
    for find in (_without_a_quorum, _alarms, _hashes, _certificates, _disks):
        yield from find(facts, going_on)
