"""How many of the selected records there are of each level, caller, node, kind or time."""

from collections import Counter
from datetime import tzinfo

import numpy as np

from etcdtui.analysis.periods import period_name, period_starts_us
from etcdtui.analysis.requests import PERIODS
from etcdtui.index.queries.matching import caller_file
from etcdtui.index.storage.columns import Rows
from etcdtui.index.storage.records import Records


def count_by(records: Records, rows: Rows, by: str, zone: tzinfo | None) -> list[tuple[str, int]]:
    """Return each group's name and count: times oldest first, and the rest most frequent first."""
    if by in PERIODS:
        starts = period_starts_us(records.time_us[rows], by, zone)
        starts_us, counts = (each.tolist() for each in np.unique(starts, return_counts=True))
        return [(period_name(at, by, zone), n) for at, n in zip(starts_us, counts, strict=True)]
    if by == "node":
        names, numbers = [node.name for node in records.nodes], records.node_of(rows)
    else:
        names = [
            {"level": str(level), "caller": caller_file(caller) or "(none)", "kind": template}[by]
            for level, caller, template, *_ in records.kinds
        ]
        numbers = records.kind[rows]
    summed: Counter[str] = Counter()
    for name, count in zip(names, np.bincount(numbers).tolist(), strict=False):
        summed[name] += count
    return (+summed).most_common()
