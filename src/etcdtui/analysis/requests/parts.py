"""Each trace, apply warning and `request stats` record as one row of numbers. Runs in workers.

A million of these must be read before there is a diagnosis, so they are read a column at a time,
and each distinct key or request text is read once per batch.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC
from enum import IntFlag
from functools import lru_cache
from typing import Any, TypeVar
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from etcdtui.analysis.requests.steps import STEP, read_steps
from etcdtui.index.storage.columns import Column, Names, numbered, stacked
from etcdtui.index.storage.records import RowBatch
from etcdtui.parsing.catalogue import Topic
from etcdtui.parsing.columns import read_columns
from etcdtui.parsing.fastpath.chunk import Chunk, times_at
from etcdtui.parsing.formats import load_value
from etcdtui.parsing.gotime import parse_stamp
from etcdtui.parsing.requests import (
    Target,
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
_SUBJECT = (*_SUBJECT_LABELS, "flags", "key_hash")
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
_MOST = 2**16 - 1  # of keys or kilobytes in a column
_MOST_KEY_CHARS = 1000  # Kubernetes' longest are under 600
# Looking a flag up in its enum is slow.
_FAILED, _SLOW_WRITE_APPLY, _WIDE, _ = map(int, RequestFlag)

T = TypeVar("T")
Table = NDArray[np.void]
Lines = list[bytes]
Subject = tuple[str, str, str, str, str, int, int]  # as `_SUBJECT` names them


@dataclass(frozen=True)
class RequestRecords:
    parts: Table
    steps: Table
    labels: list[str]


def _starts_us(values: Sequence[bytes]) -> Column:
    """Return these times, given as JSON, in microseconds. At once, GAIN3."""
    text = Chunk(b"\n".join([*values, b""]))
    times_us = np.zeros(len(values), np.int64)
    if len(text.end) == len(values):
        times_us = times_at(text, text.start + 1, text.end - 1, UTC)[0]
    for at in np.flatnonzero(times_us == 0).tolist():
        times_us[at] = parse_stamp(load_value(bytes(values[at]))).time_us
    return times_us


def _fill(
    parts: Table,
    columns: Sequence[str],
    values: Iterable[T],
    read: Callable[[T], Sequence[Any]],
    names: Names,
) -> None:
    """Fill these columns with what `read` makes of each row's value, reading equal values once."""
    distinct, which = numbered(values)
    for name, found in zip(columns, zip(*map(read, distinct), strict=True), strict=True):
        parts[name] = np.array(names.numbers(found) if name in LABELS else found)[which]


@lru_cache(maxsize=4096)
def _about_key(key: str, range_end: str) -> tuple[str, str, str]:
    """Return a key's resource, namespace and prefix. The cache takes GAIN4 off `report`."""
    resource, namespace = place_of(Target(key, range_end))
    return resource, namespace, prefix_of(key, resource, namespace)


def _subject(operation: str, target: Target | None, text: str, flags: int = 0) -> Subject:
    """Return what a request is about. `text` is the request, or its trace's detail."""
    key, range_end = target or ("", "")
    folder = key[: key.rfind("/") + 1]
    # Below a resource and a namespace is the object's own name, which says nothing more.
    telling = folder if folder.count("/") > 3 else key
    place = _about_key(telling[:_MOST_KEY_CHARS], range_end[:_MOST_KEY_CHARS])
    verb = ""
    if operation == "range":
        verb = "count" if "count_only:true" in text else "list" if range_end else "get"
    elif operation == "transaction":
        verb = write_verb(text) or ("read" if text and "read_only:false" not in text else "write")
    key_hash = crc32(key.encode("ascii", "ignore"))
    return operation, verb, *place, flags | _WIDE if range_end else flags, key_hash


def _trace_subject(operation_and_detail: tuple[str, str]) -> Subject:
    operation, detail = operation_and_detail
    if operation == READ_ROUND:
        return _subject(operation, None, "", RequestFlag.ROUND)
    if "range_begin:" not in detail and "key:" not in detail:
        detail = "read_only:true" if "read_only:true" in detail else "read_only:false"
    return _subject(operation, target_of({"detail": detail + "}"}), detail)


def _warning_subject(prefix_and_request: tuple[str, str]) -> Subject:
    prefix, request = prefix_and_request
    entry = prefix[10:-1] or entry_of(request) or "unknown"  # as in "read-only range "
    flags = 0 if prefix else _SLOW_WRITE_APPLY
    return _subject(_OPERATIONS.get(entry, entry), target_in(request), request, flags)


def _stats_subject(method_and_request: tuple[str, str]) -> Subject:
    method, request = method_and_request
    return _subject(_method_operation(method), target_in(request), request)


def _read_traces(parts: Table, lines: Lines, names: Names) -> Table:
    named = "operation" if b'"operation":' in lines[0] else "msg"  # a field of its own from 3.7
    wanted = {named: "", "detail": "", "start": b"null", "steps": b"[]"}
    titles, details, starts, lists = read_columns(lines, wanted)
    operations = [title.rpartition("] ")[2] for title in titles]
    steps, keyed_steps = read_steps(lists, names)
    # Numbers that differ every time would make each detail one more to read.
    details = [
        "" if operation == READ_ROUND else text.partition("response_revision:")[0]
        for operation, text in zip(operations, details, strict=True)
    ]
    for at, step in keyed_steps.items():  # a transaction has no key, unless a step does
        details[at] = f"{step} {details[at]}"
    _fill(parts, _SUBJECT, zip(operations, details, strict=True), _trace_subject, names)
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
    _fill(parts, _SUBJECT, zip(prefixes, requests, strict=True), _warning_subject, names)
    flags = parts["flags"].copy()
    _fill(parts, ("keys", "response_kb", "flags"), responses, _response_columns, names)
    parts["flags"] |= flags


def _response_columns(text: str) -> tuple[int, int, int]:
    keys, size_bytes, has_failed = response_of(text)
    return min(keys, _MOST), min(size_bytes // 1000, _MOST), _FAILED if has_failed else 0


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
    wanted = {"response type": "", "request content": "", "start time": b"null", "remote": ""}
    methods, requests, starts, remotes, sizes = read_columns(lines, wanted | {"response size": -1})
    _fill(parts, _SUBJECT, zip(methods, requests, strict=True), _stats_subject, names)
    _fill(parts, ["client"], remotes, lambda remote: [remote.rpartition(":")[0]], names)
    parts["start_us"] = _starts_us(starts)
    size_bytes = np.array(sizes, float)
    parts["response_kb"] = (size_bytes / 1000).clip(0, _MOST)
    parts["flags"][size_bytes == 0] |= _FAILED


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
