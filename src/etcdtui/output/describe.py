"""How results are worded and tabulated, shared by the commands and the panes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import isinf

from etcdtui import units
from etcdtui.analysis.cluster.members import Member, names
from etcdtui.analysis.config.diff import ConfigColumn
from etcdtui.analysis.metrics import (
    COMMIT_LIMIT_MS,
    ROUND_TRIP_LIMIT_MS,
    SYNC_LIMIT_MS,
    Histogram,
    Period,
)
from etcdtui.analysis.requests.groups import Group
from etcdtui.diagnosis.finding import Finding, State
from etcdtui.index.storage.records import Records
from etcdtui.output.naming import DisplayNames
from etcdtui.report.analyst import Report
from etcdtui.report.history import HistoryEvent
from etcdtui.report.nodes import NodeSummary
from etcdtui.units import SECOND_US

GROUP_HEADINGS = ("COUNT", "MEDIAN", "P99", "WORST", "TOTAL")
_ONLY_IN_FULL = ("RECORDS", "WARN", "FROM", "TO")
_OCCURRENCES_SHOWN = 5
_METRIC_LIMITS_MS = {
    "WAL SYNC": SYNC_LIMIT_MS,
    "COMMIT": COMMIT_LIMIT_MS,
    "SLOWEST ROUND TRIP": ROUND_TRIP_LIMIT_MS,
}
_STATES = {
    State.ONGOING: "still going on",
    State.UNKNOWN: "perhaps not over",
    State.OVER: "now over",
}
FILE_TIME = "the file's modification time"


def group_name(group: Group, by: str, naming: DisplayNames) -> str:
    if by == "stall":
        return f"{group.name} at {naming.clock(group.start_us, date=True, millis=True)}"
    return group.name


def group_cells(group: Group) -> list[str]:
    spread = (group.median_ms, group.p99_ms, group.worst_ms, group.total_ms)
    return [f"{group.requests:,}", *map(units.duration, spread)]


def group_rows(groups: Iterable[Group], by: str, naming: DisplayNames) -> list[Sequence[str]]:
    rows = ([group_name(group, by, naming), *group_cells(group)] for group in groups)
    return [[by.upper(), *GROUP_HEADINGS], *rows]


def node_cells(node: NodeSummary, naming: DisplayNames) -> dict[str, str]:
    """Return a node's figures by their headings. One that is unknown is ""."""
    db = units.size(node.db_bytes) if node.db_bytes else ""
    return {
        "NODE": node.name,
        "VERSION": node.version,
        "ROLE": node.role,
        "STARTS": str(node.starts),
        "RECORDS": f"{node.records:,}",
        "WARN": f"{node.warnings:,}",
        "SLOW": f"{node.slow_requests:,}",
        "WORST": units.duration(node.worst_ms) if node.slow_requests else "",
        "DB": f"{db} of {units.size(node.quota_bytes)}" if db and node.quota_bytes else db,
        "IN USE": units.size(node.in_use_bytes) if node.in_use_bytes else "",
        "FROM": "(file time)" if node.has_file_time else naming.clock(node.first_us, date=True),
        "TO": naming.clock(node.last_us, date=True),
    }


def filled_columns(cells: Sequence[Mapping[str, str]]) -> list[list[str]]:
    """Return headings and rows, without the columns that no row fills."""
    if not cells:
        return []
    headings = [name for name in cells[0] if any(each[name] for each in cells)]
    return [headings, *([each[name] or "-" for name in headings] for each in cells)]


def node_rows(report: Report, naming: DisplayNames, in_full: bool = True) -> list[list[str]]:
    left_out = {} if in_full else dict.fromkeys(_ONLY_IN_FULL, "")
    return filled_columns([node_cells(node, naming) | left_out for node in report.nodes])


def way_out_label(finding: Finding) -> str:
    return "To prevent it" if finding.is_over and finding.is_incident else "Way out"


def column_title(
    column: ConfigColumn, columns: Sequence[ConfigColumn], records: Records, naming: DisplayNames
) -> str:
    """Return a node's name, with the start's time if the node has several columns."""
    name = records.nodes[column.node].name
    several = sum(other.node == column.node for other in columns) > 1
    return f"{name} {naming.clock(column.start.time_us)}" if several and column.start else name


def confidence_text(finding: Finding) -> str:
    other = f"; could be {units.listed(finding.alternatives, 'or')}" if finding.alternatives else ""
    return f"{finding.confidence} confidence{other}"


def is_file_time(records: Records, row: int, start_us: int, end_us: int) -> bool:
    """Return whether this time comes from the row's file, since the row itself states none."""
    is_then = start_us - SECOND_US <= int(records.time_us[row]) <= end_us + SECOND_US
    return records.has_file_time(row) and is_then


