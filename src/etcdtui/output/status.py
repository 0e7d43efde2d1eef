"""The members' last known state, as a table and as JSON."""

from collections.abc import Iterator

from etcdtui import units
from etcdtui.analysis.cluster.membership import majority_of
from etcdtui.output.describe import filled_columns
from etcdtui.output.naming import DisplayNames
from etcdtui.output.safe import Object
from etcdtui.parsing.gotime import time_text
from etcdtui.report.analyst import Report
from etcdtui.report.status import MemberRow, blind_spots, health, member_rows
from etcdtui.report.trends import trends
from etcdtui.report.verdict import verdict
from etcdtui.units import DAY_US, MINUTE_US

_SAME_TIME_US = 10 * MINUTE_US  # Kubernetes has the size logged every 5 minutes


def _certificates_end_us(row: MemberRow) -> int | None:
    host = row.state.host
    return min(host.certificates_end_us.values(), default=None) if host else None


def _cells(row: MemberRow, naming: DisplayNames, with_date: bool) -> dict[str, str]:
    state, end_us = row.state, _certificates_end_us(row)
    free_bytes = state.host.free_bytes if state.host else None
    days_left = (end_us - (row.as_of_us or 0)) // DAY_US if end_us is not None else None
    # A size that is much older than the row's time would pass for a fresh one.
    sized = state.last_word_on("db_bytes")
    age_us = (row.as_of_us or 0) - sized.status.time_us if sized else 0
    age = f" ({units.duration(age_us / 1000)} earlier)" if age_us > _SAME_TIME_US else ""
    share = ""
    if state.db_bytes and state.quota_bytes:
        share = f" ({state.db_bytes / state.quota_bytes:.0%})"
    as_of = naming.clock(row.as_of_us, date=with_date) if row.as_of_us else ""
    return {
        "MEMBER": row.member.described,
        "ROLE": row.role or ("no leader" if state.has_leader is False else "unknown"),
        f"AS OF ({naming.zone_name})": as_of,
        "FROM": f"{'saved ' * row.is_dated_by_file}{row.source or ''}".replace("endpoint ", ""),
        "INDEX": f"{state.raft_index:,}" if state.raft_index else "",
        "DB": units.size(state.db_bytes) + age if state.db_bytes else "",
        "IN USE": units.size(state.in_use_bytes) if state.in_use_bytes else "",
        "QUOTA": units.size(state.quota_bytes) + share if state.quota_bytes else "",
        "DISK FREE": "" if free_bytes is None else units.size(free_bytes),
        "CERTS": "" if days_left is None else "expired" if days_left < 0 else f"{days_left} d",
        "ALARMS": "" if row.alarms is None else " ".join(row.alarms) or "none",
    }


def status_rows(report: Report, naming: DisplayNames, with_date: bool = True) -> list[list[str]]:
    """Return headings, and a row for each member. A column that nothing fills is left out."""
    return filled_columns([_cells(row, naming, with_date) for row in member_rows(report)])


def trend_rows(report: Report) -> list[list[str]]:
    """Return the headline of each of Health's charts that has any points."""
    return [["TREND", ""], *([each.title, each.headline] for each in trends(report) if each.series)]


def status_notes(report: Report, only_grave: bool = False) -> Iterator[str]:
    """Yield a line on each source that was not read, and on each thing that none can show."""
    yield from verdict(report)[1:]
    spots = blind_spots(report)
    yield from (spot.text for spot in spots if spot.hides_an_incident or not only_grave)


def quorum_lines(report: Report) -> Iterator[str]:
    """Yield the arithmetic of each cluster's quorum, where its voters are known."""
    for facts in (each for each in report.clusters_in_scope if each.roster.is_complete):
        voters = facts.membership.voters_at(facts.end_us)
        running = sum(bool(facts.states[member].is_running) for member in voters)
        count = f"All {running}" if running == len(voters) else f"{running} of {len(voters)}"
        if len(voters) > 1:
            needed = majority_of(len(voters))
            yield f"{count} voters are running, as far as is known. A quorum takes {needed}."


def _member_object(row: MemberRow) -> Object:
    state, end_us = row.state, _certificates_end_us(row)
    return {
        "node": row.member.name,
        "member_id": row.member_id or None,
        "role": row.role or None,
        "has_leader": state.has_leader,
        "version": state.version,
        "as_of": time_text(row.as_of_us) if row.as_of_us else None,
        "source": row.source,
        "raft_term": state.raft_term,
        "raft_index": state.raft_index,
        "db_bytes": state.db_bytes,
        "db_in_use_bytes": state.in_use_bytes,
        "quota_bytes": state.quota_bytes,
        "disk_free_bytes": state.host.free_bytes if state.host else None,
        "certificates_expire": None if end_us is None else time_text(end_us),
        "alarms": list(row.alarms or ()),
    }


def status_object(report: Report) -> Object:
    return {
        "state": str(health(report)),
        "verdict": verdict(report)[0],
        "notes": list(status_notes(report)),
        "members": list(map(_member_object, member_rows(report))),
        "trends": {name: value for each in trends(report) for name, value in each.figures.items()},
    }
