"""Arrays that grow, and lists of rows that stay in time order as they do."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import count, pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

T = TypeVar("T")
Rows = NDArray[np.uint32]
Mask = NDArray[np.bool_]
Times = NDArray[np.int64]
Column = NDArray[Any]
NO_ROWS: Rows = np.empty(0, np.uint32)


def _as_bytes(table: Column) -> Column:
    """Return a view in which a row is plain bytes. numpy copies named fields 40 times as slowly."""
    return table.view(f"V{table.itemsize}")


def stacked(tables: Sequence[Column]) -> Column:
    """Return a new table with the rows of all these, which have the same columns."""
    return np.concatenate([_as_bytes(table) for table in tables]).view(tables[0].dtype)


class Growing:
    """Holds an append-only array, so that an earlier view stays valid in another thread."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._data: Column = np.empty(0, dtype)
        self.size = 0

    def reserve(self, capacity: int) -> None:
        """Make room for `capacity` values. Room costs no memory until it is written to."""
        if capacity > len(self._data):
            self._move(capacity * 2)

    def _move(self, capacity: int) -> None:
        data = np.empty(capacity, self._data.dtype)
        _as_bytes(data)[: self.size] = _as_bytes(self.view())
        self._data = data

    def widen(self, dtype: DTypeLike) -> None:
        """Change the array's type, if need be, so that it can hold values of `dtype` too."""
        if not np.can_cast(dtype, self._data.dtype):
            self._data = self.view().astype(dtype)

    def extend(self, values: Any) -> None:
        self.reserve(self.size + len(values))
        new = np.asarray(values, self._data.dtype)
        _as_bytes(self._data)[self.size : self.size + len(new)] = _as_bytes(new)
        self.size += len(values)

    def shorten(self, size: int, keep_views: bool) -> None:
        """Cut the array to `size`. With `keep_views`, copy it so that no earlier view changes."""
        is_shorter, self.size = size < self.size, size
        if keep_views and is_shorter:
            self._move(len(self._data))

    def view(self) -> Column:
        return self._data[: self.size]


class Names:
    """Gives each distinct string a number. The empty string is 0."""

    def __init__(self) -> None:
        self.texts = [""]
        self._numbers = {"": 0}

    def number(self, text: str) -> int:
        if text not in self._numbers:
            self._numbers[text] = len(self.texts)
            self.texts.append(text)
        return self._numbers[text]

    def numbers(self, texts: Sequence[str]) -> list[int]:
        """Return the number of each text, of which many are the same."""
        return list(map({text: self.number(text) for text in set(texts)}.__getitem__, texts))

    def find(self, text: str) -> int:
        return self._numbers.get(text, -1)


def position_at(rows: Rows, time_us: Times, moment_us: int) -> int:
    """Return the position in `rows` of the first record at or after a moment."""
    return bisect_left(rows, moment_us, key=time_us.__getitem__)


def position_of(rows: Rows, time_us: Times, row: int) -> int:
    """Return the position that `row` has in `rows`, or would have."""
    return bisect_left(rows, (time_us[row], row), key=lambda r: (time_us[r], r))


def merged(rows: Rows, new: Rows, time_us: Times) -> Rows:
    """Add later-read rows. Only the stretch of time that they overlap is sorted again."""
    if not len(new):
        return rows
    new_us = time_us[new]
    first = bisect_right(rows, new_us.min(), key=time_us.__getitem__)
    stop = bisect_right(rows, new_us.max(), key=time_us.__getitem__)
    mixed = np.concatenate([rows[first:stop], new])
    in_order = mixed[np.argsort(time_us[mixed], kind="stable")]
    return np.concatenate([rows[:first], in_order, rows[stop:]])


# This sort and the next save 0.15 s of 8.8 in `traces --by resource` on a million lines.
def order_of(numbers: Column) -> Column:
    """Return a stable argsort. numpy sorts two-byte numbers by counting, ten times as fast."""
    is_small = len(numbers) and numbers.min() >= 0 and numbers.max() < 2**16
    return np.argsort(numbers.astype(np.uint16, copy=False) if is_small else numbers, kind="stable")


def longest_first(took_ms: Column) -> Rows:
    """Return positions by falling duration, from one sort of each float's bits and position."""
    keys = (~np.abs(took_ms, dtype=np.float32).view(np.uint32)).astype(np.uint64) << np.uint64(32)
    keys |= np.arange(len(keys), dtype=np.uint32)
    keys.sort()
    return keys.astype(np.uint32)


def distinct(values: Column) -> Column:
    """Return each value once, sorted. `np.unique` would hash them, and add 0.1 s to `report`."""
    ordered = np.sort(values)
    return np.concatenate([ordered[:1], ordered[1:].compress(ordered[1:] != ordered[:-1])])


def keeps_all(which: Column | slice, size: int) -> bool:
    """Return whether a mask or a slice picks all of so many values, so that no copy is needed."""
    if isinstance(which, slice):
        return range(size)[which] == range(size)
    return which.dtype == bool and bool(which.all())


def numbered(values: Iterable[T]) -> tuple[list[T], Column]:
    """Return the distinct values in order of appearance, and each value's position among them."""
    first_places: dict[T, int] = {}
    first_place = np.fromiter(map(first_places.setdefault, values, count()), np.intp)
    distinct_so_far = np.cumsum(first_place == np.arange(len(first_place)))
    return list(first_places), distinct_so_far[first_place] - 1


def positions_by_value(values: Column) -> dict[int, Column]:
    """Map each distinct value to its positions, using a single sort."""
    order = order_of(values)
    each_once, firsts = np.unique(values[order], return_index=True)
    return dict(zip(each_once.tolist(), np.split(order, firsts[1:]), strict=False))


def stretches(times_us: Times, gap_us: int) -> list[slice]:
    """Split sorted times wherever nothing happened for longer than the gap."""
    cuts = (np.flatnonzero(np.diff(times_us) > gap_us) + 1).tolist()
    edges = [0, *cuts, len(times_us)] if len(times_us) else []
    return [slice(a, b) for a, b in pairwise(edges)]
