"""How a member's database grows towards its quota."""

from dataclasses import dataclass
from math import inf

import numpy as np

from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.members import Member
from etcdtui.index.storage.columns import Column
from etcdtui.sources.status.member import DEFAULT_QUOTA_BYTES, From
from etcdtui.units import DAY_US, MINUTE_US, SECOND_US

SIZE = np.dtype(
    [("time_us", np.int64), ("row", np.int64), ("db_bytes", float), ("in_use_bytes", float)]
)
WARN_AT_SHARE = 0.8  # of the quota
LEAST_TREND_US = 10 * MINUTE_US
_LEAST_TREND_SIZES = 3


@dataclass(frozen=True)
class Growth:
    sizes: Column  # of SIZE, oldest first. An `in_use_bytes` of 0 is unknown
    quota_bytes: int | None  # None: it isn't logged, and the database has outgrown the default
    is_quota_known: bool
    bytes_per_s: float | None  # None: too few sizes, or too close together, to tell
    trend_us: int  # the time that the rate was measured over

    @property
    def db_bytes(self) -> float:
        return float(self.sizes["db_bytes"][-1])

    @property
    def in_use_bytes(self) -> float:
        return float(self.sizes["in_use_bytes"][-1])

    @property
    def share(self) -> float:
        """How much of the quota the file takes. etcd tests the file's size, not what is in use."""
        return self.db_bytes / self.quota_bytes if self.quota_bytes else 0

    @property
    def full_in_ms(self) -> float:
        """How long the quota lasts at this rate, from the last size on."""
        if not self.quota_bytes or not self.bytes_per_s:
            return inf
        return max(0, self.quota_bytes - self.db_bytes) / self.bytes_per_s * 1000


def _sizes(facts: Facts, member: Member) -> Column:
    logged = facts.db_sizes(member).between(0, facts.end_us)
    rows = list(logged.tuples(*SIZE.names or ()))
    asked = (each for each in facts.states[member].statuses if each.status.source != From.LOG)
    rows += [
        (each.status.time_us, each.row, each.status.db_bytes, each.status.in_use_bytes or 0)
        for each in asked
        if each.status.db_bytes
    ]
    return np.sort(np.array(rows, SIZE), order="time_us")


def _recent(sizes: Column) -> Column:
    """Return the sizes of the last day, or since a defragmentation shrank the file.

    The file grows in steps and then has room for a while. Once it has been level for a third of
    that time, it has stopped growing, and only the level sizes are returned.
    """
    shrinkings = np.flatnonzero(np.diff(sizes["db_bytes"]) < 0)
    recent = sizes[shrinkings[-1] + 1 :] if len(shrinkings) else sizes
    recent = recent[recent["time_us"] >= recent["time_us"][-1] - DAY_US]
    level = recent[recent["db_bytes"] == recent["db_bytes"][-1]]
    has_stopped = np.ptp(level["time_us"]) >= max(LEAST_TREND_US, np.ptp(recent["time_us"]) / 3)
    chosen: Column = level if has_stopped and len(level) >= _LEAST_TREND_SIZES else recent
    return chosen


def growth_of(facts: Facts, member: Member) -> Growth | None:
    """Return a member's sizes with their trend, or None if no source gives a size."""
    if facts.role_of(member) == "removed" or not len(sizes := _sizes(facts, member)):
        return None
    quota = facts.states[member].quota_bytes
    default = DEFAULT_QUOTA_BYTES if sizes["db_bytes"].max() <= DEFAULT_QUOTA_BYTES else None
    recent = _recent(sizes)
    span_us = int(np.ptp(recent["time_us"]))
    is_a_trend = span_us >= LEAST_TREND_US and len(recent) >= _LEAST_TREND_SIZES
    bytes_per_s = float(np.ptp(recent["db_bytes"])) / span_us * SECOND_US if is_a_trend else None
    return Growth(sizes, quota or default, quota is not None, bytes_per_s, span_us)
