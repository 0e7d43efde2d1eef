"""A row for each cause: its wording, its action, and what else it can account for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto

from etcdtui.diagnosis.actions import Action
from etcdtui.diagnosis.finding import Severity
from etcdtui.diagnosis.timing import (
    ALARM_GAP_US,
    BACK_OFF_US,
    EFFECTS_AFTER_US,
    EFFECTS_BEFORE_US,
    RETRY_GAP_US,
)
from etcdtui.units import MINUTE_US


class Cause(StrEnum):
    """The causes are in order: of two equally well shown that mimic each other, the first wins."""

    DISK_FULL = "disk-full"
    IO_ERROR = "io-error"
    OUT_OF_MEMORY = "out-of-memory"
    TOO_MANY_FILES = "too-many-files"
    DATA_DAMAGED = "data-damaged"
    ADDRESS_CHANGED = "address-changed"
    BAD_CONFIG = "bad-config"
    RESOURCE_BUSY = "resource-busy"
    MEMBERSHIP_MISMATCH = "membership-mismatch"
    VERSION_MISMATCH = "version-mismatch"
    CLUSTER_ID_MISMATCH = "cluster-id-mismatch"
    TLS_FAILURE = "tls-failure"
    DATA_CORRUPTION = "data-corruption"
    QUOTA_EXCEEDED = "quota-exceeded"
    QUORUM_LOSS = "quorum-loss"
    DEFRAG_STALL = "defrag-stall"
    SLOW_DISK = "slow-disk"
    NETWORK_PARTITION = "network-partition"
    PEER_UNREACHABLE = "peer-unreachable"
    STOPPED_FROM_OUTSIDE = "stopped-from-outside"
    MEMBER_DOWN = "member-down"
    VERSION_CHANGE = "version-change"
    RESTART = "restart"
    MEMBERSHIP_CHANGE = "membership-change"
    EXPENSIVE_REQUEST = "expensive-request"
    AUTH_FAILURE = "auth-failure"
    OVERLOAD = "overload"
    SLOW_NETWORK = "slow-network"
    PROCESS_STALL = "process-stall"
    CLOCK_DRIFT = "clock-drift"
    UNEXPLAINED = "unexplained"
    CONFIG_DRIFT = "config-drift"
    RISKY_SETTING = "risky-setting"
    VERSION_ADVISORY = "version-advisory"
    LOG_SAMPLING = "log-sampling"


class Reach(Enum):
    """On whom a fault can have an effect."""

    NO_ONE = auto()
    SAME_MEMBER = auto()
    IF_LEADER = auto()  # the same member, and the whole cluster while that member leads
    AT_ITS_EDGES = auto()  # the same member, and the whole cluster as it leaves and as it returns
    CLUSTER = auto()


class Ends(Enum):
    """What a member's present state must show for a fault to be over."""

    ONLY_IN_THE_LOGS = auto()
    WHEN_THEY_SERVE = auto()  # the members at fault run, and have a leader
    WITH_A_LEADER = auto()  # any member has one


@dataclass(frozen=True)
class CauseInfo:
    title: str
    severity: Severity  # the least; harm can raise it
    action: Action
    slows: Reach = Reach.NO_ONE  # whose slow requests it accounts for
    moves_leader: Reach = Reach.NO_ONE  # which elections it accounts for
    explains: Mapping[Cause, Reach] = field(default_factory=dict)  # these follow from it
    mimics: Mapping[Cause, Reach] = field(default_factory=dict)  # and it can look like these
    effects_before_us: int = EFFECTS_BEFORE_US  # its effects can begin this long before its signs
    repeat_gap_us: int = EFFECTS_BEFORE_US + EFFECTS_AFTER_US  # closer repeats are one occurrence
    ends: Ends = Ends.ONLY_IN_THE_LOGS
    keeps_down: bool = False  # it accounts for a member that doesn't answer
    says_it_is_down: bool = False  # so the verdict needn't say that again
    is_a_lost_quorum: bool = False
    is_slowness: bool = False
    is_a_rollout: bool = False  # its notes on several members are one finding
    is_an_outage: bool = False  # it lasts as long as someone lets it, so only its start has a cause
    is_caused_though_a_state: bool = False  # other faults can account for it
    is_same_for_any_cluster: bool = False  # so unrelated clusters share one finding
    can_cost_the_leader: bool = False  # it accounts for a running member that has none
    refuses_writes: bool = False
    excuses_errors: bool = False  # though it is only a note, members log errors during it
    note_weight: float = 0.9  # ranks the notes that are states, which come after all events


