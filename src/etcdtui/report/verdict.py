"""How things stand where the logs end, in a few sentences."""

from collections.abc import Iterator

from etcdtui import units
from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.members import Member, names
from etcdtui.analysis.cluster.membership import majority_of
from etcdtui.analysis.cluster.runs import Ending
from etcdtui.diagnosis.causes import OUTAGES, Cause
from etcdtui.parsing.gotime import MINUTE_US
from etcdtui.report.analyst import Report

_NAMED = 3
_EARLY_US = 10 * MINUTE_US  # Kubernetes has each member log a compaction every 5 minutes
_QUORUM_UNKNOWN = "The logs don't show whether there is a quorum."
_NOTES_OF_SLOWNESS = (Cause.SLOW_DISK, Cause.PROCESS_STALL, Cause.SLOW_NETWORK, Cause.UNEXPLAINED)


def _who_is_down(facts: Facts) -> Iterator[str]:
    for outage in facts.down_at_end:
        name = outage.member.described
        if (
            facts.membership.is_removed(outage.member, facts.end_us)
            or outage.ending == Ending.REMOVED
        ):
            continue
        if (
            outage.crashes
            and outage.runs[-1].failed_to_start
            and (outage.runs[1:] or outage.runs[0].start)
        ):
            yield f"{name} is down and can't start."
        elif not outage.is_start_known:
            yield f"{name} may be down."
        elif outage.ending in (Ending.SILENT, Ending.NEVER_SEEN):
            yield f"{name} doesn't answer."
        else:
            yield f"{name} is down."


def _quorum(facts: Facts) -> Iterator[str]:
    voters = facts.membership.voters_at(facts.end_us)
    running = voters - {outage.member for outage in facts.down_at_end}
    if strays := [
        m for m in facts.roster.in_order(running) if facts.is_in_another_cluster(m, facts.end_us)
    ]:
        running -= set(strays)
        yield f"{names(strays)} {'is' if len(strays) == 1 else 'are'} in another cluster."
    if loss := facts.quorum_loss_at_end:
        running -= set(loss.members)
    count = f"{len(running)} of {len(voters)} voters"
    if not running and facts.roster.is_complete:
        yield "No member is running."
        return
    if loss or (strays and len(running) < majority_of(len(voters))):
        yield f"There is no quorum, with {count}."
        return
    heard = [m for m in facts.roster.in_order(running) if facts.may_have_logged(m, facts.end_us)]
    leaderless = [member for member in heard if facts.has_leader_at_end(member) is False]
    if leaderless:
        yield f"{names(leaderless)} {'has' if len(leaderless) == 1 else 'have'} no leader."
    if not any(map(facts.has_leader_at_end, heard)):
        yield _QUORUM_UNKNOWN
    elif leaderless:
        yield "The others have a quorum."
    elif running != voters and facts.roster.is_complete:
        yield f"There is still a quorum, with {count}."
    elif len(heard) < len(voters) or not facts.roster.is_complete:
        yield "There is a quorum."
    else:
        everyone = {1: "The only voter is", 2: "Both voters are"}.get(len(voters))
        yield f"{everyone or f'All {len(voters)} voters are'} running, with a leader."
        yield from _ending_early(facts, heard)


def _ending_early(facts: Facts, members: list[Member]) -> Iterator[str]:
    """A healthy member can be silent for hours, but so is a log that was copied earlier."""
    last_us = {m: facts.coverage[m.node].last_us for m in members if m.node is not None}
    if early := [member for member, at_us in last_us.items() if at_us < facts.end_us - _EARLY_US]:
        gap = units.duration((facts.end_us - max(map(last_us.__getitem__, early))) / 1000)
        silent = names(early, "or")
        yield f"That rests on the other logs: the last {gap} has no record from {silent}."


