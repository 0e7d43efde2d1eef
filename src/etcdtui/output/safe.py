"""Log text is untrusted. These keep it from acting on a terminal."""

import re
from typing import Any

import orjson

Object = dict[str, Any]

# C0, DEL, C1, line separators, and the controls that reorder text.
_CONTROLS = "\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_ANY = re.compile(f"[{_CONTROLS}]")
_BUT_LAYOUT = re.compile(f"(?![\t\n])[{_CONTROLS}]")
_SHORT = {"\n": "\\n", "\t": " ", "\r": "\\r"}


def _escape(control: re.Match[str]) -> str:
    return f"\\u{ord(control[0]):04x}"


def visible(text: str) -> str:
    """Return the text as one line, with every control code spelt out."""
    if text.isprintable():
        return text
    return _ANY.sub(lambda control: _SHORT.get(control[0]) or _escape(control), text)


def inert(text: str) -> str:
    """Return the text with control codes spelt out, except newlines and tabs. JSON stays valid."""
    return text if text.isprintable() else _BUT_LAYOUT.sub(_escape, text)


def dumps(value: object, indent: bool = False) -> str:
    return inert(orjson.dumps(value, option=orjson.OPT_INDENT_2 if indent else 0).decode())
