"""What a message is to the analysis. A topic's row holds every rule about it."""

from dataclasses import dataclass
from enum import IntEnum


@dataclass(frozen=True)
class TopicRow:
    is_opening: bool = False  # a new process writes one of these first
    is_lasting: bool = False  # what it says holds until changed, so it matters to any later time
    is_request: bool = False
    is_witness: bool = False  # from another program; see parsing/witnesses.py
    is_trouble: bool = False  # it counts as a warning, whatever its level
    # A warning or an error that no fault accounts for is reported, unless this says why not.
    never_left_over: str = ""


_ROWS: list[TopicRow] = []


def _topic(**rules: bool | str) -> int:
    """Keep a topic's row, and return its number."""
    _ROWS.append(TopicRow(**rules))  # type: ignore[arg-type]
    return len(_ROWS) - 1


_ENDS_A_RUN = "it ends a run, and every run's ending is judged"
_IS_SLOWNESS = "all slowness is judged together"
_HAS_A_DETECTOR = "a detector judges every one of them"


class Topic(IntEnum):
    """Says what a message is to the analysis. Several messages can share a topic."""

    NONE = _topic()
    CLIENT = _topic(never_left_over="it is from etcd's client library, inside another program")
    TROUBLE = _topic(is_trouble=True)
    # Starting and stopping
    BANNER = _topic(is_opening=True, is_lasting=True)
    ENVIRONMENT = _topic(is_opening=True, is_lasting=True)
    ARGUMENTS = _topic(is_opening=True, is_lasting=True)
    CONFIG_FILE = _topic(is_opening=True, is_lasting=True)
    SETTINGS = _topic(is_opening=True, is_lasting=True)
    SETTING = _topic(is_lasting=True)
    IDENTITY = _topic(is_lasting=True)
    HAS_DATA = _topic(never_left_over="it only says that the data folder was used before")
    READY = _topic(is_lasting=True)
    STOP = _topic(is_lasting=True, never_left_over=_ENDS_A_RUN)
    CLOSING = _topic(is_lasting=True, never_left_over=_ENDS_A_RUN)
    CLOSED = _topic(is_lasting=True, never_left_over=_ENDS_A_RUN)
    SELF_REMOVED = _topic(is_lasting=True, never_left_over=_ENDS_A_RUN)
    CRASH = _topic(is_lasting=True, never_left_over=_ENDS_A_RUN)  # and any panic or fatal record
    # Membership
    MEMBER = _topic(is_lasting=True)
    MEMBER_ADDED = _topic(is_lasting=True)
    MEMBER_REMOVED = _topic(is_lasting=True)
    PROMOTED = _topic(is_lasting=True)
    CHANGE_REFUSED = _topic()
    VOTERS = _topic(is_lasting=True)
    CLUSTER_VERSION = _topic()
    # Slow requests
    TRACE = _topic(is_request=True, never_left_over=_IS_SLOWNESS)
    SLOW_APPLY = _topic(is_request=True, never_left_over=_IS_SLOWNESS)
    REQUEST_STATS = _topic(is_request=True, never_left_over=_IS_SLOWNESS)
    # Raft
    CAMPAIGN = _topic()
    LEADER = _topic(is_lasting=True)
    LOST_LEADER = _topic()
    STEPPED_DOWN = _topic(never_left_over="the election or the lost quorum that follows is judged")
    PRE_VOTE = _topic()
    VOTE_REQUEST = _topic()
    VOTE_ASKED = _topic()
    VOTE_IGNORED = _topic()
    HANDOVER = _topic(is_lasting=True)
    # Waiting
    SLOW_SYNC = _topic(never_left_over=_HAS_A_DETECTOR)
    LATE_HEARTBEAT = _topic(never_left_over=_IS_SLOWNESS)
    READ_WAITING = _topic(never_left_over=_IS_SLOWNESS)
    READ_TIMEOUT = _topic(never_left_over=_IS_SLOWNESS)
    UNHEALTHY = _topic(is_trouble=True)
    # Peers
    LINK_DOWN = _topic(is_trouble=True)
    LINK_UP = _topic()
    UNREACHABLE = _topic(is_trouble=True)
    PROBE_FAILED = _topic(is_trouble=True)
    CLOCK_DRIFT = _topic(never_left_over="a slow probe gives it too, so its detector sifts them")
    REJECTED_PEER = _topic(is_trouble=True)
    REJECTED_CLIENT = _topic(is_trouble=True)
    REJECTED = _topic(is_trouble=True)  # before 3.5.15 the message doesn't say on which port
    WRONG_CLUSTER = _topic(never_left_over=_HAS_A_DETECTOR)
    BUFFER_FULL = _topic()
    SNAPSHOT_RECEIVED = _topic()
    # Storage
    COMPACTION = _topic()
    COMPACTION_RESUMED = _topic()
    HASH = _topic()
    HASH_MISMATCH = _topic(never_left_over=_HAS_A_DETECTOR)
    DEFRAG_START = _topic()
    DEFRAG_END = _topic()
    ALARM = _topic(is_lasting=True, never_left_over=_HAS_A_DETECTOR)
    ALARM_CLEARED = _topic(is_lasting=True, never_left_over="it is good news")
    OVER_QUOTA = _topic(never_left_over=_HAS_A_DETECTOR)
    APPLY_FAILED = _topic(is_trouble=True)
    # Other programs' lines about etcd
    MANIFEST_CHANGED = _topic(is_witness=True, is_lasting=True)
    PROBE_KILL = _topic(is_witness=True, is_lasting=True)
    SANDBOX_CHANGED = _topic(is_witness=True, is_lasting=True)
    CONTAINER_KILLED = _topic(is_witness=True, is_lasting=True)
    CRASH_LOOP = _topic(is_witness=True, is_lasting=True)
    UNIT_STOPPING = _topic(is_witness=True, is_lasting=True)
    UNIT_TIMED_OUT = _topic(is_witness=True, is_lasting=True)
    UNIT_EXITED = _topic(is_witness=True, is_lasting=True)
    OOM_KILL = _topic(is_witness=True, is_lasting=True)
    TASK_BLOCKED = _topic(is_witness=True, is_lasting=True)
    NOT_A_MEMBER = _topic(is_witness=True)
    LAST_STATE = _topic(is_witness=True, is_lasting=True)
    STARTER_FAILED = _topic(is_witness=True)  # the program that embeds or starts etcd complains
    API_ERROR = _topic(is_witness=True)
    API_REFUSED = _topic(is_witness=True)

    @property
    def row(self) -> TopicRow:
        return _ROWS[self]


OPENING = tuple(topic for topic in Topic if topic.row.is_opening)
LASTING = tuple(topic for topic in Topic if topic.row.is_lasting)
REQUEST = tuple(topic for topic in Topic if topic.row.is_request)
WITNESS = tuple(topic for topic in Topic if topic.row.is_witness)
