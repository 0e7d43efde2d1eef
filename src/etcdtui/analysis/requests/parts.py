"""Each trace, apply warning and `request stats` record as one row of numbers. Runs in workers.

A million of these must be read before there is a diagnosis, so they are read a column at a time,
and each distinct key or request text is read once per batch.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC
from itertools import starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from etcdtui.analysis.requests import subjects
from etcdtui.analysis.requests.steps import STEP, read_steps
from etcdtui.analysis.requests.subjects import READ_ROUND, SUBJECT, RequestFlag
from etcdtui.index.storage.columns import Column, Names, numbered, stacked
from etcdtui.index.storage.records import RowBatch
from etcdtui.parsing.catalogue import Topic
from etcdtui.parsing.columns import read_columns
from etcdtui.parsing.fastpath.chunk import Chunk, times_at
from etcdtui.parsing.formats import load_value
from etcdtui.parsing.gotime import parse_stamp
from etcdtui.parsing.steps import BEFORE_APPLYING

LABELS = (*subjects.SUBJECT_LABELS, "client", "step")  # each is a number in a `Names`
FACTS = [
    ("start_us", np.int64),
    ("took_ms", np.float32),
    *((name, np.uint16) for name in LABELS),  # `step`: the one that took most of the time
    ("keys", np.uint16),  # returned, up to 65,535
    ("response_kb", np.uint16),
    ("flags", np.uint8),
    ("key_hash", np.uint32),  # 0: no key is logged
]
_FOR_JOINING = [("row", np.uint32), ("wait_ms", np.float32)]
PART = np.dtype([*FACTS, *_FOR_JOINING, ("step_ms", np.float32)])

_RESPONSE = re.compile(r"(?:range_response_count:(\d{1,9}) )?size:(\d{1,9})$")
_MOST = 2**16 - 1  # of keys or kilobytes in a column

Table = NDArray[np.void]
Lines = list[bytes]


@dataclass(frozen=True)
class RequestRecords:
    parts: Table
    steps: Table
    labels: list[str]


def _starts_us(values: Sequence[bytes]) -> Column:
    """Return these times, given as JSON, in microseconds.

    Reading the usual ones all at once saves a tenth of the CPU of `report`.
    """
    text = Chunk(b"\n".join([*values, b""]))
    times_us = np.zeros(len(values), np.int64)
    if len(text.end) == len(values):
        times_us = times_at(text, text.start + 1, text.end - 1, UTC)[0]
    for at in np.flatnonzero(times_us == 0).tolist():
        times_us[at] = parse_stamp(load_value(bytes(values[at]))).time_us
    return times_us


def _fill(
    parts: Table, columns: Sequence[str], read: Callable[..., Any], names: Names, *fields: list[str]
) -> None:
    """Fill these columns with what `read` makes of each row's fields. Equal ones are read once."""
    distinct, which = numbered(zip(*fields, strict=True))
    for name, found in zip(columns, zip(*starmap(read, distinct), strict=True), strict=True):
        numbers = np.array(names.numbers(found) if name in LABELS else found, PART[name])
        parts[name] |= numbers[which]  # a column starts as zeros, and flags add up


def _read_traces(parts: Table, lines: Lines, names: Names) -> Table:
    wanted = {"msg": "", "operation": "", "detail": "", "start": b"null", "steps": b"[]"}
    titles, stated, details, starts, lists = read_columns(lines, wanted)
    # From 3.7 the operation is a field of its own, and one file can span the upgrade.
    operations = [
        own or title.rpartition("] ")[2] for own, title in zip(stated, titles, strict=True)
    ]
    steps, keyed_steps = read_steps(lists, names)
    # Numbers that differ every time would make each detail one more to read.
    details = [
        "" if operation == READ_ROUND else text.partition("response_revision:")[0]
        for operation, text in zip(operations, details, strict=True)
    ]
    for at, step in keyed_steps.items():  # a transaction has no key, unless a step does
        details[at] = f"{step} {details[at]}"
    _fill(parts, SUBJECT, subjects.trace_subject, names, operations, details)
    parts["start_us"] = _starts_us(starts)

    by_length = steps[np.argsort(steps["took_ms"])]  # so each trace's longest is assigned last
    parts["step"][by_length["trace"]] = by_length["step"]
    parts["step_ms"][by_length["trace"]] = by_length["took_ms"]
    first, second = map(names.number, BEFORE_APPLYING)
    waits = steps[(steps["step"] == first) | (steps["step"] == second)]
    parts["wait_ms"][waits["trace"]] = waits["took_ms"]
    parts["wait_ms"][parts["operation"] == names.number("range")] = 0
    steps["trace"] = parts["row"][steps["trace"]]
    return steps


def _read_warnings(parts: Table, lines: Lines, names: Names) -> None:
    wanted = {"prefix": "?", "request": "", "response": "?"}
    prefixes, requests, responses = read_columns(lines, wanted)
    _fill(parts, SUBJECT, subjects.warning_subject, names, prefixes, requests)
    _fill(parts, ("keys", "response_kb", "flags"), _response_columns, names, responses)


def _response_columns(text: str) -> tuple[int, int, int]:
    keys, size_bytes, has_failed = response_of(text)
    return min(keys, _MOST), min(size_bytes // 1000, _MOST), RequestFlag.FAILED * has_failed


def response_of(text: str) -> tuple[int, int, bool]:
    """Return a response's keys and bytes, and whether it failed, which leaves it empty."""
    if sizes := _RESPONSE.search(text[-80:]):
        return int(sizes[1] or 0), int(sizes[2]), False
    return 0, 0, not text or text.startswith("error:")


def _read_stats(parts: Table, lines: Lines, names: Names) -> None:
    wanted = {"response type": "", "request content": "", "start time": b"null", "remote": ""}
    methods, requests, starts, remotes, sizes = read_columns(lines, wanted | {"response size": -1})
    _fill(parts, SUBJECT, subjects.stats_subject, names, methods, requests)
    _fill(parts, ["client"], lambda remote: [remote.rpartition(":")[0]], names, remotes)
    parts["start_us"] = _starts_us(starts)
    size_bytes = np.array(sizes, float)
    parts["response_kb"] = (size_bytes / 1000).clip(0, _MOST)
    parts["flags"][size_bytes == 0] |= RequestFlag.FAILED.value


_READERS: dict[Topic, Callable[[Table, Lines, Names], Table | None]] = {
    Topic.TRACE: _read_traces,
    Topic.SLOW_APPLY: _read_warnings,
    Topic.REQUEST_STATS: _read_stats,
}


def read_parts(batch: RowBatch, topics: Column, text: bytes) -> RequestRecords:
    """Read a batch's request records. An unknown start is 0, for the caller to work out."""
    names, tables, steps = Names(), [np.empty(0, PART)], [np.empty(0, STEP)]
    for topic, read in _READERS.items():
        if len(mine := np.flatnonzero(topics == topic)):
            tables.append(parts := np.zeros(len(mine), PART))
            parts["row"] = batch.rows[mine]
            found = read(parts, batch.entries(text, mine), names)
            steps += [] if found is None else [found]
    return RequestRecords(stacked(tables), stacked(steps), names.texts)
