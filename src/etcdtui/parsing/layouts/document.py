"""JSON that isn't one object to a line: an array, pretty-printed, or a store's whole answer."""

import json
import re
from collections.abc import Iterator
from typing import Any

from etcdtui.parsing.envelopes import contents_of
from etcdtui.parsing.formats import MAX_DEPTH, RECORD_START, zap_keys
from etcdtui.parsing.layouts.rows import (
    RECORD_INSIDE,
    as_damaged_line,
    as_line,
    has_lists,
    holds_a_line,
)
from etcdtui.parsing.layouts.torn_json import Piece, values

NAME = "a JSON document"

_OPENING = re.compile(r'\s*(?:\[\s*[\[{"]|\{\s*\n|\{(?:[^\n]{0,2000}?": ?\[ ?[\[{]))')
_PREAMBLE = re.compile(r"\A(?:(?:```|//|#).*\n)+")
_NOT_JSON = re.compile(r'\n[^\s"{}\[\]]')


def fits(head: str) -> bool:
    head = _PREAMBLE.sub("", head)
    # kubectl's dump begins with JSON that holds no record, and goes on with plain logs.
    if not (_OPENING.match(head) and RECORD_INSIDE.search(_NOT_JSON.split(head, 1)[0])):
        return False
    first, _, rest = head.lstrip().partition("\n")
    if first[0] == "[" or first.strip() == "{":
        return True
    try:  # one line: it may be a record, or an envelope, with a list of objects in it
        return not holds_a_line(json.loads(first))
    except (ValueError, RecursionError):
        return not rest and not RECORD_START.match(first)


def _entries(value: Any, node: str, depth: int) -> Iterator[Any]:
    """Yield the entries nested in a value. A list's items take the node of the object around it."""
    match value:
        case [str(time), str(line), *_] if time.isdecimal():
            value = {"timestamp": time, "line": line}
        case [{"field": str(), "value": _}, *_]:  # one entry, with an object for each field
            pairs = (pair for pair in value if isinstance(pair, dict))
            value = {str(pair.get("field")): pair.get("value") for pair in pairs}
        case {"columns": list(columns), "rows": list(rows)} | {
            "columns": list(columns),
            "values": list(rows),
        }:
            names = [str(each.get("name") if isinstance(each, dict) else each) for each in columns]
            value = [
                dict(zip(names, row, strict=False)) if isinstance(row, list) else row
                for row in rows
            ]
    if isinstance(value, list) and depth < MAX_DEPTH:
        for item in value:
            yield from _entries(item, node, depth + 1)
    elif isinstance(value, dict) and depth < MAX_DEPTH and not zap_keys(value) and has_lists(value):
        node = contents_of(value).node or node
        for item in value.values():
            if isinstance(item, list | dict) and has_lists({"": item}):
                yield from _entries(item, node, depth + 1)
    elif isinstance(value, dict) and node and not contents_of(value).node:
        yield {"pod": node, **({"record": value} if zap_keys(value) else value)}
    else:
        yield value


def lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each whole entry as a line, and a damaged line for each one that is not whole."""
    number, counted = 1, 0
    for at, value in values(text):
        number, counted = number + text.count("\n", counted, at), at
        if isinstance(value, Piece) and value.is_outermost and RECORD_START.match(value.text):
            # The parser reads what it can of a record, and knows by the brace that it is cut.
            yield number, " ".join(value.text.split()).rstrip(",]} ")
        elif isinstance(value, Piece):
            yield number, as_damaged_line(value.text)
        else:
            yield from ((number, as_line(entry)) for entry in _entries(value, "", 0))