def when_text(finding: Finding, records: Records, naming: DisplayNames) -> str:
    when = f"{naming.window(finding.start_us, finding.end_us)} {naming.zone_name}"
    if is_file_time(records, finding.rows[0], finding.start_us, finding.end_us):
        return f"{when} ({FILE_TIME})"
    if len(finding.occurrences) > 1 and not finding.is_condition:
        when = f"{len(finding.occurrences):,} times from {when}"
    return f"{when}, {_STATES[finding.state]}" if finding.is_incident else when


def occurrence_texts(finding: Finding, naming: DisplayNames) -> list[str]:
    """Return a heading and a line for each of the latest occurrences, if there are several."""
    occurrences = finding.occurrences
    if len(occurrences) == 1 or finding.is_condition:
        return []
    is_said = {each.evidence.text for each in occurrences} <= {e.text for e in finding.evidence}
    is_cut = len(occurrences) > _OCCURRENCES_SHOWN
    texts = [f"It happened {len(occurrences):,} times{', most recently' if is_cut else ''}:"]
    for each in occurrences[-_OCCURRENCES_SHOWN:]:
        when = naming.window(each.start_us, each.end_us)
        if is_said and not is_cut:
            texts.append(f"{when} on {names(each.members) or 'the cluster'}")
        else:
            led_to = f". Led to: {', '.join(each.led_to)}" if each.led_to else ""
            texts.append(f"{when}: {each.evidence.text}{led_to}")
    return texts


def event_time(event: HistoryEvent, records: Records, naming: DisplayNames) -> str:
    time = naming.clock(event.time_us, date=True, millis=True)
    is_assumed = is_file_time(records, event.row, event.time_us, event.time_us)
    return f"{time} ({FILE_TIME})" if is_assumed else time


def _p99(times: Histogram) -> str:
    """Return the bucket that holds the 99th percentile, such as `4 to 8 ms`."""
    low_ms, high_ms = times.p99_range_ms
    if isinf(high_ms):
        return f"over {low_ms:g} ms"
    return f"{low_ms:g} to {high_ms:g} ms" if low_ms else f"under {high_ms:g} ms"


def _is_too_slow(times: Histogram, limit_ms: float) -> bool:
    return times.p99_range_ms[0] >= limit_ms


def _timing(times: Histogram, limit_ms: float) -> str:
    if not times.count:
        return "-"
    too_slow = ", too slow" if _is_too_slow(times, limit_ms) else ""
    return f"{_p99(times)}{too_slow} (mean {units.duration(times.mean_ms)})"


def metrics_in_scope(report: Report) -> Iterator[tuple[Member, list[Period]]]:
    for facts in report.clusters_in_scope:
        for member, metrics in facts.metrics.items():
            if report.scope.has(member.node):
                yield member, metrics.periods


def latest_percentile_rows(report: Report) -> list[list[str]]:
    """Return a short row for each scraped member: between its scrapes, or else since its start."""
    rows = []
    for member, periods in metrics_in_scope(report):
        period = periods[-1] if periods[-1].wal_sync.count else periods[0]
        link = max(period.round_trips.values(), key=lambda t: t.mean_ms, default=Histogram())
        timings = (period.wal_sync, period.commit, link)
        cells = [
            _p99(times) + " !" * _is_too_slow(times, limit_ms) if times.count else "-"
            for times, limit_ms in zip(timings, _METRIC_LIMITS_MS.values(), strict=True)
        ]
        when = "since its start" if period is periods[0] else "between scrapes"
        rows.append([member.name, *cells, when])
    return [["MEMBER", *_METRIC_LIMITS_MS, "PERIOD"], *rows] if rows else []


def _slowest_link(period: Period, member_names: Mapping[str, str]) -> str:
    if not (links := [link for link in period.round_trips.items() if link[1].count]):
        return "-"
    peer, times = max(links, key=lambda link: link[1].mean_ms)
    return f"to {member_names.get(f'{peer:x}', f'{peer:x}')}: {_timing(times, ROUND_TRIP_LIMIT_MS)}"


def metric_rows(report: Report, naming: DisplayNames) -> list[list[str]]:
    """Return a table of each member's 99th percentiles, with etcd's limits in its headings."""
    rows = []
    for member, periods in metrics_in_scope(report):
        for period in periods:
            wal_sync = _timing(period.wal_sync, SYNC_LIMIT_MS)
            commit = _timing(period.commit, COMMIT_LIMIT_MS)
            link = _slowest_link(period, report.member_names)
            if not period.is_saved:
                when = naming.window(period.from_us, period.to_us)
            elif period is periods[0]:
                when = f"its start, {naming.clock(period.from_us, date=True)}, to the scrape"
            else:
                when = "between the two scrapes"
            rows.append([member.name, wal_sync, commit, link, when])
    limits = (f"{name} P99 (LIMIT {ms} ms)" for name, ms in _METRIC_LIMITS_MS.items())
    return [["METRICS", *limits, "PERIOD"], *rows] if rows else []


def clusters_text(count: int) -> str:
    return f"These nodes belong to {count} unrelated clusters." if count > 1 else ""
