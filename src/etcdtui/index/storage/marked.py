"""The records that the user has marked, which stay whatever else is dropped."""

import numpy as np

from etcdtui.index.storage.columns import Column, Mask, Times
from etcdtui.sources.events import LogFile


def on_line(lines: Column, times_us: Times, line: int, near_us: int) -> Column:
    """Return the positions of a line's records that are nearest to a time.

    An export can hold all of its records on one line, so the line alone is not enough.
    """
    found = np.flatnonzero(lines == line) if line < 2**31 else np.empty(0, np.intp)
    distances_us = np.abs(times_us[found] - near_us)
    return found[distances_us == distances_us.min()] if len(found) else found


def marked_among(log: LogFile, lines: Column, times_us: Times) -> Mask:
    """Return which of some records of one file are marked."""
    is_marked = np.zeros(len(lines), bool)
    for line, time_us in log.marked:
        is_marked[on_line(lines, times_us, line, time_us)] = True
    return is_marked