_SLOWNESS = (Cause.SLOW_DISK, Cause.SLOW_NETWORK, Cause.PROCESS_STALL, Cause.UNEXPLAINED)
_UNREST = (*_SLOWNESS, Cause.NETWORK_PARTITION, Cause.CLOCK_DRIFT, Cause.OVERLOAD)
_OUTAGES = (Cause.MEMBER_DOWN, Cause.RESTART, Cause.QUORUM_LOSS, Cause.PEER_UNREACHABLE)


def _on(reach: Reach, *causes: Cause) -> dict[Cause, Reach]:
    return dict.fromkeys(causes, reach)


def _stops_a_member(title: str, action: Action, *also: Cause) -> CauseInfo:
    return CauseInfo(
        title,
        Severity.CRITICAL,
        action,
        slows=Reach.AT_ITS_EDGES,
        moves_leader=Reach.AT_ITS_EDGES,
        explains=_on(Reach.SAME_MEMBER, *_OUTAGES, Cause.STOPPED_FROM_OUTSIDE, *also),
        mimics=_on(Reach.AT_ITS_EDGES, *_UNREST),
        repeat_gap_us=BACK_OFF_US,
        keeps_down=True,
        ends=Ends.WHEN_THEY_SERVE,
    )


def _shuts_a_member_out(title: str, action: Action, campaigns: Reach, *also: Cause) -> CauseInfo:
    """Make the row of a fault that keeps a running member out. Its restarts are part of it."""
    return CauseInfo(
        title,
        Severity.CRITICAL,
        action,
        slows=Reach.AT_ITS_EDGES,
        moves_leader=Reach.AT_ITS_EDGES,
        explains=_on(Reach.SAME_MEMBER, *_OUTAGES, *also) | _on(campaigns, Cause.NETWORK_PARTITION),
        mimics=_on(Reach.AT_ITS_EDGES, *_UNREST, Cause.MEMBER_DOWN),
        effects_before_us=EFFECTS_AFTER_US,
        can_cost_the_leader=True,
    )


def _slows_a_member(title: str, action: Action, moves_leader: Reach = Reach.IF_LEADER) -> CauseInfo:
    return CauseInfo(
        title,
        Severity.WARNING,
        action,
        slows=Reach.IF_LEADER,
        moves_leader=moves_leader,
        mimics=_on(Reach.IF_LEADER, *_UNREST),
        is_slowness=True,
    )


def _note(title: str, action: Action, weight: float, is_shared: bool = False) -> CauseInfo:
    return CauseInfo(
        title, Severity.INFO, action, note_weight=weight, is_same_for_any_cluster=is_shared
    )


