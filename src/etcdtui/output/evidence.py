"""What the app copies and saves, and writing it without harm."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from etcdtui.analysis.findings.finding import Finding
from etcdtui.analysis.requests.detail import Request
from etcdtui.errors import UserError
from etcdtui.index.columns import Rows
from etcdtui.index.records import Records
from etcdtui.output import json, markdown, text
from etcdtui.output.describe import Voice
from etcdtui.output.safe import visible

SUFFIXES = {".md": "Markdown", ".json": "JSON", ".log": "raw lines"}


@dataclass
class Exhibit:
    """Things to hand over. Requests are made as they are written: a view can hold a million."""

    title: str
    command: str
    records: Records
    voice: Voice
    findings: list[Finding] = field(default_factory=list)
    tables: list[Sequence[Sequence[str]]] = field(default_factory=list)

    _requests: list[Callable[[], Iterable[Request]]] = field(default_factory=list)
    _rows: list[Sequence[int] | Rows] = field(default_factory=list)

    def add_requests(self, make: Callable[[], Iterable[Request]]) -> None:
        self._requests.append(make)

    def add_rows(self, rows: Sequence[int] | Rows) -> None:
        self._rows.append(rows)

    def requests(self) -> Iterator[Request]:
        return chain.from_iterable(make() for make in self._requests)

    @property
    def rows(self) -> Iterator[int]:
        return map(int, chain.from_iterable(self._rows))

    def lines(self, suffix: str) -> Iterator[str]:
        return {".md": self._markdown, ".json": self._json}.get(suffix, self._raw)()

    def _markdown(self) -> Iterator[str]:
        def body() -> Iterator[str]:
            for finding in self.findings:
                yield from markdown.finding_lines(finding, self.records, self.voice)
            for request in self.requests():
                lines = text.request_lines(self.records, [request], self.voice)
                yield from markdown.code(
                    chain(lines, [""], text.raw_lines(self.records, request.rows, True))
                )
            if self._rows:
                yield from markdown.code(text.raw_lines(self.records, self.rows, placed=True))
            for rows in self.tables:
                yield from markdown.table(rows)

        return markdown.document(self.title, self.command, body())

    def _raw(self) -> Iterator[str]:
        yield visible(f"# {self.command}")
        for rows in self.tables:
            yield from (f"# {line}" for line in text.table(rows))
        found = (row for finding in self.findings for row in finding.rows)
        cited = chain(found, (row for request in self.requests() for row in request.rows))
        yield from text.raw_lines(self.records, chain(cited, self.rows), placed=True)

    def _json(self) -> Iterator[str]:
        records = self.records
        yield f'{{"command": {json.dumps(self.command)}'
        for name, items in (
            ("findings", (json.finding_object(finding, records) for finding in self.findings)),
            ("requests", (json.request_object(records, request) for request in self.requests())),
            ("records", (json.record_object(records, row) for row in self.rows)),
            ("tables", iter(self.tables)),
        ):
            yield f', "{name}": ['
            yield from (f"{',' if at else ' '} {json.dumps(item)}" for at, item in enumerate(items))
            yield "]"
        yield "}"


def save(path: Path, lines: Iterable[str], overwrite: bool) -> None:
    """All or nothing: the name appears only once the file is whole. Raises FileExistsError."""
    if not overwrite and os.path.lexists(path):
        raise FileExistsError(path)
    if os.path.lexists(path) and not path.is_file():
        raise UserError(f"could not save {path}: it is not a regular file")
    try:
        with tempfile.NamedTemporaryFile(
            "w", encoding="utf-8", errors="replace", dir=path.parent, prefix=".etcdtui-"
        ) as draft:
            draft.writelines(f"{line}\n" for line in lines)
            draft.flush()
            if overwrite:
                os.replace(draft.name, path)
                Path(draft.name).touch()  # for the cleanup to remove
            else:
                os.link(draft.name, path)
    except FileExistsError:
        raise
    except OSError as error:
        raise UserError(f"could not save {path}: {(error.strerror or 'failed').lower()}") from None
