"""Each trace, apply warning and `request stats` record as one row of numbers. Runs in workers."""

import re
from dataclasses import dataclass
from datetime import datetime
from enum import IntFlag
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
from etcdtui.parsing.requests import (
    content_of,
    entry_of,
    place_of,
    steps_of,
    target_of,
    text_of,
    write_verb,
)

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


_FAILED, _APPLY, _WIDE, _ROUND = map(int, Mark)
_OPERATIONS = {"txn": "transaction", "compaction": "compact"}
_WAITS = ("process raft request", "agreement among raft nodes before linearized reading")
_RESPONSE = re.compile(r"(?:range_response_count:(\d{1,9}) )?size:(\d{1,9})$")


@dataclass(frozen=True)
class Parts:
    parts: NDArray[np.void]
    steps: NDArray[np.void]
    labels: list[str]


def _operation(topic: int, fields: dict[str, Any], content: str) -> str:
    if topic == Topic.TRACE:
        return text_of(fields, "operation") or text_of(fields, "msg").partition("] ")[2]
    if topic == Topic.REQUEST_STATS:
        method = text_of(fields, "response type").rpartition("/")[2]
        name = "txn" if method == "Txn" else re.sub(r"\B([A-Z][a-z])", r"_\1", method).lower()
    else:
        name = text_of(fields, "prefix")[10:-1] or entry_of(content)
    return _OPERATIONS.get(name, name) or "unknown"


def _whole(value: object) -> int:
    return value if type(value) is int and 0 <= value < 2**32 else 0


def _start_us(value: Any) -> int:
    try:  # four times as fast as the general way
        moment = datetime.fromisoformat(value)
        return round(moment.timestamp() * 1e6) if moment.tzinfo else 0
    except (TypeError, ValueError):
        return parse_stamp(value).time_us


def read_parts(job: tuple[Slab, Column]) -> Parts:
    """A start of 0 is unknown; the caller has each record's time and duration."""
    slab, topics = job
    data, names = expand(slab.pages), Names()
    label = names.number
    parts, steps = [], []
    columns = (slab.rows, slab.offset, slab.offset + slab.length, topics)
    trace, stats = int(Topic.TRACE), int(Topic.REQUEST_STATS)
    for row, start, end, topic in zip(*(column.tolist() for column in columns), strict=True):
        fields = read_fields(data[start:end])
        content = "" if topic == trace else content_of(fields)
        operation = _operation(topic, fields, content)
        verb = resource = namespace = client = step = ""
        start_us = keys = size = marks = key_hash = 0
        step_ms = wait_ms = 0.0

        if topic == trace:
            start_us = _start_us(fields.get("start"))
            for name, took_ms in steps_of(fields):
                steps.append((row, label(name), took_ms))
                if took_ms > step_ms:
                    step, step_ms = name, took_ms
                if name in _WAITS and operation != "range":
                    wait_ms = took_ms
            marks = _ROUND if operation == READ_ROUND else 0
        elif topic == stats:
            start_us = _start_us(fields.get("start time"))
            client = text_of(fields, "remote").rpartition(":")[0]
            size = _whole(fields.get("response size"))
            marks = _FAILED if fields.get("response size") == 0 else 0
        else:
            response = text_of(fields, "response")
            if sizes := _RESPONSE.search(response):
                keys, size = int(sizes[1] or 0), int(sizes[2])
            marks = _FAILED if "error" in fields or response.startswith("error:") else 0
            marks |= _APPLY if fields.get("prefix") == "" else 0

        if not marks & _ROUND and (target := target_of(fields)):
            resource, namespace = place_of(target)
            key_hash = crc32(target.key.encode("ascii", "ignore"))
            marks |= _WIDE if target.range_end else 0
        if operation == "range":
            verb = "count" if "count_only:true" in content else "list" if marks & _WIDE else "get"
        elif operation == "transaction":
            reads = content or text_of(fields, "detail").count("read_only:true")
            verb = write_verb(content) or ("read" if reads else "write")
        parts.append(
            (
                start_us,
                0,
                label(operation),
                label(verb),
                label(resource),
                label(namespace),
                label(client),
                label(step),
                step_ms,
                keys,
                size,
                marks,
                row,
                key_hash,
                wait_ms,
            )
        )
    return Parts(np.array(parts, PART), np.array(steps, STEP), names.texts)
