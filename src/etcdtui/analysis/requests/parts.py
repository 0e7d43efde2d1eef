"""Each trace, apply warning and `request stats` record as one row of numbers. Runs in workers.

A million of these must be read before there is a diagnosis, so they are read a column at a time,
and what depends only on a key or a request's text is remembered.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import IntFlag
from functools import lru_cache
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from etcdtui.index.columns import Column, Names
from etcdtui.index.records import Slab
from etcdtui.index.store import expand
from etcdtui.parsing.catalogue import Topic
from etcdtui.parsing.entries import read_fields
from etcdtui.parsing.gotime import parse_stamp
from etcdtui.parsing.requests import entry_of, place_of, steps_of, target_of, write_verb

READ_ROUND = "linearizableReadLoop"
LABELS = ("operation", "verb", "resource", "namespace", "client", "step")  # numbers in a `Names`
FACTS = [
    ("start_us", np.int64),
    ("took_ms", np.float32),
    *((name, np.uint16) for name in LABELS),  # `step` is the longest one
    ("step_ms", np.float32),
    ("keys", np.uint32),  # returned
    ("response_bytes", np.uint32),
    ("marks", np.uint8),
]
PART = np.dtype([*FACTS, ("row", np.uint32), ("key_hash", np.uint32), ("wait_ms", np.float32)])
STEP = np.dtype([("trace", np.uint32), ("step", np.uint16), ("took_ms", np.float32)])


class Mark(IntFlag):
    FAILED = 1
    SLOW_WRITE_APPLY = 2  # this member's own apply was slow, whoever received the write
    WIDE = 4  # a range of keys
    ROUND = 8  # a read-index round, not a request


_OPERATIONS = {"txn": "transaction", "compaction": "compact"}
_WAITS = ("process raft request", "agreement among raft nodes before linearized reading")
_RESPONSE = re.compile(r"(?:range_response_count:(\d{1,9}) )?size:(\d{1,9})$")
_USUAL_STEP = re.compile(r"'([^'\n]*+)'  \(duration: (\d{1,9}+\.?\d{0,9}+)(ms|s|µs|ns)\)\n")
_REVISION = re.compile(r"response_revision:\d+; ")
_UNIT_MS = {"ms": 1, "s": 1e3, "µs": 1e-3, "ns": 1e-6}
_REMEMBERED_CHARS = 1000

Table = NDArray[np.void]
Fields = Sequence[dict[str, Any]]
# Operation, verb, resource, namespace, marks and the key's hash.
Subject = tuple[str, str, str, str, int, int]


@dataclass(frozen=True)
class Parts:
    parts: Table
    steps: Table
    labels: list[str]


def _texts(records: Fields, name: str) -> list[str]:
    return [text if type(text := fields.get(name)) is str else "" for fields in records]


def _numbered(texts: Sequence[str], names: Names) -> list[int]:
    return list(map({text: names.number(text) for text in set(texts)}.__getitem__, texts))


def _starts_us(records: Fields, name: str) -> Column:
    values: list[Any] = [fields.get(name) for fields in records]
    try:  # four times as fast as the general way; zap always writes a zone
        seconds = list(map(datetime.timestamp, map(datetime.fromisoformat, values)))
    except (TypeError, ValueError, OverflowError):
        return np.array([parse_stamp(value).time_us for value in values])
    return np.array(np.rint(np.multiply(seconds, 1e6)), np.int64)


@lru_cache(maxsize=2048)
def _subject(operation: str, field: str, text: str) -> Subject:
    """What a request is about, from its text or from its trace's detail."""
    target = target_of({field: text})
    resource, namespace = place_of(target) if target else ("", "")
    marks = (
        Mark.ROUND if operation == READ_ROUND else Mark.WIDE if target and target.range_end else 0
    )
    verb = ""
    if operation == "range":
        verb = "count" if "count_only:true" in text else "list" if marks else "get"
    elif operation == "transaction":
        reads = text and "read_only:false" not in text
        verb = write_verb(text) or ("read" if reads else "write")
    key_hash = crc32(target.key.encode("ascii", "ignore")) if target else 0
    return operation, verb, resource, namespace, int(marks), key_hash


def _describe(
    parts: Table, operations: Iterable[str], field: str, texts: Iterable[str], names: Names
) -> None:
    subjects = [
        (_subject if len(text) < _REMEMBERED_CHARS else _subject.__wrapped__)(
            operation, field, text
        )
        for operation, text in zip(operations, texts, strict=True)
    ]
    *labels, parts["marks"], parts["key_hash"] = zip(*subjects, strict=True)
    for name, column in zip(LABELS, labels, strict=False):
        parts[name] = _numbered(column, names)


