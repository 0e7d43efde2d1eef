"""Members that joined or left. No fault, unless one that was removed is started again."""

from collections.abc import Iterator

from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.members import Member, names
from etcdtui.analysis.cluster.runs import Ending
from etcdtui.diagnosis import wording
from etcdtui.diagnosis.actions import Action
from etcdtui.diagnosis.candidate import Basis, Candidate, span_of, stated
from etcdtui.diagnosis.causes import Cause
from etcdtui.parsing.catalogue import Topic
from etcdtui.units import FOREVER_US, SECOND_US

_AT_ONCE_US = 2 * SECOND_US


def _change(member: Member, time_us: int, row: int, what: str, detail: str = "") -> Candidate:
    return Candidate(
        Cause.MEMBERSHIP_CHANGE,
        [member],
        time_us,
        time_us,
        Basis.DIRECT,
        [stated(f"{member.described} was {what} the cluster{detail}", [row])],
        title=f"{{members}} was {what} the cluster",
        repeat_key=what,
        is_over=True,
    )


def changes(facts: Facts) -> Iterator[Candidate]:
    """Yield a note for each member that was added or removed."""
    removed = set()
    for seat in facts.membership.seats:
        if seat.added_row is not None:
            role = " as a learner" if seat.votes_from_us != seat.added_us else ""
            waiting = ", and has not been promoted" if seat.votes_from_us == FOREVER_US else ""
            yield _change(seat.member, seat.added_us, seat.added_row, "added to", role + waiting)
        if seat.removed_row is not None:
            removed.add(seat.member)
            yield _change(seat.member, seat.removed_us, seat.removed_row, "removed from")
    for outage in facts.outages:  # it can hear of its removal from a peer, without applying it
        is_new = outage.ending == Ending.REMOVED and outage.member not in removed
        if is_new and outage.runs[0].has_served:
            yield _change(outage.member, outage.start_us, outage.first_row, "removed from")


def refused_by_some(facts: Facts) -> Iterator[Candidate]:
    """Yield changes that some members refused and others applied, so that their lists differ."""
    for refused in facts.seen(Topic.CHANGE_REFUSED).bursts(_AT_ONCE_US):
        made = facts.seen(Topic.MEMBER_ADDED, Topic.MEMBER_REMOVED, Topic.PROMOTED)
        applied = made.around(refused, _AT_ONCE_US, _AT_ONCE_US)
        members = facts.writers(refused)
        if applied and not set(members) & set(others := facts.writers(applied)):
            text = (
                f"{names(members)} refused a change of members that {names(others)} applied: "
                f"{wording.quoted(facts, refused.first_row)}"
            )
            yield Candidate(
                Cause.MEMBERSHIP_MISMATCH,
                members,
                *span_of(refused),
                Basis.DIRECT,
                [stated(text, [refused.first_row, applied.first_row])],
                title="{members} has a different member list from the rest",
                action=Action.COMPARE_MEMBER_LISTS,
                repeat_key="refused",
                needs_proof=True,
                is_condition=True,
            )


def removed_but_started(facts: Facts) -> Iterator[Candidate]:
    """Yield the members that were started again after their removal.

    A member that is removed properly says so once, after it has served. That run doesn't count.
    """
    for outage in facts.outages:
        member = outage.member
        runs = [run for run in outage.runs if run.ending == Ending.REMOVED]
        if runs and (
            runs[0].has_served or facts.membership.was_seen_removed(member, runs[0].end_us)
        ):
            runs = runs[1:]
        if not runs:
            continue
        end_us = runs[0].end_us
        error = facts.seen(Topic.NONE).between(end_us - SECOND_US, end_us).on(member.node)
        said = (row for row in error["row"].tolist() if "removed" in wording.quoted(facts, row))
        row = next(said, runs[0].end_row)
        text = (
            f"{member.described} was started {wording.times(len(runs))} with the data of a member "
            f"that the cluster has removed: {wording.quoted(facts, row)}"
        )
        yield Candidate(
            Cause.MEMBERSHIP_MISMATCH,
            [member],
            outage.start_us,
            outage.end_us,
            Basis.DIRECT,
            [stated(text, [row, *(run.end_row for run in runs[:3])])],
            title="{members} was removed from the cluster, and can't rejoin as it is",
            is_over=outage.has_returned,
        )
