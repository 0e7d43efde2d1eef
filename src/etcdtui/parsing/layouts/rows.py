"""An entry of an export as a line that the parser reads."""

import json
import re
from collections.abc import Mapping
from typing import Any

import orjson

from etcdtui.parsing.envelopes import contents_of
from etcdtui.parsing.formats import MAX_DEPTH, RECORD_START, zap_keys

RECORD_INSIDE = re.compile(
    r'caller[\\"]+ ?: ?[\\"]+\S{1,200}\.go:\d|\d [A-Z] \| |"MESSAGE"|\.go:\d+\\t'
)
_ESCAPED_RECORD = re.compile(r'\{\\+"')
_SHOWN_CHARS = 60


def holds_a_line(entry: Mapping[str, Any]) -> bool:
    return "MESSAGE" in entry or bool(zap_keys(dict(entry))) or contents_of(entry).text is not None


def as_line(entry: object) -> str:
    try:
        return entry if isinstance(entry, str) else orjson.dumps(entry).decode()
    except orjson.JSONEncodeError:  # half of a surrogate pair, a huge number, or deep nesting
        return json.dumps(entry, separators=(",", ":"))


def has_lists(entry: dict[str, Any], depth: int = 0) -> bool:
    """Return whether it lists entries. An envelope that holds a line may list other things."""
    if depth == 0 and ("MESSAGE" in entry or contents_of(entry).text):
        return False
    return depth < MAX_DEPTH and any(
        has_lists(value, depth + 1)
        if isinstance(value, dict)
        else isinstance(value, list) and bool(value) and isinstance(value[0], list | dict)
        for value in entry.values()
    )


def as_damaged_line(piece: str) -> str:
    """Return the start of a torn entry, with the NUL by which the parser knows damage.

    The record in it is left out, since the name of its node may be lost.
    """
    start = piece[:_SHOWN_CHARS]
    record = RECORD_START.search(start) or _ESCAPED_RECORD.search(start)
    return " ".join(start[: record.start() if record else None].split()) + "\0"
