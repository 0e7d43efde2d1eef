"""Members that came back with no data, and serve as if nothing had happened."""

from collections.abc import Iterator

from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.foundings import Founding
from etcdtui.analysis.cluster.quorum import QuorumLoss
from etcdtui.diagnosis.actions import Action
from etcdtui.diagnosis.candidate import Basis, Candidate, stated
from etcdtui.diagnosis.causes import Cause
from etcdtui.units import FOREVER_US


def failed_joins(facts: Facts, loss: QuorumLoss) -> list[Founding]:
    """Return the foundings, since undone, of new members for which the quorum was waiting."""
    return [
        each
        for each in facts.foundings
        if each.left_us < FOREVER_US
        and loss.start_us <= each.start.time_us <= loss.end_us
        and any(seat.member is each.member for seat in loss.newcomers)
    ]


def came_back_empty(facts: Facts) -> Iterator[Candidate]:
    """Yield the members that had data, and then founded an empty cluster."""
    told = [each for loss in facts.quorum_losses for each in failed_joins(facts, loss)]
    for founding in (each for each in facts.foundings if each not in told):
        member, start = founding.member, founding.start
        is_alone = len(facts.roster.members) == 1
        has_left = founding.left_us < FOREVER_US
        # After a later restart it may run on its old data, put back by hand. The log can't say.
        is_unchanged = start is member.starts[-1]
        now = f"{member.described} started with no data, and served an empty cluster"
        before = f"{member.described} was a member with data before that"
        yield Candidate(
            Cause.DATA_DAMAGED if is_alone else Cause.MEMBERSHIP_MISMATCH,
            [member],
            start.time_us,
            founding.left_us if has_left else facts.end_us,
            Basis.DIRECT,
            [stated(now, [start.row]), stated(before, [founding.earlier_row])],
            title="{members} came back empty: its keys are gone"
            if is_alone
            else "{members} came back empty, and founded a cluster of its own",
            action=Action.RESTORE_LOST_DATA if is_alone else Action.REJOIN,
            repeat_key="empty",
            is_over=has_left or (False if is_unchanged else None),
            needs_proof=True,
        )
