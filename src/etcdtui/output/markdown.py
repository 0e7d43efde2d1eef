"""Markdown for a postmortem or a bug report. Log text is escaped or fenced, never structure."""

import re
from collections.abc import Iterable, Iterator, Sequence

from etcdtui.index.storage.records import Records
from etcdtui.output import describe, record_text
from etcdtui.output.naming import DisplayNames
from etcdtui.output.safe import visible
from etcdtui.recovery.step import Step
from etcdtui.report.advised import AdvisedFinding

# Punctuation that could start structure, a link, an emoji or a mention.
_ACTIVE = re.compile(r"[\\`*_\[\]<>|#&~!@$]|:(?=[/a-zA-Z+])|(?<=www)\.|^[-+=]|(?<=\d)[.)](?= |$)")
_MAX_LINE_CHARS = 1500


def escaped(plain: str) -> str:
    return _ACTIVE.sub(r"\\\g<0>", visible(plain).strip())


def code(lines: Iterable[str]) -> Iterator[str]:
    """No line can close the fence: one that starts like a fence is indented past it."""
    yield "```text"
    yield from (f"    {line}" if line.lstrip().startswith(("`", "~")) else line for line in lines)
    yield from ("```", "")


def table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    for number, row in enumerate(rows):
        yield f"| {' | '.join(map(escaped, row))} |"
        if number == 0:
            yield "|" + "---|" * len(row)
    yield ""


def quoted_records(records: Records, rows: Iterable[int]) -> Iterator[str]:
    lines = record_text.raw_lines(records, rows, placed=True)
    return code(
        line if len(line) <= _MAX_LINE_CHARS else line[:_MAX_LINE_CHARS] + "…" for line in lines
    )


def step_lines(steps: Sequence[Step]) -> Iterator[str]:
    for number, step in enumerate(steps, 1):
        yield from (f"{number}\\. {escaped(step.title)}", "")
        if step.command:
            yield from code(map(visible, step.command.split("\n")))
        if step.expect:
            yield from (f"Expect: {escaped(step.expect)}.", "")


def finding_lines(
    finding: AdvisedFinding, records: Records, naming: DisplayNames, with_steps: bool = True
) -> Iterator[str]:
    yield from (f"### {str(finding.severity).capitalize()}: {escaped(finding.title)}", "")
    yield f"- **When:** {describe.when_text(finding, records, naming)}"
    yield f"- **Cause:** {finding.cause}, {describe.confidence_text(finding)}"
    if finding.led_to:
        yield f"- **Led to:** {escaped(', '.join(finding.led_to))}"
    if repeats := describe.occurrence_texts(finding, naming):
        yield from (f"- {escaped(repeats[0])}", *(f"  - {escaped(each)}" for each in repeats[1:]))
    yield from ("", f"What to do: {escaped(finding.way_out)}.", "")
    if with_steps and finding.steps[1:]:
        yield from step_lines(finding.steps)
    for evidence in finding.evidence:
        yield from (f"Evidence: {escaped(evidence.text)}.", "")
        yield from quoted_records(records, evidence.rows[:3])
