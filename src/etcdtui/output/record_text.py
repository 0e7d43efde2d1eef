"""A record in words, as it stands in its file, and as JSON, whose field names are public."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import orjson

from etcdtui import units
from etcdtui.index.storage.columns import Rows
from etcdtui.index.storage.records import Records
from etcdtui.output.naming import DisplayNames
from etcdtui.output.safe import Object, dumps, inert, visible
from etcdtui.parsing.gotime import time_text
from etcdtui.parsing.record import Level, Record
from etcdtui.parsing.request_summary import is_of_a_request, request_summary
from etcdtui.parsing.requests import text_of

_TRACE_NUMBER = re.compile(r"^trace\[\d+\]")
_PEER_FIELDS = ("remote-peer-id", "peer-id", "remote-member-id", "to")
_FIRST_FIELDS = (*_PEER_FIELDS, "alarm", "error", "exceeded-duration")
_SAME_ON_EVERY_LINE = ("local-member-id", "cluster-id", "logger", "expected-duration")
_NOISE = (*_SAME_ON_EVERY_LINE, "took", "stacktrace", "stack")
_MAX_CHARS = 2000
_LEVEL_NAMES = list(map(str, Level))


def value_text(value: Any) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()


@lru_cache(maxsize=64)
def _shown_fields(names: tuple[str, ...]) -> list[str]:
    """Return the fields to show, in order. etcd repeats each `-bytes` field in words."""
    in_order = dict.fromkeys([*(name for name in _FIRST_FIELDS if name in names), *names])
    return [name for name in in_order if name not in _NOISE and not name.endswith("-bytes")]


def summarize(record: Record, naming: DisplayNames) -> tuple[str, str]:
    """Return a record's message, and the fields that matter most."""
    msg, fields = record.msg[:_MAX_CHARS].partition("\n")[0], record.fields
    if is_of_a_request(fields):
        if number := _TRACE_NUMBER.match(msg):
            msg = f"trace{msg[number.end() :]}"
        if not record.form.startswith("zap"):
            msg = "failed to apply request" if msg.startswith("failed") else "request took too long"
        return f"{msg} {text_of(fields, 'operation')}".rstrip(), request_summary(fields)
    if not record.form.startswith("zap"):  # its values are in its message
        fields = {}
    shown = _shown_fields(tuple(fields))
    pairs = " ".join([f"{name}={value_text(fields[name])[:_MAX_CHARS]}" for name in shown])
    stack = " (with a stack)" if "stack" in record.fields else ""
    return naming.named(msg), naming.named(pairs[:_MAX_CHARS]) + stack


def lines(records: Records, rows: Rows, naming: DisplayNames) -> list[str]:
    width = max((len(node.name) for node in records.nodes), default=0)
    found = records.each(rows)
    times = [naming.clock(time_us, True, True) for time_us in records.time_us[rows].tolist()]
    tooks = ["" if each.took_ms is None else units.duration(each.took_ms) for each in found]
    summaries = [summarize(each, naming) for each in found]
    return [
        visible(
            f"{time} {name.ljust(width)} {_LEVEL_NAMES[record.level].ljust(7)} {took.rjust(6)} "
            f"{record.caller} {msg}  {fields}".rstrip()
        )
        for record, time, name, took, (msg, fields) in zip(
            found, times, records.node_names(rows), tooks, summaries, strict=True
        )
    ]


def raw_lines(records: Records, rows: Iterable[int], placed: bool) -> Iterator[str]:
    """Yield the records' own lines. If `placed`, each starts with its file and line, as in grep."""
    for row in rows:
        file, first = records.place(row)
        for number, line in enumerate(records.raw(row).split("\n"), first):
            yield (visible(f"{file}:{number}:") if placed else "") + inert(line)


def objects(records: Records, rows: Rows) -> list[Object]:
    times = [time_us and time_text(time_us) for time_us in map(records.own_time_us, rows.tolist())]
    names = records.node_names(rows)
    known = zip(records.each(rows), times, names, records.places(rows), strict=True)
    return [
        {
            "time": time,
            "node": name,
            "level": _LEVEL_NAMES[record.level],
            "caller": record.caller or None,
            "msg": record.msg,
            "fields": record.fields,
            "file": file,
            "line": line,
        }
        for record, time, name, (file, line) in known
    ]


def json_lines(records: Records, rows: Rows) -> Iterator[str]:
    return map(dumps, objects(records, rows))
