"""Find who is to blame where both ends of a link complain."""

from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.members import Member
from etcdtui.analysis.cluster.observations import Observations


def pairs_in(facts: Facts, complaints: Observations) -> set[frozenset[Member]]:
    return {
        frozenset((writer, peer))
        for writer in facts.writers(complaints)
        for peer in facts.subjects(complaints.on(writer.node))
        if peer is not writer
    }


def common_members(facts: Facts, complaints: Observations) -> list[Member]:
    """Return the members that are in every failing pair: both, if only one pair fails."""
    pairs = pairs_in(facts, complaints)
    return facts.roster.in_order(frozenset.intersection(*pairs)) if pairs else []
