"""What the user has picked out, with their notes, and finding it again in saved logs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from etcdtui import units
from etcdtui.analysis.requests.detail import Request, request_at
from etcdtui.index.storage.records import Records
from etcdtui.output.anchors import anchored, row_of
from etcdtui.output.markdown import escaped
from etcdtui.output.naming import DisplayNames
from etcdtui.output.record_text import summarize
from etcdtui.parsing.gotime import LATEST_US
from etcdtui.report.advised import AdvisedFinding
from etcdtui.report.analyst import Report
from etcdtui.report.history import HistoryEvent, events
from etcdtui.sources.investigation import SavedMark

_MAX_TITLE_CHARS = 300
_BETWEEN_NOTES = " / "


@dataclass(frozen=True)
class Mark:
    kind: str  # record, request, finding or event
    row: int  # its first record
    time_us: int
    title: str
    note: str = ""
    subject: AdvisedFinding | Request | None = field(default=None, compare=False)
    commands: tuple[str, ...] = ()  # lines for a shell, which show the view that it was made in

    @property
    def key(self) -> tuple[object, ...]:
        return mark_key(self.kind, self.row, self.title)

    @property
    def rows(self) -> list[int]:
        return self.subject.rows if self.subject else [self.row]


def mark_key(kind: str, row: int, title: str = "") -> tuple[object, ...]:
    """Return what identifies a mark. Events and findings can share a row, so their title counts."""
    return kind, row, title if kind in ("event", "finding") else ""


def record_mark(records: Records, row: int, naming: DisplayNames) -> Mark:
    title = "  ".join(summarize(records.record(row), naming)).strip()
    return Mark("record", row, int(records.time_us[row]), title[:_MAX_TITLE_CHARS])


def request_mark(request: Request) -> Mark:
    title = f"{request.title[:_MAX_TITLE_CHARS]} took {units.duration(request.duration_ms)}"
    return Mark("request", request.rows[0], request.start_us, title, subject=request)


def finding_mark(finding: AdvisedFinding) -> Mark:
    return Mark("finding", finding.rows[0], finding.start_us, finding.title, subject=finding)


def event_mark(event: HistoryEvent) -> Mark:
    return Mark("event", event.row, event.time_us, event.text)


def to_save(marks: Iterable[Mark], records: Records) -> list[SavedMark]:
    saved = []
    for mark in marks:
        unplaced = SavedMark(mark.kind, "", 0, mark.time_us, mark.title, mark.note)
        saved.append(anchored(unplaced, records, mark.row))
    return saved


def _made_anew(saved: SavedMark, row: int, report: Report, naming: DisplayNames) -> Mark:
    """Return the mark that these logs give for the same thing, or else for its record."""
    found: list[Mark] = []
    if saved.kind == "finding":
        found = [finding_mark(each) for each in report.findings if row in each.rows]
    elif saved.kind == "event" and not saved.title:
        found = [event_mark(each) for each in events(report) if each.row == row]
    elif saved.kind == "request" and (position := report.requests.position_of(row)) is not None:
        found = [request_mark(request_at(report.requests, position))]
    found.sort(key=lambda mark: (mark.title != saved.title, abs(mark.time_us - saved.time_us)))
    return found[0] if found else record_mark(report.records, row, naming)


def add_mark(marks: dict[tuple[object, ...], Mark], mark: Mark) -> None:
    """Add a mark. If its subject is marked already, that mark gets both notes."""
    old = marks.get(mark.key, mark)
    notes = dict.fromkeys(part for each in (old, mark) for part in each.note.split(_BETWEEN_NOTES))
    if old.note != mark.note:
        old = replace(old, note=_BETWEEN_NOTES.join(filter(None, notes)))
    marks[mark.key] = old


def restored(
    saved: Iterable[SavedMark], report: Report, naming: DisplayNames
) -> tuple[list[Mark], list[SavedMark]]:
    """Return the marks whose records are in these logs, and those whose records are not.

    A note is never tied to another record, which would then be quoted as its evidence.
    """
    marks: dict[tuple[object, ...], Mark] = {}
    unplaced = []
    for each in saved:
        if (row := row_of(each, report.records)) is None:
            unplaced.append(each)
            continue
        anew, time_us = _made_anew(each, row, report, naming), min(each.time_us, LATEST_US)
        title = each.title or anew.title
        add_mark(marks, Mark(each.kind, row, time_us, title, each.note, anew.subject))
    return list(marks.values()), unplaced


def unplaced_lines(marks: Sequence[SavedMark], naming: DisplayNames) -> Iterator[str]:
    """Yield the Markdown for notes whose records are not in these logs."""
    if noted := sorted((mark for mark in marks if mark.note), key=lambda mark: mark.time_us):
        yield from ("## Notes whose records are not in these logs", "")
    for mark in noted:
        about = f"{naming.clock(min(mark.time_us, LATEST_US), True, True)} {escaped(mark.title)}"
        yield from (f"- {about.strip()}. **Note:** {escaped(mark.note)}", "")
