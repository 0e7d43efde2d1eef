"""Reading the members' statuses out of the index, and finding whom and when each is about."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import structs

from etcdtui.analysis.cluster.members import Member, Roster
from etcdtui.analysis.cluster.observations import Seen
from etcdtui.index.storage.records import Records
from etcdtui.index.storage.streams import first_url
from etcdtui.parsing.catalogue import Topic
from etcdtui.sources.status.member import From, MemberStatus, status_in


class StatusAt(NamedTuple):
    """A status, and the row that shows it."""

    status: MemberStatus
    row: int
    member: Member | None = None  # None: it is about the whole cluster, or about no one we know


def read_statuses(records: Records) -> list[StatusAt]:
    """Return the statuses that were read from hosts and from saved commands."""
    is_status = np.array([stream.file.log.is_status for stream in records.streams], bool)
    rows = np.flatnonzero(is_status[records.stream]).tolist() if is_status.any() else []
    read = ((status_in(records.raw(row)), row) for row in rows)
    return [_before_the_lines_below(StatusAt(s, row), records) for s, row in read if s]


def _host_in(url: str) -> str:
    return url.rpartition("//")[2].rpartition(":")[0].strip("[]")


def _is_loopback(url: str) -> bool:
    return _host_in(url) in ("127.0.0.1", "localhost", "::1", "0.0.0.0")


def _log_paths(records: Records, member: Member) -> list[str]:
    streams = records.nodes[member.node].streams if member.node is not None else ()
    return [stream.file.log.path for stream in streams if stream.first_us]


def _client_urls(member: Member) -> list[str]:
    urls = (member.client_url, first_url(member.setting("advertise-client-urls")))
    return [url.rpartition("//")[2] for url in urls]


def _subject(status: MemberStatus, members: Sequence[Member], records: Records) -> Member | None:
    """Return the one member that a status is about, by the surest sign that fits only one."""
    client_host = "" if _is_loopback(status.client_url) else _host_in(status.client_url)

    def hosts_of(member: Member) -> list[str]:
        # Members can share a host, so it counts only where no id or port tells them apart.
        has_better_sign = (status.member_id and member.ids) or any(_client_urls(member))
        return [] if has_better_sign else [_host_in(member.peer_url)]

    signs = (
        (status.member_id, lambda m: [f"{each:x}" for each in m.ids]),
        (status.log_path, lambda m: _log_paths(records, m)),
        (status.peer_url, lambda m: [m.peer_url]),
        (status.client_url.rpartition("//")[2], _client_urls),
        (status.name, lambda m: [m.name, m.setting("name")]),
        (status.address or client_host, hosts_of),
    )
    for value, known_of in signs:
        fitting = [member for member in members if value and value in known_of(member)]
        if len(fitting) == 1:
            return fitting[0]
    return None


def _learn(member: Member, status: MemberStatus) -> None:
    if status.member_id and (identifier := int(status.member_id, 16)) not in member.ids:
        member.ids.append(identifier)
    if status.name and member.is_only_an_id:
        member.name = status.name
    if status.name:
        member.mentioned["name"] = member.mentioned.get("name") or status.name
    member.peer_url = member.peer_url or status.peer_url
    # An endpoint on loopback is whichever member the command was run beside.
    if status.source == From.MEMBER_LIST or not _is_loopback(status.client_url):
        member.client_url = member.client_url or status.client_url


def _new_member(status: MemberStatus, roster: Roster) -> Member | None:
    """Return a member that only this status shows, if it says enough to tell it from the rest."""
    is_ambiguous = roster.members and _is_loopback(status.client_url)
    if status.member_id:
        # A log that never gives its own id may well be this member's.
        anonymous = [m for m in roster.logged if not m.ids and not m.is_unattributed]
        if len(anonymous) == len(roster.members) == 1 and status.source == From.METRICS:
            return anonymous[0]
        member = Member(status.name or status.member_id, [])
    elif status.name and (status.host or not roster.members):  # its manifest, or a bare scrape
        member = Member(status.name, [])
    elif status.client_url and not roster.is_complete and not is_ambiguous:
        member = Member(status.client_url.rpartition("//")[2], [])
    else:
        return None
    roster.members.append(member)
    return member


def _roster_for(group: list[StatusAt], rosters: list[Roster], records: Records) -> Roster:
    """Return the cluster that one folder's statuses are of: one with a member that they name."""
    cluster_ids = [each.status.cluster_id for each in group if each.status.cluster_id]
    named = [
        roster
        for roster in rosters
        if roster.cluster_id in cluster_ids
        or any(_subject(each.status, roster.members, records) for each in group)
    ]
    if named:
        return named[0]
    # Where a log lists the members, an id that it lacks is another cluster's.
    has_ids = any(each.status.member_id for each in group)
    if len(rosters) == 1 and not (has_ids and rosters[0].is_complete):
        return rosters[0]
    rosters.append(Roster(next(iter(cluster_ids), ""), [], is_complete=False))
    return rosters[-1]


