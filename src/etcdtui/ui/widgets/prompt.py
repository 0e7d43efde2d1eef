"""A one-line editor. The app hands it keys directly, so none is lost or reordered."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from etcdtui.ui.text_layout import Line, width_of

Completions = tuple[int, list[str]]


@dataclass
class Prompt:
    label: str
    text: str = ""
    hint: str = ""
    submitted: Callable[[str], object] = lambda text: None
    edited: Callable[[str], object] = lambda text: None
    cancelled: Callable[[], object] = lambda: None
    complete: Callable[[str], Completions] = lambda text: (len(text), [])
    moved: Callable[[int], object] | None = None  # if set, it gets up, down and Tab
    earlier: list[str] = field(default_factory=list)  # up and down recall these, the last first
    one_key: bool = False
    cursor: int = -1
    offers: list[str] = field(default_factory=list)
    offer: int = -1  # which one Tab has put in
    _word_start: int = 0

    def __post_init__(self) -> None:
        self.cursor = len(self.text)
        self._recalled, self._own_text = len(self.earlier), self.text
        self._word_start, self.offers = self.complete(self.text)

    def insert(self, text: str) -> None:
        typed = "".join(filter(str.isprintable, re.sub(r"\s", " ", text)))
        self._replace(self.cursor, self.cursor, typed)

    def _replace(self, start: int, stop: int, text: str, offer: int = -1) -> None:
        self.text, self.cursor = self.text[:start] + text + self.text[stop:], start + len(text)
        self.offer = offer
        if offer < 0 or len(self.offers) == 1:
            self._word_start, self.offers = self.complete(self.text[: self.cursor])
            self.offer = -1
        self.edited(self.text)

    def press(self, key: str, character: str | None) -> None:
        cursor, end = self.cursor, len(self.text)
        word = len(re.sub(r"\S*\s*$", "", self.text[:cursor]))
        left, right = cursor - 1, cursor + 1
        moves = {"left": left, "right": right, "home": 0, "ctrl+a": 0, "end": end, "ctrl+e": end}
        cuts = {"backspace": left, "delete": right, "ctrl+w": word, "ctrl+u": 0, "ctrl+k": end}
        step = {"tab": 1, "down": 1, "shift+tab": -1, "up": -1}.get(key)
        if key in moves:
            self.cursor, self.offers = max(0, min(moves[key], end)), []
        elif key in cuts:
            self._replace(max(0, min(cursor, cuts[key])), max(cursor, cuts[key]), "")
        elif step and self.moved:
            self.moved(step)
        elif step and key in ("up", "down") and self.earlier:
            self._recall(step)
        elif step and self.offers:
            offer = (max(self.offer, 0 if step < 0 else -1) + step) % len(self.offers)
            self._replace(self._word_start, cursor, self.offers[offer], offer)
        elif character and character.isprintable():
            self.insert(character)

    def _recall(self, step: int) -> None:
        if self._recalled == len(self.earlier):
            self._own_text = self.text
        self._recalled = max(0, min(self._recalled + step, len(self.earlier)))
        self._replace(0, len(self.text), [*self.earlier, self._own_text][self._recalled])

    def line(self, width: int) -> Line:
        label: Line = [(f" {self.label} ", "bold")]
        room = width - 2 - width_of(label)
        start = 0
        while start < self.cursor and width_of([(self.text[start : self.cursor], "")]) > room:
            start += max(1, self.cursor - start - width)
        before, after = self.text[start : self.cursor], self.text[self.cursor :]
        return [*label, (before, ""), (after[:1] or " ", "reverse"), (after[1:], "")]

    def offers_line(self) -> Line:
        first = max(0, self.offer - 1)
        spans: Line = []
        for at, text in enumerate(self.offers[first : first + 30], first):
            spans += [(" ", ""), (text, "reverse" if at == self.offer else "dim")]
        if not spans:
            return [(f" {self.hint}", "dim")]
        return [(" Tab", "bold"), *spans, (f"   {self.hint}" if len(self.offers) < 5 else "", "")]
