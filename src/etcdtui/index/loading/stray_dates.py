"""Dates that can't be right, as a host writes them before its clock is set."""

import time

import numpy as np

from etcdtui.index.storage.columns import Mask, Times
from etcdtui.parsing.gotime import parse_stamp
from etcdtui.units import DAY_US, FOREVER_US, SECOND_US

_EARLIEST_US = parse_stamp("2013-01-01T00:00:00Z").time_us  # etcd is no older
_JUMP_US = 30 * DAY_US


def _latest_us() -> int:
    now_us = int(time.time() * SECOND_US)
    is_clock_set = now_us > _EARLIEST_US
    return now_us + 366 * DAY_US if is_clock_set else FOREVER_US


def stray_dates(times_us: Times, previous_us: int) -> Mask:
    """Mark the impossible times among a file's, unless it has no believable time to use instead."""
    latest_us = _latest_us()
    stray: Mask = (times_us < _EARLIEST_US) | (times_us > latest_us)
    if stray.all() and not _EARLIEST_US <= previous_us <= latest_us:
        return ~stray
    jumps = np.abs(np.diff(times_us)) > _JUMP_US
    if jumps.any():  # one record, far from two neighbours that agree with each other
        neighbours_agree = np.abs(times_us[2:] - times_us[:-2]) < DAY_US
        stray[1:-1] |= jumps[:-1] & jumps[1:] & neighbours_agree
    return stray