def _before_later_terms(group: list[StatusAt], roster: Roster, seen: Seen) -> list[StatusAt]:
    """Date saved output before any election that it doesn't know of.

    Its time is its file's, which a copy or a checkout makes later than the logs'.
    """
    terms = [each.status.raft_term for each in group if each.status.raft_term]
    elected = seen(Topic.LEADER).on(*roster.nodes)
    if not terms or not elected or not (later := elected.where(elected["term"] > max(terms))):
        return group
    return [
        each._replace(status=structs.replace(each.status, time_us=later.first_us - 1))
        if each.status.source.is_saved_output and each.status.time_us >= later.first_us
        else each
        for each in group
    ]


def _before_the_lines_below(said: StatusAt, records: Records) -> StatusAt:
    """Date pasted output before the log lines that follow it in its file."""
    path, line = records.place(said.row)
    logs = [s.number for s in records.streams if s.file.log.path == path and s.first_us]
    logs = [number for number in logs if not records.streams[number].file.log.is_witness]
    if not logs or not said.status.source.is_saved_output:
        return said
    below_us = records.time_us[np.isin(records.stream, logs) & (records.line > line)]
    time_us = int(below_us.min(initial=said.status.time_us + 1)) - 1
    return said._replace(status=structs.replace(said.status, time_us=max(time_us, 0)))


def _groups(statuses: Iterable[StatusAt], records: Records) -> list[list[StatusAt]]:
    """Group saved output by folder, and the rest by source. The most telling come first."""
    groups: dict[object, list[StatusAt]] = defaultdict(list)
    for each in sorted(statuses, key=lambda s: (not s.status.peer_url, not s.status.member_id)):
        log = records.streams[records.stream[each.row]].file.log
        is_saved = "://" not in log.path and not each.status.host
        groups[os.path.dirname(log.path) if is_saved else log.origin].append(each)
    return list(groups.values())


def tie_to_members(
    statuses: Sequence[StatusAt], rosters: list[Roster], records: Records, seen: Seen
) -> dict[Roster, list[StatusAt]]:
    """Return each cluster's statuses, oldest first. The rosters gain what they show."""
    tied: dict[Roster, list[StatusAt]] = defaultdict(list)
    for group in _groups(statuses, records):
        home = _roster_for(group, rosters, records)
        for each in _before_later_terms(group, home, seen):
            status = each.status
            # One folder or host can hold the members of several clusters.
            found = ((r, _subject(status, r.members, records)) for r in (home, *rosters))
            roster, member = next((pair for pair in found if pair[1]), (home, None))
            is_a_stranger = roster.is_complete and roster.logged and status.source == From.METRICS
            if not member and not is_a_stranger:
                member = _new_member(status, roster)
            if member:
                _learn(member, status)
            roster.is_complete |= status.source == From.MEMBER_LIST
            roster.cluster_id = roster.cluster_id or status.cluster_id
            tied[roster].append(each._replace(member=member))
    return {roster: sorted(own, key=lambda s: s.status.time_us) for roster, own in tied.items()}
