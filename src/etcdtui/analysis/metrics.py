"""What a member's /metrics say of its disk and its links.

Metrics count from the start of the process. One scrape covers the time since then, and the
difference of two the time between them.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf, isfinite
from typing import Any

import numpy as np
from msgspec import structs

from etcdtui.analysis.cluster.members import Member, Roster
from etcdtui.analysis.cluster.statuses import StatusAt
from etcdtui.index.storage.records import Records
from etcdtui.index.storage.streams import member_id
from etcdtui.parsing.block import CLOCK_BITS
from etcdtui.parsing.gotime import LATEST_US, Clock
from etcdtui.sources.events import LogFile
from etcdtui.sources.paths import stem_of
from etcdtui.sources.status.member import From, MemberStatus
from etcdtui.units import SECOND_US

# What etcd's documentation recommends for the 99th percentile.
SYNC_LIMIT_MS, COMMIT_LIMIT_MS, ROUND_TRIP_LIMIT_MS = 10, 25, 50

_WAL_SYNC = "etcd_disk_wal_fsync_duration_seconds"
_COMMIT = "etcd_disk_backend_commit_duration_seconds"
_ROUND_TRIP = "etcd_network_peer_round_trip_time_seconds"
# Gauges, and the fields of a status that they give.
_FLAGS = {
    "etcd_server_has_leader": "has_leader",
    "etcd_server_is_leader": "is_leader",
    "etcd_server_is_learner": "is_learner",
}
_FIGURES = {
    "etcd_server_proposals_committed_total": "raft_index",
    "etcd_mvcc_db_total_size_in_bytes": "db_bytes",
    "etcd_debugging_mvcc_db_total_size_in_bytes": "db_bytes",  # its name in 3.3
    "etcd_mvcc_db_total_size_in_use_in_bytes": "in_use_bytes",
    "etcd_server_quota_backend_bytes": "quota_bytes",
}


@dataclass
class Histogram:
    row: int = 0  # of its sum
    total_ms: float = 0
    count: float = 0
    at_most_ms: dict[float, float] = field(default_factory=dict)  # each bucket's bound and count

    def since(self, earlier: "Histogram") -> "Histogram":
        buckets = {ms: n - earlier.at_most_ms.get(ms, 0) for ms, n in self.at_most_ms.items()}
        total_ms = self.total_ms - earlier.total_ms
        return Histogram(self.row, total_ms, self.count - earlier.count, buckets)

    @property
    def mean_ms(self) -> float:
        return self.total_ms / self.count if self.count else 0

    def bound_above(self, limit_ms: float) -> float:
        return min((ms for ms in self.at_most_ms if ms >= limit_ms), default=inf)

    def count_over(self, limit_ms: float) -> float:
        """Return how many samples surely took longer than the limit."""
        return self.count - self.at_most_ms.get(self.bound_above(limit_ms), self.count)

    def share_over(self, limit_ms: float) -> float:
        return self.count_over(limit_ms) / self.count if self.count else 0

    @property
    def p99_range_ms(self) -> tuple[float, float]:
        """The bounds of the 99th percentile's bucket. A figure inside it would be made up."""
        high = min((ms for ms, n in self.at_most_ms.items() if n >= 0.99 * self.count), default=inf)
        return max((ms for ms in self.at_most_ms if ms < high), default=0), high


@dataclass
class Period:
    from_us: int = 0
    to_us: int = 0  # of a saved scrape, its file's modification time
    is_saved: bool = True
    wal_sync: Histogram = field(default_factory=Histogram)
    commit: Histogram = field(default_factory=Histogram)
    round_trips: dict[int, Histogram] = field(default_factory=dict)  # by peer id
    late_heartbeats: float = 0

    def since(self, earlier: "Period") -> "Period":
        trips = {
            p: t.since(earlier.round_trips.get(p, Histogram())) for p, t in self.round_trips.items()
        }
        wal_sync, commit = self.wal_sync.since(earlier.wal_sync), self.commit.since(earlier.commit)
        late = self.late_heartbeats - earlier.late_heartbeats
        return Period(earlier.to_us, self.to_us, self.is_saved, wal_sync, commit, trips, late)


@dataclass(frozen=True)
class MemberMetrics:
    member_id: int
    periods: list[Period]  # since the process started, then between two scrapes if there are two


_Scrape = tuple[MemberStatus, Period]


def _status(gauges: Mapping[str, float], member: str, time_us: int, **said: Any) -> MemberStatus:
    """Return what a scrape's gauges say of its member. One that answers is running."""
    for name, field_name in _FLAGS.items():
        said[field_name] = bool(gauges[name]) if name in gauges else None
    for name, field_name in _FIGURES.items():
        said[field_name] = said.get(field_name) or int(gauges.get(name, 0)) or None
    return MemberStatus(From.METRICS, time_us, member_id=member, is_running=True, **said)


