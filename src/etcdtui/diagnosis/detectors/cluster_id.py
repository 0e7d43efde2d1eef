"""Members of different clusters that talk to each other.

At fault is whoever founded the newer cluster, even if they are the majority: it is the others who
hold the data.
"""

from collections.abc import Iterator

from etcdtui.analysis.cluster.errors import Problem
from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.members import Member
from etcdtui.analysis.cluster.observations import Observations
from etcdtui.analysis.config.starts import Start
from etcdtui.diagnosis import wording
from etcdtui.diagnosis.actions import Action
from etcdtui.diagnosis.candidate import Basis, Candidate, Counted, span_of, stated
from etcdtui.diagnosis.causes import Cause
from etcdtui.diagnosis.detectors.pairs import common_members
from etcdtui.diagnosis.timing import RETRY_GAP_US
from etcdtui.index.storage.streams import member_id, values_of
from etcdtui.parsing.catalogue import Topic
from etcdtui.units import FOREVER_US, SECOND_US


def mismatch(facts: Facts) -> Iterator[Candidate]:
    """Yield each period in which members refused each other over their cluster ids."""
    refusals = facts.seen(Topic.WRONG_CLUSTER) + facts.seen.saying(Problem.WRONG_CLUSTER)
    for burst in refusals.bursts(RETRY_GAP_US):
        yield _mismatch(facts, burst)


def _founding(facts: Facts, member: Member, time_us: int) -> Start | None:
    """Return the start at which a member took the wrong cluster id, if it had one at this time."""
    start = member.start_before(time_us)
    if not start or not facts.is_in_another_cluster(member, time_us):
        return None
    return next(each for each in member.starts if each.cluster_id == start.cluster_id)


def _refusals(facts: Facts, refusals: Observations) -> str:
    values = values_of(
        facts.records.record((refusals.of(Topic.WRONG_CLUSTER) or refusals).first_row)
    )
    own, other = (
        member_id(values.get(f"{side}-cluster-id")) for side in ("local-member", "remote-peer")
    )
    ids = f". One side is in cluster {own}, and the other in {other}" if own and other else ""
    words = wording.quoted(facts, refusals.first_row)
    return f"Requests were refused {wording.where(facts, refusals)}{ids}: {words}"


def _refused_from_birth(facts: Facts, burst: Observations) -> list[Member]:
    """Return the members that logged these, if they had all only just started with no data."""
    writers = facts.writers(burst)
    starts = [member.start_before(burst.first_us + SECOND_US) for member in writers]
    are_new = all(
        s and not s.is_restart and burst.first_us - s.time_us < 3 * SECOND_US for s in starts
    )
    return writers if are_new and facts.unlogged else []


def _mismatch(facts: Facts, burst: Observations) -> Candidate:
    foundings = {
        m: _founding(facts, m, burst.first_us + 2 * SECOND_US) for m in facts.roster.logged
    }
    strays = {member: start for member, start in foundings.items() if start}
    clues = [
        stated(
            f"{member.described} started {'again' if start.is_restart else 'with no data'} in "
            f"cluster {start.cluster_id}, not in {facts.roster.cluster_id}",
            [start.row],
        )
        for member, start in strays.items()
    ]
    founders = list(strays) or _refused_from_birth(facts, burst)
    members = founders or common_members(facts, burst)
    if not founders and len(members) == 2 and len(facts.roster.members) > 2:
        members = facts.subjects(burst)  # the writer gets on with its other peers
    is_sure = bool(strays) and not any(start.is_restart for start in strays.values())
    is_still_apart = any(facts.is_in_another_cluster(member, FOREVER_US) for member in strays)
    title = "Members have different cluster ids"
    if members:
        title = "The cluster id of {members} differs from that of the others"
    return Candidate(
        Cause.CLUSTER_ID_MISMATCH,
        members,
        *span_of(burst),
        Basis.DIRECT if is_sure else Basis.INDIRECT,
        [*clues, Counted(burst, lambda shown: _refusals(facts, shown))],
        title="" if is_sure else title,
        action=None if is_sure else Action.FIND_REAL_CLUSTER,
        is_over=not is_still_apart if strays else None,
        would_decide="" if is_sure else wording.add_logs(facts),
    )
