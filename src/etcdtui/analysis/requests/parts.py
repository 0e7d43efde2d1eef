"""Each trace, apply warning and `request stats` record as one row of numbers. Runs in workers.

A million of these must be read before there is a diagnosis, so they are read a column at a time,
and each distinct key or request text is read once per batch.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from enum import IntFlag
from functools import lru_cache
from itertools import count
from operator import attrgetter
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from etcdtui.analysis.requests.steps import NO_STEPS, STEP, read_steps
from etcdtui.index.storage.columns import Column, Names
from etcdtui.index.storage.records import RowBatch
from etcdtui.parsing.catalogue import Topic
from etcdtui.parsing.columns import read_columns
from etcdtui.parsing.gotime import parse_stamp
from etcdtui.parsing.requests import (
    entry_of,
    place_of,
    prefix_of,
    target_in,
    target_of,
    write_verb,
)
from etcdtui.parsing.steps import BEFORE_APPLYING

READ_ROUND = "linearizableReadLoop"
# Each is a number in a `Names`.
_SUBJECT_LABELS = ("operation", "verb", "resource", "namespace", "prefix")
LABELS = (*_SUBJECT_LABELS, "client", "step")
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


class RequestFlag(IntFlag):
    FAILED = 1
    SLOW_WRITE_APPLY = 2  # this member's own apply was slow, whoever received the write
    WIDE = 4  # a range of keys
    ROUND = 8  # a read-index round, not a request


_OPERATIONS = {"txn": "transaction", "compaction": "compact"}
_RESPONSE = re.compile(r"(?:range_response_count:(\d{1,9}) )?size:(\d{1,9})$")
_REVISION = re.compile(r"response_revision:\d+; ")
_EXACT_UNTIL_US = 2**32 * 1e6  # later, a float of seconds loses microseconds
_READ_ONLY = ("read_only:false", "read_only:true")

Table = NDArray[np.void]
Lines = list[bytes]
# Operation, verb, resource, namespace, prefix, flags and the key's hash.
Subject = tuple[str, str, str, str, str, int, int]


@dataclass(frozen=True)
class RequestRecords:
    parts: Table
    steps: Table
    labels: list[str]


def _starts_us(values: Sequence[Any]) -> Column:
    """Return these times in microseconds. Converting them all at once takes 8% off `report`."""
    with suppress(TypeError, ValueError, OverflowError):
        moments = list(map(datetime.fromisoformat, values))
        times_us = np.rint(np.multiply(list(map(datetime.timestamp, moments)), 1e6))
        have_zones = all(map(attrgetter("tzinfo"), moments))
        if have_zones and 0 < times_us.min() <= times_us.max() < _EXACT_UNTIL_US:
            return np.array(times_us, np.int64)
    return np.array([parse_stamp(value).time_us for value in values])


def _subject(operation: str, field: str, text: str) -> Subject:
    """Return what a request is about, from its text or from its trace's detail."""
    target = target_in(text) if field == "request" else target_of({field: text})
    resource, namespace = place_of(target) if target else ("", "")
    flags = RequestFlag.WIDE if target and target.range_end else 0
    if operation == READ_ROUND:
        flags = RequestFlag.ROUND
    verb = ""
    if operation == "range":
        verb = "count" if "count_only:true" in text else "list" if flags else "get"
    elif operation == "transaction":
        reads = text and "read_only:false" not in text
        verb = write_verb(text) or ("read" if reads else "write")
    key_hash = crc32(target.key.encode("ascii", "ignore")) if target else 0
    prefix = prefix_of(target.key, resource, namespace) if target else ""
    return operation, verb, resource, namespace, prefix, int(flags), key_hash


def _describe(
    parts: Table, operations: Iterable[str], field: str, texts: Iterable[str], names: Names
) -> None:
    firsts: dict[tuple[str, str], int] = {}
    first = list(map(firsts.setdefault, zip(operations, texts, strict=True), count()))
    subjects = [_subject(operation, field, text) for operation, text in firsts]
    *labels, flags, key_hashes = zip(*subjects, strict=True)
    columns = np.array([*(names.numbers(each) for each in labels), flags, key_hashes])
    own = columns[:, np.searchsorted(list(firsts.values()), first)]
    for name, column in zip((*_SUBJECT_LABELS, "flags", "key_hash"), own, strict=True):
        parts[name] = column


def _read_traces(parts: Table, lines: Lines, names: Names) -> Table:
    named = "operation" if b'"operation":' in lines[0] else "msg"  # a field of its own from 3.7
    wanted = {named: "", "detail": "", "start": None, "steps": NO_STEPS}
    titles, details, starts, lists = read_columns(lines, wanted)
    operations = [title.rpartition("] ")[2] for title in titles]
    steps, keyed_steps = read_steps(lists, names)
    # Numbers that differ every time would make each detail one more to read.
    details = [
        _REVISION.sub("", text)
        if "range_begin:" in text or "key:" in text
        else _READ_ONLY["read_only:true" in text]
        for text in details
    ]
    for at, step in keyed_steps.items():  # a transaction has no key, unless a step does
        details[at] = f"{step} {details[at]}"
    _describe(parts, operations, "detail", details, names)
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
    entries = (
        prefix[10:-1] or entry_of(request) or "unknown"  # as in "read-only range "
        for prefix, request in zip(prefixes, requests, strict=True)
    )
    _describe(parts, [_OPERATIONS.get(each, each) for each in entries], "request", requests, names)
    keys, sizes, failed = zip(*map(response_of, responses), strict=True)
    parts["keys"], parts["response_kb"] = np.clip([keys, np.divide(sizes, 1000)], 0, 2**16 - 1)
    parts["flags"][list(failed)] |= int(RequestFlag.FAILED)
    parts["flags"][[not prefix for prefix in prefixes]] |= int(RequestFlag.SLOW_WRITE_APPLY)


@lru_cache(maxsize=1024)
def response_of(text: str) -> tuple[int, int, bool]:
    """Return a response's keys and bytes, and whether it failed, which leaves it empty."""
    if sizes := _RESPONSE.search(text[-80:]):
        return int(sizes[1] or 0), int(sizes[2]), False
    return 0, 0, not text or text.startswith("error:")


@lru_cache(maxsize=256)
def _method_operation(method: str) -> str:
    name = re.sub(r"\B([A-Z][a-z])", r"_\1", method[:200].rpartition("/")[2]).lower()
    return _OPERATIONS.get(name, name) or "unknown"


def _read_stats(parts: Table, lines: Lines, names: Names) -> None:
    wanted = {"response type": "", "request content": "", "start time": None, "remote": ""}
    methods, requests, starts, remotes, sizes = read_columns(lines, wanted | {"response size": -1})
    _describe(parts, map(_method_operation, methods), "request", requests, names)
    parts["start_us"] = _starts_us(starts)
    parts["client"] = names.numbers([remote.rpartition(":")[0] for remote in remotes])
    parts["response_kb"] = (np.array(sizes, float) / 1000).clip(0, 2**16 - 1)
    parts["flags"][[size == 0 for size in sizes]] |= int(RequestFlag.FAILED)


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
    return RequestRecords(np.concatenate(tables), np.concatenate(steps), names.texts)
