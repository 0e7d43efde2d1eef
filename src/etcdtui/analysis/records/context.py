"""The records around some others."""

import numpy as np

from etcdtui.index.storage.columns import Rows
from etcdtui.index.storage.records import Records


def with_context(records: Records, rows: Rows, around: int) -> Rows:
    """Return the rows and `around` records of the same node on each side, oldest first."""
    is_chosen = np.zeros(records.size, bool)
    is_chosen[rows] = True
    nodes, keep = records.node_of(records.order), np.zeros(len(records.order), bool)
    for node in np.unique(records.node_of(rows)).tolist():
        own = np.flatnonzero(nodes == node)
        before = np.insert(np.cumsum(is_chosen[records.order[own]]), 0, 0)  # chosen, before each
        at, reach = np.arange(len(own)), min(around, len(own))
        keep[own] = before[(at + reach + 1).clip(max=len(own))] > before[(at - reach).clip(0)]
    return records.order.compress(keep)
