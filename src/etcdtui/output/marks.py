"""What the user has picked out, with their notes, and finding it again in saved logs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from etcdtui import units
from etcdtui.analysis.requests.detail import Request, request_at
from etcdtui.index.storage.records import Place, Records
from etcdtui.output.naming import DisplayNames
from etcdtui.output.record_text import summarize
from etcdtui.parsing.gotime import LATEST_US
from etcdtui.report.advised import AdvisedFinding
from etcdtui.report.analyst import Report
from etcdtui.report.history import HistoryEvent
from etcdtui.sources.investigation import SavedMark

_MAX_TITLE_CHARS = 300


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
    """One record can be the first of several events, or of several findings."""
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
    return [
        SavedMark(mark.kind, *records.place(mark.row), mark.time_us, mark.title, mark.note)
        for mark in marks
    ]


def _subject(kind: str, row: int, report: Report) -> AdvisedFinding | Request | None:
    if kind == "finding":
        return next((finding for finding in report.findings if row in finding.rows), None)
    if kind == "request" and (position := report.requests.position_of(row)) is not None:
        return request_at(report.requests, position)
    return None


def restored(saved: Iterable[SavedMark], report: Report) -> Iterator[Mark]:
    """No note is lost: one whose line is outside --since is tied to the nearest record."""
    records = report.records
    for each in saved if records.size else ():
        row = records.row_at(Place(each.file, each.line), each.time_us)
        subject = None if row is None else _subject(each.kind, row, report)
        if row is None:
            row = int(np.abs(records.time_us - each.time_us).argmin())
        yield Mark(each.kind, row, min(each.time_us, LATEST_US), each.title, each.note, subject)
