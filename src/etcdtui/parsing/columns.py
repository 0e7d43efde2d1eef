"""Some fields of many records at once."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from operator import attrgetter
from typing import Any

import msgspec

from etcdtui.parsing.entries import read_fields, zap_json_in

_KINDS: dict[type, Any] = {bytes: msgspec.Raw, type(None): str | float | int | bool | None}


@cache
def _decoder(defaults: tuple[tuple[str, object], ...]) -> msgspec.json.Decoder[Any]:
    """Return a decoder of these fields, which skips all others. It refuses what has no `msg`."""
    required = {"msg": msgspec.NODEFAULT}
    declared = [
        (
            f"field_{at}",
            _KINDS.get(type(d), type(d)),
            msgspec.field(default=required.get(name, d), name=name),
        )
        for at, (name, d) in enumerate((dict(defaults) | {"msg": ""}).items())
    ]
    return msgspec.json.Decoder(msgspec.defstruct("Row", declared, kw_only=True, gc=False))


def _like(default: object, value: object) -> object:
    if isinstance(default, bytes):
        return msgspec.json.encode(value)
    kinds = (str, float, int, bool) if default is None else (type(default),)
    return value if type(value) in kinds else default


def columns_in(records: list[dict[str, Any]], defaults: Mapping[str, object]) -> list[list[Any]]:
    """Return what `read_columns` does, from records whose fields are already read."""
    return [[_like(d, fields.get(name)) for fields in records] for name, d in defaults.items()]


def read_columns(entries: list[bytes], defaults: Mapping[str, object]) -> list[list[Any]]:
    """Return a column for each of these fields. A missing or mistyped value gets the default.

    A default of None takes any single value, and one of bytes leaves the value as JSON. If every
    entry holds whole JSON, one call decodes them all, which saves a quarter of the CPU of `report`.
    """
    lines = entries if entries[0].startswith(b'{"level":') else map(zap_json_in, entries)
    with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        rows = _decoder(tuple(defaults.items())).decode_lines(b"\n".join(lines))
        if len(rows) == len(entries):
            return [list(map(attrgetter(f"field_{at}"), rows)) for at in range(len(defaults))]
    return columns_in(list(map(read_fields, entries)), defaults)
