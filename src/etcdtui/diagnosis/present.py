"""Whether a fault is over, going by what the members say now. That is newer than any log."""

from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.members import Member
from etcdtui.diagnosis.candidate import Candidate
from etcdtui.diagnosis.causes import CAUSES, Ends


def _has_a_leader_since(facts: Facts, member: Member, time_us: int) -> bool:
    state = facts.states[member]
    said = state.answer_on("has_leader")
    is_news = said and said.status.time_us > time_us
    return bool(is_news and state.is_running and state.has_leader)


def is_over_by_now(facts: Facts, root: Candidate) -> bool:
    """Return whether a status shows that a fault has ended, though the logs don't."""
    ends = CAUSES[root.cause].ends
    if ends == Ends.WITH_A_LEADER:
        return any(_has_a_leader_since(facts, m, root.start_us) for m in facts.roster.members)
    if ends != Ends.WHEN_THEY_SERVE or not root.members:
        return False
    if root.is_condition or root.is_from_warnings:
        return False
    # If the logs say that it goes on in a running member, that member's serving proves nothing.
    down = {outage.member for outage in facts.down_at_end}
    could_end = root.is_over is None or set(root.members) <= down
    return could_end and all(_has_a_leader_since(facts, m, root.start_us) for m in root.members)
