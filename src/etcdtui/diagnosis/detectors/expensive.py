"""A large read that spends its time reading. Under other faults, lists wait like the rest."""

from collections.abc import Iterator

import numpy as np

from etcdtui import units
from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.requests.detail import request_at
from etcdtui.analysis.requests.slow import SlowRequests
from etcdtui.analysis.requests.subjects import RequestFlag
from etcdtui.diagnosis.candidate import Basis, Candidate, Counted, span_of
from etcdtui.diagnosis.causes import Cause
from etcdtui.diagnosis.finding import Severity
from etcdtui.diagnosis.timing import RETRY_GAP_US
from etcdtui.index.storage.columns import stretches
from etcdtui.parsing.steps import Wait

_MANY_KEYS, _MANY_KB = 5000, 5000


def large_reads(facts: Facts) -> Iterator[Candidate]:
    """Yield each period in which a member was slow to serve large reads."""
    slow = facts.slow
    if not (large := slow.where((slow["keys"] >= _MANY_KEYS) | (slow["response_kb"] >= _MANY_KB))):
        return
    # Without a trace: reading is seldom slower than 10 MB/s, so a longer time was spent waiting.
    waited = (large["trace"] < 0) & (large["took_ms"] > 200 + large["response_kb"] / 10)
    large = large.where(~(waited | large.led_by(Wait.READ_INDEX) | large.has(RequestFlag.FAILED)))
    for node in large.per_node():
        own = large.on(node)
        for spell in stretches(own.start_us, RETRY_GAP_US):
            yield _expensive(facts, own.where(spell))


def _say(reads: SlowRequests) -> str:
    worst = request_at(reads.requests, int(reads.positions[np.argmax(reads["took_ms"])]))
    client = f" from {worst.client}" if worst.client else ""
    many = f"{len(reads):,} reads were large. The slowest" if len(reads) > 1 else "One large read"
    return (
        f"{many}, {worst.title}{client}, returned {worst.keys or 0:,} keys "
        f"({units.size(worst.response_bytes or 0)}) in {units.duration(worst.duration_ms)}"
    )


def _expensive(facts: Facts, reads: SlowRequests) -> Candidate:
    is_traced = bool(reads.led_by(Wait.OWN_WORK).any())
    return Candidate(
        Cause.EXPENSIVE_REQUEST,
        facts.writers(reads),
        *span_of(reads),
        Basis.DIRECT if is_traced else Basis.INDIRECT,
        [Counted(reads, _say)],
        severity=Severity.WARNING if len(reads) >= 3 or reads.worst_ms >= 1000 else Severity.INFO,
        could_be=[] if is_traced else [Cause.PROCESS_STALL],
        stall_spans=list(zip(reads.start_us.tolist(), reads.end_us.tolist(), strict=True)),
    )
