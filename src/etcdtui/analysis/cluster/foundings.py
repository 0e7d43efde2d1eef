"""Members that started with no data and founded a cluster, where there already was one."""

from collections.abc import Mapping
from dataclasses import dataclass

from etcdtui.analysis.cluster.members import Member, Roster
from etcdtui.analysis.cluster.observations import Seen
from etcdtui.analysis.cluster.runs import Run
from etcdtui.analysis.config.starts import Start
from etcdtui.parsing.catalogue import Topic
from etcdtui.units import FOREVER_US, SECOND_US

_SAME_FOUNDING_US = 5 * SECOND_US


@dataclass(frozen=True)
class Founding:
    member: Member
    start: Start
    earlier_row: int  # shows that it had data, or a cluster, before
    left_us: int  # when it next started on other data. FOREVER_US if it has not


def _is_founding_alone(start: Start) -> bool:
    """Return whether a start had no data, and listed only itself as a new cluster."""
    listed = start.settings.get("initial-cluster")
    is_alone = isinstance(listed, tuple) and len(listed) == 1
    is_joining = start.settings.get("initial-cluster-state") == "existing"
    return is_alone and not is_joining and not start.is_restart and bool(start.member_id)


def _earlier_sign(member: Member, start: Start, runs: list[Run], seen: Seen) -> int | None:
    """Return a row that shows that this member had data before that start."""
    before = (run for run in reversed(runs) if run.start_us < start.time_us)
    for run in before:
        if run.start and (run.start.is_restart or run.has_served):
            return run.start.row
        if not run.start and run.end_row >= 0:  # a log that begins in mid-life
            compacted = seen(Topic.COMPACTION).on(member.node).between(0, start.time_us)
            return compacted.first_row if compacted else None
    named = seen(Topic.MEMBER, Topic.MEMBER_ADDED).between(0, start.time_us - _SAME_FOUNDING_US)
    by_others = named.where(named["node"] != member.node).about(*member.ids)
    return int(by_others["row"][-1]) if by_others else None


def find_foundings(roster: Roster, runs: Mapping[Member, list[Run]], seen: Seen) -> list[Founding]:
    """Return the foundings that went on to serve, and set `is_apart` on their starts.

    Such a member has its old ids again, since etcd derives them from its URL. So nothing refuses
    it, and it answers every client with no keys.
    """
    foundings = []
    for member in roster.logged:
        for start in (run.start for run in runs[member] if run.start and run.has_served):
            if not _is_founding_alone(start):
                continue
            if (row := _earlier_sign(member, start, runs[member], seen)) is None:
                continue
            later = [each for each in member.starts if each.time_us > start.time_us]
            on_other_data = (
                each.time_us
                for each in later
                if each.member_id and (not each.is_restart or each.cluster_id != start.cluster_id)
            )
            left_us = next(on_other_data, FOREVER_US)
            foundings.append(Founding(member, start, row, left_us))
            for each in [start, *later] if roster.members[1:] else ():
                each.is_apart = each.time_us < left_us
    return foundings
