"""Too few voters were running for the rest to elect a leader."""

from collections.abc import Iterator

from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.membership import Seat, majority_of
from etcdtui.analysis.cluster.quorum import QuorumLoss
from etcdtui.analysis.cluster.runs import Ending
from etcdtui.diagnosis import wording
from etcdtui.diagnosis.candidate import Basis, Candidate, Clue, stated
from etcdtui.diagnosis.causes import Cause
from etcdtui.diagnosis.detectors.empty import failed_joins
from etcdtui.diagnosis.detectors.outages import accounts
from etcdtui.diagnosis.finding import Severity
from etcdtui.diagnosis.timing import PLANNED_STOP_US

_OUTAGES_CITED = 5


def losses(facts: Facts) -> Iterator[Candidate]:
    """Yield each loss of quorum, except a planned stop that left no one campaigning."""
    for loss in facts.quorum_losses:
        was_planned = all(o.ending == Ending.STOPPED and not o.crashes for o in loss.outages)
        # Stopping a whole cluster, or restarting one of two members, causes no long campaign.
        was_missed = loss.campaigns.span_s >= 5 and len(loss.members) < loss.voters
        if loss.newcomers or not was_planned or was_missed:
            yield _loss(facts, loss)


def _not_yet_running(seat: Seat) -> Clue:
    member = seat.member
    text = f"{member.name} ({member.peer_url}) was added with a vote before it was running"
    return stated(text, [seat.added_row or 0])


def _loss(facts: Facts, loss: QuorumLoss) -> Candidate:
    members = facts.roster.in_order(loss.members)
    known = "" if facts.roster.is_complete else " that the logs mention"
    needed = (
        f"It takes {majority_of(loss.voters)} of the {loss.voters} {facts.word_for_voters}{known}"
    )
    text = "{writers} could not get a majority. " + needed
    campaigns = wording.counted(facts, loss.campaigns, text)
    of_outages = (
        clue for outage in loss.outages[:_OUTAGES_CITED] for clue in accounts(facts, outage)
    )
    apart = (
        stated(
            f"{each.member.described} founded its own cluster instead of joining", [each.start.row]
        )
        for each in failed_joins(facts, loss)
    )
    unheard = [outage.member for outage in loss.outages if outage.ending == Ending.SILENT]
    # Joining a cluster of one always costs the quorum for a moment.
    is_brief = loss.is_restored and loss.end_us - loss.start_us < PLANNED_STOP_US
    slow = facts.slow.between(loss.start_us, loss.end_us)
    is_routine = is_brief and not loss.outages and slow.failures < 3
    is_sure = facts.roster.is_complete and not unheard
    return Candidate(
        Cause.QUORUM_LOSS,
        members,
        loss.start_us,
        loss.end_us,
        Basis.DIRECT if is_sure else Basis.INDIRECT,
        [*map(_not_yet_running, loss.newcomers), *apart, campaigns, *of_outages],
        title="No quorum until {members} starts" if not loss.outages else "",
        severity=Severity.INFO if is_routine else None,
        could_be=[Cause.NETWORK_PARTITION] if unheard else [],
        would_decide="" if is_sure else wording.add_logs(facts, unheard),
        is_over=loss.is_restored,
    )
