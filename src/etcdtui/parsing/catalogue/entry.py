"""The shape of a catalogue entry, and the topics."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum, auto

# Member ids for the samples.
ID = "8e5f267024ccc34f"
PEER = "66086d1d858e306"


class Topic(IntEnum):
    """What a message is to the analysis. Several messages can share a topic."""

    NONE = 0
    CLIENT = auto()  # from etcd's client library, inside another program
    TROUBLE = auto()  # of interest though its level is only info
    # Starting and stopping
    BANNER = auto()
    ENVIRONMENT = auto()
    ARGUMENTS = auto()
    CONFIG_FILE = auto()
    SETTINGS = auto()
    SETTING = auto()
    IDENTITY = auto()
    READY = auto()
    STOP = auto()
    CLOSING = auto()
    CLOSED = auto()
    SELF_REMOVED = auto()
    CRASH = auto()  # also any record of level panic or fatal
    # Membership
    MEMBER = auto()
    MEMBER_ADDED = auto()
    MEMBER_REMOVED = auto()
    PROMOTED = auto()
    VOTERS = auto()
    CLUSTER_VERSION = auto()
    # Slow requests
    TRACE = auto()
    SLOW_APPLY = auto()
    REQUEST_STATS = auto()
    # Raft
    CAMPAIGN = auto()
    LEADER = auto()
    LOST_LEADER = auto()
    STEPPED_DOWN = auto()
    PRE_VOTE = auto()
    VOTE_REQUEST = auto()
    VOTE_ASKED = auto()
    VOTE_IGNORED = auto()
    HANDOVER = auto()
    # Waiting
    SLOW_SYNC = auto()
    LATE_HEARTBEAT = auto()
    READ_WAITING = auto()
    READ_TIMEOUT = auto()
    UNHEALTHY = auto()
    # Peers
    LINK_DOWN = auto()
    LINK_UP = auto()
    UNREACHABLE = auto()
    PROBE_FAILED = auto()
    CLOCK_DRIFT = auto()
    REJECTED_PEER = auto()
    REJECTED_CLIENT = auto()
    REJECTED = auto()  # before 3.5.15 the message doesn't say on which port
    WRONG_CLUSTER = auto()
    BUFFER_FULL = auto()
    SNAPSHOT_RECEIVED = auto()
    # Storage
    COMPACTION = auto()
    COMPACTION_RESUMED = auto()
    HASH = auto()
    HASH_MISMATCH = auto()
    DEFRAG_START = auto()
    DEFRAG_END = auto()
    ALARM = auto()
    ALARM_CLEARED = auto()
    OVER_QUOTA = auto()
    APPLY_FAILED = auto()
    # Other programs' lines about etcd; see parsing/witnesses.py
    MANIFEST_CHANGED = auto()
    PROBE_KILL = auto()
    SANDBOX_CHANGED = auto()
    CONTAINER_KILLED = auto()
    UNIT_STOPPING = auto()
    UNIT_TIMED_OUT = auto()
    UNIT_EXITED = auto()
    OOM_KILL = auto()
    TASK_BLOCKED = auto()
    API_ERROR = auto()
    API_REFUSED = auto()


# A new process writes one of these first.
OPENING = (Topic.BANNER, Topic.ENVIRONMENT, Topic.ARGUMENTS, Topic.CONFIG_FILE, Topic.SETTINGS)
REQUEST = (Topic.TRACE, Topic.SLOW_APPLY, Topic.REQUEST_STATS)
WITNESS = tuple(topic for topic in Topic if topic >= Topic.MANIFEST_CHANGED)
# What these say holds until another of them changes it, so they matter to any later time.
LASTING = (
    *OPENING,
    *(Topic.SETTING, Topic.IDENTITY, Topic.READY),
    *(Topic.STOP, Topic.CLOSING, Topic.CLOSED, Topic.SELF_REMOVED, Topic.CRASH),
    *(Topic.MEMBER, Topic.MEMBER_ADDED, Topic.MEMBER_REMOVED, Topic.PROMOTED, Topic.VOTERS),
    *(Topic.LEADER, Topic.HANDOVER, Topic.ALARM, Topic.ALARM_CLEARED),
    *(topic for topic in WITNESS if topic < Topic.API_ERROR),
)


@dataclass(frozen=True, eq=False)
class Message:
    topic: Topic
    # As each version words it, zap's first. `{name}` stands for a value and names it as zap's
    # field would; `{}` is any text.
    patterns: tuple[str, ...]
    meaning: str
    sample: str
    about: tuple[str, ...]  # the first of these fields that is there names the member it is about
    numbers: Mapping[str, str]  # our name for a number, and its field. Durations become ms
    is_routine: bool  # harmless, whatever its level


def message(
    topic: Topic,
    *patterns: str,
    means: str,
    sample: str = "",
    about: tuple[str, ...] = ("remote-peer-id",),
    numbers: Mapping[str, str] | None = None,
    is_routine: bool = False,
) -> Message:
    return Message(topic, patterns, means, sample or patterns[0], about, numbers or {}, is_routine)
