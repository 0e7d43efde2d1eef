"""What one source said about one member at one moment, and the line that holds it."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated

import msgspec

DEFAULT_QUOTA_BYTES = 2**31

_Count = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
_TimeUs = Annotated[int, msgspec.Meta(ge=0, lt=250_000_000_000_000_000)]  # before the year 9999
_HexId = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{0,16}\Z")]


class From(StrEnum):
    """Names where a status came from, as users are told."""

    LOG = "log"
    HOST = "host"
    METRICS = "metrics"
    ENDPOINT_STATUS = "endpoint status"
    HEALTH = "endpoint health"
    HASHES = "endpoint hashkv"
    MEMBER_LIST = "member list"
    ALARM_LIST = "alarm list"

    @property
    def is_saved_output(self) -> bool:
        """Whether it is a command's saved output, whose only time is that of its file."""
        return self not in (From.LOG, From.HOST, From.METRICS)


class Host(msgspec.Struct, frozen=True, omit_defaults=True):
    """Holds what was found on a member's host."""

    folders: tuple[str, ...] = ()  # those there that give its platform away
    flags: dict[str, str] = {}  # from its manifest
    is_set_aside: bool = False  # the manifest is where our step to stop etcd puts it
    pods_set_aside: tuple[str, ...] = ()  # the other static pods that our steps have stopped
    has_data: bool | None = None
    lacks_ctr: bool = False
    free_bytes: _Count | None = None
    certificates_end_us: dict[str, _TimeUs] = {}  # by path


class MemberStatus(msgspec.Struct, frozen=True, omit_defaults=True):
    """Holds what one source said of a member. None or "" means that the source doesn't say."""

    source: From
    time_us: _TimeUs
    # Any of these can say which member it is about.
    member_id: _HexId = ""
    name: str = ""
    peer_url: str = ""
    client_url: str = ""
    address: str = ""
    log_path: str = ""

    cluster_id: _HexId = ""
    version: str = ""
    is_running: bool | None = None
    has_leader: bool | None = None
    is_leader: bool | None = None
    leader_id: _HexId = ""
    is_learner: bool | None = None
    is_unstarted: bool = False  # it was added, and has never run
    raft_term: _Count | None = None
    raft_index: _Count | None = None
    db_bytes: _Count | None = None
    in_use_bytes: _Count | None = None
    quota_bytes: _Count | None = None
    revision: _Count | None = None  # that the hash is of
    compact_revision: _Count | None = None
    data_hash: _Count | None = None
    alarms: tuple[str, ...] | None = None  # the cluster's
    error: str = ""  # why it gave no answer
    host: Host | None = None


def line_of(status: MemberStatus) -> str:
    """Write a status as one line. The time in front gives the line its place among the logs."""
    time = datetime.fromtimestamp(status.time_us / 1e6, UTC)
    return f"{time:%Y-%m-%dT%H:%M:%S.%fZ} status {msgspec.json.encode(status).decode()}\n"


def status_in(line: str) -> MemberStatus | None:
    """Read a line that `line_of` wrote. An investigation that was edited may hold any other."""
    try:
        return msgspec.json.decode(line.partition(" status ")[2], type=MemberStatus)
    except msgspec.DecodeError:
        return None
