"""When a member was not running: from its own log where we have it, and from its peers'."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from etcdtui.analysis.cluster.coverage import Coverage
from etcdtui.analysis.cluster.errors import Problem
from etcdtui.analysis.cluster.links import (
    COMPLAINTS,
    PROBE_LAG_US,
    LinkOutage,
    link_outages,
    without_stale_probes,
)
from etcdtui.analysis.cluster.members import Member, Roster
from etcdtui.analysis.cluster.membership import Membership
from etcdtui.analysis.cluster.observations import Observations, Seen, is_during
from etcdtui.analysis.cluster.runs import Ending, Run
from etcdtui.index.storage.columns import Mask
from etcdtui.parsing.catalogue import Topic
from etcdtui.units import FOREVER_US, MINUTE_US, SECOND_US

_NOTICE_US = 2 * SECOND_US  # peers notice a closed connection at once, by their own clocks
_TIMEOUT_LAG_US = 10 * SECOND_US  # and a dead host 5 to 14 s late
_FIRST_PROBE_US = 7 * SECOND_US  # a member probes its peers 5 s after its start
_QUICKEST_RESTART_US = SECOND_US // 2
# Errors that only a running etcd can cause, and those that a stopped one would.
_ANSWERS = (Problem.OUR_CERT, Problem.THEIR_CERT, Problem.WRONG_CLUSTER)
_NO_ANSWERS = (Problem.BROKEN, Problem.CLOSED, Problem.REFUSED, Problem.TIMEOUT)


@dataclass(eq=False)
class Outage:
    member: Member
    start_us: int
    end_us: int  # when it was back, or else where the cluster's logs end
    ending: Ending  # of the run before it
    has_returned: bool
    complaints: Observations  # its peers'
    runs: list[Run] = field(default_factory=list)  # the one that ended, then each failed start
    next_run: Run | None = None

    @property
    def crashes(self) -> list[Run]:
        return [run for run in self.runs if run.ending == Ending.CRASHED]

    @property
    def is_start_known(self) -> bool:
        """Whether we know when it began. A log that just breaks off doesn't say."""
        return self.ending != Ending.VANISHED or bool(self.complaints)

    @property
    def first_row(self) -> int:
        return self.runs[0].end_row if self.runs else self.complaints.first_row


def _ending_seen_by_peers(complaints: Observations) -> Ending:
    """Return how a process ended: a kill breaks its connections, and a stop closes them."""
    first = complaints.between(0, complaints.first_us + _NOTICE_US).of(Topic.LINK_DOWN)
    if closed := first.saying(Problem.CLOSED, Problem.BROKEN):
        return Ending.STOPPED if closed["problem"][0] == Problem.CLOSED else Ending.VANISHED
    return Ending.NEVER_SEEN if complaints.saying(Problem.REFUSED) else Ending.SILENT


