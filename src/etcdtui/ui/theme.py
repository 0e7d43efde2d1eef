"""Colours and glyphs. It uses the terminal's own 16 colours, and never colour alone."""

import re

from rich.cells import cell_len

from etcdtui.diagnosis.finding import Severity
from etcdtui.parsing.record import Level
from etcdtui.parsing.steps import Wait, step_info
from etcdtui.ui.text_layout import Span

BRAILLE = 0x2800  # the first of 256 letters, one for each pattern of two by four dots
BARS = "▁▂▃▄▅▆▇█"
LEVELS = {
    Level.OTHER: ("-", "dim"),
    Level.DEBUG: ("D", "dim"),
    Level.UNKNOWN: ("?", ""),
    Level.INFO: ("I", ""),
    Level.WARN: ("W", "bold yellow"),
    Level.ERROR: ("E", "bold red"),
    Level.PANIC: ("P", "bold reverse red"),
    Level.FATAL: ("F", "bold reverse red"),
}
SEVERITIES = {Severity.CRITICAL: "bold red", Severity.WARNING: "bold yellow", Severity.INFO: "dim"}

BAR = "not reverse"  # begins the style of a bar, which the cursor must not reverse
COMMAND = "cyan"  # and anything else that says what to do
MATCH = "black on yellow underline"

HARM, WARNING, GOOD = "red", "yellow", "green"  # failed or down; slow or odd; as it should be

# No node has a colour that means something else.
_NODE_COLOURS = ("magenta", "blue", "default", "bright_magenta", "bright_blue")
# No glyph fills its cell, so that the bars of neighbouring rows stay apart.
WAITS = {
    Wait.RAFT: ("■", "blue"),
    Wait.READ_INDEX: ("═", "cyan"),
    Wait.BACKEND: ("≈", "bright_blue"),
    Wait.OWN_WORK: ("+", "magenta"),
    Wait.UNKNOWN: ("·", "dim"),
}
_ASCII = str.maketrans(
    "▁▂▃▄▅▆▇█▓▒░━─│·×▶▸▾▼→…µ•↑↓←■═≈┤┊◀●“”╭╮╰╯├┄«»",
    '_,:;+*%#%=:=-|.X>*vv>~u*^v<#=%|:<@""++++|-<>',
) | {BRAILLE + dots: "." if dots.bit_count() < 3 else ":" for dots in range(1, 256)}


def node_style(node: int) -> str:
    return _NODE_COLOURS[node % len(_NODE_COLOURS)]


def role_look(role: str) -> Span:
    """Return a member's role as it is shown. One that is down stands out without colour too."""
    if role == "down":
        return "DOWN", f"bold {HARM}"
    return role, "bold" if role == "leader" else "dim"


def step_look(name: str) -> Span:
    return WAITS[step_info(name).waits_for]


def in_ascii(text: str) -> str:
    return re.sub(r"[^\0-\x7f]", lambda found: "?" * cell_len(found[0]), text.translate(_ASCII))


def tall_bar(share: float, row: int, rows: int) -> str:
    """Return one cell of a bar that is `rows` high, with a gap on top. Row 0 is the lowest."""
    eighths = (max(1, round(min(1, share) * (rows * 8 - 1))) if share > 0 else 0) - row * 8
    return BARS[min(8, eighths) - 1] if eighths > 0 else " "


def bar(value: float, largest: float, eighths: int = 8) -> str:
    return BARS[min(eighths - 1, int(value / largest * eighths))] if value > 0 else " "
