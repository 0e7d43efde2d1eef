"""How each member stands, and whether that is ok: what `status` prints and the panes show."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from etcdtui import units
from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.members import Member, names
from etcdtui.analysis.cluster.state import MemberState
from etcdtui.diagnosis.finding import Severity
from etcdtui.report.analyst import Report
from etcdtui.sources.status.member import From
from etcdtui.units import MINUTE_US

_STATUS_OUTPUT = "the output of etcdctl endpoint status --cluster"
_FRESH_US = 60 * MINUTE_US  # older logs don't vouch for the present


class Health(IntEnum):
    """The values are the exit statuses of a monitoring plugin."""

    OK = 0
    WARNING = 1
    CRITICAL = 2
    UNKNOWN = 3

    def __str__(self) -> str:
        return self.name.lower()


@dataclass(frozen=True)
class MemberRow:
    member: Member
    member_id: str
    role: str  # "" if unknown
    state: MemberState
    as_of_us: int | None
    source: From | None
    is_dated_by_file: bool  # a saved scrape states no time
    alarms: tuple[str, ...] | None  # the cluster's; None if nothing shows them


def _is_saved(facts: Facts, member: Member) -> bool:
    """Return whether a member's metrics come from a file."""
    return member in facts.metrics and facts.metrics[member].periods[0].is_saved


def _row(facts: Facts, member: Member) -> MemberRow:
    state = facts.states[member]
    said = state.last_word_on("is_running") or next(reversed(state.statuses), None)
    said = said if said and said.status.time_us else None
    own_seats = (seat for seat in facts.membership.seats if seat.member is member)
    seats = [seat.id for seat in own_seats if seat.removed_us > facts.end_us]
    stated = state.last_word_on("member_id")
    ids = [int(stated.status.member_id, 16)] if stated else seats or member.ids
    return MemberRow(
        member,
        "".join(f"{each:x}" for each in ids[-1:] if each),
        facts.role_of(member),
        state,
        said.status.time_us if said else None,
        said.status.source if said else None,
        bool(said and said.status.source == From.METRICS and _is_saved(facts, member)),
        facts.alarms.status.alarms if facts.alarms else None,
    )


def member_rows(report: Report) -> list[MemberRow]:
    """Return a row for each member in scope. One that was removed has one only if it has a log."""
    return [
        _row(facts, member)
        for facts in report.clusters_in_scope
        for member in facts.roster.members
        if not member.is_unattributed
        and report.scope.has(member.node)
        and (member.node is not None or not facts.membership.is_removed(member, facts.end_us))
    ]


@dataclass(frozen=True)
class BlindSpot:
    """Something that the sources can't show."""

    text: str  # with what would show it
    forbids_ok: bool = True
    hides_an_incident: bool = False  # so a report must say it too


def _newest_us(facts: Facts) -> int:
    return max([facts.end_us, *(each.status.time_us for each in facts.statuses)])


def is_before_scope(facts: Facts) -> bool:
    """Return whether all that is known of a cluster is older than the time that was asked for."""
    return _newest_us(facts) + MINUTE_US < facts.scope.window.since_us


def _out_of_date(facts: Facts, is_one_of_several: bool) -> Iterator[BlindSpot]:
    """Yield what keeps the last known state from being the present one."""
    age_us = min(time.time_ns() // 1000, facts.scope.window.until_us) - _newest_us(facts)
    if is_before_scope(facts) or (not facts.statuses and age_us > _FRESH_US):
        age = f"is {units.duration(age_us / 1000)} old" if age_us > 0 else "is before that time"
        of = f" of {names(facts.roster.members)}" if is_one_of_several else ""
        yield BlindSpot(f"The newest record{of} {age}. To ask the members now, add --metrics.")
    has_saved_scrapes = any(_is_saved(facts, member) for member in facts.metrics)
    if has_saved_scrapes or any(each.status.source.is_saved_output for each in facts.statuses):
        yield BlindSpot("Saved output states no time, so it is dated by its file.", False)


def _blind_spots_of(facts: Facts, is_one_of_several: bool) -> Iterator[BlindSpot]:
    states = facts.states
    yield from _out_of_date(facts, is_one_of_several)
    members = (member for member in facts.roster.members if not member.is_unattributed)
    present = [member for member in members if facts.role_of(member) != "removed"]
    for member in facts.unasked:
        text = f"{member.described} could not be asked: {states[member].why_unasked}."
        yield BlindSpot(text, hides_an_incident=True)
    logs_no_alarms = any((states[m].version or "").startswith(("3.6", "3.7")) for m in present)
    if logs_no_alarms and not facts.has_alarms_from_members:
        text = "From 3.6, etcd logs no alarm. To see one, add --metrics or a saved alarm list."
        yield BlindSpot(text, forbids_ok=not facts.metrics, hides_an_incident=True)
    unknown = [m for m in present if states[m].is_running is None and m not in facts.unasked]
    if unknown := [m for m in unknown if states[m].has_leader is None]:
        verb, logs = ("are", "their logs") if unknown[1:] else ("is", "its log")
        text = f"Nothing shows how {names(unknown)} {verb}. Add {logs}, or {_STATUS_OUTPUT}."
        yield BlindSpot(text)
    elif facts.has_quorum is None and not facts.unasked:
        text = f"Nothing shows whether there is a leader. Add --metrics, or {_STATUS_OUTPUT}."
        yield BlindSpot(text)
    elif not facts.roster.is_complete:
        text = "There may be more members. To know them, add the output of etcdctl member list."
        yield BlindSpot(text, forbids_ok=len(present) == 1 or not facts.leader)
    hashes = {each.status.data_hash for each in facts.statuses} - {None}
    if len(hashes) > 1 and not facts.comparable_hashes:
        text = (
            "The hashes differ, but may be of different revisions. Run etcdctl endpoint hashkv "
            "--cluster again, with --rev and -w json."
        )
        yield BlindSpot(text, hides_an_incident=True)


def blind_spots(report: Report) -> list[BlindSpot]:
    clusters = report.clusters_in_scope
    spots = (spot for facts in clusters for spot in _blind_spots_of(facts, len(clusters) > 1))
    return list(dict.fromkeys(spots))


def health(report: Report) -> Health:
    """Return how things stand at the end of the scope. Ok takes evidence, like any other answer."""
    alarms, until_us = (f for f in report.findings if f.is_incident), report.scope.window.until_us
    open_alarms = [each for each in alarms if not each.is_over or each.was_going_on_at(until_us)]
    if any(each.severity == Severity.CRITICAL for each in open_alarms):
        return Health.CRITICAL
    clusters = report.clusters_in_scope
    if any(facts.has_quorum is False for facts in clusters):
        return Health.CRITICAL
    if open_alarms or any(row.role == "down" for row in member_rows(report)):
        return Health.WARNING
    is_unsure = report.digest.unread or report.hidden_incidents or not clusters
    is_unsure = is_unsure or any(spot.forbids_ok for spot in blind_spots(report))
    return Health.UNKNOWN if is_unsure or not all(f.has_quorum for f in clusters) else Health.OK
