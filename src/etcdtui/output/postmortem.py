"""A report, or the user's marks, in the order that a postmortem tells it."""

from collections.abc import Iterator, Sequence
from itertools import chain

from etcdtui import units
from etcdtui.analysis.requests.detail import Request
from etcdtui.index.storage.records import Records
from etcdtui.output import describe, markdown, record_text, request_text
from etcdtui.output.markdown import escaped
from etcdtui.output.marks import Mark
from etcdtui.output.naming import DisplayNames
from etcdtui.report.advised import AdvisedFinding
from etcdtui.report.analyst import Report
from etcdtui.report.history import events, in_short
from etcdtui.report.verdict import verdict
from etcdtui.units import SECOND_US

_MOST_EVENTS = 40


def _summary(report: Report) -> Iterator[str]:
    for sentences in verdict(report):
        yield from (escaped(sentences), "")
    for finding in report.findings:
        if finding.is_incident:
            yield f"- {escaped(finding.title)} ({describe.confidence_text(finding)})"
    yield ""


def _impact(report: Report, naming: DisplayNames) -> Iterator[str]:
    for finding in report.findings:
        if finding.is_incident:
            lasted = units.duration(finding.impact.duration_us / 1000)
            how_long = "It lasted" if finding.is_over else "In these logs it lasted"
            sentences = [
                f"{describe.when_text(finding, report.records, naming)}.",
                f"{how_long} {lasted}." if finding.impact.duration_us >= SECOND_US else "",
                f"It led to {', '.join(finding.led_to)}." if finding.led_to else "",
            ]
            yield f"- **{escaped(finding.title)}:** {escaped(' '.join(filter(None, sentences)))}"
    yield ""
    yield from markdown.table(describe.node_rows(report, naming))


def _timeline(report: Report, marks: Sequence[Mark], naming: DisplayNames) -> Iterator[str]:
    """Yield a table of the history's latest events and every mark."""
    records, history = report.records, in_short(events(report), with_faults=True)
    marked = {(mark.row, mark.title) for mark in marks}
    entries = []
    for event in history[-_MOST_EVENTS:]:
        if (event.row, event.text) not in marked:
            time = describe.event_time(event, records, naming)
            entries.append((event.time_us, time, event.member.described, event.text, ""))
    for mark in marks:
        time, node = naming.clock(mark.time_us, True, True), records.node_at(mark.row)
        entries.append((mark.time_us, time, records.nodes[node].name, mark.title, mark.note))
    if (left_out := len(history) - _MOST_EVENTS) > 0:
        yield from (f"{left_out:,} earlier events are left out.", "")
    columns = 4 if any(mark.note for mark in marks) else 3
    heading = (f"TIME ({naming.zone_name})", "NODE", "EVENT", "NOTE")
    rows = [heading, *(entry[1:] for entry in sorted(entries, key=lambda entry: entry[0]))]
    yield from markdown.table([row[:columns] for row in rows]) if entries else ("Nothing.", "")


def request_lines(request: Request, records: Records, naming: DisplayNames) -> Iterator[str]:
    summary = request_text.lines(records, [request], naming)
    raw = record_text.raw_lines(records, request.rows, placed=True)
    return markdown.code(chain(summary, [""], raw))


def mark_lines(mark: Mark, records: Records, naming: DisplayNames) -> Iterator[str]:
    note = (f"**Note:** {escaped(mark.note)}", "") if mark.note else ()
    if isinstance(mark.subject, AdvisedFinding):
        heading, blank, *rest = markdown.finding_lines(mark.subject, records, naming)
        yield from (heading, blank, *note, *rest)
        return
    yield from (f"### {naming.clock(mark.time_us, True, True)}: {escaped(mark.title)}", "", *note)
    if mark.subject:
        yield from request_lines(mark.subject, records, naming)
    else:
        yield from markdown.code(record_text.raw_lines(records, [mark.row], placed=True))


def postmortem(
    report: Report, marks: Sequence[Mark], findings: Sequence[AdvisedFinding], naming: DisplayNames
) -> Iterator[str]:
    """Yield a postmortem, whose evidence is the marks and then the unmarked `findings`."""
    yield from ("## Summary", "", *_summary(report))
    yield from ("## Impact", "", *_impact(report, naming))
    yield from ("## Timeline", "", *_timeline(report, marks, naming))
    yield from ("## Evidence", "")
    for mark in sorted(marks, key=lambda mark: mark.time_us):
        yield from mark_lines(mark, report.records, naming)
    marked = {mark.title for mark in marks if isinstance(mark.subject, AdvisedFinding)}
    unmarked = [finding for finding in findings if finding.title not in marked]
    for finding in (each for each in unmarked if each.is_incident):
        yield from markdown.finding_lines(finding, report.records, naming, with_steps=False)
    if notes := [finding for finding in unmarked if not finding.is_incident]:
        yield from ("### Also noticed", "", *(f"- {escaped(each.title)}" for each in notes), "")
    if metrics := describe.metric_rows(report, naming):
        yield from ("### Metrics", "", *markdown.table(metrics))
