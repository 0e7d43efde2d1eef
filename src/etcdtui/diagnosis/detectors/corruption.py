"""Members that hold different data. All log the alarm; only hashes say whose data is wrong."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from etcdtui.analysis.cluster.errors import Problem
from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.members import Member, names
from etcdtui.analysis.cluster.observations import Observations
from etcdtui.diagnosis import wording
from etcdtui.diagnosis.actions import Action
from etcdtui.diagnosis.candidate import Basis, Candidate, Clue, Counted, span_of, stated
from etcdtui.diagnosis.causes import Cause
from etcdtui.diagnosis.timing import ALARM_GAP_US, QUIET_US
from etcdtui.parsing.catalogue import Topic
from etcdtui.units import SECOND_US


def _comparable_hashes(facts: Facts) -> Observations:
    """Return the hashes, except the first after a resumed compaction.

    etcd 3.5.5 to 3.5.9 get that one wrong (issue 15919).
    """
    hashes = facts.seen(Topic.HASH)
    keep = np.ones(len(hashes), bool)
    for node, resumed in facts.seen(Topic.COMPACTION_RESUMED).split_by("node").items():
        own = np.flatnonzero(hashes["node"] == node)
        following = np.searchsorted(hashes["time_us"][own], resumed["time_us"])
        keep[own[following[following < len(own)]]] = False
    return hashes.where(keep)


def _disputed_hashes(facts: Facts) -> Observations:
    """Return the hashes that differ for the same revisions, unless those members agree later."""
    hashes = _comparable_hashes(facts)
    paired = hashes.where(
        np.lexsort((hashes["node"], hashes["compact_revision"], hashes["revision"]))
    )
    a, b = paired.where(slice(None, -1)), paired.where(slice(1, None))
    comparable = (a["revision"] == b["revision"]) & (a["compact_revision"] == b["compact_revision"])
    comparable &= (a["node"] != b["node"]) & (np.abs(a["time_us"] - b["time_us"]) < ALARM_GAP_US)
    differ = comparable & (a["hash"] != b["hash"])
    pair = a["node"].astype(np.int64) << 16 | b["node"]
    for each in np.unique(pair[differ]).tolist():
        last_agreed = np.flatnonzero(comparable & ~differ & (pair == each)).max(initial=0)
        differ[:last_agreed] &= pair[:last_agreed] != each
    disputed = hashes.where(np.isin(hashes["revision"], a["revision"][differ]))
    return disputed if len(_cluster_ids(facts, disputed)) <= 1 else disputed.where(slice(0))


def _cluster_ids(facts: Facts, hashes: Observations) -> set[str]:
    starts = (member.start_before(hashes.first_us) for member in facts.writers(hashes))
    return {start.cluster_id for start in starts if start and start.cluster_id}


def _outside_the_majority(facts: Facts, disputed: Observations) -> list[Member]:
    if not disputed:
        return []
    first = disputed.where(disputed["revision"] == disputed["revision"][0])
    votes = Counter(first["hash"].tolist())
    majority = [value for value, count in votes.items() if count * 2 > len(first)]
    return facts.writers(first.where(~np.isin(first["hash"], majority)))


def _accused(facts: Facts, checks: Observations, alarms: Observations) -> list[Member]:
    accused = facts.subjects(checks) or facts.subjects(alarms.of(Topic.ALARM))
    checkers = facts.writers(checks)
    others = facts.membership.voters_at(facts.end_us) - set(checkers)
    differs_from_all = len(checkers) == 1 and len(others) > 1 and others <= set(accused)
    return checkers if differs_from_all else accused


def _agreement_after(facts: Facts, members: list[Member], time_us: int) -> int | None:
    """Return a row that shows these members' hashes agreeing with the others' after this time."""
    saved = facts.comparable_hashes
    are_equal = len({each.status.data_hash for each in saved}) == 1
    if are_equal and saved[0].status.time_us > time_us:
        return saved[0].row if set(members) <= {each.member for each in saved} else None
    later = _comparable_hashes(facts).between(time_us + 1, facts.end_us)
    for same in reversed(later.split_by("revision").values()):
        writers = facts.writers(same)
        are_equal = len(set(same["hash"].tolist())) == 1
        if are_equal and len(writers) > 1 and set(members) <= set(writers):
            return same.first_row if members or not facts.unlogged else None
    return None


def _have_rejoined(facts: Facts, members: list[Member], time_us: int) -> bool:
    added = {seat.member for seat in facts.membership.seats if seat.added_us > time_us}
    are_back = (m in added and facts.states[m].serves for m in members)
    gone = (facts.membership.is_removed(m, facts.end_us) for m in members)
    return bool(members) and (all(are_back) or all(gone))


def differing_data(facts: Facts) -> Iterator[Candidate]:
    """Yield one candidate if hashes, etcd's own check or an alarm show that the data differs."""
    disputed = _disputed_hashes(facts)
    checks = facts.seen(Topic.HASH_MISMATCH)
    alarms = facts.seen(Topic.ALARM, Topic.APPLY_FAILED, Topic.UNHEALTHY).saying(Problem.CORRUPT)
    if not (signs := disputed + checks + alarms):
        return
    odd = _outside_the_majority(facts, disputed)
    members = odd if len(odd) == 1 else _accused(facts, checks, alarms) or odd
    # Of two members that differ, either can be the wrong one.
    is_sure = len(members) == 1 and len(facts.membership.voters_at(signs.first_us)) > 2
    apart = f"{odd[0].described} stands apart" if len(odd) == 1 else f"between {names(odd)}"
    clues: list[Clue] = [
        Counted(disputed, lambda _: f"The hashes of one revision differ: {apart}"),
        wording.counted(facts, checks, "etcd's own check found different hashes {times}"),
        Counted(alarms, lambda _: "The CORRUPT alarm was raised, so the cluster refused requests"),
    ]
    disarmed = facts.seen(Topic.ALARM_CLEARED).between(signs.last_us - 2 * SECOND_US, facts.end_us)
    agreed = _agreement_after(facts, members, signs.last_us)
    is_raised = bool(facts.alarms and "CORRUPT" in (facts.alarms.status.alarms or ()))
    # Disarming the alarm doesn't fix the data, but a member that has joined afresh has a good copy.
    is_fixed = agreed is not None or _have_rejoined(facts, members, signs.last_us)
    is_over = not is_raised if is_fixed else None if disarmed.saying(Problem.CORRUPT) else False
    if agreed is not None:
        clues.append(stated("Later, the hashes agreed again", [agreed]))
    yield Candidate(
        Cause.DATA_CORRUPTION,
        members,
        *span_of(signs),
        Basis.DIRECT if is_sure else Basis.INDIRECT,
        clues,
        title="" if members else "The members' data differs",
        action=None if is_sure and is_over is False and not is_fixed else Action.COMPARE_HASHES,
        would_decide=wording.add_logs(facts) if facts.unlogged and not is_sure else "",
        stall_spans=[span_of(each) for each in (alarms or signs.where(slice(1))).bursts(QUIET_US)],
        is_over=is_over,
        needs_proof=True,
    )
