"""Who was a member, and who voted, at any moment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from etcdtui.analysis.cluster.links import COMPLAINTS
from etcdtui.analysis.cluster.members import Member, Roster
from etcdtui.analysis.cluster.observations import Observations, Seen
from etcdtui.analysis.cluster.statuses import StatusAt
from etcdtui.index.storage.columns import Mask
from etcdtui.parsing.catalogue import Topic
from etcdtui.sources.status.member import From
from etcdtui.units import FOREVER_US, SECOND_US

_REPLAY_US = 10 * SECOND_US  # for a start that never says that it is ready
_CHANGES = (Topic.MEMBER, Topic.MEMBER_ADDED, Topic.MEMBER_REMOVED, Topic.PROMOTED, Topic.VOTERS)


@dataclass(frozen=True)
class Seat:
    """One id's time in the cluster. 0 is before the logs begin, and FOREVER_US never."""

    member: Member
    id: int
    added_us: int = 0
    votes_from_us: int = 0
    removed_us: int = FOREVER_US
    added_row: int | None = None
    removed_row: int | None = None


@dataclass(frozen=True)
class Membership:
    seats: list[Seat]

    def voters_at(self, time_us: int) -> set[Member]:
        return {s.member for s in self.seats if s.votes_from_us <= time_us < s.removed_us}

    def members_at(self, time_us: int) -> set[Member]:
        return {s.member for s in self.seats if s.added_us <= time_us < s.removed_us}

    def is_removed(self, member: Member, time_us: int) -> bool:
        own = [seat for seat in self.seats if seat.member is member and seat.added_us <= time_us]
        return bool(own) and all(seat.removed_us <= time_us for seat in own)

    def was_seen_removed(self, member: Member, time_us: int) -> bool:
        """Return whether a log shows the member being removed at about this time."""
        own = (s for s in self.seats if s.member is member and s.removed_row is not None)
        return any(abs(time_us - seat.removed_us) < _REPLAY_US for seat in own)


def majority_of(voters: int) -> int:
    return voters // 2 + 1


def _founding_in(changes: Observations, member: Member, seen: Seen) -> Observations:
    """Return the additions that come just before a cut log's first tries to reach its peers.

    A member that was really added is one of those that it then tries to reach.
    """
    added = changes.of(Topic.MEMBER_ADDED).on(member.node)
    dialled = seen(Topic.LINK_UP, *COMPLAINTS).on(member.node)
    if not added or not dialled or not 0 <= dialled.first_us - added.first_us < _REPLAY_US:
        return added.where(slice(0))
    first = added.between(0, added.first_us + SECOND_US)
    return first if not np.isin(first["peer"], dialled["peer"]).all() else first.where(slice(0))


def _is_replayed(changes: Observations, roster: Roster, seen: Seen) -> Mask:
    """Return which changes are old ones, which a start logs again before it is ready."""
    replayed = np.zeros(len(changes), bool)
    for member in roster.logged:
        began_us = np.array([-FOREVER_US, *(start.time_us for start in member.starts)])
        ready_us = np.append(seen(Topic.READY).on(member.node)["time_us"], FOREVER_US)
        ready_us = ready_us[np.searchsorted(ready_us, began_us)]
        is_its_own = ready_us < np.append(began_us[1:], FOREVER_US)
        until_us = np.where(is_its_own, ready_us + SECOND_US // 10, began_us + _REPLAY_US)
        # A log cut in mid-start has only the end of the replay.
        until_us[0] = ready_us[0] if is_its_own[0] else 0
        if not is_its_own[0] and (founded := _founding_in(changes, member, seen)):
            until_us[0] = founded.last_us
        run = np.searchsorted(began_us, changes["time_us"], "right") - 1
        replayed |= (changes["node"] == member.node) & (changes["time_us"] <= until_us[run])
    return replayed


def _seat(member: Member, identifier: int, seen: Seen, live: Observations) -> Seat:
    live = live.about(identifier)
    added, removed = live.of(Topic.MEMBER_ADDED), live.of(Topic.MEMBER_REMOVED)
    added_us = added.first_us if added else 0

    listed = [seen(topic).about(identifier) for topic in (Topic.VOTERS, Topic.MEMBER_ADDED)]
    votes_from_us = added_us
    if any(each["is_learner"].any() for each in listed):
        as_voter = listed[0].where(listed[0]["is_learner"] == 0)
        promotions = seen(Topic.PROMOTED, Topic.LEADER).about(identifier)
        votes_from_us = FOREVER_US
        if promoted := Observations.joined([as_voter, promotions]):
            votes_from_us = promoted.first_us if added or live.of(Topic.PROMOTED) else 0

    removed_us = removed.first_us if removed else FOREVER_US
    if not removed and (replayed := seen(Topic.MEMBER_REMOVED).about(identifier)):
        # It happened while no log of ours was being written.
        was_there = seen(Topic.LINK_UP).about(identifier).between(0, replayed.first_us)
        removed_us = replayed.first_us if was_there or member.node is not None else 0
    rows = (each.first_row if each else None for each in (added, removed))
    return Seat(member, identifier, added_us, votes_from_us, removed_us, *rows)


def _as_listed(seats: list[Seat], statuses: Sequence[StatusAt], end_us: int) -> list[Seat]:
    """Apply the newest member list to the seats that the logs haven't changed since."""
    rows = [each.status for each in statuses if each.status.source == From.MEMBER_LIST]
    if not rows:
        return seats
    listed_us = rows[-1].time_us
    listed = {int(s.member_id or "0", 16): s for s in rows if s.time_us == listed_us}
    corrected = []
    for seat in seats:
        is_older = max(seat.added_us, seat.votes_from_us % FOREVER_US) <= listed_us
        is_learner = listed[seat.id].is_learner if seat.id in listed else None
        if is_older and seat.removed_us == FOREVER_US and seat.id not in listed:
            seat = replace(seat, removed_us=min(listed_us, end_us))
        elif is_older and is_learner is not None:
            voted_us = FOREVER_US if is_learner else min(seat.votes_from_us, listed_us, end_us)
            seat = replace(seat, votes_from_us=voted_us)
        corrected.append(seat)
    return corrected


def find_membership(
    roster: Roster, seen: Seen, statuses: Sequence[StatusAt], end_us: int
) -> Membership:
    changes = seen(*_CHANGES)
    live = changes.where(~_is_replayed(changes, roster, seen)) if changes else changes
    seats = [_seat(member, each, seen, live) for member in roster.members for each in member.ids]
    # A log with no id is probably that of an id with no log, and then it has a seat already.
    anonymous = [m for m in roster.logged if not m.ids and not m.is_unattributed]
    unclaimed = sum(member.node is None for member in roster.members)
    if not roster.is_complete:
        endpoints = [m for m in roster.members if m.client_url and not m.ids and m.node is None]
        seats += [Seat(member, 0) for member in (*anonymous[unclaimed:], *endpoints)]
    return Membership(_as_listed(seats, statuses, end_us))
