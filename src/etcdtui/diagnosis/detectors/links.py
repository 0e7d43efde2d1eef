"""Links that fail some of the time, or in one direction, while every member has a leader."""

from collections.abc import Iterator

from etcdtui.analysis.cluster.errors import Problem
from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.links import PROBE_LAG_US
from etcdtui.analysis.cluster.members import Member
from etcdtui.analysis.cluster.observations import Observations
from etcdtui.analysis.cluster.runs import Ending
from etcdtui.diagnosis import wording
from etcdtui.diagnosis.candidate import Basis, Candidate, Counted, span_of
from etcdtui.diagnosis.causes import Cause
from etcdtui.diagnosis.detectors.pairs import common_members
from etcdtui.diagnosis.detectors.partition import (
    CAMPAIGNS,
    keeps_finding_the_leader,
    while_there_was_a_quorum,
)
from etcdtui.diagnosis.timing import EFFECTS_AFTER_US, RETRY_GAP_US, ElectionTiming
from etcdtui.parsing.catalogue import Topic

_UNRELIABLE = "Unreliable network to {members}"


def lossy(facts: Facts) -> Iterator[Candidate]:
    """Yield the members that keep losing the leader and finding it again, so packets do pass."""
    calls = while_there_was_a_quorum(facts, facts.seen(Topic.CAMPAIGN))
    for node, own in calls.split_by("node").items():
        member = facts.roster.on_node(node)
        for burst in own.bursts(ElectionTiming.of(facts).campaign_gap_us):
            if len(burst) < CAMPAIGNS or not keeps_finding_the_leader(facts, member, burst):
                continue
            terms = facts.leadership.terms_between(burst.first_us, burst.last_us + EFFECTS_AFTER_US)
            has_won = any(term.leader is member for term in terms)
            most = max(calls.between(burst.first_us, burst.last_us).per_node().values())
            late = facts.seen(Topic.LATE_HEARTBEAT).around(burst, PROBE_LAG_US, 0)
            if not (has_won or late) and most == len(burst):  # or it was the leader that stalled
                yield _losing_the_leader(facts, member, burst)


def _losing_the_leader(facts: Facts, member: Member, calls: Observations) -> Candidate:
    earlier = facts.slow.between(calls.first_us - EFFECTS_AFTER_US, calls.first_us).on(member.node)
    text = "{} called an election {}, and each time found the leader again"
    clue = Counted(calls, lambda shown: text.format(member.described, wording.times(len(shown))))
    return Candidate(
        Cause.SLOW_NETWORK,
        [member],
        earlier.first_us if earlier else calls.first_us,
        calls.last_us,
        Basis.INDIRECT,
        [clue],
        title=_UNRELIABLE,
        could_be=[Cause.NETWORK_PARTITION, Cause.PROCESS_STALL],
    )


def broken(facts: Facts) -> Iterator[Candidate]:
    """Yield each period in which connections to a member failed, though its log goes on."""
    failing = (
        link.complaints.saying(Problem.TIMEOUT, Problem.REFUSED) for link in facts.link_outages
    )
    more_than_a_lost_probe = (
        each for each in failing if each.of(Topic.LINK_DOWN) or each.span_s > 10
    )
    for burst in Observations.joined(more_than_a_lost_probe).bursts(RETRY_GAP_US):
        yield _failing_connections(facts, burst)


def _failing_connections(facts: Facts, burst: Observations) -> Candidate:
    slow = facts.slow.between(burst.first_us - PROBE_LAG_US, burst.last_us)
    members = common_members(facts, burst) or facts.subjects(burst)
    members = [member for member in members if slow.on(member.node)] or members  # the slow end
    own = slow.on(*(member.node for member in members))
    gets_through = len(own) >= 5 and own.failures < len(own) / 2  # behind a cut, requests fail
    text = "{writers} could not reach {peers}, whose log goes on: {words}"
    return Candidate(
        Cause.SLOW_NETWORK if gets_through else Cause.NETWORK_PARTITION,
        members,
        min(burst.first_us, own.first_us) if own else burst.first_us,
        burst.last_us,
        Basis.INDIRECT if len(members) == 1 else Basis.GUESS,  # either end can be at fault
        [wording.counted(facts, burst, text)],
        title=_UNRELIABLE if gets_through else "Peer connections of {members} fail",
        could_be=[Cause.NETWORK_PARTITION, Cause.SLOW_NETWORK, Cause.PROCESS_STALL],
        seen_on=facts.writers(burst),
        is_noticed_late=True,
    )


def all_at_once(facts: Facts) -> Iterator[Candidate]:
    """Yield a member that times out on every peer. It is likelier cut off than that all died."""
    silent = Observations.joined(o.complaints for o in facts.outages if o.ending == Ending.SILENT)
    for burst in silent.bursts(RETRY_GAP_US):
        writers, peers = facts.writers(burst), facts.subjects(burst)
        others = facts.membership.members_at(burst.first_us) - set(writers)
        if len(writers) == 1 and len(peers) > 1 and others <= set(peers):
            clue = Counted(
                burst,
                lambda s: (
                    "It timed out on all its peers: "
                    f"{wording.quoted(facts, (s.saying(Problem.TIMEOUT) or s).first_row)}"
                ),
            )
            yield Candidate(
                Cause.NETWORK_PARTITION,
                writers,
                *span_of(burst),
                Basis.GUESS,
                [clue],
                title="{members} can't reach any peer",
                could_be=[Cause.QUORUM_LOSS, Cause.PEER_UNREACHABLE, Cause.SLOW_NETWORK],
                would_decide=wording.add_logs(facts),
                is_noticed_late=True,
            )
