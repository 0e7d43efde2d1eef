"""Finding a phrase without filtering."""

from typing import Literal

from etcdtui import units
from etcdtui.ui.pane import Pane
from etcdtui.ui.panes.logs.listed import Found, Listed, find
from etcdtui.ui.panes.logs.records import RecordList
from etcdtui.ui.widgets.prompt import Prompt


class Finder:
    def __init__(self, pane: Pane, records: RecordList) -> None:
        self._pane, self._list = pane, records
        self.text = ""
        self._found: Found | None = None
        self._steps: list[int] = []  # moves that await the search: 1 next, -1 back, 0 from here

    def prompt(self) -> Prompt:
        before = self.text

        def seek(text: str) -> None:
            self.text = text

        def submitted(text: str) -> None:
            self._steps = [0]
            self._pane.shell.remember(self._end)

        seek("")
        hint = "Enter goes to the first match; then n and N go on and back"
        return Prompt("Find", "", hint, submitted, edited=seek, cancelled=lambda: seek(before))

    def _end(self) -> bool:
        was_on, self.text = bool(self.text), ""
        return was_on

    def step(self, direction: int) -> None:
        self._steps.append(direction)

    def update(self) -> None:
        session, listed = self._pane.session, self._list.listed
        self._found = None
        if not self.text or not listed:
            self._steps = []
            return
        found = session.jobs.result("find", find, session.selector, listed, self.text)
        if not found or found.text != self.text or found.listed.shape != listed.shape:
            return
        if found.listed.selection.query == listed.selection.query:
            self._found, steps, self._steps = found, self._steps, []
            for direction in steps:
                self._go(found, listed, direction)

    def _number_at_cursor(self, found: Found, side: Literal["left", "right"]) -> int:
        """Count the matches before the cursor. While following, `found` may lack its row."""
        row = self._list.row
        is_known = row is not None and row < found.listed.records.size
        at = found.listed.position_of(row or 0) if is_known else len(found.listed.rows)
        return int(found.positions.searchsorted(at, side))

    def _go(self, found: Found, listed: Listed, direction: int) -> None:
        if not (count := len(found.positions)):
            where = "what the query leaves" if listed.selection.query.terms else "these logs"
            self._pane.shell.say(f"“{self.text}” is not in {where}.", bad=True)
            return
        number = self._number_at_cursor(found, "right" if direction > 0 else "left")
        if direction < 0:
            number -= 1
        if not 0 <= number < count:
            self._pane.shell.say(f"Went round to the {'last' if number < 0 else 'first'} match.")
        row = int(found.listed.rows[found.positions[number % count]])
        self._list.go_to(listed.position_of(row))

    def status(self) -> str:
        if not (found := self._found):
            return "Finding…" if self.text else ""
        before = self._number_at_cursor(found, "left")
        through = self._number_at_cursor(found, "right")
        if through > before:
            return f"match {through:,} of {len(found.positions):,}"
        return units.count(len(found.positions), "match", "matches")
