"""A running member keeps calling elections and no one follows: it can't hear the leader."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from etcdtui import units
from etcdtui.analysis.cluster.errors import Problem
from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.links import COMPLAINTS, PROBE_LAG_US
from etcdtui.analysis.cluster.members import Member, names
from etcdtui.analysis.cluster.observations import Observations
from etcdtui.diagnosis import wording
from etcdtui.diagnosis.candidate import Basis, Candidate, Clue, Counted, stated
from etcdtui.diagnosis.causes import Cause
from etcdtui.diagnosis.finding import Severity
from etcdtui.diagnosis.timing import EFFECTS_AFTER_US, REJOIN_US, ElectionTiming
from etcdtui.parsing.catalogue import Topic
from etcdtui.units import SECOND_US

CAMPAIGNS = 3  # fewer can be an ordinary election with a split vote
_NOTICED_US = 10 * SECOND_US  # by then a running peer has logged something about it


@dataclass(frozen=True)
class _Campaign:
    member: Member
    calls: Observations  # its own records, or without its log, its peers' refusals


def while_there_was_a_quorum(facts: Facts, found: Observations) -> Observations:
    """Leave out what was logged without a quorum, when campaigns fail whatever the network does."""
    spans = ((loss.start_us, loss.end_us + EFFECTS_AFTER_US) for loss in facts.quorum_losses)
    return found.outside(spans)


def keeps_finding_the_leader(facts: Facts, member: Member, calls: Observations) -> bool:
    followed = facts.seen(Topic.LEADER).between(calls.first_us, calls.last_us).on(member.node)
    turns = followed["time_us"].searchsorted(calls["time_us"]).tolist()
    return all(a != b for a, b in zip(turns, turns[CAMPAIGNS - 1 :], strict=False))


def _is_waiting_to_form(facts: Facts, member: Member, calls: Observations) -> bool:
    """Return whether this is a new cluster's first member, which campaigns until another is up."""
    start = member.start_before(calls.first_us + SECOND_US)
    terms = facts.leadership.terms
    if not start or not terms or calls.first_us - start.time_us >= REJOIN_US:
        return False
    return calls.first_us <= terms[0].since_us < calls.last_us + EFFECTS_AFTER_US


