"""What happened when, as a list of events."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from etcdtui import units
from etcdtui.analysis.cluster.errors import Problem
from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.members import Member, names
from etcdtui.analysis.cluster.runs import Ending, Run
from etcdtui.diagnosis import wording
from etcdtui.diagnosis.detectors.witnesses import SAYINGS
from etcdtui.diagnosis.finding import Finding
from etcdtui.diagnosis.timing import RETRY_GAP_US
from etcdtui.parsing.catalogue import Topic
from etcdtui.report.analyst import Report
from etcdtui.units import SECOND_US

_WHOLE_CLUSTER = Member("cluster", [])
_STOPS = (Ending.STOPPED, Ending.REMOVED)
_FAILED_START = "failed to start"


class HistoryEvent(NamedTuple):
    time_us: int
    member: Member
    kind: str
    text: str
    row: int


def _ending(facts: Facts, run: Run, time_us: int) -> HistoryEvent:
    text = run.ending.value
    if run.ending == Ending.CRASHED:
        verb = _FAILED_START if run.start and run.failed_to_start else text
        text = f"{verb}: {wording.quoted(facts, run.end_row)}"
    kind = "stop" if run.ending in _STOPS else "crash"
    return HistoryEvent(time_us, run.member, kind, text, run.end_row)


def _starts_and_ends(facts: Facts) -> Iterator[HistoryEvent]:
    for member in facts.roster.logged:
        for start in member.starts:
            text = "restarted" if start.is_restart else "started"
            yield HistoryEvent(start.time_us, member, "start", text, start.row)
    for outage in facts.outages:
        for run in outage.runs:
            # Its peers know better than its last record when a member died.
            yield _ending(facts, run, max(run.end_us, outage.start_us))
        if not outage.runs:
            kind = {Ending.STOPPED: "stop", Ending.VANISHED: "crash"}.get(outage.ending, "link")
            text = f"{outage.ending.value}, as its peers saw"
            yield HistoryEvent(outage.start_us, outage.member, kind, text, outage.first_row)


def _elections_and_members(facts: Facts) -> Iterator[HistoryEvent]:
    for term in facts.leadership.terms:
        text = f"leads term {term.number} ({term.how})"
        if term.how == "failover" and term.leaderless_us >= SECOND_US:
            text += f" after {units.duration(term.leaderless_us / 1000)} without a leader"
        yield HistoryEvent(term.since_us, term.leader, "election", text, term.row)
    for seat in facts.membership.seats:
        member = seat.member
        if seat.added_row is not None:
            role = "a member" if seat.votes_from_us == seat.added_us else "a learner"
            yield HistoryEvent(seat.added_us, member, "member", f"added as {role}", seat.added_row)
            if promoted := facts.seen(Topic.PROMOTED).about(seat.id):
                text = "promoted to a full member"
                yield HistoryEvent(promoted.first_us, member, "member", text, promoted.first_row)
        if seat.removed_row is not None:
            yield HistoryEvent(seat.removed_us, member, "member", "removed", seat.removed_row)


def _links(facts: Facts) -> Iterator[HistoryEvent]:
    for link in facts.link_outages:
        if broke := link.complaints.saying(Problem.TIMEOUT, Problem.REFUSED):
            text = f"{names(facts.writers(broke))} could not reach {link.member.described}"
            if link.is_restored and link.end_us - broke.first_us >= SECOND_US:
                text += f"; it worked again {wording.length(broke.first_us, link.end_us)} later"
            yield HistoryEvent(broke.first_us, link.member, "link", text, broke.first_row)


def _storage(facts: Facts) -> Iterator[HistoryEvent]:
    for topic, verb in ((Topic.ALARM, "raised"), (Topic.ALARM_CLEARED, "disarmed")):
        for burst in facts.seen(topic).bursts(2 * SECOND_US):  # each member logs it
            alarm = "NOSPACE" if burst.saying(Problem.QUOTA) else "CORRUPT"
            member = facts.roster.on_node(int(burst["node"][0]))
            text = f"alarm {alarm} {verb}"
            yield HistoryEvent(burst.first_us, member, "alarm", text, burst.first_row)
    ends = facts.seen(Topic.DEFRAG_END)
    columns = (ends[name].tolist() for name in ("time_us", "node", "row"))
    for time_us, node, row in zip(*columns, strict=True):
        took_ms = float(facts.records.took_ms[row])
        text = f"defragmented in {units.duration(took_ms)}" if took_ms > 0 else "defragmented"
        yield HistoryEvent(time_us, facts.roster.on_node(node), "defrag", text, row)


def _witnesses(facts: Facts) -> Iterator[HistoryEvent]:
    """Yield an event for each burst of a witness's lines, from its most telling line."""
    for node, own in facts.dated(facts.witnessed(*SAYINGS)).split_by("node").items():
        for burst in own.bursts(2 * SECOND_US):
            topic = next(topic for topic in SAYINGS if burst.of(topic))
            said = burst.of(topic)
            text = SAYINGS[topic][0].lower() + SAYINGS[topic][1:]
            member = facts.roster.on_node(node)
            yield HistoryEvent(said.first_us, member, "witness", text, said.first_row)
    for node, own in facts.dated(facts.witnessed(Topic.API_ERROR)).split_by("node").items():
        for burst in own.bursts(RETRY_GAP_US):
            text = f"the API server logged {units.count(len(burst), 'error')} from etcd"
            if burst.span_s >= 1:
                text += f" in {wording.length(burst.first_us, burst.last_us)}"
            is_placed = facts.records.streams[facts.records.stream[burst.first_row]].is_placed
            member = facts.roster.on_node(node) if is_placed else _WHOLE_CLUSTER
            yield HistoryEvent(burst.first_us, member, "witness", text, burst.first_row)


