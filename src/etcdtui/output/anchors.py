"""Tying a saved mark to its record, and finding that very record again."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from etcdtui.index.storage.columns import Column
from etcdtui.index.storage.marked import on_line
from etcdtui.index.storage.records import Records
from etcdtui.parsing.block import REPEATED
from etcdtui.sources.events import LogFile
from etcdtui.sources.investigation import SavedMark


def log_of(records: Records, row: int) -> LogFile:
    return records.streams[int(records.stream[row])].file.log


def rows_at(records: Records, logs: Collection[LogFile], line: int, near_us: int) -> Column:
    """Return the rows on one line of these files that are nearest to a time."""
    is_own = np.array([stream.file.log in logs for stream in records.streams], bool)
    rows = np.flatnonzero(records.line == min(line, 2**31))
    rows = rows[is_own[records.stream[rows]]]
    found: Column = rows[on_line(records.line[rows], records.time_us[rows], line, near_us)]
    return found


def anchored(mark: SavedMark, records: Records, row: int) -> SavedMark:
    """Return the mark with all that tells its record from any other."""
    log, line, time_us = log_of(records, row), int(records.line[row]), int(records.time_us[row])
    tie = int(np.count_nonzero(rows_at(records, [log], line, time_us) < row))
    return replace(mark, file=log.path, line=line, record_us=time_us, tie=tie, logs=(log,))


def _listed_copy(records: Records, row: int) -> int:
    """Return the row that is shown for a record which several files hold."""
    if not records.flags[row] & REPEATED:
        return row
    record = records.record(row)
    for other in np.flatnonzero(records.time_us == records.time_us[row]).tolist():
        if not records.flags[other] & REPEATED and records.node_at(other) == records.node_at(row):
            copy = records.record(other)
            if (copy.msg, copy.fields) == (record.msg, record.fields):
                return int(other)
    return row


def row_of(mark: SavedMark, records: Records) -> int | None:
    """Return the row of a mark's record, or None if these logs lack it."""
    rows = rows_at(records, mark.logs, *mark.spot)
    return _listed_copy(records, int(rows[mark.tie])) if mark.tie < len(rows) else None
