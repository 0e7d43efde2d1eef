"""The body of a saved e-mail, where a line that ends in `=` goes on in the next."""

import quopri
import re
from collections.abc import Iterator

from etcdtui.parsing.formats import RECORD_START

NAME = "a saved e-mail"

_BROKEN = re.compile(r"^.{72,75}=$", re.M)
_LINE = re.compile(r"(?:.*=\n)*+.*\n?")


def fits(head: str) -> bool:
    broken = _BROKEN.findall(head)
    records = sum(1 for line in broken if RECORD_START.search(line))
    return records > 1 and 4 * len(broken) > head.count("\n")


def lines(text: str) -> Iterator[tuple[int, str]]:
    number = 1
    for line in _LINE.findall(text):
        yield number, quopri.decodestring(line.encode()).decode(errors="replace").rstrip("\r\n")
        number += line.count("\n")
