"""Some fields of many records at once."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import msgspec

from etcdtui.parsing.entries import read_fields, zap_json_in


@cache
def _decoder(fields: tuple[tuple[str, type], ...]) -> msgspec.json.Decoder[Any]:
    """Return a decoder of these fields, which skips all others. It refuses what has no caller."""
    declared = [
        (f"field_{number}", kind, msgspec.field(default=None, name=name))
        for number, (name, kind) in enumerate(fields)
    ]
    return msgspec.json.Decoder(msgspec.defstruct("Row", [("caller", str), *declared], gc=False))


def _as(kind: type, value: object) -> object:
    if kind is msgspec.Raw:
        return msgspec.Raw(msgspec.json.encode(value))
    return value if kind is object or type(value) is kind else None


def _rows(entries: list[bytes], fields: tuple[tuple[str, type], ...]) -> Sequence[Sequence[Any]]:
    """Return each entry's caller and fields: all decoded in one call, if all are whole JSON."""
    lines = entries if entries[0].startswith(b'{"level":') else map(zap_json_in, entries)
    with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        decoded = _decoder(fields).decode_lines(b"\n".join(lines))
        if len(decoded) == len(entries):
            return list(map(msgspec.structs.astuple, decoded))
    return [
        ("", *(_as(kind, values.get(name)) for name, kind in fields))
        for values in map(read_fields, entries)
    ]


def read_columns(entries: list[bytes], defaults: Mapping[str, object]) -> list[Sequence[Any]]:
    """Return a column for each of these fields. A missing or mistyped value gets the default.

    A default of None takes any value, and a `msgspec.Raw` leaves the value as JSON.
    """
    fields = tuple((name, object if d is None else type(d)) for name, d in defaults.items())
    _, *columns = zip(*_rows(entries, fields), strict=True)
    return [
        [default if value is None else value for value in column] if None in column else column
        for column, default in zip(columns, defaults.values(), strict=True)
    ]
