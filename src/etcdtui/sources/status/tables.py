"""etcdctl's simple and table formats, and talosctl's columns."""

import re
from collections.abc import Iterator

from etcdtui.sources.status.answers import Answer

_URL = r"(?:\w+://)?[\w.:\[\]-]+:\d+"
_BARS = re.compile("[|│]")
_FIRST_HEADINGS = ("ENDPOINT", "ID")
_TALOS_HEADINGS = re.compile(r"NODE {2,}(?:MEMBER|ID) {2,}")
# The simple format has no headings. A cell's place says what it is, by the client's version.
_STATUS_3_3 = ("ENDPOINT", "ID", "VERSION", "DB SIZE", "IS LEADER", "RAFT TERM", "RAFT INDEX")
_RAFT = ("IS LEADER", "IS LEARNER", "RAFT TERM", "RAFT INDEX", "RAFT APPLIED INDEX", "ERRORS")
_STATUS_3_4 = (*_STATUS_3_3[:4], *_RAFT)
_SIZES_3_6 = ("STORAGE VERSION", "DB SIZE", "IN USE", "PERCENTAGE NOT IN USE", "QUOTA")
_STATUS_3_6 = (*_STATUS_3_3[:3], *_SIZES_3_6, *_RAFT)
_MEMBER = ("ID", "STATUS", "NAME", "PEER ADDRS", "CLIENT ADDRS", "IS LEARNER")
_STATUS_START = rf"{_URL}, [0-9a-f]{{1,16}}, \d[\w.-]*, "
_SIMPLE = (
    (re.compile(rf"{_STATUS_START}[\d.]*, [\d.]+ \w+, [\d.]+ \w+, \d+%, "), _STATUS_3_6),
    (re.compile(rf"{_STATUS_START}[\d.]+ \w+, (?:true|false), (?:true|false), \d"), _STATUS_3_4),
    (re.compile(rf"{_STATUS_START}[\d.]+ \w+, (?:true|false), \d+, \d+$"), _STATUS_3_3),
    (re.compile(r"[0-9a-f]{1,16}, (?:un)?started, [^,]*, \w+://"), _MEMBER),
    (re.compile(rf"{_URL}, \d{{1,10}}(?:, \d+)?$"), ("ENDPOINT", "HASH", "HASH REVISION")),
)
_HEALTH = re.compile(rf"({_URL}) is (un)?healthy: (?:failed to [\w ]+?: )?(.*)")
_FAILED = re.compile(rf"Failed to get the (?:status|hash) of endpoint ({_URL}) \((.*)\)")
_ALARM = re.compile(r"memberID: ?\d+ +alarm: ?(\w+)")


def _simple(line: str) -> dict[str, str]:
    for pattern, names in _SIMPLE:
        if pattern.match(line):
            # Only the errors, which come last but for 3.6's downgrade, can hold a comma.
            return dict(zip(names, f"{line} ".split(", ", len(names) - 1), strict=False))
    if found := _HEALTH.match(line):
        error = found[3] if found[2] else ""
        return {"ENDPOINT": found[1], "HEALTH": str(not found[2]), "ERROR": error}
    if found := _FAILED.match(line):
        return {"ENDPOINT": found[1], "FAILED": found[2]}
    return {"ALARM": found[1]} if (found := _ALARM.match(line)) else {}


def _in_columns(line: str, heading: str) -> dict[str, str]:
    """Cut a line where the headings begin: a cell holds single spaces, and may be empty."""
    starts = [(found.start(), found[0]) for found in re.finditer(r"\S+(?: \S+)*", heading)]
    ends = [start for start, _ in starts[1:]] + [len(line)]
    return {name: line[start:end].strip() for (start, name), end in zip(starts, ends, strict=True)}


def answers_in_text(lines: list[str]) -> Iterator[Answer]:
    """Yield the answers among any other lines."""
    headings: list[str] = []
    talos_heading = ""
    row: dict[str, str] = {}
    for number, whole in enumerate(lines, 1):
        line = whole.strip()
        cells = [cell.strip() for cell in _BARS.split(line)[1:-1]] if _BARS.match(line) else []
        if cells and cells[0] in _FIRST_HEADINGS:
            headings, row = cells, {}
        elif cells and len(cells) == len(headings) and cells[0]:
            yield Answer(number, row := dict(zip(headings, cells, strict=True)))
        elif cells and len(cells) == len(row):  # a long cell goes on in the next line
            for name, cell in zip(headings, cells, strict=True):
                row[name] = f"{row[name]} {cell}".strip()
        elif _TALOS_HEADINGS.match(line):
            talos_heading = line
        elif talos_heading and re.match(r"\S+ {2,}[0-9a-f]{8,16} {2,}", line):
            yield Answer(number, _in_columns(line, talos_heading))
        elif said := _simple(line):
            yield Answer(number, said)
