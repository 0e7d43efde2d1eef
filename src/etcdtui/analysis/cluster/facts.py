"""All that is known of one cluster, gathered. Each is worked out from its own members' logs."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from etcdtui.analysis.cluster.coverage import (
    Coverage,
    find_coverage,
    members_rows,
    ordered_times_us,
)
from etcdtui.analysis.cluster.foundings import find_foundings
from etcdtui.analysis.cluster.grouping import find_rosters
from etcdtui.analysis.cluster.leadership import Leadership
from etcdtui.analysis.cluster.members import Member, Roster
from etcdtui.analysis.cluster.membership import find_membership, majority_of
from etcdtui.analysis.cluster.observations import NOTHING_SEEN, Observations, Seen
from etcdtui.analysis.cluster.outages import Outage, OutageFinder
from etcdtui.analysis.cluster.quorum import QuorumFinder, QuorumLoss
from etcdtui.analysis.cluster.runs import find_runs
from etcdtui.analysis.cluster.state import MemberState, last_word_on_alarms, state_of
from etcdtui.analysis.cluster.statuses import StatusAt, tie_to_members
from etcdtui.analysis.config.starts import Start
from etcdtui.analysis.metrics import MemberMetrics, tied_to_members
from etcdtui.analysis.requests.slow import SlowRequests
from etcdtui.analysis.scope import Scope
from etcdtui.index.loading.window import MARGIN_US
from etcdtui.index.storage.columns import Column
from etcdtui.parsing.block import FILE_TIME
from etcdtui.parsing.catalogue import WITNESS, Topic


class Facts:
    def __init__(
        self,
        roster: Roster,
        coverage: Mapping[int, Coverage],
        seen: Seen,
        witnessed: Seen,
        metrics: Sequence[MemberMetrics],
        statuses: Sequence[StatusAt],
        slow: SlowRequests,
        scope: Scope,
    ) -> None:
        self.roster, self.coverage, self.seen, self.slow = roster, coverage, seen, slow
        self.records = slow.requests.records
        self.scope = scope
        self.witnessed = witnessed  # what other programs said
        self.statuses = [each for each in statuses if each.status.time_us <= scope.window.until_us]
        self.metrics = tied_to_members(metrics, roster)
        deaths = self.dated(witnessed(Topic.OOM_KILL, Topic.UNIT_TIMED_OUT, Topic.UNIT_EXITED))
        ends_us = [coverage[node].last_us for node in roster.nodes]
        last_us = max(ends_us or [each.status.time_us for each in statuses], default=0)
        self.end_us = min(last_us, scope.window.until_us)  # of the time in question
        self.membership = membership = find_membership(roster, seen, self.statuses, self.end_us)
        self.runs = {
            member: find_runs(self.records, member, coverage[node], seen, deaths)
            for member, node in zip(roster.logged, roster.nodes, strict=True)
        }
        self.foundings = find_foundings(roster, self.runs, seen)
        self.outages, self.link_outages = OutageFinder(
            roster, membership, coverage, self.runs, seen, last_us
        ).find()
        self.leadership = Leadership(roster, membership, seen)
        self.quorum_losses = QuorumFinder(
            roster, membership, coverage, self.leadership, seen, last_us
        ).find(self.outages)

    @property
    def is_in_scope(self) -> bool:
        nodes: Sequence[int | None] = self.roster.nodes
        return any(map(self.scope.has, nodes or [None]))

    @cached_property
    def states(self) -> dict[Member, MemberState]:
        """Each member's last known state."""
        return {member: state_of(self, member) for member in self.roster.members}

    @cached_property
    def alarms(self) -> StatusAt | None:
        """The newest word on the cluster's alarms: a list of them, which may be empty."""
        return last_word_on_alarms(self)

    @property
    def has_alarms_from_members(self) -> bool:
        return any(each.status.alarms is not None for each in self.statuses)

    @cached_property
    def comparable_hashes(self) -> list[StatusAt]:
        """Each member's latest saved hash, if they are all of the same two revisions."""
        hashed = [s for state in self.states.values() if (s := state.last_word_on("data_hash"))]
        revisions = {(each.status.revision, each.status.compact_revision) for each in hashed}
        are_of_one_revision = len(revisions) == 1 and None not in min(revisions)
        return hashed if len(hashed) > 1 and are_of_one_revision else []

    @cached_property
    def unasked(self) -> list[Member]:
        """The members that we failed to ask, for a reason that says nothing of them."""
        return [member for member, state in self.states.items() if state.why_unasked]

    @cached_property
    def serving_voters(self) -> list[Member]:
        """The voters that are not known to be down, without a leader, or in another cluster."""
        voters = self.roster.in_order(self.membership.voters_at(self.end_us))
        missing = self.quorum_loss_at_end.members if self.quorum_loss_at_end else []
        return [
            member
            for member in voters
            if False not in (self.states[member].is_running, self.states[member].has_leader)
            and not self.is_in_another_cluster(member, self.end_us)
            and (member not in missing or self.states[member].is_asked("is_running"))
        ]

    @cached_property
    def has_quorum(self) -> bool | None:
        """Whether the cluster can commit, by the newest word. None if nothing shows it."""
        states, serving = self.states, self.serving_voters
        led = [member for member in serving if states[member].has_leader]
        if any(states[member].is_asked("has_leader") for member in led):
            return True
        voters = self.membership.voters_at(self.end_us)
        is_missed = any(s.has_leader is False and s.is_asked("has_leader") for s in states.values())
        is_short = len(serving) < majority_of(len(voters))
        if self.quorum_loss_at_end or (is_short and (self.roster.is_complete or is_missed)):
            return False
        return bool(led) or None

    @cached_property
    def leader(self) -> Member | None:
        """The member that leads, by the newest word."""
        said = (each.last_word_on("is_leader") for each in self.states.values() if each.is_leader)
        claims = [(each.status.time_us, each.member) for each in said if each]
        for status in (each.status for each in self.statuses if each.status.leader_id):
            claims.append((status.time_us, self.roster.with_id(int(status.leader_id, 16))))
        return max(claims, key=lambda claim: claim[0], default=(0, None))[1]

    @property
    def word_for_voters(self) -> str:
        """Operators say “members”, unless some of those are learners."""
        return "voters" if any(state.is_learner for state in self.states.values()) else "members"

    def role_of(self, member: Member) -> str:
        """Return `leader`, `follower`, `learner`, `down` or `removed`, or "" if none is known."""
        state = self.states[member]
        if self.membership.is_removed(member, self.end_us):
            return "removed"
        if state.is_running is False:
            return "down"
        if state.is_learner:
            return "learner"
        if member not in self.serving_voters or self.has_quorum is False or member.is_unattributed:
            return ""
        if member is self.leader:
            return "leader"
        is_led = self.leader or (state.has_leader and state.is_leader is False)
        return "follower" if is_led and state.is_running else ""

    @cached_property
    def unlogged(self) -> list[Member]:
        """The members whose logs we lack."""
        present = self.membership.members_at(self.end_us)
        return [member for member in self.roster.in_order(present) if member.node is None]

    @cached_property
    def down_at_end(self) -> list[Outage]:
        return [
            outage
            for outage in self.outages
            if outage.start_us <= self.end_us
            and (not outage.has_returned or self.end_us < outage.end_us)
        ]

    @cached_property
    def quorum_loss_at_end(self) -> QuorumLoss | None:
        begun = [loss for loss in self.quorum_losses if loss.start_us <= self.end_us][-1:]
        return next((s for s in begun if not s.is_restored or self.end_us < s.end_us), None)

    def dated(self, found: Observations) -> Observations:
        """Return these observations without the lines that state no time, such as dmesg's."""
        return found.where(self.records.flags[found["row"]] & FILE_TIME == 0) if found else found

    def is_in_another_cluster(self, member: Member, time_us: int) -> bool:
        start = member.start_before(time_us)
        own_ids = ("", self.roster.cluster_id)
        return bool(start and (start.is_apart or start.cluster_id not in own_ids))

    def may_have_logged(self, member: Member, time_us: int) -> bool:
        """Return whether a member's log covers this time or ends before it: etcd is often quiet."""
        log = None if member.node is None else self.coverage[member.node]
        return log is not None and (time_us >= log.last_us or log.covers(time_us, time_us))

    def writers(self, found: Observations | SlowRequests) -> list[Member]:
        return self.roster.in_order(map(self.roster.on_node, found.per_node()))

    def subjects(self, found: Observations) -> list[Member]:
        return self.roster.in_order(map(self.roster.with_id, np.unique(found["peer"]).tolist()))

    def db_sizes(self, member: Member) -> Observations:
        sized = self.seen(Topic.COMPACTION, Topic.DEFRAG_START, Topic.DEFRAG_END).on(member.node)
        return sized.where(sized["db_bytes"] > 0)


