"""Times as people type them: `15:16`, `2026-09-18T15:17`, `-3h`."""

import re
import time
from datetime import date, datetime, timedelta, tzinfo
from datetime import time as time_of_day

from etcdtui.errors import UserError
from etcdtui.parsing.gotime import parse_duration_ms, to_datetime, to_us
from etcdtui.units import SECOND_US


def is_time_of_day(text: str) -> bool:
    return re.match(r"\d\d?:\d\d", text) is not None


def _placed(moment: datetime, zone: tzinfo | None) -> int:
    return to_us(moment if moment.tzinfo else moment.replace(tzinfo=zone).astimezone(zone))


def moment_on(day: date, clock: str, zone: tzinfo | None) -> int:
    padded = clock if clock[2] == ":" else "0" + clock
    return _placed(datetime.combine(day, time_of_day.fromisoformat(padded)), zone)


def moment_us(text: str, zone: tzinfo | None, span_us: tuple[int, int] = (0, 0)) -> int:
    """Parse a typed time. A duration means that long ago.

    A time of day means its last occurrence in the span, or else the nearest one.
    """
    if re.fullmatch(r"-?([\d.]+[smhd])+", text) and (ago_ms := parse_duration_ms(text)):
        return max(0, int(time.time() * SECOND_US - abs(ago_ms) * 1000))
    first_us, last_us = span_us
    last_day = to_datetime(last_us, zone).date()
    try:
        if not is_time_of_day(text):
            return _placed(datetime.fromisoformat(text), zone)
        days = [moment_on(last_day + timedelta(n), text, zone) for n in (1, 0, -1)]
    except (ValueError, OverflowError):
        raise UserError(
            f"'{text}' is not a time; write 15:16, 2026-09-18T15:16 or, for an hour ago, 1h"
        ) from None
    return min(days, key=lambda at: max(first_us - at, at - last_us, 0))
