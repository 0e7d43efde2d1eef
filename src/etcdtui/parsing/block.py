"""Parsing a chunk of whole lines into columns, knowing nothing of the chunks around it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from etcdtui.parsing.entries import Entry, read_entries
from etcdtui.parsing.fastpath.chunk import Chunk
from etcdtui.parsing.fastpath.scan import scan_lines
from etcdtui.parsing.fastpath.shapes import Lines
from etcdtui.parsing.gotime import parse_stamp
from etcdtui.parsing.messages import Kind, kind_of
from etcdtui.parsing.record import ENCODED, Level
from etcdtui.parsing.writers import NAMES_ITS_WRITER, writer_of
from etcdtui.units import DAY_US

CLOCK_BITS = 0b11  # of `flags`: a gotime.Clock
REPEATED = 0b1000  # another file has the same record
STRAY_DATE = 0b1_0000  # its own date can't be right, so its time here is its neighbour's
FILE_TIME = 0b10_0000  # no line of its file has a time, so it has the file's modification time
ASIDE = 0b100_0000  # from a witness's file: evidence, but not listed among the records
UNLISTED = REPEATED | ASIDE
_WRITERS_READ = 200

ROW = np.dtype(
    [
        ("time_us", np.int64),
        ("kind", np.uint32),
        ("stream", np.uint32),
        ("took_ms", np.float32),
        ("offset", np.uint32),
        ("length", np.uint32),
        ("line", np.uint32),
        ("flags", np.uint8),
    ]
)

_SECTION = re.compile(
    r"==== (?:START logs for container (?P<container>\S+) of pod (?:\S+/)?(?P<pod>\S+)|END logs .*)"
    r" ====$|(?:\* )?==> (?P<program>\S+)(?P<id> \[\w+\])? <==$"
)
_JOURNAL_SPAN = re.compile(r"-- (?:Logs|Journal) begins? at \S+ ([\d-]{10})(?:.* ([\d-]{10}) )?")


class Section(NamedTuple):
    """Marks a heading in a dump of many programs' logs."""

    row: int
    label: str
    foreign: bool


@dataclass
class Block:
    """Holds a parsed chunk. Its rows index `kinds` and `labels`, and count lines from 0."""

    rows: NDArray[np.void] = field(default_factory=lambda: np.empty(0, ROW))
    line_count: int = 0
    kinds: list[Kind] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    forms: Counter[str] = field(default_factory=Counter)
    damaged_lines: list[int] = field(default_factory=list)
    withheld: int = 0  # messages that journalctl gave as null
    sections: list[Section] = field(default_factory=list)
    dated_near_us: int = 0  # from the journal's heading, for times that have no year
    writers: dict[int, str] = field(default_factory=dict)  # of some rows: the member's id
    read_early: object = None  # what a `ReadEarly` made of its text


def parse_block(chunk: bytes, zone: tzinfo = UTC, fast: bool = True) -> Block:
    text = Chunk(chunk)
    lines = scan_lines(text, zone) if fast else Lines.all_odd(len(text.end))
    block = Block(line_count=len(text.end))
    kinds: dict[Kind, int] = {}
    labels: dict[str, int] = {}

    # An odd line can go on from the line before (a stack) or into the next (a partial line).
    slow = np.convolve(lines.odd, [True] * 3)[1:-1]
    quick = np.flatnonzero(~slow)
    shape = lines.shape[quick]
    numbers = np.zeros((2, len(lines.shapes)), np.uint32)
    for position, count in enumerate(np.bincount(shape).tolist()):
        if count and (known := lines.shapes[position]):
            numbers[0, position] = kinds.setdefault(known.kind, len(kinds))
            numbers[1, position] = labels.setdefault(known.label, len(labels))
            if known.kind.level != Level.OTHER:
                block.forms[_form_name(known.layers, known.form)] += count
    rows = np.zeros(len(quick), ROW)
    rows["kind"], rows["stream"] = numbers[:, shape]
    rows["time_us"], rows["took_ms"] = lines.time_us[quick], lines.took_ms[quick]
    rows["offset"], rows["length"] = text.start[quick], (text.end - text.start)[quick]
    rows["line"], rows["flags"] = quick, lines.flags[quick]

    parsed = []
    edges = np.flatnonzero(np.diff(slow, prepend=False, append=False)).tolist()
    for first, stop in zip(edges[::2], edges[1::2], strict=True):
        base = int(text.start[first])
        for entry in read_entries(chunk[base : text.end[stop - 1] + 1], zone):
            record = entry.record
            parsed.append(
                (
                    record.stamp.time_us,
                    kinds.setdefault(kind_of(record), len(kinds)),
                    labels.setdefault(entry.line.label, len(labels)),
                    np.nan if record.took_ms is None else record.took_ms,
                    base + entry.start,
                    entry.end - entry.start,
                    first + entry.number,
                    record.stamp.clock | (ENCODED if entry.line.encoded else 0),
                )
            )
            row = int(np.searchsorted(quick, first)) + len(parsed) - 1 if _heads(entry) else -1
            _note(block, entry, row, first + entry.number)
    if parsed:
        rows = np.concatenate([rows, np.array(parsed, ROW)])
        rows = rows[np.argsort(rows["offset"], kind="stable")]
    block.rows, block.kinds, block.labels = rows, list(kinds), list(labels)
    block.writers = _some_writers(block, chunk)
    return block


def _some_writers(block: Block, chunk: bytes) -> dict[int, str]:
    """Map some rows to their writer's id: enough to notice that members' lines are mixed."""
    tells = np.array([kind.topic in NAMES_ITS_WRITER for kind in block.kinds], bool)
    telling = np.flatnonzero(tells[block.rows["kind"]])[:_WRITERS_READ]
    spans = zip(telling.tolist(), block.rows[["offset", "length"]][telling].tolist(), strict=True)
    found = {row: writer_of(chunk[at : at + size]) for row, (at, size) in spans}
    return {row: writer for row, writer in found.items() if writer}


def _form_name(layers: Sequence[str], form: str) -> str:
    named = [layer for layer in layers if layer != "timestamp"] or layers
    return " > ".join([*named, form])


def _heads(entry: Entry) -> bool:
    return entry.record.level == Level.OTHER and entry.line.text.startswith(("==", "* ==", "-- "))


def _note(block: Block, entry: Entry, heading_row: int, line: int) -> None:
    record = entry.record
    block.withheld += entry.line.is_withheld
    if record.damaged:
        block.damaged_lines.append(line)
    if record.level != Level.OTHER:
        block.forms[_form_name(entry.line.layers, record.form)] += 1
    if heading_row < 0:
        return
    if found := _SECTION.match(entry.line.text):
        # Without an id, `==> name <==` is tail's heading for a file, or a minikube chapter.
        owner = found[0] if found["container"] or found["id"] else "etcd"
        path = found["program"] if re.search(r"[./]", found["program"] or "") else ""
        block.sections.append(Section(heading_row, found["pod"] or path, "etcd" not in owner))
    elif (found := _JOURNAL_SPAN.match(entry.line.text)) and not block.dated_near_us:
        day_us = parse_stamp(found[2] or found[1]).time_us
        # Centre the year that ends, or else begins, on that day.
        block.dated_near_us = day_us and day_us + (-180 if found[2] else 180) * DAY_US