def find_clusters(
    tables: Mapping[Topic, Column],
    starts: Sequence[Start],
    slow: SlowRequests,
    metrics: Sequence[MemberMetrics],
    statuses: Sequence[StatusAt],
    scope: Scope,
) -> list[Facts]:
    """Return the facts of each cluster. `tables` come from `read_observations`."""
    records, window = slow.requests.records, scope.window
    wanted = members_rows(records, window)
    times_us = ordered_times_us(records)
    is_placed = np.array([stream.is_placed for stream in records.streams], bool)
    is_status = np.array([stream.file.log.is_status for stream in records.streams], bool)
    by_topic: dict[Topic, Observations] = {}
    by_witnesses: dict[Topic, Observations] = {}
    for topic, table in tables.items():
        rows = table["row"]
        keep = wanted[rows]
        if topic in WITNESS:
            keep = window.needs(times_us[rows], np.full(len(rows), topic))
            keep &= ~is_status[records.stream[rows]]  # which may quote an error
            if topic != Topic.API_ERROR:  # of those, any host's will do
                keep &= is_placed[records.stream[rows]]
        if len(rows := rows[keep]):
            nodes = records.node_of(rows)
            found = Observations.from_table(topic, table[keep], times_us[rows], nodes)
            (by_witnesses if topic in WITNESS else by_topic)[topic] = found
    seen, witnessed = Seen(by_topic), Seen(by_witnesses)
    coverage = find_coverage(records, wanted, times_us)
    rosters = find_rosters(records, starts, coverage, seen)
    tied = tie_to_members(statuses, rosters, records, seen)

    cluster_of_node = np.full(len(records.nodes), -1)
    for number, roster in enumerate(rosters):
        cluster_of_node[roster.nodes] = number
    seen_by_cluster = seen.split(cluster_of_node)
    witnessed_by_cluster = witnessed.split(cluster_of_node)
    slow = slow.between(window.since_us - MARGIN_US // 2, window.until_us + MARGIN_US // 2)
    slow_by_cluster = slow.split(cluster_of_node)
    return [
        Facts(
            roster,
            coverage,
            seen_by_cluster.get(number, NOTHING_SEEN),
            witnessed_by_cluster.get(number, NOTHING_SEEN),
            metrics,
            tied.get(roster, []),
            slow_by_cluster.get(number, slow.where(slice(0))),
            scope,
        )
        for number, roster in enumerate(rosters)
    ]
