"""The terms that need a record's text, answered for one block at a time."""

import operator
import re
from bisect import bisect_right
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import orjson

from etcdtui.index.queries.query import Term, as_number, compile_pattern, field_key
from etcdtui.index.storage.columns import Mask
from etcdtui.index.storage.records import RowBatch
from etcdtui.index.storage.store import expand
from etcdtui.parsing.entries import read_fields, read_record
from etcdtui.parsing.request_summary import ADDED_WORDS, is_of_a_request, request_summary
from etcdtui.parsing.requests import place_of, spellings, target_of, text_of

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
}

_KEY_TERMS = ("key", "resource", "namespace")
# A key with no escape in it, in a trace or in a request. Reading it without parsing the record
# saves 0.2 s of the 4.8 that `logs -q key:pods --count` takes on a million lines.
_PLAIN_KEY = re.compile(
    rb',"(?:detail":"\{(range_begin:[^;"\\]*+; range_end:[^;"\\]*+; )res'
    rb'|request(?: content)?":"(?:header:<ID:\d++ username:\\"[^"\\]*+(?<!key:)\\")?+[^"\\]*?\b'
    rb'(key:\\"[^"\\]*+\\" (?:range_end:\\"[^"\\]*+\\"|(?! ?range))))'
)

_Find = Callable[[bytes, int], int]


def search(batch: RowBatch, term: Term) -> Mask:
    data = expand(batch.pages)
    if term.name in ("text", "re"):
        fold, finders = _finders(term)
        found = _rows_with(fold(data), finders, batch)
        encoded = np.flatnonzero(batch.encoded)  # a wrapper may have split the word
        for row, raw in zip(encoded.tolist(), batch.entries(data, encoded), strict=True):
            text = fold(read_record(raw).text.encode())
            found[row] |= any(find(text, 0) >= 0 for find in finders)
        for phrase in term.values if term.name == "text" else ():
            found[_rows_summarized_as(phrase.lower(), data, batch, ~found)] = True
        return found

    # Parse only the records that hold the value somewhere.
    needles = term.values
    if term.name == "resource":
        needles = tuple(spelling for value in term.values for spelling in spellings(value))
    found = np.ones(len(batch.rows), bool)
    if term.operator == ":" and all(re.fullmatch(r"[\w ./:-]+", n, re.ASCII) for n in needles):
        found = _rows_with(data.lower(), list(map(_literal, needles)), batch) | batch.encoded
    rows, test = np.flatnonzero(found), _field_test(term)
    in_keys = term.name in _KEY_TERMS

    @cache
    def has_the_key(detail: bytes | None, request: bytes | None) -> bool:
        """Test a key, once for each block: most requests repeat another's key."""
        if detail:
            return test({"detail": f"{{{detail.decode(errors='replace')}}}"})
        return test({"request": (request or b"").replace(b"\\", b"").decode(errors="replace")})

    def matches(raw: bytes) -> bool:
        key = in_keys and _PLAIN_KEY.search(raw)
        return has_the_key(*key.groups()) if key else test(read_fields(raw))

    found[rows] = list(map(matches, batch.entries(data, rows)))
    return found


def _rows_summarized_as(phrase: str, data: bytes, batch: RowBatch, among: Mask) -> list[int]:
    """Return the rows whose request summary has the phrase, parsing only those that could."""
    words = re.findall(r"[^\s():=]+", phrase)
    etcds_words = [word for word in words if word not in ADDED_WORDS]
    if not words or etcds_words == [phrase]:  # nothing was added or joined
        return []
    # All that a trace's summary adds is “mostly”. The others have a request, as JSON or as text.
    signs = ('"steps"',) if "mostly" in words else ('"request', 'request "')
    longest_word = sorted(etcds_words, key=len)[-1:]
    for any_of in (longest_word, signs):
        if any_of and among.any():
            finders = list(map(_literal, any_of))
            among = among & (_rows_with(data.lower(), finders, batch) | batch.encoded)
    rows = np.flatnonzero(among)
    each = zip(rows.tolist(), map(read_fields, batch.entries(data, rows)), strict=True)
    return [
        row
        for row, fields in each
        if is_of_a_request(fields) and phrase in request_summary(fields).lower()
    ]


def _literal(value: str) -> _Find:
    needle = value.lower().encode(errors="replace")
    return lambda data, start: data.find(needle, start)


def _finders(term: Term) -> tuple[Callable[[bytes], bytes], list[_Find]]:
    """Return how to normalize the text, and the functions that find the term's values in it."""
    if term.name == "text" and all(value.isascii() for value in term.values):
        return bytes.lower, list(map(_literal, term.values))
    source = "(?i)" + "|".join("".join(rf"\x{{{ord(c):x}}}" for c in v) for v in term.values)
    pattern = compile_pattern(term.values[0] if term.name == "re" else source)

    def find(data: bytes, start: int) -> int:
        match = pattern.search(data, start)
        return match.start() if match else -1

    return lambda data: data.replace(b"\r\n", b"\n\n"), [find]


def _rows_with(data: bytes, finders: list[_Find], batch: RowBatch) -> Mask:
    hits, starts = [], [*batch.offset.tolist(), len(data)]
    for find in finders:
        at = find(data, 0)
        while 0 <= at < len(data):
            hits.append(at)
            at = find(data, starts[bisect_right(starts, at)])  # on to the next record
    rows = np.searchsorted(batch.offset, hits, "right") - 1
    inside = (rows >= 0) & (np.array(hits) <= (batch.offset + batch.length)[rows])
    found = np.zeros(len(batch.rows), bool)
    found[rows[inside]] = True
    return found


def _field_test(term: Term) -> Callable[[dict[str, Any]], bool]:
    wanted = [value.lower() for value in term.values]

    def holds(value: Any) -> bool:
        if term.operator != ":":
            number = as_number(value)
            return number is not None and COMPARISONS[term.operator](number, as_number(wanted[0]))
        if isinstance(value, str):
            text = value.lower()
            return any(part in text if part else not text for part in wanted)
        if isinstance(value, list):
            return any(holds(item) for item in value if not isinstance(item, list | dict))
        return not isinstance(value, dict) and orjson.dumps(value).decode() in wanted

    def in_key(fields: dict[str, Any]) -> bool:
        if not (target := target_of(fields)):
            return holds(fields.get("key", []))
        if term.name == "key":
            return holds(target.key)
        return place_of(target)[term.name == "namespace"].lower() in wanted

    def in_field(fields: dict[str, Any]) -> bool:
        if term.name in fields:
            return holds(fields[term.name])
        return any(holds(value) for name, value in fields.items() if field_key(name) == term.name)

    if term.name == "client":
        return lambda fields: holds(text_of(fields, "remote"))
    return in_key if term.name in _KEY_TERMS else in_field