def _faults(finding: Finding) -> Iterator[HistoryEvent]:
    for each in finding.occurrences:
        member = each.members[0] if len(each.members) == 1 else _WHOLE_CLUSTER
        rows = each.evidence.rows
        text = f"incident began: {finding.title}"
        yield HistoryEvent(each.start_us, member, "fault", text, rows[0])
        if each.is_over and each.end_us > each.start_us:
            lasted = wording.length(each.start_us, each.end_us)
            text = f"incident ended after {lasted}: {finding.title}"
            yield HistoryEvent(each.end_us, member, "fault-end", text, rows[-1])


def events(report: Report) -> list[HistoryEvent]:
    """Return the scope's events, oldest first. Elections and alarms concern every node."""
    scope, found = report.scope, []
    for facts in report.clusters_in_scope:
        for source in (_starts_and_ends, _elections_and_members, _links, _storage, _witnesses):
            found += [
                event
                for event in source(facts)
                if event.kind in ("election", "alarm")
                or event.member.node is None
                or scope.has(event.member.node)
            ]
    for finding in report.findings:
        if finding.is_incident and not finding.is_condition:
            found += _faults(finding)
    shown = (event for event in found if scope.window.touches(event.time_us, event.time_us))
    return sorted(shown, key=lambda event: event.time_us)


def in_short(history: Sequence[HistoryEvent], with_faults: bool = False) -> list[HistoryEvent]:
    """Return the events with each crash loop as one, and the findings' own only if asked."""
    runs: list[list[HistoryEvent]] = []
    latest: dict[Member, list[list[HistoryEvent]]] = defaultdict(list)
    for event in (each for each in history if with_faults or not each.kind.startswith("fault")):
        own = latest[event.member]
        if own and own[-1][0].kind == "start" and event.text.startswith(_FAILED_START):
            own.pop().clear()  # "failed to start" already says that it started
        if own and own[-1][0].text == event.text:
            own[-1].append(event)
        else:
            runs.append([event])
            own.append(runs[-1])
    return [
        run[0]._replace(text=f"{run[0].text} ({len(run):,} times)") if run[1:] else run[0]
        for run in runs
        if run
    ]
