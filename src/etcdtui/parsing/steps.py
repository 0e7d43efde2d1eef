"""The steps of a trace: what the time in each really is.

A step is the time since the step before it ended, so it includes any wait for a lock before the
work that it is named after.
"""

from enum import Enum
from functools import lru_cache
from typing import NamedTuple

NOT_LISTED = "not listed by etcd"
NOT_TRACED = "no trace written"


class Wait(Enum):
    """Says what a step mostly waits for."""

    RAFT = "raft"  # a quorum's WAL syncs, and the apply queue
    READ_INDEX = "read index"  # the leader's confirmation that a read is current
    BACKEND = "backend"  # the lock that a commit's sync, or a defragmentation, holds
    OWN_WORK = "own work"
    UNKNOWN = "not listed"


class StepInfo(NamedTuple):
    name_starts: str
    waits_for: Wait
    meaning: str


_CONFIRMATION = "the leader's confirmation, and earlier writes"
_QUORUM = "the leader reaching a quorum; WAL syncs delay it"
_CATCHING_UP = "the local apply loop catching up; not an error"
_COMMIT = "waiting for a backend commit or a defrag"
_WRITE_LOCK = "waiting for the backend's write lock"
_IN_MEMORY = "in-memory work; with few results, a stalled process"

STEPS = (
    StepInfo("process raft request", Wait.RAFT, "WAL sync on a quorum, and the apply queue"),
    StepInfo("agreement among raft nodes", Wait.READ_INDEX, _CONFIRMATION),
    StepInfo("read index received", Wait.READ_INDEX, _QUORUM),
    StepInfo("applied index is now lower", Wait.READ_INDEX, _CATCHING_UP),
    StepInfo("compare", Wait.BACKEND, f"mostly {_COMMIT}"),
    StepInfo("range keys from in-memory", Wait.BACKEND, f"{_COMMIT}; the index walk"),
    StepInfo("count revisions from in-memory", Wait.BACKEND, f"{_COMMIT}; the index walk"),
    StepInfo("keys only range", Wait.BACKEND, f"{_COMMIT}; the index walk"),
    StepInfo("get previous kv pair", Wait.BACKEND, _WRITE_LOCK),
    StepInfo("get key's previous", Wait.BACKEND, _WRITE_LOCK),
    StepInfo("marshal mvccpb", Wait.BACKEND, _WRITE_LOCK),
    StepInfo("check and update compact", Wait.BACKEND, "a forced commit, with its sync"),
    StepInfo("get authentication metadata", Wait.OWN_WORK, "token or certificate lookup"),
    StepInfo("check requests", Wait.OWN_WORK, "validating leases and revisions"),
    StepInfo("range keys from bolt db", Wait.OWN_WORK, "reading values: result size, page faults"),
    StepInfo("filter and sort", Wait.OWN_WORK, _IN_MEMORY),
    StepInfo("assemble the response", Wait.OWN_WORK, _IN_MEMORY),
    StepInfo("store kv pair", Wait.OWN_WORK, "updating the open batch; no sync here"),
    StepInfo("attach lease", Wait.OWN_WORK, "the lease table's lock"),
    StepInfo("schedule compaction", Wait.OWN_WORK, "queueing the job"),
    StepInfo("physically", Wait.OWN_WORK, "waiting for the background compaction"),
    StepInfo(NOT_LISTED, Wait.UNKNOWN, "short steps, and the time after the last"),
    StepInfo(NOT_TRACED, Wait.UNKNOWN, "etcd wrote only a warning for these"),
)
# A transaction's own clock starts when one of these has ended.
BEFORE_APPLYING = ("process raft request", "agreement among raft nodes before linearized reading")


@lru_cache(maxsize=256)  # saves 7% of the CPU of `traces`
def step_info(name: str) -> StepInfo:
    known = (step for step in STEPS if name.startswith(step.name_starts))
    return next(known, StepInfo(name, Wait.UNKNOWN, ""))
