"""Choosing a caller, and choosing starts to compare."""

from typing import Any

from etcdtui.analysis.config.starts import Start
from etcdtui.index.queries.query import term_text
from etcdtui.index.queries.vocabulary import ranked
from etcdtui.report.analyst import Report
from etcdtui.ui import text_layout, theme
from etcdtui.ui.overlays.listing import Listing, Picker
from etcdtui.ui.panes.config.pane import ConfigPane
from etcdtui.ui.text_layout import Line
from etcdtui.ui.widgets.keys import key


def _abbreviates(typed: str, caller: str) -> bool:
    """Return whether the file's name has these letters in order, as util.go has `utl`."""
    letters = iter(caller.rpartition("/")[2].lower())
    return all(letter in letters for letter in typed.lower())


class CallersOverlay(Picker):
    _typed = ""
    _counts: dict[str, int] = {}
    _names: list[str] = []

    def open(self, subject: Any) -> None:
        self.list.empty_text = "No caller is like that."
        self.start_picking("Caller", "Type to narrow  ↑ ↓ choose  Enter show only it  Esc cancel")

    def narrow(self, typed: str) -> None:
        self._typed = typed
        self.update()
        self.list.show(len(self._names), 0)

    def update(self) -> None:
        facets = self.moment.selection.facets("caller") if self.moment.selection else []
        self._counts = {facet.value: facet.matches for facet in facets}
        abbreviated = (name for name in self._counts if _abbreviates(self._typed, name))
        self._names = list(dict.fromkeys([*ranked(self._typed, list(self._counts)), *abbreviated]))
        self._names.sort(key=lambda name: not self._counts[name])
        self.list.show(len(self._names))

    def draw_row(self, position: int, width: int) -> list[Line]:
        name = self._names[position]
        return [[(f" {self._counts[name]:>9,}  {name}", "" if self._counts[name] else "dim")]]

    def pick(self) -> None:
        self.shell.uncover()
        if self._names:
            term = term_text("caller", [self._names[self.list.cursor]])
            self.shell.apply(self.session.selector.wanted.without("caller"), term)


class StartsOverlay(Listing):
    CAN_EXPORT = False
    BINDINGS = [
        key("space", "pick", "pick", "add this start to the comparison, or drop it", "Space"),
        key("enter", "done", "compare", shown_as="Enter"),
    ]
    _config: ConfigPane
    _report: Report | None = None

    def open(self, subject: Any) -> None:
        self._config, self.heading = subject, "Pick the starts to compare"
        self.list.empty_text = "No start is logged."
        self.list.chosen, self.list.one_click = self.action_pick, True

    @property
    def _starts(self) -> list[Start]:
        return self._report.starts if self._report else []

    def update(self) -> None:
        self._report = self.moment.report
        self.list.show(len(self._starts))

    def draw_row(self, position: int, width: int) -> list[Line]:
        assert self._report
        start, names = self._starts[position], self.node_names(self._report.records, 30)
        version = start.stated.get("etcd-version", "")
        box = "[x]" if start.row in self._config.picked else "[ ]"
        name = text_layout.fit(names[start.node], text_layout.name_width(names))
        when = f" {box} {self.naming.clock(start.time_us, date=True)}  "
        what = f"  {version}  {'restart' if start.is_restart else 'first start'}"
        return [[(when, ""), (name, theme.node_style(start.node)), (what, "")]]

    def action_pick(self) -> None:
        if self._starts:
            self._config.pick(self._config.picked ^ {self._starts[self.list.cursor].row})

    def action_done(self) -> None:
        if self._starts and len(self._config.picked) < 2:
            self._config.pick(self._config.picked | {self._starts[self.list.cursor].row})
        self.shell.uncover()