def _scrape(log: LogFile, time_us: int, lines: Mapping[int, str]) -> _Scrape:
    from prometheus_client.parser import text_string_to_metric_families

    identifier, version = "", ""
    gauges: dict[str, float] = {}
    alarms: set[str] = set()
    period = Period(to_us=time_us, is_saved="://127.0.0.1:" not in log.path)
    for row, line in lines.items():
        families = text_string_to_metric_families(line)
        for sample in (each for family in families for each in family.samples):
            name, _, part = sample.name.rpartition("_")
            if not (isfinite(sample.value) and 0 <= sample.value < 1e15):
                raise ValueError(sample.name)
            times = {_WAL_SYNC: period.wal_sync, _COMMIT: period.commit}.get(name)
            if name == _ROUND_TRIP:
                peer = int(member_id(sample.labels.get("To")) or "0", 16)
                times = period.round_trips.setdefault(peer, Histogram())
            if times is not None and part == "bucket":
                bound_ms = round(float(sample.labels["le"]) * 1000, 6)
                times.at_most_ms[bound_ms] = times.at_most_ms.get(bound_ms, 0) + sample.value
            elif times is not None and part == "sum":
                times.row, times.total_ms = row, times.total_ms + sample.value * 1000
            elif times is not None and part == "count":
                times.count += sample.value
            elif sample.name == "etcd_server_id":
                identifier = member_id(sample.labels.get("server_id"))
            elif sample.name == "etcd_server_version":
                version = sample.labels.get("server_version", "")
            elif sample.name == "etcd_debugging_server_alarms" and sample.value:
                alarms.add(sample.labels.get("alarm_type", ""))
            elif sample.name == "process_start_time_seconds":
                period.from_us = min(int(sample.value * SECOND_US), LATEST_US)
            elif sample.name == "etcd_server_heartbeat_send_failures_total":
                period.late_heartbeats = sample.value
            else:
                gauges[sample.name] = sample.value
    period.to_us = max(period.to_us, period.from_us)
    period.from_us = period.from_us or period.to_us
    # Only 3.6 has a gauge for alarms, and only once one was raised. So none there proves nothing.
    raised = tuple(sorted(alarms & {"NOSPACE", "CORRUPT"})) or None
    return _status(gauges, identifier, period.to_us, version=version, alarms=raised), period


class ScrapeReader:
    """Reads each scrape once, however many more come while following."""

    def __init__(self) -> None:
        self._read: dict[tuple[int, int], _Scrape | None] = {}

    def _scrapes(self, records: Records) -> Iterator[tuple[LogFile, int, _Scrape | None]]:
        for stream in (each for each in records.streams if each.file.log.is_scrape):
            log, rows = stream.file.log, np.flatnonzero(records.stream == stream.number)
            # Each of our own begins with a line that has its time.
            is_timed = records.flags[rows] & CLOCK_BITS != Clock.NONE
            for own in filter(len, np.split(rows, np.flatnonzero(is_timed))):
                first, is_ours = int(own[0]), records.own_time_us(int(own[0])) is not None
                if (first, len(own)) not in self._read:
                    time_us = records.own_time_us(first) or int(log.modified_s * SECOND_US)
                    lines = {row: records.raw(row) for row in own[int(is_ours) :].tolist()}
                    try:
                        self._read[first, len(own)] = _scrape(log, time_us, lines)
                    except (ValueError, LookupError):
                        self._read[first, len(own)] = None
                yield log, first, self._read[first, len(own)]

    def read(self, records: Records) -> tuple[list[MemberMetrics], list[StatusAt], list[str]]:
        """Return each member's timings, each scrape's status, and why any scrape is of no use."""
        periods: dict[int, list[Period]] = defaultdict(list)
        statuses, unreadable = [], {}
        scrapes = list(self._scrapes(records))
        is_all_there_is = len(scrapes) == len(records.streams) == 1
        for log, row, scrape in scrapes:
            if scrape and not scrape[0].member_id and is_all_there_is:  # so it needs no id
                periods[0].append(scrape[1])
                statuses.append(StatusAt(structs.replace(scrape[0], name=stem_of(log.path)), row))
            elif not scrape:
                unreadable[log.path] = "is not in Prometheus' text format; save the scrape again"
            elif not scrape[0].member_id:
                unreadable[log.path] = "has no etcd_server_id to say whose metrics these are"
            else:
                periods[int(scrape[0].member_id, 16)].append(scrape[1])
                statuses.append(StatusAt(scrape[0], row))
        metrics = [_member_metrics(identifier, own) for identifier, own in periods.items()]
        return metrics, statuses, [f"{path}: {why}" for path, why in unreadable.items()]


def _member_metrics(identifier: int, periods: list[Period]) -> MemberMetrics:
    periods.sort(key=lambda period: (period.from_us, period.wal_sync.count, period.to_us))
    same_run = [period for period in periods if period.from_us == periods[-1].from_us]
    between = [same_run[-1].since(same_run[0])] if same_run[1:] else []
    return MemberMetrics(identifier, [periods[-1], *between])


def tied_to_members(
    metrics: Sequence[MemberMetrics], roster: Roster
) -> dict[Member, MemberMetrics]:
    """Return each member's metrics. Those with no id are of the only member."""
    if [each.member_id for each in metrics] == [0]:
        return dict(zip(roster.members, metrics, strict=False))
    tied = {member: each for each in metrics if (member := roster.with_id(each.member_id))}
    return {member: tied[member] for member in roster.in_order(tied)}
