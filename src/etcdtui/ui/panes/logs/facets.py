"""Levels, nodes and callers with their counts. Choosing one rewrites the query."""

from collections.abc import Callable
from dataclasses import replace

from textual.events import Click

from etcdtui.index.queries.query import term_text
from etcdtui.index.queries.selection import Facet, Selection
from etcdtui.parsing.record import LEVELS
from etcdtui.ui import text_layout, theme
from etcdtui.ui.pane import Pane
from etcdtui.ui.text_layout import Line
from etcdtui.ui.widgets.keys import key
from etcdtui.ui.widgets.rowlist import RowList


class Facets(RowList):
    BINDINGS = [
        key("f", "hide", "hide"),
        key("space,enter", "toggle_facet", "toggle", "show only this value, or add it", "Space"),
        key("plus,equals_sign", "filter(False)", "keep", "keep only this value", "+"),
        key("minus", "filter(True)", "exclude", "exclude this value", "-"),
    ]
    place = "in the facets"

    def __init__(self, pane: Pane, hidden: Callable[[], object]) -> None:
        super().__init__(self._draw_facet, "facets")
        self._pane, self.hidden = pane, hidden
        self._facets: list[Facet] = []
        self._selection: Selection | None = None
        self.one_click, self.chosen = True, self.action_toggle_facet

    def update(self, selection: Selection) -> None:
        if selection is self._selection:
            return
        current = self._facets[self.cursor][:2] if self._facets else None
        self._selection = selection
        self._facets = [f for name in ("level", "node", "caller") for f in selection.facets(name)]
        self._facets = [f for f in self._facets if f.matches or f.chosen or f.name != "caller"]
        same = (at for at, facet in enumerate(self._facets) if facet[:2] == current)
        self.show(len(self._facets), next(same, self.cursor))

    def action_toggle_facet(self) -> None:
        if self._selection and self._facets:
            name, value = self._facets[self.cursor][:2]
            wanted = self._pane.session.selector.wanted  # quick keys put it ahead of the selection
            own = replace(self._selection, query=wanted.only(name)).toggled(name, value)
            self._pane.shell.apply(wanted.without(name), str(own))

    def action_hide(self) -> None:
        self.hidden()

    def action_filter(self, negated: bool) -> None:
        if self._facets:
            (name, value), query = self._facets[self.cursor][:2], self._pane.session.selector.wanted
            term = term_text(name, [value], negated)
            self._pane.shell.apply(query if negated else query.without(name), term)

    def _draw_facet(self, position: int, width: int) -> list[Line]:
        facet = self._facets[position]
        count = f"{facet.matches:,}" if facet.matches < 100_000 else f"{facet.matches // 1000:,}k"
        room, label, style = width - len(count) - 4, facet.value, ""
        if facet.name == "level":
            style = theme.LEVELS[LEVELS[label]][1].replace("reverse", "")
        elif facet.name == "node":
            names = tuple(each.value for each in self._facets if each.name == "node")
            node = names.index(label)
            style, label = theme.node_style(node), text_layout.short_names(names, room)[node]
        elif len(label) > room:
            name = label.rpartition("/")[2]
            twins = sum(each.value.endswith(f"/{name}") for each in self._facets) > 1
            label = "…" + label[1 - room :] if twins else name
        tick = "+" if facet.chosen else " "
        style = "dim" if facet.chosen is False else style
        label = text_layout.fit(label, room)
        lines = [[("│", "dim"), (tick, "bold"), (label, style), (f" {count} ", "dim")]]
        # A heading follows the row before it, so that the cursor is always on a value.
        following = self._facets[position + 1 : position + 2]
        if following and following[0].name != facet.name:
            lines.append([("│ " + following[0].name.upper(), "dim")])
        return lines

    def on_click(self, event: Click) -> None:
        y, shown = event.y, self._shown
        is_later_heading = 1 < y < len(shown) and shown[y] == shown[y - 1]
        if y == 0 or is_later_heading:
            event.prevent_default()

    def draw(self, width: int, height: int) -> list[Line]:
        lines = super().draw(width, height - 1) if self.count else []
        self._shown.insert(0, self.top)
        heading = self._facets[self.top].name.upper() if self._facets else ""
        return [[(f"│ {heading}", "dim")], *lines, *[[("│", "dim")]] * height]