def _still_going_on(report: Report) -> Iterator[str]:
    """A cluster can have all its members and a leader, and still refuse every write."""
    until_us = report.scope.window.until_us
    for finding in report.findings[:_NAMED]:
        latest = finding.occurrences[-1]
        is_stated = finding.cause in OUTAGES or finding.is_condition or not finding.is_incident
        if not is_stated and (not latest.is_over or latest.end_us > until_us):
            is_sure = latest.is_over is not None
            yield f"{'Still going on' if is_sure else 'Seen up to the end'}: {finding.title}."


def _standing(report: Report) -> Iterator[str]:
    clusters = report.clusters_in_scope
    if len(clusters) == 1:
        is_cut = report.scope.window.until_us <= clusters[0].end_us
        said = [*_who_is_down(clusters[0]), *_quorum(clusters[0])]
        if said != [_QUORUM_UNKNOWN]:
            yield f"At the end of {'this time' if is_cut else 'the logs'}:"
        yield from said
    elif clusters:
        yield f"These nodes belong to {len(clusters)} unrelated clusters."
        troubled = [facts for facts in clusters if facts.down_at_end or facts.quorum_loss_at_end]
        for facts in troubled[:_NAMED]:
            yield from _who_is_down(facts)
            if facts.quorum_loss_at_end:
                yield f"The cluster of {facts.roster.logged[0].name} has no quorum."


def _slowness(report: Report) -> str:
    if not (slow := report.digest.slow.within(report.scope)):
        return ""
    worst = units.duration(slow.worst_ms)
    if len(slow) == 1:
        return f"1 request was slow, and took {worst}."
    return f"{len(slow):,} requests were slow; the worst took {worst}."


def _is_it_calm(report: Report) -> Iterator[str]:
    """“No incident” is a claim, made only when nothing is unread, hidden or unexplained."""
    window, hidden = report.scope.window, report.hidden_incidents
    if hidden:
        at_least = "" if window.is_everything else "at least "
        more = "; …" if len(hidden) > _NAMED else "."
        yield (
            "The filter hides "
            f"{at_least}{units.count(len(hidden), 'incident')}: "
            f"{'; '.join(hidden[:_NAMED])}{more}"
        )
    if hidden or report.digest.unread or any(finding.is_incident for finding in report.findings):
        return
    logs = "these logs" if window.is_everything else "this time. Other times were not examined"
    if not any(window.touches(node.first_us, node.last_us + MINUTE_US) for node in report.nodes):
        yield (
            "The logs don't cover this time."
            if report.nodes
            else "No member's own records were found."
        )
    elif any(finding.cause in _NOTES_OF_SLOWNESS for finding in report.findings):
        yield "No fault is proven, but some of the slowness is unexplained."
    elif not any(
        any(_who_is_down(facts)) or facts.quorum_loss_at_end for facts in report.clusters_in_scope
    ):
        yield f"No incident stands out in {logs}."
        if missing := [member for facts in report.clusters_in_scope for member in facts.unlogged]:
            yield f"A fault on {names(missing[:_NAMED], 'or')} may not show without its log."


def _metrics_of_no_one(report: Report) -> Iterator[str]:
    tied = {each.member_id for facts in report.clusters for each in facts.metrics.values()}
    for each in report.digest.metrics:
        if each.member_id not in tied:
            yield (
                f"The metrics of {each.member_id:x} are not used: no "
                "member in these logs has that id."
            )


def verdict(report: Report) -> list[str]:
    """The first sentences are for one line. Each source that was read in part has its own."""
    unread = report.digest.unread
    said = ["These logs were read only in part." if unread else "", *_is_it_calm(report)]
    said += [*_standing(report), *_still_going_on(report), _slowness(report)]
    if any(member.is_unattributed for facts in report.clusters for member in facts.roster.logged):
        said.append("One file mixes several members, so some lines can't be told apart.")
    return [
        " ".join(filter(None, said)),
        *(f"Not read: {what}" for what in unread),
        *_metrics_of_no_one(report),
    ]
