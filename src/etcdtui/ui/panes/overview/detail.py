"""The selected finding as labelled parts: its error, its evidence, its impact and the way out."""

from typing import NamedTuple

from etcdtui.index.storage.records import Records
from etcdtui.output import describe
from etcdtui.output.naming import DisplayNames
from etcdtui.report.advised import AdvisedFinding
from etcdtui.ui import text_layout, theme
from etcdtui.ui.panes.overview.names import briefly
from etcdtui.ui.text_layout import Line, Rule

_LABEL_CELLS = 11


class _Part(NamedTuple):
    label: str
    text: str
    rank: int  # with few rows, the lowest ranks get theirs first
    style: str = ""


def _parts(finding: AdvisedFinding, note: str, naming: DisplayNames) -> list[_Part]:
    strongest, *rest = (each.text for each in finding.evidence)
    *earlier, latest = finding.occurrences
    last_time = naming.window(latest.start_us, latest.end_us)
    repeats = f"{len(earlier) + 1:,} times, most recently {last_time}"
    parts = [
        _Part("Your note", note, 0, "bold"),
        _Part("Evidence", strongest, 0),
        *(_Part("", text, 3 + at) for at, text in enumerate(rest)),
        _Part("Impact", ", ".join(finding.led_to), 2),
        _Part("Repeats", repeats if earlier and not finding.is_condition else "", 4),
        _Part("To be sure", finding.would_decide, 3),
        _Part("Prevent" if finding.is_over else "Way out", finding.way_out, 1, theme.COMMAND),
    ]
    return [part for part in parts if part.text]


def _rows_for(wanted: list[int], ranks: list[int], room: int) -> list[int]:
    """Share out the rows: one to each main part, then a second, and then the rest by rank."""
    claims = sorted(
        (rank + 2.5 * line, at)
        for at, (lines, rank) in enumerate(zip(wanted, ranks, strict=True))
        for line in range(lines)
    )
    granted = [at for _, at in claims[: max(0, room)]]
    return [granted.count(at) for at in range(len(wanted))]


def finding_detail(
    finding: AdvisedFinding,
    note: str,
    records: Records,
    naming: DisplayNames,
    size: tuple[int, int],
) -> list[Line]:
    """Return a title and as much of each part as fits."""
    width, height = size
    parts = _parts(finding, note, naming)
    texts = [
        text_layout.labelled(p.label, briefly(p.text, records), width - 1, _LABEL_CELLS, p.style)
        for p in parts
    ]
    rows = _rows_for(list(map(len, texts)), [part.rank for part in parts], height - 1)
    confidence = describe.confidence_text(finding)
    title = briefly(finding.title, records)
    if len(title) + len(confidence) + 8 > width:
        confidence = f"{finding.confidence} confidence"
    shown = (text_layout.clipped(lines, most) for lines, most in zip(texts, rows, strict=True))
    return [Rule(title, aside=[(confidence, "dim")]), *(line for part in shown for line in part)]


def notes_detail(notes: list[AdvisedFinding], records: Records) -> list[Line]:
    """Return the titles of the folded notes."""
    title = Rule("Notes", aside=[("Enter unfolds them", "dim")])
    return [title, *([(f" {briefly(each.title, records)}", "")] for each in notes)]
