"""Markdown for a postmortem or a bug report. Log text is escaped or fenced, never structure."""

import re
from collections.abc import Iterable, Iterator, Sequence

from etcdtui.index.storage.records import Records
from etcdtui.output import describe
from etcdtui.output.naming import DisplayNames
from etcdtui.output.places import short_place
from etcdtui.output.safe import visible
from etcdtui.recovery.step import Step
from etcdtui.report.advised import AdvisedFinding

# Punctuation that could start structure, a link, an emoji or a mention.
_ACTIVE = re.compile(r"[\\`*_\[\]<>|#&~!@$]|:(?=[/a-zA-Z+])|(?<=www)\.|^[-+=]")
_LIST_NUMBER = re.compile(r"^\d+(?=[.)](?: |$))")
_MAX_LINE_CHARS = 600


def escaped(plain: str) -> str:
    """Return text that Markdown shows as it is."""
    return _LIST_NUMBER.sub(r"\g<0>\\", _ACTIVE.sub(r"\\\g<0>", visible(plain).strip()))


def code(lines: Iterable[str]) -> Iterator[str]:
    """Yield a code block. A line that starts like a fence is indented, so it can't close it."""
    yield "```text"
    yield from (f"    {line}" if line.lstrip().startswith(("`", "~")) else line for line in lines)
    yield from ("```", "")


def table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    for number, row in enumerate(rows):
        yield f"| {' | '.join(map(escaped, row))} |"
        if number == 0:
            yield "|" + "---|" * len(row)
    yield ""


def _quoted_record(records: Records, row: int) -> Iterator[str]:
    """Yield a code block with the start of a record, after its file and line."""
    line = visible(f"{short_place(records, row)}: {records.raw(row)}")
    return code([f"{line[:_MAX_LINE_CHARS]}…" if len(line) > _MAX_LINE_CHARS else line])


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
    # Its reader may not have this program.
    advice = [each for each in finding.way_out.split(". ") if "etcdtui" not in each]
    if advice:
        yield f"- **{describe.way_out_label(finding)}:** {escaped('. '.join(advice))}"
    yield ""
    if with_steps and finding.steps[1:]:
        yield from step_lines(finding.steps)
    quoted: set[int] = set()
    for evidence in finding.evidence:
        yield from (f"{escaped(evidence.text)}.", "")
        if (row := evidence.rows[0]) not in quoted:
            quoted.add(row)
            yield from _quoted_record(records, row)
