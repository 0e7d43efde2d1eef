"""Times and durations as Go and the programs around etcd write them."""

import re
from calendar import isleap
from datetime import UTC, datetime, timedelta, tzinfo
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from etcdtui.units import DAY_US, MINUTE_US, SECOND_US

PLACEHOLDER_YEAR = 1972  # a leap year, so that every day of a yearless time exists
LATEST_US = 200 * 365 * DAY_US  # later than this is damage, not a date

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_UNIT_MS = {"ns": 1e-6, "ms": 1.0, "s": 1e3, "m": 6e4, "h": 3.6e6, "d": 8.64e7}
# A copy through the wrong code page garbles µ, so any other letters before "s" mean it.
_PART = r"(\d{1,19}(?:\.\d{0,19})?|\.\d{1,19})(ns|ms|[^\d.\smhds]{0,12}s|m|h|d)"
_PARTS = re.compile(_PART, re.ASCII)
_DURATION = re.compile(rf"-?(?:{_PART}){{1,6}}", re.ASCII)
# Trying this first cuts `logs --json` on 80,000 lines from 2.6 s of CPU time to 2.4.
_USUAL_DURATION = re.compile(r"([0-9]{1,19}(?:\.[0-9]{0,19})?)(ms|s)")
_MONTHS = (
    "jan ene gen янв sty led oca tam",
    "feb fév fev фев lut úno şub hel",
    "mar mär mrz mrt мар bře maa",
    "apr avr abr апр kwi dub nis huh",
    "may mai mag mei maj мая май kvě tou",
    "jun juin giu июн cze čen haz kes",
    "jul juil lug июл lip čec tem hei",
    "aug aoû ago авг sie srp ağu elo",
    "sep set сен wrz zář eyl syy",
    "oct okt ott out окт paź říj eki lok",
    "nov ноя lis kas",
    "dec déc dez dic des дек gru pro ara jou",
)
_MONTH = {name: number for number, names in enumerate(_MONTHS, 1) for name in names.split()}


class Clock(IntEnum):
    """Says how much of a time the line states."""

    EXACT = 0
    ZONELESS = 1
    YEARLESS = 2
    NONE = 3


class Stamp(NamedTuple):
    time_us: int
    clock: Clock


NO_STAMP = Stamp(0, Clock.NONE)


def to_us(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def to_datetime(time_us: int, zone: tzinfo | None = UTC) -> datetime:
    """Return a time as a datetime in a zone. None means this host's zone."""
    return (_EPOCH + time_us * _MICROSECOND).astimezone(zone)


@lru_cache(maxsize=4096)
def _minute_text(minute: int, zone: tzinfo | None) -> str:
    """Format minutes since 1970 as `2026-09-18 15:16`. The cache saves a tenth of `logs --json`."""
    return f"{to_datetime(minute * MINUTE_US, zone):%Y-%m-%d %H:%M}"


def to_the_microsecond(time_us: int, zone: tzinfo | None) -> str:
    """Format a time as `2026-09-18 15:16:07.123456`."""
    minute, micros = divmod(time_us, MINUTE_US)
    digits = str(10**8 + micros)  # keeps leading zeros, in half the time of a format
    # This host's zone can change, so it can't be remembered.
    start = _minute_text(minute, zone) if zone else _minute_text.__wrapped__(minute, None)
    return f"{start}:{digits[1:3]}.{digits[3:]}"


def time_text(time_us: int) -> str:
    return to_the_microsecond(time_us, UTC).replace(" ", "T") + "Z"


def parse_stamp(value: object, zone: tzinfo = UTC) -> Stamp:
    """Parse an ISO 8601 time, or a number of seconds (or of ms, µs or ns) since the epoch."""
    try:
        if isinstance(value, str):
            moment = datetime.fromisoformat(value)
            clock = Clock.EXACT if moment.tzinfo else Clock.ZONELESS
            stamp = Stamp(to_us(moment if moment.tzinfo else moment.replace(tzinfo=zone)), clock)
        elif isinstance(value, int | float):
            per_second = next((unit for unit in (1, 1e3, 1e6) if value < unit * 1e11), 1e9)
            stamp = Stamp(round(value * (SECOND_US / per_second)), Clock.EXACT)
        else:
            return NO_STAMP
    except (ValueError, OverflowError):
        return NO_STAMP
    return stamp if 0 < stamp.time_us < LATEST_US else NO_STAMP


def syslog_stamp(month: str, day: str, time: str, zone: tzinfo) -> Stamp:
    month = month.lower()
    digits = re.match(r"\d\d?", month)  # 12月
    number = int(digits[0]) if digits else _MONTH.get(month[:4]) or _MONTH.get(month[:3], 0)
    stamp = parse_stamp(f"{PLACEHOLDER_YEAR}-{number:02}-{day:0>2}T{time}", zone)
    return Stamp(stamp.time_us, Clock.YEARLESS) if stamp.time_us else stamp


def with_year(time_us: int, near_us: int, zone: tzinfo) -> int:
    """Move a yearless time into the year that brings it nearest to another."""
    moment, year = to_datetime(time_us, zone), to_datetime(near_us).year
    leap_day = (moment.month, moment.day) == (2, 29)
    years = [y for y in range(year - 8, year + 2) if isleap(y) or not leap_day]
    return min((to_us(moment.replace(year=y)) for y in years), key=lambda t: abs(t - near_us))


def parse_duration_ms(value: object) -> float | None:
    """Parse a Go duration such as `1m2.5s`, or a number of seconds."""
    if isinstance(value, str) and (usual := _USUAL_DURATION.fullmatch(value)):
        return float(usual[1]) * _UNIT_MS[usual[2]]
    if isinstance(value, int | float):
        return value * 1e3 if abs(value) < 1e12 else None
    if not isinstance(value, str) or not _DURATION.fullmatch(value):
        return None
    total = sum(float(number) * _UNIT_MS.get(unit, 1e-3) for number, unit in _PARTS.findall(value))
    return -total if value[0] == "-" else total
