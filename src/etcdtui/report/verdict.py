"""What happened, whether it is over, and how the cluster stands: the first thing to read."""

import re
from collections.abc import Iterator, Sequence

from etcdtui import units
from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.members import Member, capitalised, names
from etcdtui.diagnosis.causes import CAUSES, Cause
from etcdtui.diagnosis.finding import Confidence, Finding, State
from etcdtui.diagnosis.timing import LONGEST_SILENCE_US
from etcdtui.report.analyst import Report
from etcdtui.report.status import is_before_scope
from etcdtui.sources.status.member import From
from etcdtui.units import MINUTE_US, SECOND_US

MOST_CHARS = 240
_FEW_LINES = 20
_TOLD = 2  # of more alarms than this, the verdict names only the first
_HOW_IT_ENDS = {
    State.ONGOING: "",
    State.UNKNOWN: "The logs don't show whether that is over.",
    State.OVER: "That ended only after this time.",
}


def _some(members: Sequence[Member], last: str = "and") -> str:
    """Name the members, or count them where names would take a line."""
    named = names(members, last)
    return named if len(members) == 1 or len(named) < MOST_CHARS // 4 else f"{len(members)} members"


def _who_is_down(facts: Facts, already_named: set[Member]) -> Iterator[str]:
    unnamed = (member for member in facts.roster.members if member not in already_named)
    down = [member for member in unnamed if facts.role_of(member) == "down"]
    if down:
        outages = [outage for outage in facts.down_at_end if outage.member in down]
        is_sure = all(outage.is_start_known for outage in outages)
        # A member that hears from no majority may itself be the one that is cut off.
        is_hearsay = not facts.has_quorum and all(member.node is None for member in down)
        if is_hearsay and len(facts.roster.logged) == 1:
            yield f"{_some(down)} {'do' if down[1:] else 'does'} not answer."
        else:
            yield f"{_some(down)} {'may be' if not is_sure else 'are' if down[1:] else 'is'} down."


def _quorum(facts: Facts, is_lost_said: bool) -> Iterator[str]:
    voters = facts.roster.in_order(facts.membership.voters_at(facts.end_us))
    states, is_complete = facts.states, facts.roster.is_complete
    serving = facts.serving_voters
    noun = facts.word_for_voters
    leaderless = [member for member in voters if states[member].has_leader is False]
    if voters and is_complete and all(states[member].is_running is False for member in voters):
        yield "No member is running."
    elif facts.has_quorum is False:
        yield from () if is_lost_said else ["There is no quorum."]
    elif is_lost_said:
        return
    elif leaderless:
        yield f"{_some(leaderless)} {'have' if leaderless[1:] else 'has'} no leader."
        yield from ["The others keep the quorum."] if facts.has_quorum else ()
    elif facts.has_quorum and is_complete and len(serving) < len(voters):
        yield f"{len(serving)} of {len(voters)} {noun} keep the quorum."
    elif facts.has_quorum and is_complete and all(states[m].is_running for m in voters):
        everyone = {1: "The only member is", 2: f"Both {noun} are"}.get(len(voters))
        yield f"{everyone or f'All {len(voters)} {noun} are'} running, with a leader."
        yield from _ending_early(facts, voters)
    elif facts.has_quorum:
        yield "The cluster has a leader."


def _ending_early(facts: Facts, members: list[Member]) -> Iterator[str]:
    """Yield a caveat if a member's log ends early: it may be quiet, or copied too soon."""
    said = {member: facts.states[member].last_word_on("is_running") for member in members}
    last_us = {m: s.status.time_us for m, s in said.items() if s and m.node is not None}
    if early := [m for m, at_us in last_us.items() if at_us < facts.end_us - LONGEST_SILENCE_US]:
        gap = units.duration((facts.end_us - max(map(last_us.__getitem__, early))) / 1000)
        yield f"But the last {gap} has no record from {_some(early, 'or')}."


def _standing(report: Report, told: Sequence[Finding]) -> Iterator[str]:
    """Say how the cluster stands, leaving out what the findings that were told have said."""
    clusters = [facts for facts in report.clusters_in_scope if not is_before_scope(facts)]
    ongoing = [each for each in told if each.state == State.ONGOING]
    ongoing = ongoing if len(ongoing) <= _TOLD else ongoing[:1]
    of_downtime = (each for each in ongoing if CAUSES[Cause(each.cause)].says_it_is_down)
    named = {member for each in of_downtime for member in each.members}
    is_lost_said = any(CAUSES[Cause(each.cause)].is_a_lost_quorum for each in ongoing)
    if len(clusters) == 1:
        facts = clusters[0]
        when = "At the end of this time: " * (facts.end_us == facts.scope.window.until_us)
        for at, text in enumerate([*_who_is_down(facts, named), *_quorum(facts, is_lost_said)]):
            yield text if at else when + text
    elif clusters:
        if sum(bool(facts.roster.cluster_id) for facts in clusters) > 1:
            yield f"These nodes belong to {len(clusters)} unrelated clusters."
        else:
            yield "Nothing shows that these nodes are of one cluster."
        for facts in clusters:
            yield from _who_is_down(facts, named)


def _cost(findings: Sequence[Finding], all_slow: int) -> str:
    """Return a sentence on the requests that these findings account for."""
    failed = sum(finding.impact.failed_requests for finding in findings)
    slow = sum(finding.impact.slow_requests for finding in findings)
    if failed:
        return f"{units.count(failed, 'request')} failed."
    if 0 < slow < all_slow:
        which = "these incidents" if findings[1:] else "this incident"
        return f"{slow:,} of {all_slow:,} slow requests came with {which}."
    return f"{units.count(slow, 'request')} {'was' if slow == 1 else 'were'} slow." if slow else ""


