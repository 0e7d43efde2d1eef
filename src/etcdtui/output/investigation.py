"""Writing an investigation. sources/investigation.py reads it."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import IO, Any, BinaryIO

import numpy as np
import orjson

from etcdtui import __version__
from etcdtui.index.storage.columns import Column, positions_by_value
from etcdtui.index.storage.records import Records
from etcdtui.index.storage.streams import FileSummary
from etcdtui.output.anchors import anchored, row_of
from etcdtui.parsing.secrets import mask_secrets
from etcdtui.sources.events import LogFile, Notice, Trouble
from etcdtui.sources.investigation import (
    FORMAT,
    MANIFEST,
    VERSION,
    ReadAs,
    SavedMark,
    Work,
    name_of_zone,
)

_ROWS_AT_ONCE = 2000
_BLANK_LINES_KEPT = 3


def _rows_by_file(records: Records) -> Iterator[tuple[FileSummary, Column]]:
    files = list(dict.fromkeys(stream.file for stream in records.streams))
    numbers = {file: number for number, file in enumerate(files)}
    file_of_stream = np.array([numbers[stream.file] for stream in records.streams], np.uint16)
    for number, rows in positions_by_value(file_of_stream[records.stream]).items():
        yield files[number], rows


def _write_lines(records: Records, rows: Column, member: IO[bytes]) -> list[tuple[int, int]]:
    """Write these records, and return where lines were left out, as `LogFile.line_jumps`."""
    jumps, stored_line, real_line = [], 1, 1
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        some = rows[start : start + _ROWS_AT_ONCE]
        texts: list[str] = []
        for row, line in zip(some.tolist(), records.line[some].tolist(), strict=True):
            breaks = line - real_line
            fewest = 1 if texts or start else 0
            if not fewest <= breaks <= _BLANK_LINES_KEPT + 1:
                breaks = fewest
                jumps.append((stored_line + breaks, line))
            raw = records.raw(row)
            texts.append("\n" * breaks + raw)
            stored_line += breaks + raw.count("\n")
            real_line = line + raw.count("\n")
        member.write("".join(texts).encode(errors="replace"))
    member.write(b"\n")
    return jumps


def _role(log: LogFile) -> str:
    if not log.is_witness:
        return "etcd"
    return "metrics" if log.is_scrape else "status" if log.is_status else "witness"


def _store(archive: zipfile.ZipFile, records: Records) -> Iterator[tuple[LogFile, dict[str, Any]]]:
    sources: dict[object, int] = {}
    by_source = sorted(_rows_by_file(records), key=lambda each: each[0].log.origin.position)
    for number, (file, rows) in enumerate(by_source, 1):
        log = file.log
        plain_name = re.sub(r"[^\w.-]+", "_", log.path.rpartition("/")[2])[-80:]
        name = f"logs/{number}-{re.sub(r'[.](gz|zst|xz|bz2)$', '', plain_name)}"
        with archive.open(name, "w", force_zip64=True) as member:
            jumps = _write_lines(records, rows, member)
        entry = {
            "member": name,
            "role": _role(log),
            "path": log.path.encode(errors="replace").decode(),
            "source": sources.setdefault(log.origin, len(sources)),
            "name": log.origin.name,
            "host": log.origin.host,
            "modified_s": max(0, int(log.modified_s)),
            "timezone": name_of_zone(log.zone),
            "line_jumps": jumps,
        }
        yield log, entry


def _mark_entry(
    mark: SavedMark, records: Records, files: dict[LogFile, dict[str, Any]]
) -> dict[str, Any]:
    member = ""
    if (row := row_of(mark, records)) is not None:
        mark = anchored(mark, records, row)
        member = files[mark.logs[0]]["member"]
    entry = {name: value for name, value in vars(mark).items() if name != "logs"}
    texts = {"title": mask_secrets(mark.title), "note": mask_secrets(mark.note)}
    return entry | texts | {"file": mark.file.encode(errors="replace").decode(), "member": member}


def write_investigation(
    records: Records, notices: Sequence[Notice], read_as: ReadAs, work: Work, file: BinaryIO
) -> None:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        files = dict(_store(archive, records))
        manifest = {
            "format": FORMAT,
            "version": VERSION,
            "written_by": __version__,
            **asdict(read_as),
            **asdict(replace(work, query=mask_secrets(work.query), marks=[])),
            "marks": [_mark_entry(mark, records, files) for mark in work.marks],
            "unread": [
                {"file": each.path, "text": each.text, "failed": each.trouble == Trouble.FAILED}
                for each in notices
                if each.hides_records
            ],
            "files": list(files.values()),
        }
        archive.writestr(MANIFEST, orjson.dumps(manifest, option=orjson.OPT_INDENT_2))
