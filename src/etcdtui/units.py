"""Units of time, and numbers as people read them."""

from collections.abc import Sequence

import humanize

SECOND_US = 1_000_000
MINUTE_US = 60 * SECOND_US
DAY_US = 1440 * MINUTE_US
FOREVER_US = 2**62


def duration(ms: float) -> str:
    """Three digits or more: 677ms, 15.5ms, 1.20s, 2m05s."""
    if ms < 0:
        return "-" + duration(-ms)
    if ms >= 59_950:
        minutes, seconds = divmod(round(ms / 1000), 60)
        hours, minutes = divmod(minutes, 60)
        if hours >= 48:
            return f"{hours // 24}d{hours % 24:02}h"
        return f"{hours}h{minutes:02}m" if hours else f"{minutes}m{seconds:02}s"
    if 99.95 <= ms < 999.5:  # most slow requests
        return f"{round(ms)}ms"
    value, unit = (
        (ms / 1000, "s") if ms >= 999.5 else (ms, "ms") if ms >= 0.9995 else (ms * 1000, "µs")
    )
    return f"{value:.{0 if value >= 99.95 else 1 if value >= 9.995 else 2}f}{unit}"


def size(size_bytes: float) -> str:
    """In powers of 1000, as etcd writes sizes."""
    return humanize.naturalsize(size_bytes).replace("Bytes", "B").replace("Byte", "B")


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{humanize.intcomma(number)} {noun if number == 1 else plural or noun + 's'}"


def listed(names: Sequence[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
