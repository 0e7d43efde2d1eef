"""When too few voters were running for a majority."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from etcdtui.analysis.cluster.coverage import Coverage
from etcdtui.analysis.cluster.errors import Problem
from etcdtui.analysis.cluster.leadership import Leadership
from etcdtui.analysis.cluster.members import Member, Roster
from etcdtui.analysis.cluster.membership import Membership, Seat, majority_of
from etcdtui.analysis.cluster.observations import Observations, Seen
from etcdtui.analysis.cluster.outages import Outage
from etcdtui.analysis.cluster.runs import Ending
from etcdtui.parsing.catalogue import Topic
from etcdtui.units import FOREVER_US, MINUTE_US, SECOND_US

_SHORTEST_US = 2 * SECOND_US  # less is within an election timeout, and clocks differ
_NOTICED_US = 12 * SECOND_US  # by then a survivor has called an election


@dataclass(frozen=True)
class QuorumLoss:
    start_us: int  # when the deciding member went
    end_us: int
    is_restored: bool
    voters: int
    outages: list[Outage]
    newcomers: list[Seat]  # voters that were added and not yet running
    campaigns: Observations  # the survivors'

    @property
    def members(self) -> list[Member]:
        missing = [*(o.member for o in self.outages), *(seat.member for seat in self.newcomers)]
        return list(dict.fromkeys(missing))


def _stays_away(missing: Outage | Seat) -> bool:
    return isinstance(missing, Seat) or missing.end_us - missing.start_us > MINUTE_US


@dataclass(frozen=True)
class QuorumFinder:
    roster: Roster
    membership: Membership
    coverage: Mapping[int, Coverage]
    leadership: Leadership
    seen: Seen
    end_us: int

    def find(self, outages: Sequence[Outage]) -> list[QuorumLoss]:
        return [loss for loss in self._by_arithmetic(outages) if self._is_confirmed(loss)]

    def _running_from_us(self, seat: Seat) -> int:
        ups = self.seen(Topic.LINK_UP).about(seat.id).between(seat.added_us, FOREVER_US)
        starts = (start for start in seat.member.starts if not start.is_apart)
        starts_us = (start.time_us for start in starts if start.time_us >= seat.added_us)
        return ups.first_us if ups else next(starts_us, FOREVER_US)

    def _changes(self, outages: Sequence[Outage]) -> list[tuple[int, bool, Outage | Seat | None]]:
        """Return each moment at which the count may change, as (time, goes missing, who)."""
        changes: list[tuple[int, bool, Outage | Seat | None]] = []
        for outage in outages:
            back_us = max(outage.end_us, outage.start_us + 1) if outage.has_returned else FOREVER_US
            changes += [(outage.start_us, True, outage), (back_us, False, outage)]
        for seat in self.membership.seats:
            changes += [(t, False, None) for t in (seat.votes_from_us, seat.removed_us) if t]
            if seat.added_us and seat.votes_from_us == seat.added_us:
                running_us = max(self._running_from_us(seat), seat.added_us + 1)
                changes += [(seat.added_us, True, seat), (running_us, False, seat)]
        return sorted((c for c in changes if c[0] < FOREVER_US), key=lambda change: change[:2])

    def _by_arithmetic(self, outages: Sequence[Outage]) -> Iterator[QuorumLoss]:
        missing: dict[Outage | Seat, None] = {}
        involved: dict[Outage | Seat, None] = {}
        start_us = size = 0
        for time_us, goes, who in self._changes(outages):
            if who and goes:
                missing[who] = None
            elif who:
                del missing[who]
            voters = self.membership.voters_at(time_us)
            gone = [each for each in missing if each.member in voters]
            running = len(voters - {each.member for each in gone})
            if len(voters) > 1 and running < majority_of(len(voters)):
                start_us, size = (start_us, size) if involved else (time_us, len(voters))
                # A survivor that is restarted later, to try to fix it, did not cause the loss.
                is_early = time_us - start_us <= MINUTE_US
                involved |= {each: None for each in gone if is_early or _stays_away(each)}
            elif involved:
                yield self._loss(start_us, time_us, size, list(involved))
                involved = {}
        if involved:
            yield self._loss(start_us, FOREVER_US, size, list(involved))

    def _loss(self, start_us: int, end_us: int, size: int, gone: list[Outage | Seat]) -> QuorumLoss:
        campaigns = self.seen(Topic.CAMPAIGN, Topic.STEPPED_DOWN).between(start_us, end_us)
        outages = [each for each in gone if isinstance(each, Outage)]
        newcomers = [each for each in gone if isinstance(each, Seat)]
        is_restored = end_us < FOREVER_US
        end_us = end_us if is_restored else max(start_us, self.end_us)
        return QuorumLoss(start_us, end_us, is_restored, size, outages, newcomers, campaigns)

    def _is_confirmed(self, loss: QuorumLoss) -> bool:
        """Return whether the survivors' logs agree with a loss. We may have miscounted voters."""
        if loss.is_restored and loss.end_us - loss.start_us < _SHORTEST_US:
            return False
        if not loss.newcomers and all(o.ending == Ending.SILENT for o in loss.outages):
            return False  # from inside, being cut off from them looks the same
        inside = (loss.start_us + _NOTICED_US // 2, loss.end_us - _SHORTEST_US)
        terms = self.leadership.terms_between(*inside)
        starts = (term.leader.start_before(term.since_us) for term in terms)
        if any(not (start and start.is_apart) for start in starts):
            return False
        if loss.campaigns or self.seen(Topic.UNHEALTHY).between(loss.start_us, loss.end_us):
            return True
        survivors = self.membership.voters_at(loss.start_us) - set(loss.members)
        went_on_calmly = loss.end_us - loss.start_us > _NOTICED_US and any(
            self.coverage[member.node].covers(loss.start_us, loss.start_us + _NOTICED_US)
            for member in survivors
            if member.node is not None
        )
        # However many members there are, one that no peer answers is no majority.
        refusing = [o for o in loss.outages if o.complaints.saying(Problem.REFUSED)]
        all_refuse = len(survivors) <= 1 < len(refusing)
        return (self.roster.is_complete or all_refuse) and not went_on_calmly
