"""Who led in which term, and how each came to."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from typing import Literal

from etcdtui.analysis.cluster.errors import Problem
from etcdtui.analysis.cluster.members import Member, Roster
from etcdtui.analysis.cluster.membership import Membership
from etcdtui.analysis.cluster.observations import Observations, Seen
from etcdtui.parsing.catalogue import Topic
from etcdtui.units import FOREVER_US, SECOND_US

How = Literal["bootstrap", "restart", "handover", "failover", "already leading"]

_UNREST = (Topic.LOST_LEADER, Topic.CAMPAIGN, Topic.STEPPED_DOWN)
_UNREST_GAP_US = 12 * SECOND_US
_HANDOVER_US = 3 * SECOND_US
_FRESH_US = 30 * SECOND_US  # an election this soon after a start can be due to it


@dataclass(frozen=True)
class RaftTerm:
    cluster_id: str
    number: int
    leader: Member
    previous_leader: Member | None
    since_us: int
    how: How
    leaderless_us: int  # before it, as far as the logs show
    row: int


class Leadership:
    """Lists a cluster's terms. Every member logs each, so only its first mention counts."""

    def __init__(self, roster: Roster, membership: Membership, seen: Seen) -> None:
        self._roster, self._membership, self._seen = roster, membership, seen
        starts = (start for member in roster.logged for start in member.starts)
        self._starts = sorted(starts, key=lambda start: start.time_us)
        self.terms: list[RaftTerm] = []
        by_cluster: dict[str, dict[int, RaftTerm]] = {}
        elected = seen(Topic.LEADER).tuples("time_us", "node", "term", "peer", "row")
        for time_us, node, number, peer, row in elected:
            # A member that was wiped can lead a cluster of its own for a while.
            start = roster.on_node(node).start_before(time_us)
            cluster_id = (start.cluster_id if start else "") or roster.cluster_id
            cluster = f"{cluster_id}{node}" if start and start.is_apart else cluster_id
            known = by_cluster.setdefault(cluster, {})
            if number not in known and (leader := roster.with_id(peer)):
                previous = next(reversed(known.values()), None)
                old_leader, how, leaderless_us = self._how(previous, leader, time_us, number)
                known[number] = RaftTerm(
                    cluster_id, int(number), leader, old_leader, time_us, how, leaderless_us, row
                )
                self.terms.append(known[number])
        self._own = list(by_cluster.get(roster.cluster_id, {}).values())
        self._first_leader = self._leader_before_any_election()

    def leader_at(self, time_us: int) -> Member | None:
        latest = bisect_right(self._own, time_us, key=lambda term: term.since_us)
        return self._own[latest - 1].leader if latest else self._first_leader

    def terms_between(self, start_us: int, end_us: int) -> list[RaftTerm]:
        first = bisect_left(self.terms, start_us, key=lambda term: term.since_us)
        return self.terms[first : bisect_right(self.terms, end_us, key=lambda t: t.since_us)]

    def _leader_before_any_election(self) -> Member | None:
        """Return the first leader: the one that is later lost, or that sends heartbeats."""
        first = self._own[0] if self._own else None
        until_us = first.since_us if first else FOREVER_US
        if lost := self._seen(Topic.LOST_LEADER).between(0, until_us):
            return self._roster.with_id(int(lost["peer"][0]))
        if leading := self._seen(Topic.LATE_HEARTBEAT, Topic.STEPPED_DOWN).between(0, until_us):
            return self._roster.on_node(int(leading["node"][0]))
        return first.leader if first and first.how == "already leading" else None

    def _how(
        self, previous: RaftTerm | None, leader: Member, time_us: int, number: int
    ) -> tuple[Member | None, How, int]:
        """Return the old leader, how the new one took over, and the microseconds with neither."""
        after_us = previous.since_us + 1 if previous else 0
        # Raft's text lines have whole seconds, so what preceded this one can seem to follow it.
        until_us = time_us + SECOND_US if time_us % SECOND_US == 0 else time_us
        unrest = self._seen(*_UNREST).between(after_us, until_us)
        own = unrest.on(leader.node)
        bursts = (own if own.of(Topic.CAMPAIGN) else unrest).bursts(_UNREST_GAP_US)
        unrest_us = min(time_us, bursts[-1].first_us) if bursts else time_us
        lost = unrest.of(Topic.LOST_LEADER)
        old_leader = previous.leader if previous else None
        if lost and not previous:
            old_leader = self._roster.with_id(int(lost["peer"][0]))

        edges = (unrest_us - _FRESH_US, time_us + SECOND_US)
        first, stop = (bisect_right(self._starts, t, key=lambda s: s.time_us) for t in edges)
        fresh = self._starts[first:stop]
        restarted = {start.node for start in fresh if start.time_us > after_us}
        how: How = "failover"
        handover_from_us = max(after_us, time_us - _HANDOVER_US)
        if self._was_handed_over(old_leader, leader, unrest, handover_from_us, until_us):
            how = "handover"
        elif not previous and not lost:
            could_be_new = number <= 2 + len(unrest)
            if could_be_new and not all(start.is_restart for start in fresh):
                how = "bootstrap"
            elif not bursts:
                how = "already leading"
            elif fresh:
                how = "restart"
        elif len(restarted) >= len(self._membership.voters_at(time_us)):
            how = "restart"
        return old_leader, how, time_us - unrest_us

    def _was_handed_over(
        self, old: Member | None, new: Member, unrest: Observations, since_us: int, until_us: int
    ) -> bool:
        if self._seen(Topic.HANDOVER).between(since_us, until_us):
            return True
        # With neither of their logs, a third member's must tell.
        if not old or old is new or unrest.of(Topic.CAMPAIGN, Topic.STEPPED_DOWN):
            return False
        if self._seen(Topic.PRE_VOTE, Topic.VOTE_IGNORED).between(since_us, until_us):
            return False
        links = self._seen(Topic.LINK_DOWN).between(since_us, until_us + _HANDOVER_US)
        closed = links.about(*old.ids).saying(Problem.CLOSED)
        if closed and closed.first_us > until_us - SECOND_US // 2:
            return True  # it was still there at the election, and stopped cleanly just after
        asked = self._seen(Topic.VOTE_ASKED).between(since_us, until_us).about(*new.ids)
        asking = map(self._roster.on_node, asked.per_node())
        return any(member.setting("pre-vote") is True for member in asking)
