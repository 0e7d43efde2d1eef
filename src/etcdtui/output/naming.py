"""How times and members are named, on screen and in print."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, tzinfo

from etcdtui.parsing.gotime import to_the_microsecond
from etcdtui.units import FOREVER_US

_TIME_AT = len("2026-09-18 ")
_HEX_ID = re.compile(r"\b[0-9a-f]{12,16}\b")


@dataclass
class DisplayNames:
    """Formats times in one zone, and replaces member ids with names."""

    zone: tzinfo | None = UTC  # None: this host's
    member_names: Mapping[str, str] = field(default_factory=dict)

    @property
    def zone_name(self) -> str:
        return "UTC" if self.zone is UTC else "local"

    def clock(self, time_us: int, date: bool = False, millis: bool = False) -> str:
        text = to_the_microsecond(time_us, self.zone)  # 2026-09-18 15:16:00.123456
        return text[0 if date else _TIME_AT : -3 if millis else -7]

    def window(self, start_us: int, end_us: int, date: bool = True) -> str:
        start, end = self.clock(start_us, date=True), self.clock(end_us, date=True)
        if start[:10] != end[:10]:
            return f"{start} to {end}" if date else f"{start[5:16]} to {end[5:16]}"
        shown = start if date else start[_TIME_AT:]
        return shown if start == end else f"{shown} to {end[_TIME_AT:]}"

    def range_text(self, range_us: tuple[int, int]) -> str:
        """Return in words what `since` and `until` were taken to mean."""
        since_us, until_us = range_us
        if since_us and until_us < FOREVER_US:
            return self.window(since_us, until_us)
        return f"{'from' if since_us else 'up to'} {self.clock(since_us or until_us, date=True)}"

    def named(self, text: str) -> str:
        return _HEX_ID.sub(lambda found: self.member_names.get(found[0], found[0]), text)
