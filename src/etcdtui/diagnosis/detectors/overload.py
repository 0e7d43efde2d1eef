"""Raft messages dropped from a full buffer: too much to send, or a peer that takes nothing."""

from collections.abc import Iterator

import numpy as np

from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.links import COMPLAINTS
from etcdtui.analysis.cluster.observations import Observations
from etcdtui.analysis.requests.detail import request_at
from etcdtui.analysis.requests.slow import SlowRequests
from etcdtui.diagnosis import wording
from etcdtui.diagnosis.candidate import Basis, Candidate, Counted, span_of
from etcdtui.diagnosis.causes import Cause
from etcdtui.diagnosis.detectors.pastes import is_much_of_the_log
from etcdtui.diagnosis.timing import EFFECTS_AFTER_US, RETRY_GAP_US
from etcdtui.parsing.catalogue import Topic

_MANY = 20


def full_buffers(facts: Facts) -> Iterator[Candidate]:
    """Yield each period of dropped raft messages that no broken link explains."""
    for burst in facts.seen(Topic.BUFFER_FULL).bursts(RETRY_GAP_US):
        near = facts.seen(*COMPLAINTS).around(burst, RETRY_GAP_US, EFFECTS_AFTER_US)
        if near.where(near["problem"] != 0).about(*set(burst["peer"].tolist())):
            continue  # the peer is down, cut off, or just back
        slow = facts.slow.between(
            burst.first_us - EFFECTS_AFTER_US, burst.last_us + EFFECTS_AFTER_US
        )
        if slow or len(burst) >= _MANY or is_much_of_the_log(facts, burst):
            yield _drops(facts, burst, slow)


def _busiest(slow: SlowRequests) -> str:
    most = slow.where(slow["resource"] == np.bincount(slow["resource"]).argmax())
    example = request_at(slow.requests, int(most.positions[np.argmax(most["client"] != 0)]))
    client = f" from {example.client}" if example.client else ""
    return (
        f"{len(most):,} of the slow requests were for "
        f"{example.resource}, such as {example.key}{client}"
    )


def _drops(facts: Facts, burst: Observations, slow: SlowRequests) -> Candidate:
    clue = wording.counted(facts, burst, "Raft messages were dropped {times} {where}: {words}")
    if facts.records.record(burst.first_row).fields.get("remote-peer-active") is False:
        return Candidate(
            Cause.MEMBER_DOWN,
            facts.subjects(burst),
            *span_of(burst),
            Basis.GUESS,
            [clue],
            title="{members} doesn't accept raft messages",
            could_be=[Cause.NETWORK_PARTITION, Cause.PEER_UNREACHABLE],
            seen_on=facts.writers(burst),
            repeat_key="drops",
            is_noticed_late=True,
        )
    return Candidate(
        Cause.OVERLOAD,
        [],
        *span_of(burst),
        Basis.INDIRECT,
        [clue, Counted(slow.where(slow["resource"] != 0), _busiest)],
        could_be=[Cause.SLOW_NETWORK, Cause.PROCESS_STALL],
        seen_on=facts.roster.in_order([*facts.writers(burst), *facts.subjects(burst)]),
    )
