"""Finding any of many names in a text, with work that doesn't grow with their number."""

import re

from etcdtui.parsing.scanning import lower

_WORD = re.compile(r"\\[nt]|[^\W_]++")  # an escaped line end is no part of the word after it
_NO_DIGITS = str.maketrans("", "", "0123456789")


def folded(text: str) -> str:
    """Return one spelling for a name: `cp-1.lab` is written `CP_1_LAB` in a variable's name."""
    return lower(text).replace("_", "-").replace(".", "-")


def trimmed(name: str) -> str:
    """Return a name without whatever is before its first word and after its last."""
    words = list(_WORD.finditer(name))
    return name[words[0].start() : words[-1].end()] if words else ""


def _without_digits(word: str) -> str:
    return word.translate(_NO_DIGITS)


class KnownNames:
    def __init__(self) -> None:
        self._as_spelled: dict[str, str] = {}  # two members can differ only in what is folded
        self._folded: dict[str, str] = {}
        self._beginnings: set[str] = set()
        self._first_words: set[str] = set()  # without their digits

    def add(self, name: str, stand_in: str) -> None:
        """Add a name. If it already has a stand-in, it keeps that one."""
        self._as_spelled.setdefault(name, stand_in)
        self._folded.setdefault(name := folded(name), stand_in)
        self._beginnings.update(name[: word.end()] for word in _WORD.finditer(name))

        self._first_words.update(_without_digits(word) for word in _WORD.findall(name)[:1])

    def may_be_in(self, text: str) -> bool:
        """Return whether a text could hold a known name, whatever its digits are."""
        return not self._first_words.isdisjoint(map(_without_digits, _WORD.findall(folded(text))))

    def get(self, name: str) -> str | None:
        return self._as_spelled.get(name) or self._folded.get(folded(name))

    def find(self, text: str) -> list[tuple[int, int]]:
        """Return the span of the longest known name that starts at each word."""
        plain = folded(text)
        if self._beginnings.isdisjoint(_WORD.findall(plain)):
            return []
        spans = []
        for first in _WORD.finditer(plain):
            start, end = first.start(), 0
            word: re.Match[str] | None = first
            while word and (so_far := plain[start : word.end()]) in self._beginnings:
                end = word.end() if so_far in self._folded else end
                word = _WORD.search(plain, word.end())
            if end:
                spans.append((start, end))
        return spans
