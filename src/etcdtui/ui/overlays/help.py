"""The keys, taken from the bindings themselves, and the query language."""

from collections.abc import Sequence
from typing import Any

from textual.binding import Binding
from textual.dom import DOMNode

from etcdtui.ui import text_layout
from etcdtui.ui.overlays.listing import Page
from etcdtui.ui.text_layout import Line
from etcdtui.ui.widgets.canvas import Canvas
from etcdtui.ui.widgets.keys import explained_keys

_QUERY = (
    ("level>=warn", "also level:warn,error; a comma gives alternatives"),
    ("-caller:util.go", "a minus negates any term; terms are ANDed"),
    ("A OR B", "either of the terms beside it"),
    ("node:cp-2", "one node"),
    ("is:failed", "requests that failed; is:routine is messages known to be harmless"),
    ("verb:update", "also operation:range, and step:compare for a request's longest step"),
    ("took>500ms", "by duration"),
    ("since:15:16", "also until:2026-09-18T15:17, and since:1h for an hour ago"),
    ("resource:leases", "also key:/registry/pods, namespace:, client:"),
    ("FIELD:VALUE", "any field, such as remote-peer-id:8e9e; FIELD>N compares"),
    ('word  "a phrase"', "anywhere in the line, in any case; a member's name finds its id"),
    ("re:PATTERN", "a regular expression, as in Go"),
    ("~wrod", "a fuzzy match on the message"),
)


def _keys(node: DOMNode, but: Sequence[Binding] = ()) -> list[tuple[str, str]]:
    return [(b.key_display or b.key, b.tooltip) for b in explained_keys(node) if b not in but]


class HelpOverlay(Page):
    CAN_EXPORT = False
    _sections: list[tuple[str, Sequence[tuple[str, str]]]] = []

    def open(self, subject: Any) -> None:
        """Collect the keys of `subject`, the pane that was on screen, and those of the app."""
        moving = explained_keys(self.list)
        parts = []
        for part in sorted(subject.query(Canvas), key=lambda part: part is not subject.main):
            hint = "" if part is subject.main else " (Tab goes there)"
            parts.append((f"{subject.title}, {part.place}{hint}", _keys(part, moving)))
        sections: list[tuple[str, Sequence[tuple[str, str]]]] = [
            (subject.title, _keys(subject)),
            *parts,
            ("Everywhere", _keys(self.app)),
            ("In any list", _keys(self.list)),
            ("Query (press /)", _QUERY),
        ]
        self._sections = [section for section in sections if section[1]]
        self.heading = "Help: j and k scroll, : finds an action by name, Esc closes"
        self.list.show(0, 0)

    def lines(self, width: int) -> list[Line]:
        lines: list[Line] = []
        for title, entries in self._sections:
            lines.append([(f" {title}", "bold")])
            for name, meaning in entries:
                body = text_layout.wrapped(meaning, width - 20, indent="")
                lines += text_layout.across([(f"   {name:17}", "cyan")], body)
        return lines
