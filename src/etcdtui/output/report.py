"""What `report` and `status` print: a page for the first minute, or everything."""

from collections.abc import Iterator, Sequence

from etcdtui import units
from etcdtui.index.storage.records import Records
from etcdtui.output import describe
from etcdtui.output.naming import DisplayNames
from etcdtui.output.places import short_place
from etcdtui.output.plan import plan_lines, question_text, step_lines
from etcdtui.output.safe import visible
from etcdtui.output.status import quorum_lines, status_notes, status_rows, trend_rows
from etcdtui.output.terminal import Headline, prose
from etcdtui.output.text import table
from etcdtui.report.advised import AdvisedFinding
from etcdtui.report.analyst import Report
from etcdtui.report.history import HistoryEvent, events, in_short
from etcdtui.report.status import health
from etcdtui.report.verdict import verdict

PAGE_LINES = 50
_EVIDENCE_IN_BRIEF = 2
_EVENTS_IN_BRIEF = 8
_ROWS_IN_BRIEF = 7  # of members, of notes, and of sources that were not read


def _headline(finding: AdvisedFinding) -> Headline:
    return Headline(visible(f"{str(finding.severity).upper()}  {finding.title}"))


def finding_lines(
    finding: AdvisedFinding, records: Records, naming: DisplayNames, in_full: bool = True
) -> Iterator[str]:
    """Yield a finding's title, time, evidence, cost and way out."""
    yield _headline(finding)
    when = describe.when_text(finding, records, naming)
    yield prose(f"  {when} · {finding.cause} · {describe.confidence_text(finding)}")
    for evidence in finding.evidence[: None if in_full else _EVIDENCE_IN_BRIEF]:
        yield prose(f"  - {evidence.text} ({short_place(records, evidence.rows[0])})")
    if finding.led_to:
        yield prose(f"  Led to: {', '.join(finding.led_to)}")
    if in_full and (repeats := describe.occurrence_texts(finding, naming)):
        yield from (prose(f"  {repeats[0]}"), *(prose(f"    {each}") for each in repeats[1:]))
    yield prose(f"  {describe.way_out_label(finding)}: {finding.way_out}")
    if finding.would_decide:
        yield prose(f"  To be sure: {finding.would_decide}")


def _history(report: Report, shown: Sequence[HistoryEvent], naming: DisplayNames) -> list[str]:
    rows = [
        [describe.event_time(each, report.records, naming), each.member.described, each.text]
        for each in shown
    ]
    return list(table([[f"TIME ({naming.zone_name})", "NODE", "EVENT"], *rows])) if rows else []


def _table_of(rows: Sequence[Sequence[str]]) -> list[str]:
    return list(table(rows)) if rows[1:] else []


def _first(lines: list[str], most: int, noun: str) -> list[str]:
    """Return at most that many lines, of which the last counts those that were left out."""
    if len(lines) <= most:
        return lines
    return [*lines[: most - 1], f"… and {len(lines) - most + 1:,} more {noun}"]


def _spaced(sections: Sequence[Sequence[str]]) -> list[str]:
    return [line for section in sections if section for line in ("", *section)][1:]


def status_lines(report: Report, naming: DisplayNames) -> list[str]:
    """Return the verdict, what the sources can't show, the members' table, and the trends."""
    answer = Headline(visible(f"{str(health(report)).upper()}: {verdict(report)[0]}"))
    members = _table_of(status_rows(report, naming))
    opening = [answer, *map(prose, status_notes(report))]
    return _spaced([opening, members, _table_of(trend_rows(report))])


def _opening(report: Report) -> list[str]:
    return [prose(line) for line in (verdict(report)[0], *status_notes(report, only_grave=True))]


def _has_statuses(report: Report) -> bool:
    return any(facts.statuses for facts in report.clusters_in_scope)


def _whole_report(report: Report, naming: DisplayNames) -> list[str]:
    sections: list[Sequence[str]] = [_opening(report)]
    for finding in report.findings:
        sections.append(list(finding_lines(finding, report.records, naming)))
        if (finding.is_over or not finding.is_incident) and finding.steps[1:]:
            sections.append(list(step_lines(finding.steps))[:-1])
    if report.plan.steps or report.plan.questions:
        sections.append(list(plan_lines(report.plan)))
    sections += [
        _history(report, events(report), naming),
        _table_of(describe.node_rows(report, naming)),
        _table_of(status_rows(report, naming)) if _has_statuses(report) else [],
        list(quorum_lines(report)),
        _table_of(describe.metric_rows(report, naming)),
    ]
    return _spaced(sections)


def _alarms_within(report: Report, naming: DisplayNames, most_lines: int) -> list[str]:
    """Return the first alarms with their evidence, and those that don't fit as a line each."""
    alarms = [finding for finding in report.findings if finding.is_incident]
    told: list[list[str]] = []
    for number, alarm in enumerate(alarms, 1):
        more = [*told, list(finding_lines(alarm, report.records, naming, in_full=False))]
        kept_for_the_rest = min(len(alarms) - number, _ROWS_IN_BRIEF) + (number < len(alarms))
        if told and len(_spaced(more)) + kept_for_the_rest > most_lines:
            break
        told = more
    rest: list[str] = [
        Headline(f"{_headline(each)} ({describe.when_text(each, report.records, naming)})")
        for each in alarms[len(told) :]
    ]
    room = max(1, most_lines - len(_spaced(told)) - 1)
    return _spaced([*told, _first(rest, room, "alarms")])


def _what_next(report: Report) -> list[str]:
    lines = [question_text(question) for question in report.plan.questions[:2]]
    if report.plan.steps:
        steps = units.count(len(report.plan.steps), "step")
        lines.append(f"For the {steps} to take, run etcdtui steps on the same sources.")
    return [*map(prose, lines), prose("For all the evidence and the whole history, add --all.")]


def _one_page(report: Report, naming: DisplayNames) -> list[str]:
    """Return at most PAGE_LINES lines. The alarms get room first, and the history last."""
    opening = _first(_opening(report), _ROWS_IN_BRIEF, "lines on the sources")
    notes: list[str] = [_headline(each) for each in report.findings if not each.is_incident]
    notes = _first(notes, _ROWS_IN_BRIEF, "notes")
    nodes = describe.node_rows(report, naming, in_full=False)
    members = _table_of(status_rows(report, naming) if _has_statuses(report) else nodes)
    ending = [_first(members, _ROWS_IN_BRIEF + 1, "members"), _what_next(report)]

    def lines_left(*sections: Sequence[str]) -> int:
        return PAGE_LINES - len(_spaced([opening, notes, *ending, *sections])) - 1

    alarms = _alarms_within(report, naming, lines_left())
    metrics = _table_of(describe.metric_rows(report, naming))
    metrics = metrics if len(metrics) <= lines_left(alarms) else []
    room = min(_EVENTS_IN_BRIEF, lines_left(alarms, metrics) - 1)
    history = _history(report, in_short(events(report))[-room:] if room > 0 else [], naming)
    return _spaced([opening, alarms, notes, history, metrics, *ending])


def report_lines(report: Report, naming: DisplayNames, in_full: bool = False) -> list[str]:
    return _whole_report(report, naming) if in_full else _one_page(report, naming)
