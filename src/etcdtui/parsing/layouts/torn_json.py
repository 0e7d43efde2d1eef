"""The whole values in JSON that may be cut off or damaged, in time linear in its size."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from etcdtui.parsing.formats import MAX_DEPTH
from etcdtui.parsing.layouts.rows import has_lists, holds_a_line

# The decoder sees only this much, since each of its errors counts the lines before it. Anything
# longer is taken apart here.
_WINDOW_CHARS = 1 << 14
_MAX_NESTING = 2 * MAX_DEPTH
_DECODER = json.JSONDecoder(strict=False)
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"', re.DOTALL)
_KEY = re.compile(rf"({_STRING.pattern})\s*:\s*", re.DOTALL)
_SEPARATOR = re.compile(r"[\s,]*")
_OUTER_SEPARATOR = re.compile(r"[\s,\[\]]*")
_OPENING = re.compile(r'(\{)\s*("[^"\n]{0,100}")|(\[)\s*(["\[{])')
_OUTER_OPENING = r"\n\[?\{"  # a new document
_INDENT = re.compile(r"\n[ \t]*\Z")
_MAX_INDENT_CHARS = 80
_REST_OF_LINE = re.compile(r".*")


class Piece(NamedTuple):
    """Holds what is left of an entry that is cut or damaged."""

    text: str
    is_outermost: bool = False  # it is no part of a larger value


class _Damage(Exception):
    def __init__(self, at: int) -> None:
        self.at = at
        self.resume_at: int | None = None  # known once a list has dealt with it


def _opening_like(text: str, at: int) -> str:
    """Return a pattern for the start of an item like this one: entries of a list begin alike."""
    if found := _OPENING.match(text, at):
        tokens = r"\s*".join(re.escape(token) for token in found.groups() if token)
        indent = _INDENT.search(text, max(0, at - _MAX_INDENT_CHARS), at)
        return f"{tokens}|{re.escape(indent[0] + text[at])}" if indent else tokens
    return re.escape(text[at : at + 4]) if text.startswith('"', at) else "(?!)"


class _Reader:
    """Reads JSON, keeping what is whole. Each method starts at `at` and returns where it stopped.

    `items_at` has the start of an item of each list that is open, outermost first. It is None
    inside an entry, which is whole or else damaged as one.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        self.pieces: list[tuple[int, Piece]] = []

    def value(
        self, at: int, keep: Callable[[Any], None], items_at: list[int] | None, depth: int
    ) -> int:
        try:
            value, length = _DECODER.raw_decode(self._text[at : at + _WINDOW_CHARS])
        except (ValueError, RecursionError):
            pass
        else:
            keep(value)
            return at + length
        if depth < _MAX_NESTING and self._text.startswith("{", at):
            members: dict[str, Any] = {}
            keep(members)
            return self._members(at + 1, members, items_at, depth + 1)
        if depth < _MAX_NESTING and self._text.startswith("[", at):
            items: list[Any] = []
            keep(items)
            return self._items(at + 1, items, items_at, depth + 1)
        if not (string := _STRING.match(self._text, at)):
            raise _Damage(at)
        keep(_decoded(string[0], at))
        return string.end()

    def _members(
        self, at: int, members: dict[str, Any], items_at: list[int] | None, depth: int
    ) -> int:
        while not self._text.startswith("}", at := _after(_SEPARATOR, self._text, at)):
            if not (key := _KEY.match(self._text, at)):
                raise _Damage(at)
            if self._text.startswith("[", key.end()) and holds_a_line(members):
                items_at = None
            keep = partial(members.__setitem__, _decoded(key[1], at))
            at = self.value(key.end(), keep, items_at, depth)
        return at + 1

    def _items(self, at: int, items: list[Any], items_at: list[int] | None, depth: int) -> int:
        entry_at = None  # the latest item that is an object or a list
        while not self._text.startswith("]", at := _after(_SEPARATOR, self._text, at)):
            if _OPENING.match(self._text, at):
                entry_at = at
            if items_at is None or entry_at is None:
                at = self.value(at, items.append, items_at, depth)
            else:
                at = self.item(at, items, [*items_at, entry_at], depth)
        return at + 1

    def item(self, at: int, items: list[Any], items_at: list[int], depth: int) -> int:
        """Read a list's item. After damage, go on at the next item of any list that is open."""
        count = len(items)
        try:
            return self.value(at, items.append, items_at, depth)
        except _Damage as damage:
            openings = [_opening_like(self._text, each) for each in items_at]
            is_outermost = len(items_at) == 1
            if damage.resume_at is None:
                if items[count:] and isinstance(items[count], dict) and has_lists(items[count]):
                    lost_at = search_at = damage.at  # it is an answer, and its entries are whole
                else:
                    del items[count:]
                    lost_at, search_at = at, at + 1
                any_opening = re.compile("|".join([*openings, _OUTER_OPENING]))
                following = any_opening.search(self._text, search_at)
                damage.resume_at = following.start() if following else len(self._text)
                piece = Piece(self._text[lost_at : damage.resume_at], is_outermost)
                self.pieces.append((lost_at, piece))
            if is_outermost or re.compile(openings[-1]).match(self._text, damage.resume_at):
                return damage.resume_at
            raise


def _decoded(string: str, at: int) -> str:
    try:
        return str(_DECODER.decode(string))
    except ValueError:
        raise _Damage(at) from None


def _after(pattern: re.Pattern[str], text: str, at: int) -> int:
    found = pattern.match(text, at)
    return found.end() if found else at


def values(text: str) -> Iterator[tuple[int, Any]]:
    """Yield each outermost value with its offset, and a `Piece` for each place that is damaged.

    The outermost brackets are passed over, so that an array's items come one at a time. Text
    between values, such as a code fence, comes as a string for each line.
    """
    reader = _Reader(text)
    at = open_brackets = 0
    is_damaged = False
    while True:
        start = _after(_OUTER_SEPARATOR, text, at)
        open_brackets += text.count("[", at, start) - text.count("]", at, start)
        if start == len(text):
            break
        whole: list[Any] = []
        if text[start] in '{"':
            at = reader.item(start, whole, [start], 0)
        else:
            at = _after(_REST_OF_LINE, text, start)
            whole.append(text[start:at])
        yield from ((start, value) for value in whole)
        yield from reader.pieces
        is_damaged |= bool(reader.pieces)
        reader.pieces.clear()
    if open_brackets > 0 and not is_damaged:
        yield len(text), Piece("")
