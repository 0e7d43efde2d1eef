"""Nothing marks what zap drops; a full second's worth of one message is the only trace."""

from collections.abc import Iterator

import numpy as np

from etcdtui.analysis.cluster.facts import Facts
from etcdtui.diagnosis.candidate import Basis, Candidate, stated
from etcdtui.diagnosis.causes import Cause
from etcdtui.parsing.catalogue import Topic
from etcdtui.units import SECOND_US

_KEPT = 100  # zap keeps this many equal messages a second, then one in a hundred
_CITED = 6


def _first_of_each_flood(facts: Facts, node: int) -> list[int]:
    records, window = facts.records, facts.scope.window
    rows, times_us = facts.coverage[node].rows_between(window.since_us, window.until_us)
    if len(rows) < _KEPT:
        return []
    busy = np.flatnonzero(times_us[_KEPT - 1 :] - times_us[: len(rows) - _KEPT + 1] < SECOND_US)
    near = np.unique(
        rows[(busy[:: _KEPT // 2, None] + np.arange(2 * _KEPT)).clip(0, len(rows) - 1)]
    )
    near = near[np.lexsort((records.time_us[near], records.kind[near]))]
    a, b = near[: 1 - _KEPT], near[_KEPT - 1 :]
    full = a[
        (records.kind[a] == records.kind[b]) & (records.time_us[b] - records.time_us[a] < SECOND_US)
    ]
    return [int(row) for row in full[np.unique(records.kind[full], return_index=True)[1]]]


def dropped_records(facts: Facts) -> Iterator[Candidate]:
    """Yield a note if a message was logged so often that etcd's logger dropped repeats."""
    records = facts.records
    floods = {}
    for node in facts.roster.nodes:
        for row in _first_of_each_flood(facts, node):
            kind = records.kind_at(row)
            # Text logs don't sample, and a trace's id makes each message different.
            if ".go:" in kind.caller and (kind.topic != Topic.TRACE or kind.template == "trace"):
                floods[row] = (
                    f"{records.nodes[node].name} wrote “{kind.template}” 100 times in a second"
                )
    if floods:
        times_us = records.time_us[list(floods)]
        clues = [stated(text, [row]) for row, text in list(floods.items())[:_CITED]]
        start_us, end_us = int(times_us.min()), int(times_us.max())
        yield Candidate(
            Cause.LOG_SAMPLING, [], start_us, end_us, Basis.DIRECT, clues, is_condition=True
        )
