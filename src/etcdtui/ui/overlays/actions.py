"""Any action by its name, with its key."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from textual.binding import Binding
from textual.dom import DOMNode

from etcdtui.index.queries.vocabulary import ranked
from etcdtui.ui import text_layout
from etcdtui.ui.overlays.listing import Picker
from etcdtui.ui.pane import Pane
from etcdtui.ui.text_layout import Line
from etcdtui.ui.widgets.canvas import Canvas
from etcdtui.ui.widgets.keys import explained_keys


class _Action(NamedTuple):
    where: str
    owner: DOMNode
    binding: Binding

    @property
    def words(self) -> str:
        return f"{self.binding.tooltip} {self.binding.description} {self.where}".lower()


class ActionsOverlay(Picker):
    CAN_EXPORT = False
    _all: list[_Action] = []
    _shown: list[_Action] = []

    def open(self, subject: Any) -> None:
        """List every action, starting with those of `subject`, the pane that was on screen."""
        own, *others = map(self._actions_of, dict.fromkeys([subject, *self.shell.tabs]))
        everywhere = [_Action("", self.app, binding) for binding in explained_keys(self.app)]
        self._all = [*own, *everywhere, *(action for each in others for action in each)]
        self.list.empty_text = "No action is like that."
        self.start_picking(":", "Type to narrow  ↑ ↓ choose  Enter does it  Esc cancels")

    def _actions_of(self, pane: Pane) -> Iterator[_Action]:
        moving = explained_keys(self.list)
        for part in (pane, *pane.query(Canvas)):
            where = f"{pane.title} {part.place}" if isinstance(part, Canvas) else pane.title
            yield from (_Action(where, part, b) for b in explained_keys(part) if b not in moving)

    def narrow(self, typed: str) -> None:
        words = typed.lower().split()
        self._shown = [each for each in self._all if all(word in each.words for word in words)]
        if not self._shown:
            near = ranked(typed, [each.words for each in self._all])
            self._shown = [each for words in near for each in self._all if each.words == words]
        self.list.show(len(self._shown), 0)

    def draw_row(self, position: int, width: int) -> list[Line]:
        where, _, binding = self._shown[position]
        text = text_layout.fit(binding.tooltip, max(8, min(width - 19, 70)))
        place = where if width >= 110 else where.partition(" ")[0]
        return [[(f" {binding.key_display:6} ", "cyan"), (text, ""), (f" {place}", "dim")]]

    def pick(self) -> None:
        self.shell.uncover()
        if self._shown:
            _, owner, binding = self._shown[self.list.cursor]
            self.shell.perform(owner, binding.action)
