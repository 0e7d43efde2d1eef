"""Minutes, hours and days by the clock of a zone."""

from datetime import tzinfo

import numpy as np

from etcdtui.index.storage.columns import Times
from etcdtui.parsing.gotime import to_datetime, to_us
from etcdtui.units import MINUTE_US

_QUARTER_US = 15 * MINUTE_US  # every zone's offset is a multiple of this
_FORMATS = {"minute": "%Y-%m-%d %H:%M", "hour": "%Y-%m-%d %H:00", "day": "%Y-%m-%d"}


def period_starts_us(time_us: Times, period: str, zone: tzinfo | None) -> Times:
    if period == "minute":
        return time_us // MINUTE_US * MINUTE_US
    quarters, which = np.unique(time_us // _QUARTER_US, return_inverse=True)
    starts = (to_datetime(each * _QUARTER_US, zone).replace(minute=0) for each in quarters.tolist())
    if period == "day":  # midnight may be on the other side of a change of the clocks
        starts = (start.replace(hour=0, tzinfo=zone).astimezone(zone) for start in starts)
    found: Times = np.array(list(map(to_us, starts)), np.int64)[which]
    return found


def period_name(start_us: int, period: str, zone: tzinfo | None) -> str:
    return f"{to_datetime(start_us, zone):{_FORMATS[period]}}"