def _vain_campaigns(facts: Facts, timing: ElectionTiming) -> Iterator[_Campaign]:
    calls = while_there_was_a_quorum(facts, facts.seen(Topic.CAMPAIGN))
    refusals = while_there_was_a_quorum(facts, facts.seen(Topic.VOTE_IGNORED))
    for member in facts.roster.members:
        tries = refusals.about(*member.ids) if member.node is None else calls.on(member.node)
        for burst in tries.bursts(timing.campaign_gap_us):
            if len(burst) < CAMPAIGNS or _is_waiting_to_form(facts, member, burst):
                continue
            is_lasting = burst.last_us - burst.first_us >= timing.split_vote_us
            if member.node is None:
                # Votes held up by a cut arrive in a clump. A restart's reach everyone, one by one.
                clumps = burst.on(int(burst["node"][0])).bursts(SECOND_US // 5)
                is_heard_by_one = len(burst.per_node()) == 1
                is_lasting = max(map(len, clumps)) > 1 or (is_lasting and is_heard_by_one)
            elif keeps_finding_the_leader(facts, member, burst):
                continue
            if is_lasting:
                yield _Campaign(member, burst)


def isolated_members(facts: Facts) -> Iterator[Candidate]:
    """Yield the members that kept calling elections in vain while the cluster had a quorum."""
    if not facts.seen(Topic.CAMPAIGN, Topic.VOTE_IGNORED):
        return
    timing = ElectionTiming.of(facts)
    together: list[list[_Campaign]] = []
    for campaign in sorted(_vain_campaigns(facts, timing), key=lambda each: each.calls.first_us):
        if not together or campaign.calls.first_us > together[-1][0].calls.last_us:
            together.append([])
        together[-1].append(campaign)
    yield from (_isolation(facts, campaigns, timing) for campaigns in together)


def _in_vain(campaign: _Campaign) -> Clue:
    name = campaign.member.described
    return Counted(
        campaign.calls,
        lambda s: f"{name} was running, and called {units.count(len(s), 'election')} that failed",
    )


def _isolation(facts: Facts, campaigns: list[_Campaign], timing: ElectionTiming) -> Candidate:
    member = campaigns[0].member
    members = facts.roster.in_order(c.member for c in campaigns)
    start_us, end_us = campaigns[0].calls.first_us, max(c.calls.last_us for c in campaigns)
    # It ends when the member follows a leader again, which can be well after packets flow.
    followed = facts.seen(Topic.LEADER).between(end_us, end_us + PROBE_LAG_US).on(member.node)
    end_us = followed.first_us if followed else end_us
    step_downs = facts.seen(Topic.STEPPED_DOWN).between(start_us - EFFECTS_AFTER_US, start_us)
    stepped_down = step_downs.on(member.node)
    start_us = stepped_down.first_us if stepped_down else start_us
    before_us = PROBE_LAG_US + REJOIN_US if member.node is None else EFFECTS_AFTER_US
    timeouts = facts.seen(*COMPLAINTS).between(start_us - before_us, end_us + EFFECTS_AFTER_US)
    timeouts = timeouts.saying(Problem.TIMEOUT)
    if member.node is None and (about_it := timeouts.about(*member.ids)):
        start_us = min(start_us, about_it.first_us)  # its requests for votes arrive only on healing

    leader = facts.leadership.leader_at(start_us - 2 * SECOND_US)
    # A member that has just started can take a while to reach its peers.
    start = member.start_before(start_us)
    is_rejoining = bool(start and end_us - start.time_us < REJOIN_US)
    is_plain = bool(timeouts) or end_us - start_us >= 2 * timing.split_vote_us
    candidate = Candidate(
        Cause.NETWORK_PARTITION,
        members,
        start_us,
        end_us,
        Basis.DIRECT if is_plain and not is_rejoining else Basis.INDIRECT,
        [
            *map(_in_vain, campaigns),
            wording.counted(facts, timeouts, "Connections to peers timed out {where}"),
        ],
        is_over=True if followed else None,
        is_noticed_late=member.node is None,
    )
    if one_link := _as_one_link(facts, candidate, campaigns[0], leader, timeouts):
        return one_link
    if member.node is None:
        return replace(candidate, basis=Basis.INDIRECT, could_be=[Cause.MEMBER_DOWN])
    others = [m for m in facts.membership.voters_at(start_us) if m not in members]
    ended = [
        m for m in facts.roster.in_order(others) if _log_ends_before(facts, m, start_us, end_us)
    ]
    if ended and len(ended) == len(others) and not followed:
        return _as_a_lost_quorum(facts, candidate, ended)
    outside = (m for m in facts.roster.logged if m not in members and m not in ended)
    if not any(facts.may_have_logged(m, start_us) for m in outside):
        return replace(  # no log from outside says that the others had a leader
            candidate,
            title="{members} can't reach a majority: it is cut off, or the others are down"
            if len(members) == 1
            else "{members} can't reach a majority: they are cut off, or the others are down",
            basis=Basis.GUESS,
            severity=Severity.CRITICAL,
            could_be=[Cause.QUORUM_LOSS],
            would_decide=wording.add_logs(facts) if facts.unlogged or len(members) == 1 else "",
        )
    if facts.unlogged and leader is not member:
        decide = f"{wording.add_logs(facts)}: only one link may be cut"
        return replace(candidate, basis=Basis.INDIRECT, would_decide=decide)
    return candidate


def _log_ends_before(facts: Facts, member: Member, start_us: int, end_us: int) -> bool:
    """Return whether its log has nothing of a campaign that it would have had to notice."""
    if member.node is None or end_us - start_us < _NOTICED_US:
        return False
    return facts.coverage[member.node].last_us < start_us + SECOND_US


def _as_a_lost_quorum(facts: Facts, cut: Candidate, ended: list[Member]) -> Candidate:
    """Blame the members whose logs end there, as they do at a power cut."""
    last_rows = [int(facts.coverage[m.node].rows[-1]) for m in ended if m.node is not None]
    logs, end = ("logs", "end") if ended[1:] else ("log", "ends")
    text = f"The {logs} of {names(ended)} {end} before that, without a shutdown"
    return replace(
        cut,
        cause=Cause.QUORUM_LOSS,
        members=ended,
        basis=Basis.INDIRECT,
        clues=[*cut.clues, stated(text, last_rows)],
        could_be=[Cause.NETWORK_PARTITION],
        would_decide=wording.add_logs(facts, ended),
        is_over=False if facts.end_us - cut.end_us < REJOIN_US else None,
    )


def _as_one_link(
    facts: Facts, cut: Candidate, campaign: _Campaign, leader: Member | None, timeouts: Observations
) -> Candidate | None:
    """Blame only the link to the leader, if a third member heard the campaign throughout."""
    member = campaign.member
    heard = facts.seen(Topic.VOTE_IGNORED).between(cut.start_us, cut.end_us).about(*member.ids)
    heard = heard.where(heard["node"] != (leader.node if leader else -1))
    if heard.span_s < max(3, campaign.calls.span_s / 2) or leader is member:
        return None
    if timeouts.on(*heard.per_node()).about(*member.ids):
        return None
    text = f"{names(facts.writers(heard))} heard both {member.described} and the leader throughout"
    return replace(
        cut,
        members=facts.roster.in_order([*cut.members, leader]),
        basis=cut.basis if leader else Basis.INDIRECT,
        clues=[*cut.clues, Counted(heard, lambda _: text)],
        title=f"Link cut between {member.described} and {leader.name if leader else 'the leader'}",
        repeat_key="one link",
    )
