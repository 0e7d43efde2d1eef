"""The general parser: lines to records.

A record is usually a line. It can be several (a runtime's partial lines, a Go stack) or part of
one (two files joined without a newline). Every byte that isn't blank ends up in one entry.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, tzinfo
from typing import Any

from etcdtui.parsing.envelopes import level_named
from etcdtui.parsing.formats import load_object, read_message, read_plain, read_usual_zap, read_zap
from etcdtui.parsing.gotime import NO_STAMP, Clock
from etcdtui.parsing.messages import lookup
from etcdtui.parsing.record import Level, Record
from etcdtui.parsing.witnesses import own_stamp
from etcdtui.parsing.wrappers import STACK_LINE, WrappedLine, peel

_JOINT = re.compile(rb'\}(?=(?:[^{}",\]][^{}"]{0,120})?\{")|(?=\{"level":)')
_PIECE_OF_RECORD = re.compile(r'"caller[\\"]+ ?: ?[\\"]+[\w/@.-]+\.go:\d')
_SHORTEST_PIECE_BYTES = 24
_NOT_ETCD = re.compile(r"\[WARNING\] |(?:[\d/]{10} [\d:]{8} )?(?:WARNING|ERROR|INFO): ")  # gRPC
_ETCD_FRAME = re.compile(r"etcdserver|etcdmain|etcd/server|bbolt|etcd(?:\.io|-io)?/raft")
_EMBEDDERS = re.compile(r"etcd|k3s|k0s|docker|podman|^[0-9a-f]{12}$|^$")


@dataclass(slots=True)
class Entry:
    """Holds a record and its place in the bytes that were parsed."""

    record: Record
    line: WrappedLine
    number: int  # of its first line, from 0
    start: int
    end: int


def _decode(raw: bytes, zone: tzinfo) -> WrappedLine:
    return WrappedLine(raw.removesuffix(b"\r").decode(errors="replace"), zone)


def _pieces(raw: bytes) -> list[int]:
    """Return the offsets at which records that were run together on one line start."""
    if raw.count(b'{"') < 2 or b"level" not in raw:  # another program may write two objects
        return [0]
    first = raw.find(b'{"')
    starts, opened = [0], first
    for joint in _JOINT.finditer(raw, first + 1):
        if opened != -1 and joint.end() > max(opened, starts[-1] + _SHORTEST_PIECE_BYTES):
            starts.append(joint.end())
            opened = raw.find(b'{"', joint.end())
    return starts


def _lines(data: bytes, zone: tzinfo) -> Iterator[tuple[WrappedLine, int, int, int]]:
    """Yield peeled lines with their number, start and end. Join partial ones; split joined ones."""
    held: tuple[WrappedLine, int, int, int] | None = None
    fragments: list[str] = []
    end = -1
    for number, raw in enumerate(data.removesuffix(b"\n").split(b"\n")):
        start, end = end + 1, end + 1 + len(raw)
        if held:
            first = held[0]
            more = peel(_decode(raw, zone), len(first.layers), fragment=True)
            joins = (more.layers, more.label) == (first.layers, first.label)
            if joins:
                fragments.append(more.text)
                held = (*held[:3], end)
            if not (joins and more.partial):
                yield _whole(first, fragments), *held[1:]
                held = None
            if joins:
                continue
        line = peel(_decode(raw, zone))
        if line.partial:
            held, fragments = (line, number, start, end), [line.text]
        elif line.envelope is None and len(starts := _pieces(raw)) > 1:
            for left, right in zip(starts, [*starts[1:], len(raw)], strict=True):
                piece = peel(_decode(raw[left:right], zone))
                piece = _whole(piece, [piece.text]) if piece.partial else piece
                piece.label = piece.label or line.label
                yield piece, number, start + left, start + right
        else:
            yield line, number, start, end
    if held:
        yield _whole(held[0], fragments), *held[1:]


def _whole(first: WrappedLine, fragments: list[str]) -> WrappedLine:
    text = "".join(fragments).rstrip("\r\n")
    line = peel(replace(first, text=text, partial=False, encoded=True))
    return _whole(line, [line.text]) if line.partial else line


def other_record(text: str) -> Record:
    return Record(Level.OTHER, text, text=text, damaged="\0" in text or not text)


def _record(line: WrappedLine, starts_panic: bool) -> Record:
    if line.foreign or line.program.startswith("kube"):  # its etcd client logs as etcd does
        record = other_record(line.text)
    elif line.record:
        record = line.record
    elif starts_panic and _EMBEDDERS.search(line.program):
        record = Record(Level.PANIC, line.text, form="Go panic", text=line.text)
    elif line.program in ("", "etcd") and (plain := read_plain(line.text, line.zone)):
        record = plain
    elif line.program == "etcd" and not _NOT_ETCD.match(line.text):
        word, _, rest = line.text.partition(" ")
        level = level_named(word) if lookup(rest) and not lookup(line.text) else None
        msg = line.text if level is None else rest
        record = read_message(level or Level.UNKNOWN, msg, NO_STAMP, "", "message only", line.text)
    elif line.level and not line.program and lookup(line.text):
        record = read_message(line.level, line.text, NO_STAMP, "", "message only", line.text)
    else:
        record = other_record(line.text)
        if not line.program and _PIECE_OF_RECORD.search(line.text, 0, 2000):
            record.damaged = True
    # A wrapper's local time could be hours off its neighbours' own, so it is the last resort.
    trusted = line.stamp.clock == Clock.EXACT or record.level not in (Level.OTHER, Level.PANIC)
    if record.stamp.clock == Clock.NONE and trusted:
        record.stamp = line.stamp
    if record.level == Level.OTHER and not record.stamp.time_us and not line.stamp.time_us:
        # In a dump, the API server's lines follow etcd's last, which may be hours later.
        record.stamp = own_stamp(line.text, line.zone)
    return record


def read_entries(data: bytes, zone: tzinfo = UTC) -> Iterator[Entry]:
    entry: Entry | None = None
    stack: list[str] = []
    for line, number, start, end in _lines(data, zone):
        mark = None if line.record else STACK_LINE.match(line.text)
        if not line.text.strip() and b"\0" not in data[start:end]:
            in_panic = stack or (entry and entry.record.level >= Level.PANIC)
            if in_panic or not line.otherwise:
                continue
        elif mark and entry and entry.line.label == line.label and _joins(mark, entry, stack):
            stack.append(line.text)
            entry.end = end
            entry.line.encoded |= line.encoded
            continue
        if entry:
            yield _with_stack(entry, stack)
        starts_panic = bool(mark and mark["panic"])
        line = line if starts_panic else line.otherwise or line
        entry = Entry(_record(line, starts_panic), line, number, start, end)
        stack = []
    if entry:
        yield _with_stack(entry, stack)


def _joins(mark: re.Match[str], entry: Entry, stack: list[str]) -> bool:
    record = entry.record
    if record.level == Level.OTHER:
        return False
    if mark["panic"]:  # the runtime repeats the message of a record that panics
        # After these messages, the next line gives the cause.
        is_fault = record.msg.startswith(("unexpected fault", "runtime: "))
        dumped = record.form == "Go panic" and not is_fault
        dumped |= any(line.startswith("goroutine") for line in stack)
        return (record.level >= Level.PANIC or record.form == "message only") and not dumped
    return bool(mark["goroutine"] or stack or record.level >= Level.ERROR)


def _with_stack(entry: Entry, stack: list[str]) -> Entry:
    if stack:
        record, dump = entry.record, "\n".join(stack)
        record.fields["stack"] = dump
        record.text += "\n" + dump
        if record.form == "Go panic" and "k8s.io/" in dump and not _ETCD_FRAME.search(dump):
            record.level, record.form = Level.OTHER, ""
    return entry


def can_cut(before: bytes, line: bytes) -> bool:
    """Return whether `line` surely starts a record, so that a block may start with it."""
    peeled = peel(_decode(line, UTC))
    if peeled.partial:
        starts = re.match(r'\{"|\d{4}-', peeled.text) is not None
    else:
        starts = bool(peeled.record or (peeled.text.strip() and not STACK_LINE.match(peeled.text)))
    return starts and not is_partial(before)


def is_partial(line: bytes) -> bool:
    return peel(_decode(line, UTC)).partial


def zap_json_in(raw: bytes) -> bytes:
    """Return the JSON record that an entry seems to hold, after a prefix or in an envelope."""
    if b'"{\\"level\\":' in raw and (envelope := load_object(raw)):
        held = (v for v in envelope.values() if isinstance(v, str) and v.startswith('{"level":'))
        return next(held, "").rstrip("\n").encode()
    start = raw.find(b'{"level":')
    return raw[start:].removesuffix(b"\r") if start >= 0 else b""


def read_record(raw: bytes, zone: tzinfo = UTC) -> Record:
    """Return the record in the bytes of one entry. Whether it is etcd's is for its kind to say.

    A whole JSON record is read without its wrappers, which takes a quarter off the time of `logs`.
    """
    line = zap_json_in(raw)
    whole = load_object(line) if b"\n" not in raw else None
    text = line.decode() if whole else ""
    record = (read_usual_zap(text, whole) or read_zap(text, whole, zone)) if whole else None
    # A record that is whole and has its own time takes nothing from its wrappers.
    is_whole = record and not record.damaged and record.stamp.clock != Clock.NONE
    return record if record and is_whole else read_unwrapping(raw, zone)


def after_prefix(line: bytes) -> str:
    """Return the zap record that a line ends in, or "" if another brace comes before it."""
    text = line[line.find(b"{") :]
    return text.removesuffix(b"\r").decode(errors="replace") if text[:9] == b'{"level":' else ""


def read_unwrapping(raw: bytes, zone: tzinfo = UTC) -> Record:
    entry = next(read_entries(raw, zone), None)
    return entry.record if entry else other_record("")


def read_fields(raw: bytes) -> dict[str, Any]:
    """Return one entry's fields with its `msg`. For zap's JSON, that needs no `Record`."""
    if "msg" in (fields := load_object(zap_json_in(raw)) or {}):
        return fields
    record = read_record(raw)
    return {"msg": record.msg, "caller": record.caller, **record.fields}
