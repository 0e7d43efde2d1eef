"""Latency over time, as dots in a grid: time across, and duration up on a log scale."""

from dataclasses import dataclass
from math import ceil, floor, log10

import numpy as np

from etcdtui.analysis.requests.table import Requests
from etcdtui.index.storage.columns import Mask
from etcdtui.report.axis import DOTS_ACROSS, DOTS_UP, Axis

# Round durations for the rows' lower edges, by how many rows there are to a factor of ten.
_MULTIPLES = ((1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 8), (1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,))


@dataclass(frozen=True)
class LatencyGrid:
    axis: Axis
    floors_ms: list[float]  # of each row, lowest first. The last has no ceiling
    dots: Mask  # whether any request is at each point; the lowest row of points comes first

    def place_of(self, start_us: int, took_ms: float) -> tuple[int, int]:
        """Return the row and the cell of a request."""
        row = max(0, int(np.searchsorted(self.floors_ms, took_ms, "right")) - 1)
        return row, int(self.axis.cell_of(np.array([start_us])).clip(0, self.axis.cells - 1)[0])


def _floors_ms(least_ms: float, most_ms: float, rows: int) -> list[float]:
    """Return the finest round steps that reach the longest request in this many rows."""
    powers = range(floor(log10(least_ms)), ceil(log10(most_ms)) + rows)
    for multiples in _MULTIPLES:
        steps = [multiple * 10.0**power for power in powers for multiple in multiples]
        steps = steps[max(0, sum(step <= least_ms for step in steps) - 1) :]
        # Rather than a row to each factor of ten, the top row takes a few long ones more.
        if steps[rows] * (10 if len(multiples) == 2 else 1) > most_ms:
            break
    return steps[:rows]


def latency_grid(requests: Requests, chosen: Mask, axis: Axis, rows: int) -> LatencyGrid:
    """Return a dot for each chosen request, at its start and its duration."""
    took_ms, start_us = requests.table["took_ms"][chosen], requests.table["start_us"][chosen]
    least_ms, most_ms = (took_ms.min(), took_ms.max()) if len(took_ms) else (100, 100)
    floors_ms = _floors_ms(max(0.1, float(least_ms)), max(0.1, float(most_ms)), rows)
    ceilings_ms = [*floors_ms[1:], max(float(most_ms), floors_ms[-1]) * 1.01]
    dot_floors_ms = np.geomspace(floors_ms, ceilings_ms, DOTS_UP, endpoint=False, axis=1).ravel()
    up = (dot_floors_ms.astype(np.float32).searchsorted(took_ms, "right") - 1).clip(0)
    dots = np.zeros((rows * DOTS_UP, axis.cells * DOTS_ACROSS), bool)
    across = axis.dot_edges_us.searchsorted(start_us, "right") - 1
    dots[up, across.clip(0, dots.shape[1] - 1)] = True  # it may begin before the time chosen
    return LatencyGrid(axis, floors_ms, dots)
