"""Which pane is on screen, and the steps that led there, which Esc undoes one at a time."""

from collections.abc import Callable
from typing import NamedTuple

from textual.app import App

from etcdtui.ui.pane import Pane, Undo
from etcdtui.ui.registry import OVERLAYS, TABS, make_pane
from etcdtui.ui.session.session import Session

_STEPS_KEPT = 200


class _Step(NamedTuple):
    tab: str  # on which Esc undoes it; empty for any
    undo: Undo
    is_jump: bool = False


class Navigator:
    def __init__(self, app: App[None], session: Session) -> None:
        self._app, self._session = app, session
        self.tab = next(iter(TABS))
        self.panes: dict[str, Pane] = {self.tab: make_pane(self.tab, session)}
        self.covers: list[str] = []
        self._steps: list[_Step] = []

    @property
    def pane(self) -> Pane:
        return self.panes[self.covers[-1] if self.covers else self.tab]

    def make_other_panes(self) -> list[Pane]:
        made = [make_pane(t, self._session) for t in TABS | OVERLAYS if t not in self.panes]
        self.panes |= {pane.title: pane for pane in made}
        return made

    def show(self, tab: str, covers: list[str]) -> None:
        self.tab, self.covers, focused = tab, covers, self._app.focused
        for pane in self.panes.values():
            if pane.display and focused and pane in focused.ancestors:
                pane.last_focus = focused
            if pane.display != (pane is self.pane):
                pane.display = pane is self.pane
        self._app.screen.set_focus(self.pane.last_focus or self.pane.main, scroll_visible=False)

    def go_to(self, tab: str) -> None:
        """Show the tab that the user chose. Esc no longer goes back along earlier jumps."""
        self._steps = [step for step in self._steps if not step.is_jump]
        self.show(tab, [])

    def forget_rows(self) -> None:
        for pane in self.panes.values():
            pane.forget_rows()
        self.go_to(self.tab)

    def jump(self, tab: str, undo: Callable[[], object]) -> None:
        """Show a tab, as a step that Esc undoes by calling `undo` and coming back."""
        origin, covers = self.tab, self.covers

        def back() -> bool:
            undo()
            self.show(origin, covers)
            return True

        self._steps.append(_Step(tab, back, is_jump=True))
        self.show(tab, [])

    def remember(self, undo: Undo, everywhere: bool = False) -> None:
        self._steps = [*self._steps[-_STEPS_KEPT:], _Step("" if everywhere else self.tab, undo)]

    def undo(self) -> bool:
        while own := [at for at, step in enumerate(self._steps) if step.tab in ("", self.tab)]:
            if self._steps.pop(own[-1]).undo():
                return True
        return False