CAUSES = {
    Cause.DISK_FULL: _stops_a_member("Disk full on {members}", Action.FREE_DISK_SPACE),
    Cause.IO_ERROR: _stops_a_member(
        "The disk of {members} is failing", Action.REPAIR_DISK, Cause.SLOW_DISK
    ),
    Cause.OUT_OF_MEMORY: _stops_a_member("{members} ran out of memory", Action.ADD_MEMORY),
    Cause.TOO_MANY_FILES: _stops_a_member(
        "{members} has too many files open", Action.RAISE_FILE_LIMIT
    ),
    Cause.DATA_DAMAGED: _stops_a_member(
        "The data of {members} is damaged", Action.REPLACE_DAMAGED_DATA
    ),
    Cause.ADDRESS_CHANGED: _stops_a_member(
        "The host of {members} no longer has its address", Action.CHANGE_ADDRESS, Cause.BAD_CONFIG
    ),
    Cause.BAD_CONFIG: _stops_a_member("{members} is misconfigured", Action.FIX_SETTING),
    Cause.RESOURCE_BUSY: _stops_a_member(
        "Another process holds the port or the data of {members}", Action.FREE_PORT
    ),
    Cause.MEMBERSHIP_MISMATCH: _stops_a_member(
        "{members} and the cluster disagree on its membership",
        Action.REJOIN,
        Cause.MEMBERSHIP_CHANGE,
    ),
    Cause.VERSION_MISMATCH: _stops_a_member(
        "{members} runs an incompatible version", Action.RUN_FITTING_VERSION
    ),
    Cause.PEER_UNREACHABLE: CauseInfo(
        "{members} can't be reached at its address",
        Severity.WARNING,
        Action.START_MEMBER,
        slows=Reach.AT_ITS_EDGES,
        explains=_on(Reach.SAME_MEMBER, Cause.RESTART),
        mimics=_on(Reach.CLUSTER, Cause.NETWORK_PARTITION)
        | _on(Reach.SAME_MEMBER, Cause.MEMBER_DOWN, *_SLOWNESS),
        effects_before_us=RETRY_GAP_US,
        is_an_outage=True,
        keeps_down=True,
        says_it_is_down=True,
    ),
    Cause.STOPPED_FROM_OUTSIDE: CauseInfo(
        "Something keeps stopping {members}",
        Severity.WARNING,
        Action.FIND_WHO_STOPS_IT,
        slows=Reach.SAME_MEMBER,
        explains=_on(Reach.SAME_MEMBER, Cause.RESTART, Cause.MEMBER_DOWN),
        repeat_gap_us=ALARM_GAP_US,
    ),
    Cause.AUTH_FAILURE: CauseInfo(
        "Clients keep being refused at login",
        Severity.WARNING,
        Action.FIX_LOGIN,
        repeat_gap_us=ALARM_GAP_US,
    ),
    Cause.OVERLOAD: CauseInfo(
        "etcd is overloaded",
        Severity.WARNING,
        Action.LIMIT_WRITES,
        slows=Reach.CLUSTER,
        moves_leader=Reach.CLUSTER,
        mimics=_on(Reach.CLUSTER, *_SLOWNESS),
    ),
    Cause.CLUSTER_ID_MISMATCH: _shuts_a_member_out(
        "{members} started in another cluster",
        Action.REJOIN,
        Reach.CLUSTER,
        Cause.MEMBERSHIP_MISMATCH,
    ),
    Cause.TLS_FAILURE: _shuts_a_member_out(
        "Peer TLS fails for {members}", Action.FIX_PEER_CERTIFICATE, Reach.SAME_MEMBER
    ),
    Cause.DATA_CORRUPTION: CauseInfo(
        "The data of {members} differs from the other members'",
        Severity.CRITICAL,
        Action.REPLACE_CORRUPT_DATA,
        refuses_writes=True,
        slows=Reach.CLUSTER,
        explains=_on(Reach.SAME_MEMBER, Cause.RESTART),
    ),
    Cause.QUOTA_EXCEEDED: CauseInfo(
        "The database is over its quota: writes are refused",
        Severity.CRITICAL,
        Action.FREE_QUOTA,
        refuses_writes=True,
        slows=Reach.CLUSTER,
        explains=_on(Reach.CLUSTER, Cause.DEFRAG_STALL),
    ),
    Cause.QUORUM_LOSS: CauseInfo(
        "Quorum lost: {members} went down",
        Severity.CRITICAL,
        Action.REGAIN_QUORUM,
        slows=Reach.CLUSTER,
        moves_leader=Reach.CLUSTER,
        explains=_on(Reach.SAME_MEMBER, Cause.MEMBER_DOWN, Cause.RESTART, Cause.PEER_UNREACHABLE),
        mimics=_on(Reach.CLUSTER, *_UNREST),
        # Members that went just before the deciding one are part of it.
        effects_before_us=MINUTE_US,
        ends=Ends.WITH_A_LEADER,
        keeps_down=True,
        says_it_is_down=True,
        is_a_lost_quorum=True,
        can_cost_the_leader=True,
        is_an_outage=True,
    ),
    Cause.DEFRAG_STALL: CauseInfo(
        "Defragmentation blocked {members}",
        Severity.INFO,
        Action.PLAN_DEFRAGMENTATION,
        slows=Reach.CLUSTER,
        explains=_on(Reach.SAME_MEMBER, Cause.SLOW_DISK),
        mimics=_on(Reach.SAME_MEMBER, *_SLOWNESS),
    ),
    Cause.SLOW_DISK: _slows_a_member("Slow disk on {members}", Action.SPEED_UP_DISK),
    Cause.NETWORK_PARTITION: CauseInfo(
        "{members} is cut off from the cluster",
        Severity.WARNING,
        Action.RECONNECT,
        can_cost_the_leader=True,
        slows=Reach.AT_ITS_EDGES,
        moves_leader=Reach.CLUSTER,
        mimics=_on(Reach.AT_ITS_EDGES, *_UNREST) | _on(Reach.SAME_MEMBER, Cause.MEMBER_DOWN),
        ends=Ends.WHEN_THEY_SERVE,
    ),
    Cause.MEMBER_DOWN: CauseInfo(
        "{members} went down",
        Severity.WARNING,
        Action.FIND_WHY_IT_DIED,
        slows=Reach.AT_ITS_EDGES,
        moves_leader=Reach.AT_ITS_EDGES,
        mimics=_on(Reach.AT_ITS_EDGES, *_UNREST),
        ends=Ends.WHEN_THEY_SERVE,
        keeps_down=True,
        says_it_is_down=True,
        is_an_outage=True,
    ),
    Cause.VERSION_CHANGE: CauseInfo(
        "{members} changed its version",
        Severity.INFO,
        Action.FINISH_THE_CHANGE,
        slows=Reach.AT_ITS_EDGES,
        moves_leader=Reach.AT_ITS_EDGES,
        explains=_on(Reach.SAME_MEMBER, Cause.RESTART),
        mimics=_on(Reach.AT_ITS_EDGES, *_UNREST),
        is_a_rollout=True,
        excuses_errors=True,
    ),
    Cause.RESTART: CauseInfo(
        "Clean restart of {members}",
        Severity.INFO,
        Action.ASK_WHO_RESTARTED,
        slows=Reach.AT_ITS_EDGES,
        moves_leader=Reach.AT_ITS_EDGES,
        mimics=_on(Reach.AT_ITS_EDGES, *_UNREST),
        is_a_rollout=True,
        is_an_outage=True,
        excuses_errors=True,
    ),
    Cause.MEMBERSHIP_CHANGE: CauseInfo(
        "The membership changed",
        Severity.INFO,
        Action.ASK_WHO_CHANGED_MEMBERS,
        slows=Reach.CLUSTER,
        moves_leader=Reach.CLUSTER,
        mimics=_on(Reach.CLUSTER, *_UNREST),
    ),
    Cause.EXPENSIVE_REQUEST: CauseInfo(
        "Expensive reads on {members}",
        Severity.WARNING,
        Action.PAGE_READS,
        slows=Reach.CLUSTER,
        mimics=_on(Reach.SAME_MEMBER, *_SLOWNESS),
    ),
    # Without pre-vote, any member that misses heartbeats deposes the leader.
    Cause.SLOW_NETWORK: _slows_a_member(
        "Slow network to {members}", Action.SPEED_UP_NETWORK, Reach.CLUSTER
    ),
    Cause.PROCESS_STALL: _slows_a_member("etcd stalled on {members}", Action.FREE_CPU),
    Cause.CLOCK_DRIFT: CauseInfo(
        "Clock drift on {members}",
        Severity.WARNING,
        Action.SYNC_CLOCK,
        is_caused_though_a_state=True,
    ),
    Cause.UNEXPLAINED: CauseInfo(
        "Requests are slow, and the logs show no cause",
        Severity.WARNING,
        Action.MEASURE,
        is_slowness=True,
        slows=Reach.CLUSTER,
        moves_leader=Reach.CLUSTER,
    ),
    Cause.CONFIG_DRIFT: _note("Settings differ on {members}", Action.MATCH_SETTINGS, 0.5),
    Cause.RISKY_SETTING: _note("A risky setting", Action.CHANGE_RISKY_SETTING, 0.7, is_shared=True),
    Cause.VERSION_ADVISORY: _note("Known issues", Action.UPGRADE, 0.1, is_shared=True),
    Cause.LOG_SAMPLING: _note(
        "etcd left repeats out of its log, so some counts are too low", Action.COUNT_BY_METRICS, 0.2
    ),
}
