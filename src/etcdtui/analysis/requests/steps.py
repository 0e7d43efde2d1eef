"""The steps of many traces as one table. Runs in workers.

A step is written `trace[ID] 'NAME' {FIELDS} (duration: 1.5ms)`. Finding the names and durations of
a whole batch at once saves a sixth of the CPU of `report`.
"""

from collections.abc import Sequence

import numpy as np

from etcdtui.index.storage.columns import Column, Names
from etcdtui.parsing.fastpath.chunk import WIDEST, Chunk, distinct_rows
from etcdtui.parsing.formats import load_value
from etcdtui.parsing.requests import steps_of

STEP = np.dtype([("trace", np.uint32), ("step", np.uint16), ("took_ms", np.float32)])

_BEFORE_DURATION = b" (duration: "


def _texts(json: bytes) -> list[object]:
    steps = load_value(bytes(json))
    return steps if isinstance(steps, list) else []


def _read_one_by_one(lists: Sequence[bytes], labels: Names) -> Column:
    rows = [
        (at, labels.number(step.name), step.duration_ms)
        for at, own in enumerate(lists)
        for step in steps_of({"steps": _texts(own)})
    ]
    return np.array(rows, STEP)


def _read_at_once(lists: Chunk, labels: Names) -> Column | None:
    """Return the table, or None unless every step has one quoted name and a plain duration."""
    apostrophes = np.flatnonzero(lists.data == ord("'"))
    before, after = lists.bytes[apostrophes - 1], lists.bytes[apostrophes + 1]
    is_in_a_word = (before == ord("y")) & (after == ord("s"))  # as in "get key's previous"
    apostrophes = apostrophes.compress(~is_in_a_word)
    spaces = np.flatnonzero(lists.data == ord("(")) - 1
    numbers = spaces[lists.holds(spaces, _BEFORE_DURATION)[0]] + len(_BEFORE_DURATION)
    if not len(numbers) or len(apostrophes) != 2 * len(numbers):
        return None
    name_start, name_stop = apostrophes[::2] + 1, apostrophes[1::2]
    took_ms = lists.duration_ms(numbers, b')"')
    odd = np.isnan(took_ms) | (name_stop - name_start > WIDEST)
    odd |= (name_stop > numbers) | (lists.bytes[name_stop + 1] != ord(" "))
    odd[1:] |= name_start[1:] < numbers[:-1]
    which, names = distinct_rows(lists.span(name_start, name_stop), odd)
    if odd.any() or any(b"\\" in name or b'"' in name for name in names.values()):
        return None
    table = np.empty(len(numbers), STEP)
    table["trace"] = np.searchsorted(lists.end, numbers)
    texts = [name.decode(errors="replace") for name in names.values()]
    table["step"] = np.take(labels.numbers(texts), which)
    table["took_ms"] = took_ms
    return table


def read_steps(lists: Sequence[bytes], labels: Names) -> tuple[Column, dict[int, str]]:
    """Return the steps, whose `trace` is a position in `lists`, and each first step with a key."""
    text = Chunk(b"\n".join([*lists, b""]))
    is_a_line_each = len(text.end) == len(lists)
    table = _read_at_once(text, labels) if is_a_line_each else None
    keyed = {
        at: next((str(step) for step in _texts(lists[at]) if "req_type:" in str(step)), "")
        for at in (text.lines_with(b"req_type:").tolist() if is_a_line_each else range(len(lists)))
    }
    return _read_one_by_one(lists, labels) if table is None else table, keyed
