"""What stands beside a message in a line of no known form: a time, a level, a caller and values."""

import re
from typing import Any

from etcdtui.parsing.formats import unquote_go
from etcdtui.parsing.record import LEVELS

_STRING = r'"((?:[^"\\]++|\\.)*+)"?'
_JSON_PAIR = re.compile(rf'"?([\w-][\w .-]{{0,40}})" ?: ?(?:{_STRING}|(-?[\d.]+(?=[,}}]|$)))')
_EQUALS_PAIR = re.compile(rf"(?<![\w-])([a-z][\w.-]{{1,40}})=(?:{_STRING}|([^\s\],]+))")
_TIME = re.compile(
    r"(\d{4})[-/](\d\d)[-/](\d\d)[T ](\d\d:\d\d:\d\d(?:[.,]\d+)?)(?: ?(Z|[-+]\d\d:?\d\d))?"
)
_LEVEL = re.compile(r"(?<![\w-])(DEBUG|INFO|WARN|WARNING|ERROR|PANIC|FATAL)(?![\w=-])|(panic): ")
_LEVEL_LETTER = re.compile(r"(?<!\w)([CEWI]) \| ")
_LETTERS = {"C": "fatal", "E": "error", "W": "warn", "I": "info"}
_CALLER = re.compile(r"(?<![\w/@.-])[\w/@.-]{1,200}\.go:\d+")
_TOOK = re.compile(r"\btook\W{1,3}([\d.]+(?:[mµn]?s|m[\d.]+s))\b")
_MESSAGE_KEYS = ("msg", "message")
_OTHER_NAMES = {"err": "error", "time": "ts"}


def values_in(text: str) -> dict[str, Any]:
    """Return the `"name":"value"` and `name=value` pairs that are in a line."""
    values: dict[str, Any] = {}
    pattern = _JSON_PAIR if _JSON_PAIR.search(text) else _EQUALS_PAIR
    for name, quoted, bare in pattern.findall(text):
        is_number = bare.isdecimal() and len(bare) < 19 and pattern is _JSON_PAIR
        value = int(bare) if is_number else bare or unquote_go(quoted)
        values.setdefault(_OTHER_NAMES.get(name, name), value)
    if "took" not in values and (took := _TOOK.search(text)):
        values["took"] = took[1]
    return values


def stated_message(values: dict[str, Any]) -> str:
    """Return the value that the line itself calls its message, if any."""
    return next((str(values[key]) for key in _MESSAGE_KEYS if key in values), "")


def heading_in(text: str, values: dict[str, Any]) -> dict[str, str]:
    """Return those of zap's `level`, `ts` and `caller` that the line gives in some way."""
    heading = {}
    if str(values.get("level")).lower() in LEVELS:
        heading["level"] = values["level"].lower()
    elif letter := _LEVEL_LETTER.search(text):
        heading["level"] = _LETTERS[letter[1]]
    elif word := _LEVEL.search(text):
        heading["level"] = (word[1] or word[2]).lower()
    # An error's own words can hold a time, such as that of a certificate's expiry.
    if time := _TIME.search(str(values.get("ts") or text.partition("error")[0])):
        year, month, day, clock, zone = time.groups("")
        heading["ts"] = f"{year}-{month}-{day}T{clock.replace(',', '.')}{zone}"
    if caller := _CALLER.search(text):
        heading["caller"] = caller[0]
    return heading


def without_heading(values: dict[str, Any]) -> dict[str, Any]:
    """Return the values that are a record's fields."""
    heading = ("level", "ts", "caller", *_MESSAGE_KEYS)
    return {name: value for name, value in values.items() if name not in heading}
