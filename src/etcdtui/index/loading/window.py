"""The time that --since and --until select, and the records that are needed to judge it."""

from dataclasses import dataclass

import numpy as np

from etcdtui.index.storage.columns import Column, Mask, Times
from etcdtui.parsing.catalogue import LASTING, Topic
from etcdtui.units import FOREVER_US, MINUTE_US

MARGIN_US = 10 * MINUTE_US  # a fault can begin, or be noticed, outside the window


def is_one_of(topics: Column, wanted: tuple[Topic, ...]) -> Mask:
    table = np.zeros(len(Topic), bool)
    table[list(wanted)] = True
    found: Mask = table[topics]
    return found


@dataclass(frozen=True)
class Window:
    since_us: int = 0
    until_us: int = FOREVER_US

    @property
    def is_everything(self) -> bool:
        return self.since_us <= 0 and self.until_us >= FOREVER_US

    def touches(self, start_us: int, end_us: int) -> bool:
        return start_us <= self.until_us and self.since_us <= end_us

    def needs(self, times_us: Times, topics: Column) -> Mask:
        """Return which records are needed to judge this window.

        Loading and the analysis both use this, so a flag and the app give the same answer.
        """
        near = (times_us >= self.since_us - MARGIN_US) & (times_us <= self.until_us + MARGIN_US)
        return near | is_one_of(topics, LASTING)
