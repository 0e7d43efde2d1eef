"""Reading the members' statuses out of the index, and finding whom each is about."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from etcdtui.analysis.cluster.members import Member, Roster
from etcdtui.index.storage.records import Records
from etcdtui.index.storage.streams import first_url
from etcdtui.sources.status.member import MemberStatus, status_in


class StatusAt(NamedTuple):
    """A status, and the row that shows it."""

    status: MemberStatus
    row: int


def read_statuses(records: Records) -> list[StatusAt]:
    """Return the statuses that were read from hosts and from saved commands."""
    is_status = np.array([stream.file.log.is_status for stream in records.streams], bool)
    rows = np.flatnonzero(is_status[records.stream]).tolist() if is_status.any() else []
    read = ((status_in(records.raw(row)), row) for row in rows)
    return [StatusAt(status, row) for status, row in read if status]


def _log_paths(records: Records, member: Member) -> list[str]:
    streams = records.nodes[member.node].streams if member.node is not None else ()
    return [stream.file.log.path for stream in streams if stream.first_us]


def _subject(status: MemberStatus, members: Sequence[Member], records: Records) -> Member | None:
    """Return the one member that a status is about, by the surest sign that fits only one."""
    signs = (
        (status.member_id, lambda m: [f"{each:x}" for each in m.ids]),
        (status.log_path, lambda m: _log_paths(records, m)),
        (status.peer_url, lambda m: [m.peer_url]),
        (
            status.client_url,
            lambda m: [m.client_url, first_url(m.setting("advertise-client-urls"))],
        ),
        (status.name, lambda m: [m.name, m.setting("name")]),
    )
    for value, known_of in signs:
        fitting = [member for member in members if value and value in known_of(member)]
        if len(fitting) == 1:
            return fitting[0]
    return None


def tie_to_members(
    statuses: Sequence[StatusAt], rosters: list[Roster], records: Records
) -> dict[Member, list[StatusAt]]:
    """Return each member's statuses, oldest first. A member learns its name from them."""
    tied: dict[Member, list[StatusAt]] = {}
    for each in sorted(statuses, key=lambda each: not each.status.peer_url):
        status = each.status
        member = _subject(status, [m for roster in rosters for m in roster.members], records)
        if not member and status.host and status.name and len(rosters) == 1:
            member = Member(status.name, [])  # its manifest is all that is left of it
            rosters[0].members.append(member)
        if member:
            _learn(member, status)
            tied.setdefault(member, []).append(each)
    return {m: sorted(own, key=lambda each: each.status.time_us) for m, own in tied.items()}


def _learn(member: Member, status: MemberStatus) -> None:
    if status.name and member.is_only_an_id:
        member.name = status.name
    if status.name:
        member.mentioned["name"] = member.mentioned.get("name") or status.name
    member.peer_url = member.peer_url or status.peer_url
    member.client_url = member.client_url or status.client_url
