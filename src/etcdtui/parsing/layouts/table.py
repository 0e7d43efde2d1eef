"""A table with a row for each record: CSV, or the same with tabs or semicolons."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from etcdtui.parsing.envelopes import flattened_record
from etcdtui.parsing.formats import RECORD_START, zap_keys
from etcdtui.parsing.layouts.rows import RECORD_INSIDE, as_damaged_line, as_line, holds_a_line

NAME = "a table"

_DELIMITERS = ",\t;"
_TITLE_ROWS = 10  # above the header
_MAX_HEADER_CHARS = 8192
_COLUMN_NAME = re.compile(r"[\w@#.()\[\]/ -]{0,100}")
_NAME_IN_A_HEADER = r'"?+[^\W\d][\w@#.()\[\]/ -]{0,100}+"?+|"?+@[\w.]{1,100}+"?+'
_HEADER_LINE = re.compile(
    rf"^\ufeff?(?:{_NAME_IN_A_HEADER})(?:[,\t;](?:{_NAME_IN_A_HEADER}))++$", re.MULTILINE
)
# CSV doubles the quotes of a JSON record in a cell.
_DOUBLED_QUOTES = re.compile(r'"\{""\w')

csv.field_size_limit(1 << 30)  # the size of the whole is limited


class _Row(NamedTuple):
    number: int  # of its first line
    cells: list[str]
    is_cut: bool = False  # inside quotes


def _rows(text: str, delimiter: str) -> Iterator[_Row]:
    """Yield the rows that aren't empty. One whose quotes don't close ends with its first line."""
    file, number = io.StringIO(text, newline=""), 1
    reader = csv.reader(file, delimiter=delimiter, strict=True)
    while True:
        start, lines_before = file.tell(), reader.line_num
        try:
            row = _Row(number, next(reader))
            number += reader.line_num - lines_before
        except StopIteration:
            return
        except csv.Error:
            file.seek(start)
            cells = next(csv.reader([file.readline().rstrip("\r\n") + "\n"], delimiter=delimiter))
            row = _Row(number, cells, is_cut=cells[-1].endswith("\n"))
            number += 1
        if any(row.cells):
            yield row


def _header(head: str) -> tuple[str, int] | None:
    """Return the delimiter and the header's row (-1 for no header), or None for no table."""
    for delimiter in _DELIMITERS:
        rows = [row.cells for row in islice(_rows(head, delimiter), 2 * _TITLE_ROWS)]
        found = []
        for at, names in enumerate(rows[:_TITLE_ROWS]):
            if RECORD_START.search(delimiter.join(names)[:_MAX_HEADER_CHARS]):
                break
            is_header = all(map(_COLUMN_NAME.fullmatch, names)) and len(set(names)) > 1
            below = [_entry(names, row) for row in rows[at + 1 :] if len(row) == len(names)]
            if is_header and 2 * len(below) >= len(rows) - at - 1 and any(map(_is_etcd_s, below)):
                found.append((len(set(filter(None, names))), -at))
        if found:  # a spreadsheet pads a title with empty cells, so the fullest row is the header
            return delimiter, -max(found)[1]
    if not _DOUBLED_QUOTES.search(head):
        return None
    before = re.search(r'([,\t;])"\{""', head)
    return before[1] if before else ",", -1


def _entry(names: list[str], row: list[str]) -> dict[str, str]:
    numbered = (f"column {number}" for number in range(len(names) + 1, len(row) + 1))
    cells = (cell.strip(" ") for cell in row)  # a spreadsheet may pad them
    return {name: cell for name, cell in zip([*names, *numbered], cells, strict=False) if cell}


def _is_etcd_s(entry: dict[str, str]) -> bool:
    cells = (cell[:1000] for cell in entry.values())
    has_record = any(RECORD_START.search(cell) or RECORD_INSIDE.search(cell) for cell in cells)
    return has_record or bool(zap_keys(entry)) or bool(flattened_record(entry))


def fits(head: str) -> bool:
    return not head.lstrip().startswith("{") and _header(head) is not None


def _later_headers(text: str, names: list[str]) -> list[int]:
    """Return where the headers of exports that were joined on begin.

    A line of names is one if it shares a name with the first header, or has a column for the
    log's line. If an export lacks its last newline, the same columns may also end a line.
    """
    starts = set()
    for line in _HEADER_LINE.finditer(text):
        own = re.split(r"[,\t;]", line[0].lstrip("\ufeff").replace('"', ""))
        if set(own) & set(names) or holds_a_line(dict.fromkeys(own, "")):
            starts.add(line.start())
    if len(known := set(filter(None, names))) > 1:
        name = "|".join(map(re.escape, known))
        run = re.compile(rf'\ufeff?("?)(?:{name})\1(?:[,\t;]\1(?:{name})\1){{{len(known) - 1}}}$')
        width = sum(len(f'"{each}",') for each in known)
        for ending in re.finditer(rf'[,\t;]"?(?:{name})"?$', text, re.MULTILINE):
            line_start = text.rfind("\n", 0, ending.start()) + 1
            found = run.search(text, max(line_start, ending.end() - width), ending.end())
            if found and line_start not in starts:
                starts.add(found.start())
    return sorted(starts)


def _export_lines(text: str, delimiter: str, header_at: int) -> Iterator[tuple[int, str]]:
    names: list[str] = []
    for at, (number, cells, is_cut) in enumerate(_rows(text, delimiter)):
        if at == header_at:
            names = cells
        elif is_cut:
            yield number, as_damaged_line(delimiter.join(cells))
        elif cells != names:
            entry = _entry(names, cells)
            is_line = at > header_at and holds_a_line(entry)
            yield number, as_line(entry) if is_line else " ".join(delimiter.join(cells).split())


def lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each row as a line. Exports that were joined are each read by their own header."""
    head = text[: 1 << 17]
    delimiter, header_at = _header(head) or (",", -1)
    first_rows = list(islice(_rows(head, delimiter), header_at + 1))
    starts = _later_headers(text, first_rows[-1].cells if first_rows else [])
    lines_before = 0
    for start, end in pairwise([0, *starts, len(text)]):
        export = text[start:end].removeprefix("\ufeff")
        if start:
            delimiter, header_at = max(_DELIMITERS, key=export.partition("\n")[0].count), 0
        for number, line in _export_lines(export, delimiter, header_at):
            yield lines_before + number, line
        lines_before += export.count("\n")