def _what_happened(report: Report, alarms: Sequence[Finding]) -> tuple[list[str], list[str]]:
    """Return the sentences on the first alarm, and those on the rest."""
    cost = _cost(alarms, len(report.digest.slow.within(report.scope)))
    first, *rest = alarms
    is_hedged = re.search(r"\b(may|or|no cause)\b", first.title_pattern)
    title = first.title + " (not proven)" * (first.confidence == Confidence.LOW and not is_hedged)
    open_rest = [each for each in rest if each.state != State.OVER]
    over = [each for each in rest if each.state == State.OVER]
    if first.is_over and not first.was_going_on_at(report.scope.window.until_us):
        times, lasted_us = len(first.occurrences), first.impact.duration_us
        is_alike = all(each.members == first.members for each in first.occurrences)
        how_often = f", {times:,} times" if times > 1 and is_alike else ""
        is_long = times == 1 and lasted_us >= SECOND_US
        that = f"That lasted {units.duration(lasted_us / 1000)}, and" if is_long else "That"
        others = f"So {'are' if over[1:] else 'is'} {units.count(len(over), 'other incident')}."
        return [f"{title}{how_often}.", f"{that} is over.", others * bool(over)], [cost]
    then = [f"Also: {open_rest[0].title}."] if len(open_rest) == 1 else []
    then += [f"{len(open_rest)} more things are wrong."] if open_rest[1:] else []
    if over:
        verb = "are" if over[1:] else "is"
        then.append(f"{units.count(len(over), 'other incident')} {verb} over.")
    return [f"{title}.", _HOW_IT_ENDS[first.state]], [*then, cost]


def _slowness(report: Report) -> str:
    if not (slow := report.digest.slow.within(report.scope)):
        return ""
    worst = units.duration(slow.worst_ms)
    if len(slow) == 1:
        return f"1 request was slow, and took {worst}."
    return f"{len(slow):,} requests were slow; the worst took {worst}."


def _is_it_calm(report: Report) -> Iterator[str]:
    """Yield the verdict without alarms. It is “no incident” only if nothing is left in doubt."""
    window, clusters = report.scope.window, report.clusters_in_scope
    statuses = [each for facts in clusters for each in facts.statuses]
    has_logs = any(window.touches(n.first_us, n.last_us + MINUTE_US) for n in report.nodes)
    if report.hidden_incidents or report.digest.unread:
        return
    if not has_logs and report.nodes:
        yield "The logs don't cover this time."
    elif not has_logs and not statuses:
        yield "No member's own records were found."
    elif unasked := [m for facts in clusters for m in facts.unasked]:
        yield f"{_some(unasked)} could not be asked, so how things stand now is unknown."
    elif any(CAUSES[Cause(each.cause)].is_slowness for each in report.findings):
        what = "Some requests were slow" if _slowness(report) else "There are signs of trouble"
        yield f"{what}, and the logs don't prove why."
    elif report.records.has_fragments:
        yield "These lines name no cause. That doesn't show that all is well."
    elif not any(f.has_quorum is False or any(_who_is_down(f, set())) for f in clusters):
        what = "these logs" if has_logs else "what the members said"
        what = what if window.is_everything else "this time. Other times were not examined"
        yield f"No incident stands out in {what}."
        if has_logs and not statuses and not report.starts and report.records.size < _FEW_LINES:
            yield "But so few lines can't show that all is well."
        asked = {each.member for each in statuses if each.status.source != From.MEMBER_LIST}
        if has_logs and (missing := [m for f in clusters for m in f.unlogged if m not in asked]):
            who = _some(missing, "or").replace(" members", " other members")
            logs = "their logs" if missing[1:] else "its log"
            yield f"A fault on {who} may not show without {logs}."


def _hidden(report: Report) -> Iterator[str]:
    if hidden := report.hidden_incidents:
        at_least = "" if report.scope.window.is_everything else "at least "
        such_as = ", such as" if hidden[1:] else ""
        count = units.count(len(hidden), "incident")
        yield f"The filter hides {at_least}{count}{such_as}: {hidden[0]}."


def _within_limit(needed: list[str], wanted: list[str]) -> str:
    """Join all that is needed, and as much of what is wanted as fits."""
    text = " ".join(filter(None, needed))
    for sentence in filter(None, wanted):
        if len(longer := f"{text} {sentence}".strip()) <= MOST_CHARS:
            text = longer
    return text if len(text) <= MOST_CHARS else f"{text[: MOST_CHARS - 1]}…"


def _side_notes(report: Report) -> Iterator[str]:
    yield from (f"Not read: {what}" for what in report.digest.unread)
    if any(member.is_unattributed for facts in report.clusters for member in facts.roster.logged):
        yield "One file mixes several members, so some lines can't be told apart."


def verdict(report: Report) -> list[str]:
    """Return the verdict, and then a line on each source that was not read or not used."""
    needed = ["These logs were read only in part." if report.digest.unread else ""]
    needed.append("These lines may not be etcd's." if report.records.may_be_foreign else "")
    if alarms := [finding for finding in report.findings if finding.is_incident]:
        first, rest = _what_happened(report, alarms)
        needed += first
        wanted = [*_standing(report, alarms), *_hidden(report), *rest]
    else:
        needed += [*_hidden(report), *_is_it_calm(report)]
        is_asked = not any(facts.unasked for facts in report.clusters_in_scope)
        wanted = [*(_standing(report, []) if is_asked else ()), _slowness(report)]
    return [capitalised(_within_limit(needed, wanted)), *_side_notes(report)]