@dataclass(frozen=True)
class OutageFinder:
    roster: Roster
    membership: Membership
    coverage: Mapping[int, Coverage]
    runs: Mapping[Member, list[Run]]
    seen: Seen
    end_us: int

    def find(self) -> tuple[list[Outage], list[LinkOutage]]:
        """Return the outages of members, and those of links to members that were running."""
        outages: list[Outage] = []
        links: list[LinkOutage] = []
        complaints = self._complaints_of_running_members()
        for member in self.roster.members:
            about_it = complaints.about(*member.ids)
            ups_us = self.seen(Topic.LINK_UP).about(*member.ids)["time_us"]
            own = self._from_its_log(member, about_it)
            rest = _outside(without_stale_probes(about_it, ups_us), own) if about_it else about_it
            from_peers: list[Outage] = []
            for link in link_outages(member, rest, ups_us):
                if self._is_expected(link):
                    continue
                has_answered = link.complaints.saying(*_ANSWERS)
                was_up = has_answered or self._was_logging(member, link.start_us)
                if was_up or self._others_kept_it(link):
                    links.append(link)
                elif link.complaints.saying(*_NO_ANSWERS):
                    self._add_from_peers(from_peers, link)
            while own and from_peers and self._is_one_outage(from_peers[-1], own[0]):
                earlier = from_peers.pop()
                own[0].start_us, own[0].ending = earlier.start_us, earlier.ending
                own[0].complaints = earlier.complaints + own[0].complaints
            outages += own + from_peers
        outages.sort(key=lambda outage: outage.start_us)
        return outages, sorted(links, key=lambda link: link.start_us)

    def _complaints_of_running_members(self) -> Observations:
        """Return the complaints, except those of a stopping member, which loses every link."""
        complaints = self.seen(*COMPLAINTS)
        stopping = np.zeros(len(complaints), bool)
        for member, runs in self.runs.items() if complaints else ():
            next_starts_us = [*(run.start_us for run in runs[1:]), FOREVER_US]
            spans = [
                (run.end_us - SECOND_US, min(run.last_word_us + SECOND_US, next_start_us))
                for run, next_start_us in zip(runs, next_starts_us, strict=False)
                if run.ending in (Ending.STOPPED, Ending.REMOVED)
            ]
            is_its_own = complaints["node"] == member.node
            stopping |= is_its_own & is_during(complaints["time_us"], spans)
        return complaints.where(~stopping)

    def _from_its_log(self, member: Member, about_it: Observations) -> list[Outage]:
        outages: list[Outage] = []
        runs = self.runs.get(member, [])
        for run, next_run in zip(runs, [*runs[1:], None], strict=False):
            if run.ending == Ending.NONE:
                continue
            if not (outages and run.failed_to_start):
                never_ran = run.start and run.failed_to_start
                start_us = run.start_us if never_ran else run.end_us
                outages.append(Outage(member, start_us, 0, run.ending, False, about_it))
            outage = outages[-1]
            outage.runs.append(run)
            outage.next_run, outage.has_returned = next_run, next_run is not None
            outage.end_us = next_run.start_us if next_run else max(self.end_us, run.end_us)
        last = outages[-1] if outages else None
        if last and (not last.next_run or self._ends_as_it_starts(last, about_it)):
            # The rest of its log may be missing: then only its peers can show that it came back.
            since_us = last.next_run.start_us if last.next_run else last.runs[-1].silent_from_us
            back_us = self._connected_us(member, since_us, FOREVER_US)
            last.end_us, last.has_returned = back_us or max(self.end_us, last.end_us), bool(back_us)
        for outage, following in zip(outages, [*outages[1:], None], strict=False):
            until_us = following.start_us - SECOND_US if following else FOREVER_US
            until_us = min(until_us, outage.end_us + PROBE_LAG_US)
            outage.complaints = about_it.between(outage.start_us - _NOTICE_US, until_us)
            if outage.ending == Ending.VANISHED:
                outage.start_us = max(outage.start_us, self._noticed_us(outage, outage.start_us))
        return outages

    def _ends_as_it_starts(self, outage: Outage, about_it: Observations) -> bool:
        """Return whether the log ends in a start that nothing shows to have worked.

        After a crash, or while its peers are still refused, that start is no proof of a return.
        """
        if not (run := outage.next_run) or run.has_served:
            return False
        last_us = self.coverage[run.member.node or 0].last_us
        refusals = about_it.between(last_us + _NOTICE_US, FOREVER_US).saying(Problem.REFUSED)
        return last_us - run.start_us < _NOTICE_US and bool(outage.crashes or refusals)

    def _connected_us(self, member: Member, since_us: int, until_us: int) -> int | None:
        """Return when a peer first made a lasting connection. A failing start makes brief ones."""
        ups = self.seen(Topic.LINK_UP).between(since_us + 1, until_us - 1).about(*member.ids)
        breaks = self.seen(Topic.LINK_DOWN).between(since_us, FOREVER_US).about(*member.ids)
        lasting_us = (t for t in ups["time_us"].tolist() if not breaks.between(t, t + _NOTICE_US))
        return next(lasting_us, None)

    def _is_one_outage(self, seen: Outage, own: Outage) -> bool:
        """Return whether the peers saw the beginning of the outage that its own log starts in."""
        begins_failing = own.runs[0] is self.runs[own.member][0] and own.runs[0].failed_to_start
        came_back = self._connected_us(own.member, seen.start_us, own.start_us)
        return begins_failing and seen.start_us < own.start_us and not came_back

    def _noticed_us(self, outage: Outage, since_us: int) -> int:
        """Return when its peers first missed a member. Its last record can be hours earlier."""
        missed = self.seen(Topic.LOST_LEADER).between(since_us - SECOND_US, outage.end_us)
        missed = missed.about(*outage.member.ids)
        complaints = outage.complaints
        noticed_us = [each.first_us for each in (missed, complaints) if each]
        has_timed_out = complaints and complaints["problem"][0] == Problem.TIMEOUT
        if outage.runs and has_timed_out and not missed:
            noticed_us.append(complaints.first_us - _TIMEOUT_LAG_US)
        return min([*noticed_us, outage.end_us]) if noticed_us else outage.start_us

    def _add_from_peers(self, outages: list[Outage], link: LinkOutage) -> None:
        complaints, last = link.complaints, outages[-1] if outages else None
        broke = complaints.of(Topic.LINK_DOWN)["problem"].any()
        is_echo = not broke or complaints.span_s < 1  # a probe or an old connection, reported late
        if last and is_echo and link.start_us <= last.end_us + PROBE_LAG_US:
            return
        ending = _ending_seen_by_peers(complaints)
        is_too_brief = link.is_restored and link.end_us - link.start_us < _QUICKEST_RESTART_US
        if is_too_brief and ending != Ending.SILENT:
            return
        outage = Outage(
            link.member, link.start_us, link.end_us, ending, link.is_restored, complaints
        )
        if ending == Ending.SILENT:
            outage.start_us = self._noticed_us(outage, link.start_us - PROBE_LAG_US)
        if not link.is_restored and self.end_us - link.end_us < MINUTE_US:
            outage.end_us = self.end_us
        # Complaints that stop, while the logs go on, mean that it came back or was taken out.
        outage.has_returned = link.is_restored or outage.end_us < self.end_us
        outages.append(outage)

    def _is_expected(self, link: LinkOutage) -> bool:
        """Return whether the member was unreachable only for being removed, new or booting."""
        if self.membership.is_removed(link.member, link.start_us + _NOTICE_US):
            return True
        firsts = (member.starts[0] for member in self.roster.logged if member.starts)
        is_forming = any(
            not start.is_restart and -MINUTE_US < link.start_us - start.time_us < _FIRST_PROBE_US
            for start in firsts
        )
        # After a power cut, some hosts boot later than others.
        callers = (self.roster.on_node(node) for node in link.complaints.per_node())
        starts = [member.start_before(link.start_us) for member in callers]
        is_forming |= not link.complaints.of(Topic.LINK_DOWN) and all(
            start and link.start_us - start.time_us < _FIRST_PROBE_US for start in starts
        )
        is_joining = any(
            seat.member is link.member and abs(link.start_us - seat.added_us) < PROBE_LAG_US
            for seat in self.membership.seats
        )
        came_soon = link.is_restored and link.end_us - link.start_us < 2 * MINUTE_US
        broke = link.complaints.of(Topic.LINK_DOWN).saying(Problem.BROKEN)
        # One that joins by a snapshot resets its links, and its own log shows that it ran on.
        has_died = broke and not self._was_logging(link.member, broke.first_us)
        return (is_forming or is_joining) and came_soon and not has_died

    def _others_kept_it(self, link: LinkOutage) -> bool:
        """Return whether a running peer kept its link, which shows that the process didn't end."""
        complaints, time_us = link.complaints, link.start_us
        if _ending_seen_by_peers(complaints) not in (Ending.STOPPED, Ending.VANISHED):
            return False
        complainers = complaints.per_node()
        for witness in self.roster.logged:
            if witness is link.member or witness.node in complainers or witness.is_unattributed:
                continue
            runs = self.runs[witness]
            latest = bisect_right(runs, time_us - _TIMEOUT_LAG_US, key=lambda run: run.start_us)
            was_up = latest and runs[latest - 1].end_us > time_us + _NOTICE_US
            if was_up and self._was_logging(witness, time_us):
                return True
        return False

    def _was_logging(self, member: Member, time_us: int) -> bool:
        if member.node is None:
            return False
        coverage, runs = self.coverage[member.node], self.runs[member]
        # A log whose head is cut off shows a running member too, if it begins soon after.
        is_cut = bool(runs) and not runs[0].start and 0 < coverage.first_us - time_us < MINUTE_US
        return is_cut or coverage.covers(time_us, time_us + _NOTICE_US)


def _outside(complaints: Observations, outages: list[Outage]) -> Observations:
    """Return the complaints that these outages don't account for."""
    times_us = complaints["time_us"]

    def during(lag_us: int) -> Mask:
        return is_during(times_us, [(o.start_us - _NOTICE_US, o.end_us + lag_us) for o in outages])

    is_break = (complaints["topic"] == Topic.LINK_DOWN) & (complaints["problem"] != Problem.NONE)
    return complaints.where(~np.where(is_break, during(_NOTICE_US), during(PROBE_LAG_US)))
