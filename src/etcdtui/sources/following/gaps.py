"""Wording the time for which a followed source may have lost lines."""

import time

AWAY_S = 5  # between two looks: we were paused, or the connection was down


def clock(time_s: float) -> str:
    return time.strftime("%H:%M:%S UTC", time.gmtime(time_s))


def at(text: str) -> str:
    """Put the time before a notice's text, since one that repeats an earlier one is not shown."""
    return f"at {clock(time.time())} {text}"
