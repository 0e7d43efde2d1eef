"""An export of several members in which some lines have lost their pod or host.

Loki's logcli leaves out the labels that a whole batch shares, so this happens just when one member
floods the log. Such lines could be anyone's: taken for a node, they would be a voter too many.
"""

import numpy as np

from etcdtui.index.storage.columns import Mask
from etcdtui.parsing.block import Block
from etcdtui.units import SECOND_US

_ORDER_SLACK_US = 5 * SECOND_US  # a store sorts by its own clock, not by the record's


class LostLabels:
    """Detects lost labels in one file. An unlabelled log that steps back in time stays a node."""

    def __init__(self) -> None:
        self._labels: set[str] = set()
        self._last_has_label = np.empty(0, bool)
        self._last_us = np.empty(0, np.int64)
        self._changes_in_time_order = False

    def are_shown_by(self, block: Block, etcd_rows: Mask) -> bool:
        """Return whether this block and those before it show that labels were lost."""
        numbers = block.rows["stream"][etcd_rows]
        self._labels |= {block.labels[n] for n in np.flatnonzero(np.bincount(numbers))} - {""}
        is_label = np.array(list(map(bool, block.labels)))
        has_label = np.append(self._last_has_label, is_label[numbers])
        times_us = np.append(self._last_us, block.rows["time_us"][etcd_rows])
        self._last_has_label, self._last_us = has_label[-1:], times_us[-1:]
        steps_us = np.diff(times_us)[has_label[1:] != has_label[:-1]]
        self._changes_in_time_order |= bool((steps_us > -_ORDER_SLACK_US).any())
        return self._changes_in_time_order and len(self._labels) > 1
