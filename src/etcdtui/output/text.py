"""Plain text for people. Each function yields lines, which the writer makes safe."""

from collections.abc import Iterable, Iterator, Sequence

from etcdtui import units
from etcdtui.analysis.config.diff import STATUSES, ConfigDiff, differing_parts
from etcdtui.analysis.config.settings import setting_text
from etcdtui.analysis.requests.groups import CAVEAT, Group
from etcdtui.index.storage.records import Records
from etcdtui.output import describe
from etcdtui.output.naming import DisplayNames
from etcdtui.output.plan import plan_lines, question_text, step_lines
from etcdtui.output.safe import visible
from etcdtui.output.status import quorum_lines, status_notes, status_rows
from etcdtui.recovery.step import Plan
from etcdtui.report.advised import AdvisedFinding
from etcdtui.report.analyst import Report
from etcdtui.report.history import events
from etcdtui.report.status import health
from etcdtui.report.verdict import verdict

MAX_EVENTS = 40
_LONG_VALUE = 28


def table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    cells = [list(map(visible, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


def group_lines(groups: Iterable[Group], by: str, naming: DisplayNames) -> Iterator[str]:
    yield from table(describe.group_rows(groups, by, naming))
    yield from ("", CAVEAT)


def config_rows(
    diff: ConfigDiff, records: Records, naming: DisplayNames, everything: bool
) -> list[list[str]]:
    titles = [
        describe.column_title(column, diff.columns, records, naming) for column in diff.columns
    ]
    rows = [["SETTING", *titles, ""]]
    for setting in diff.settings if everything else diff.having("differs"):
        texts = [setting_text(setting.name, value) for value in setting.values]
        if not everything and max(map(len, texts)) > _LONG_VALUE:
            texts = differing_parts(texts)
        cells = [f"*{text}" if odd else text for odd, text in zip(setting.odd, texts, strict=True)]
        rows.append([setting.name, *cells, setting.why or (setting.status if everything else "")])
    return rows


def config_notes(diff: ConfigDiff, records: Records) -> list[str]:
    silent = [records.nodes[node].name for node, start in diff.columns if not start]
    notes = [describe.clusters_text(diff.clusters)]
    if silent:
        notes.append(f"No start in the log of {units.listed(silent)}: not logged.")
    return list(filter(None, notes))


def config_lines(
    diff: ConfigDiff, records: Records, naming: DisplayNames, everything: bool
) -> Iterator[str]:
    everything = everything or len(diff.columns) == 1  # one start has nothing to differ from
    rows = config_rows(diff, records, naming, everything)
    yield from [*table(rows), ""] if rows[1:] else ()
    differs, identity, same = (len(diff.having(status)) for status in STATUSES)
    legend = " (* marks the odd value)" if differs else ""
    hint = "" if everything else "; --all lists them"
    yield f"{differs} differ{legend}, {identity} only name the node, {same} agree{hint}."
    yield from map(visible, config_notes(diff, records))


def finding_lines(finding: AdvisedFinding, records: Records, naming: DisplayNames) -> Iterator[str]:
    yield f"{str(finding.severity).upper()}  {finding.title}"
    when = describe.when_text(finding, records, naming)
    yield f"  {when} · {finding.cause} · {describe.confidence_text(finding)}"
    for evidence in finding.evidence:
        yield f"  - {evidence.text} ({records.place(evidence.rows[0])})"
    if finding.led_to:
        yield f"  Led to: {', '.join(finding.led_to)}"
    if repeats := describe.occurrence_texts(finding, naming):
        yield from (f"  {repeats[0]}", *(f"    {each}" for each in repeats[1:]))
    is_past = finding.is_over and finding.is_incident
    yield f"  {'To prevent it' if is_past else 'Way out'}: {finding.way_out}"
    if finding.would_decide:
        yield f"  To be sure: {finding.would_decide}"


def history_rows(report: Report, naming: DisplayNames) -> list[list[str]]:
    shown = events(report)
    rows = [[f"TIME ({naming.zone_name})", "NODE", "EVENT"]]
    if len(shown) > MAX_EVENTS:
        rows.append(["", "", f"({len(shown) - MAX_EVENTS:,} earlier events; narrow with --until)"])
    for event in shown[-MAX_EVENTS:]:
        time = describe.event_time(event, report.records, naming)
        rows.append([time, event.member.name, event.text])
    return rows


def node_rows(report: Report, naming: DisplayNames) -> list[Sequence[str]]:
    return [describe.NODE_HEADINGS, *(describe.node_cells(node, naming) for node in report.nodes)]


def _plan_in_brief(plan: Plan) -> Iterator[str]:
    yield from map(question_text, plan.questions)
    if plan.steps:
        steps = units.count(len(plan.steps), "step")
        yield f"For the {steps} to take, run etcdtui steps on the same sources."


def status_lines(report: Report, naming: DisplayNames) -> Iterator[str]:
    yield visible(f"{str(health(report)).upper()}: {verdict(report)[0]}")
    if rows := status_rows(report, naming):
        yield from ("", *table(rows))
    if notes := list(status_notes(report)):
        yield from ("", *map(visible, notes))


def report_lines(report: Report, naming: DisplayNames, in_full: bool = False) -> Iterator[str]:
    yield from (*map(visible, [verdict(report)[0], *status_notes(report, only_grave=True)]), "")
    for finding in report.findings:
        yield from (*map(visible, finding_lines(finding, report.records, naming)), "")
        if in_full and (finding.is_over or not finding.is_incident) and finding.steps[1:]:
            yield from step_lines(finding.steps)
    plan = report.plan
    if plan.steps or plan.questions:
        yield from (*(plan_lines(plan) if in_full else map(visible, _plan_in_brief(plan))), "")
    if (history := history_rows(report, naming))[1:]:
        yield from (*table(history), "")
    yield from table(node_rows(report, naming)) if report.nodes else ()
    if any(facts.statuses for facts in report.clusters_in_scope):
        yield from (*[""] * bool(report.nodes), *table(status_rows(report, naming)))
    if in_full:
        yield from ("", *quorum_lines(report))
    if metrics := describe.metric_rows(report, naming):
        yield from ("", *table(metrics))
