"""When a member's peers could not reach it."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from etcdtui.analysis.cluster.errors import Problem
from etcdtui.analysis.cluster.members import Member
from etcdtui.analysis.cluster.observations import Observations
from etcdtui.index.storage.columns import Times
from etcdtui.parsing.catalogue import Topic
from etcdtui.units import SECOND_US

COMPLAINTS = (Topic.LINK_DOWN, Topic.UNREACHABLE, Topic.PROBE_FAILED)
PROBE_LAG_US = 25 * SECOND_US  # probes go on reporting an outage for this long after it
_QUIET_US = 40 * SECOND_US  # this long without a complaint ends an outage
_QUIET_AFTER_RECONNECT_US = 8 * SECOND_US
_LATE_COMPLAINT_US = 6 * SECOND_US  # one more complaint can follow the reconnection


@dataclass(frozen=True)
class LinkOutage:
    member: Member
    complaints: Observations
    end_us: int
    is_restored: bool

    @property
    def start_us(self) -> int:
        return self.complaints.first_us


def without_stale_probes(complaints: Observations, ups_us: Times) -> Observations:
    """Return the complaints without the refusals that probes report after the link is back up."""

    def latest_us(times_us: Times) -> Times:
        return np.insert(times_us, 0, 0)[np.searchsorted(times_us, complaints["time_us"], "right")]

    up_us, down_us = latest_us(ups_us), latest_us(complaints.of(Topic.LINK_DOWN)["time_us"])
    is_stale = (up_us > down_us) & (complaints["time_us"] - up_us < PROBE_LAG_US)
    return complaints.where(~(is_stale & (complaints["problem"] == Problem.REFUSED)))


def _breaks_us(complaints: Observations) -> Times:
    """Return the times at which the far end of a working link closed it or died."""
    return complaints.of(Topic.LINK_DOWN).saying(Problem.CLOSED, Problem.BROKEN)["time_us"]


def link_outages(member: Member, complaints: Observations, ups_us: Times) -> list[LinkOutage]:
    """Group the complaints about a member into outages, and say which of them have ended."""
    if not complaints:
        return []
    gaps_us = np.diff(complaints["time_us"])
    was_restored = np.diff(np.searchsorted(ups_us, complaints["time_us"])) > 0
    apart = (gaps_us > _QUIET_US) | (was_restored & (gaps_us > _QUIET_AFTER_RECONNECT_US))
    # A link that comes up at last and then breaks was not broken before.
    apart |= was_restored & np.isin(complaints["time_us"][1:], _breaks_us(complaints)[:1])
    outages = []
    for first, stop in pairwise([0, *(np.flatnonzero(apart) + 1).tolist(), len(complaints)]):
        burst = complaints.where(slice(first, stop))
        # A member that connects and dies again is not back, however recently it connected.
        down_us = _breaks_us(burst).max(initial=burst.first_us)
        at = ups_us.searchsorted(max(down_us, burst.last_us - _LATE_COMPLAINT_US))
        is_restored = bool(at < len(ups_us) and ups_us[at] < burst.last_us + _QUIET_US)
        end_us = max(int(ups_us[at]), burst.last_us) if is_restored else burst.last_us
        outages.append(LinkOutage(member, burst, end_us, is_restored))
    return outages
