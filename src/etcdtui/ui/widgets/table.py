"""A small table whose first column names nodes."""

import re
from collections.abc import Mapping, Sequence

from etcdtui.output.text import table
from etcdtui.ui import text_layout, theme
from etcdtui.ui.text_layout import Line

_ID_AT_A_HOST = re.compile(r"^[0-9a-f]+ \((?:\w+://)?(.+?)(?::\d+)?\)$")


def table_lines(
    rows: Sequence[Sequence[str]], node_of: Mapping[str, int], spare: Sequence[str], width: int
) -> list[Line]:
    """Return headings and rows in aligned columns. The `spare` ones give way, in that order."""
    names = tuple(row[0] for row in rows[1:])
    spelt = tuple(_ID_AT_A_HOST.sub(r"\1", name) for name in names) if width < 110 else names
    short = text_layout.short_names(spelt, 15 if width < 110 else 44)
    shown = [list(rows[0]), *([name, *row[1:]] for name, row in zip(short, rows[1:], strict=True))]
    for heading in spare:
        at = next((n for n, text in enumerate(shown[0]) if text.startswith(heading)), None)
        if at is not None and max(map(len, table(shown))) >= width:
            shown = [row[:at] + row[at + 1 :] for row in shown]
    headings, *body = table(shown)
    lines: list[Line] = [[(f" {headings}", "bold")]]
    for name, brief, text in zip(names, short, body, strict=True):
        colour = theme.node_style(node_of[name]) if name in node_of else ""
        before, down, after = f"{text[len(brief) :]} ".partition(" down ")
        state = (f" {theme.role_look('down')[0]} " if down else "", theme.role_look("down")[1])
        lines.append([(f" {brief}", colour), (before, ""), state, (after.rstrip(), "")])
    return lines
