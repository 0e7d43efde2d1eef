"""What the app copies and saves, as Markdown, JSON or log lines."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TypeVar

import numpy as np

from etcdtui.analysis.requests.detail import Request, request_at
from etcdtui.analysis.requests.table import Requests
from etcdtui.index.storage.columns import Rows
from etcdtui.index.storage.excerpts import parts_of
from etcdtui.index.storage.records import Records
from etcdtui.output import json, markdown, postmortem, record_text, request_text, text
from etcdtui.output.marks import Mark
from etcdtui.output.naming import DisplayNames
from etcdtui.output.safe import Object, dumps, visible
from etcdtui.report.advised import AdvisedFinding
from etcdtui.report.analyst import Report

SUFFIXES = (".md", ".json", ".log", ".txt")

T = TypeVar("T")


@dataclass
class Export:
    """Things to hand over. Requests are made as they are written: a view can hold a million."""

    title: str
    commands: list[str]  # lines for a shell, which show these things again
    records: Records
    naming: DisplayNames
    findings: list[AdvisedFinding] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    report: Report | None = None  # with one, the Markdown is a postmortem
    tables: list[Sequence[Sequence[str]]] = field(default_factory=list)
    request_lists: list[tuple[Requests, Sequence[int] | Rows]] = field(default_factory=list)
    row_lists: list[Sequence[int] | Rows] = field(default_factory=list)

    def _marked(self, kind: type[T]) -> list[T]:
        return [mark.subject for mark in self.marks if isinstance(mark.subject, kind)]

    def _all_findings(self) -> list[AdvisedFinding]:
        return self.findings + self._marked(AdvisedFinding)

    def _listed_requests(self) -> Iterator[Request]:
        for requests, positions in self.request_lists:
            yield from (request_at(requests, position) for position in positions)

    def _all_requests(self) -> Iterator[Request]:
        return chain(self._marked(Request), self._listed_requests())

    def _all_rows(self) -> Iterator[int]:
        marked = [mark.row for mark in self.marks if not mark.subject]
        return map(int, chain(marked, *self.row_lists))

    def _record_objects(self) -> Iterator[Object]:
        rows = np.fromiter(self._all_rows(), np.uint32)
        for part in parts_of(self.records.length[rows]):
            yield from record_text.objects(self.records, rows[part])

    def lines(self, suffix: str) -> Iterator[str]:
        return {".md": self._markdown, ".json": self._json}.get(suffix, self._raw)()

    def _markdown(self) -> Iterator[str]:
        records, naming = self.records, self.naming
        yield from (f"# {markdown.escaped(self.title)}", "")
        if self.report:
            yield from postmortem.postmortem(self.report, self.marks, self.findings, naming)
        else:
            for finding in self.findings:
                yield from markdown.finding_lines(finding, records, naming)
            for mark in self.marks:
                yield from postmortem.mark_lines(mark, records, naming)
        for request in self._listed_requests():
            yield from postmortem.request_lines(request, records, naming)
        for rows in self.tables:
            yield from markdown.table(rows)
        if self.row_lists:
            lines = record_text.raw_lines(records, map(int, chain(*self.row_lists)), placed=True)
            yield from markdown.code(lines)
        if not self.report:  # a postmortem's reader has neither this program nor those paths
            yield from ("To see this again:", "")
            yield from markdown.code(map(visible, self.commands))

    def _raw(self) -> Iterator[str]:
        yield from (visible(f"# {line.removeprefix('# ')}") for line in self.commands)
        for mark in (each for each in self.marks if each.note):
            yield visible(f"# Note on {self.records.place(mark.row)}: {mark.note}")
        for rows in self.tables:
            yield from (f"# {line}" for line in text.table(rows))
        found = (row for finding in self._all_findings() for row in finding.rows)
        cited = chain(found, (row for request in self._all_requests() for row in request.rows))
        yield from record_text.raw_lines(self.records, chain(cited, self._all_rows()), placed=True)

    def _json(self) -> Iterator[str]:
        records = self.records
        yield f'{{"commands": {dumps(self.commands)}'
        sections: dict[str, Iterable[object]] = {
            "findings": (json.finding_object(each, records) for each in self._all_findings()),
            "requests": (request_text.request_object(records, r) for r in self._all_requests()),
            "records": self._record_objects(),
            "notes": (json.note_object(mark, records) for mark in self.marks if mark.note),
            "tables": self.tables,
        }
        for name, items in sections.items():
            yield f', "{name}": ['
            yield from (f"{',' if at else ' '} {dumps(item)}" for at, item in enumerate(items))
            yield "]"
        yield "}"