def _steps(traces: Fields, names: Names) -> Table:
    """Here `trace` is a position in `traces`."""
    lists = [steps if type(steps := fields.get("steps")) is list else () for fields in traces]
    counts = list(map(len, lists))
    found = _USUAL_STEP.findall("".join([f"{step}\n" for steps in lists for step in steps]))
    if len(found) == sum(counts):
        texts = [name for name, _, _ in found]
        took_ms = [float(number) * _UNIT_MS[unit] for _, number, unit in found]
    else:
        each = list(map(steps_of, traces))
        counts, texts = list(map(len, each)), [step.name for steps in each for step in steps]
        took_ms = [step.duration_ms for steps in each for step in steps]
    table = np.zeros(len(texts), STEP)
    table["trace"] = np.repeat(np.arange(len(traces)), counts)
    table["step"], table["took_ms"] = _numbered(texts, names), took_ms
    return table


def _detail(operation: str, trace: dict[str, Any]) -> str:
    """Without the numbers that differ every time, and would make each one more to remember."""
    detail = str(trace.get("detail"))
    if operation == "transaction":  # it has no key, unless a step does
        steps = trace.get("steps")
        inner = [step for step in steps if "req_type:" in str(step)] if type(steps) is list else []
        reads = "read_only:true" in detail
        return f"{inner[0] if inner else ''} read_only:{'true' if reads else 'false'}"
    return "" if operation == READ_ROUND else _REVISION.sub("", detail)


def _read_traces(parts: Table, traces: Fields, names: Names) -> Table:
    pairs = zip(_texts(traces, "msg"), _texts(traces, "operation"), strict=True)
    operations = [msg.partition("] ")[2] or operation or "unknown" for msg, operation in pairs]
    _describe(parts, operations, "detail", map(_detail, operations, traces), names)
    parts["start_us"] = _starts_us(traces, "start")

    steps = _steps(traces, names)
    by_length = steps[np.argsort(steps["took_ms"])]  # of a trace's steps, the last one set stays
    parts["step"][by_length["trace"]] = by_length["step"]
    parts["step_ms"][by_length["trace"]] = by_length["took_ms"]
    waits = steps[np.isin(steps["step"], list(map(names.number, _WAITS)))]
    parts["wait_ms"][waits["trace"]] = waits["took_ms"]
    parts["wait_ms"][parts["operation"] == names.number("range")] = 0
    steps["trace"] = parts["row"][steps["trace"]]
    return steps


def _read_warnings(parts: Table, warnings: Fields, names: Names) -> None:
    requests, responses = _texts(warnings, "request"), _texts(warnings, "response")
    entries = (
        prefix[10:-1] or entry_of(request) or "unknown"  # as in "read-only range "
        for prefix, request in zip(_texts(warnings, "prefix"), requests, strict=True)
    )
    _describe(
        parts, [_OPERATIONS.get(entry, entry) for entry in entries], "request", requests, names
    )
    sizes = [found.groups(0) if found else (0, 0) for found in map(_RESPONSE.search, responses)]
    parts["keys"], parts["response_bytes"] = (
        list(map(int, column)) for column in zip(*sizes, strict=True)
    )
    failed = [
        "error" in fields or text.startswith("error:")
        for fields, text in zip(warnings, responses, strict=True)
    ]
    parts["marks"][failed] |= int(Mark.FAILED)
    parts["marks"][[fields.get("prefix") == "" for fields in warnings]] |= int(
        Mark.SLOW_WRITE_APPLY
    )


@lru_cache(maxsize=256)
def _method_operation(method: str) -> str:
    name = re.sub(r"\B([A-Z][a-z])", r"_\1", method[:200].rpartition("/")[2]).lower()
    return _OPERATIONS.get(name, name) or "unknown"


def _read_stats(parts: Table, stats: Fields, names: Names) -> None:
    operations = map(_method_operation, _texts(stats, "response type"))
    _describe(parts, operations, "request", _texts(stats, "request content"), names)
    parts["start_us"] = _starts_us(stats, "start time")
    parts["client"] = _numbered(
        [remote.rpartition(":")[0] for remote in _texts(stats, "remote")], names
    )
    sizes = [fields.get("response size") for fields in stats]
    parts["response_bytes"] = [
        size if type(size) is int and 0 <= size < 2**32 else 0 for size in sizes
    ]
    parts["marks"][[size == 0 for size in sizes]] |= int(Mark.FAILED)


_READERS: dict[Topic, Callable[[Table, Fields, Names], Table | None]] = {
    Topic.TRACE: _read_traces,
    Topic.SLOW_APPLY: _read_warnings,
    Topic.REQUEST_STATS: _read_stats,
}


def read_parts(job: tuple[Slab, Column]) -> Parts:
    """A start of 0 is unknown; the caller has each record's time and duration."""
    slab, topics = job
    data, names = expand(slab.pages), Names()
    tables, steps = [np.empty(0, PART)], [np.empty(0, STEP)]
    for topic, read in _READERS.items():
        if len(mine := np.flatnonzero(topics == topic)):
            spans = zip(slab.offset[mine].tolist(), slab.length[mine].tolist(), strict=True)
            tables.append(parts := np.zeros(len(mine), PART))
            parts["row"] = slab.rows[mine]
            found = read(parts, [read_fields(data[at : at + size]) for at, size in spans], names)
            steps += [] if found is None else [found]
    return Parts(np.concatenate(tables), np.concatenate(steps), names.texts)
