"""Time across a screen. Long gaps between logs are cut out, and ticks fall on round times."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from itertools import pairwise

import numpy as np

from etcdtui.index.queries.matching import wanted_nodes
from etcdtui.index.queries.selection import Selection
from etcdtui.index.storage.columns import Column, Times
from etcdtui.parsing.gotime import to_datetime
from etcdtui.units import DAY_US, MINUTE_US, SECOND_US

Span = tuple[int, int]
_Tick = tuple[int, str]  # a cell and its label

DOTS_ACROSS, DOTS_UP = 2, 4  # a chart's points to a cell
_HOUR_US = 60 * MINUTE_US
_LEAST_CELLS = 12  # of a stretch: room for its date and time
_SQUEEZED_CELLS = 8  # on each side of an enlarged time
_LEAST_ENLARGED_US = MINUTE_US
_SMALL_SHARE = 0.25
_STEPS_US = (
    *(n * 1000 for n in (1, 2, 5, 10, 20, 50, 100, 200, 500)),
    *(n * unit for unit in (SECOND_US, MINUTE_US) for n in (1, 2, 5, 10, 15, 30)),
    *(n * _HOUR_US for n in (1, 2, 3, 6, 12)),
    *(n * DAY_US for n in (1, 2, 7, 14, 28, 91, 364, 3640)),
)


@dataclass(frozen=True)
class Axis:
    edges_us: tuple[int, ...]  # one more than there are cells
    gaps: tuple[int, ...] = ()  # the cells that stand for time that no log covers
    enlarged: tuple[int, int] | None = None  # the cells of a time that has more than its share

    @property
    def cells(self) -> int:
        return len(self.edges_us) - 1

    def cell_of(self, time_us: Times) -> Column:
        """Return each time's cell: -1 before the first, and `cells` after the last."""
        return np.searchsorted(self.edges_us, time_us, "right") - 1

    @property
    def dot_edges_us(self) -> Times:
        """The edges of a chart's points, of which each cell has several."""
        steps = np.arange(self.cells * DOTS_ACROSS + 1) / DOTS_ACROSS
        first_us = self.edges_us[0]  # a float can't hold a whole time to the microsecond
        since_us = np.interp(steps, np.arange(self.cells + 1), np.array(self.edges_us) - first_us)
        edges_us: Times = since_us.astype(np.int64) + first_us
        return edges_us

    def ticks(self, zone: tzinfo | None) -> Iterator[_Tick]:
        """Yield cells with their labels, far enough apart to be written."""
        if self.enlarged:
            yield from self._ticks_of_parts(*self.enlarged, zone)
            return
        for before, stop in pairwise((-1, *self.gaps, self.cells)):
            edges, free_from = self.edges_us[before + 1 : stop + 1], 0
            if self.gaps:
                label = f"{to_datetime(edges[0], zone):%m-%d %H:%M}"
                yield before + 1, label
                free_from = len(label) + 2
            for cell, label in _round_times(edges, zone):
                if cell >= free_from and cell + len(label) < len(edges) - 1:
                    yield before + 1 + cell, label

    def _ticks_of_parts(self, first: int, stop: int, zone: tzinfo | None) -> Iterator[_Tick]:
        """Yield the ticks of the enlarged time, and where the squeezed parts begin and end."""
        pattern = "%m-%d" if self.edges_us[-1] - self.edges_us[0] > DAY_US else "%H:%M"
        if first:
            yield 0, f"{to_datetime(self.edges_us[0], zone):{pattern}}«"
        for cell, label in _round_times(self.edges_us[first : stop + 1], zone):
            if first + cell + len(label) < stop:
                yield first + cell, label
        if stop < self.cells:
            yield stop, f"»{to_datetime(self.edges_us[-1], zone):{pattern}}"


def _label(time_us: int, step_us: int, length_us: int, zone: tzinfo | None) -> str:
    moment = to_datetime(time_us, zone)
    if step_us >= DAY_US:
        return f"{moment:%m-%d}"
    if step_us >= MINUTE_US:
        return f"{moment:%m-%d %H:%M}" if length_us > DAY_US else f"{moment:%H:%M}"
    if step_us >= SECOND_US:
        return f"{moment:%H:%M:%S}"
    decimals = 1 if step_us >= 100_000 else 2 if step_us >= 10_000 else 3
    return f"{moment:%S.%f}"[: 3 + decimals]


def _round_times(edges: Sequence[int], zone: tzinfo | None) -> Iterator[_Tick]:
    length_us, cells = edges[-1] - edges[0], len(edges) - 1
    for step_us in _STEPS_US:
        label_cells = len(_label(edges[0], step_us, length_us, zone)) + (4 if cells > 50 else 2)
        if step_us * cells >= label_cells * length_us:
            break
    offset = to_datetime(edges[0], zone).utcoffset()
    offset_us = round(offset.total_seconds() * SECOND_US) if offset else 0
    for time_us in range(edges[0] + -(edges[0] + offset_us) % step_us, edges[-1], step_us):
        cell = int(np.searchsorted(edges, time_us, "right")) - 1
        yield cell, _label(time_us, step_us, length_us, zone)


def _even_edges(span: Span, cells: int) -> list[int]:
    length_us = max(span[1] + 1 - span[0], cells)
    return [span[0] + length_us * cell // cells for cell in range(cells + 1)]


def _stretches(spans: Sequence[Span], most: int) -> list[Span]:
    """Return the stretches left by cutting out gaps longer than an hour and than all the logs."""
    joined: list[Span] = []
    for first_us, last_us in sorted(spans):
        if joined and first_us <= joined[-1][1]:
            first_us, last_us = joined[-1][0], max(last_us, joined.pop()[1])
        joined.append((first_us, last_us))
    least_us = max(_HOUR_US, sum(last - first for first, last in joined))
    gaps = [(a[1], b[0]) for a, b in pairwise(joined) if b[0] - a[1] > least_us]
    cut = sorted(sorted(gaps, key=lambda gap: gap[0] - gap[1])[: most - 1])
    ends = [joined[0][0], *(time_us for gap in cut for time_us in gap), joined[-1][1]]
    return list(zip(ends[::2], ends[1::2], strict=True))


def axis_over(spans: Sequence[Span], cells: int) -> Axis:
    cells = max(1, cells)
    stretches = _stretches(spans, max(1, (cells + 1) // (_LEAST_CELLS + 1)))
    if len(stretches) == 1:
        return Axis(tuple(_even_edges(stretches[0], cells)))
    spare = cells + 1 - len(stretches) * (_LEAST_CELLS + 1)
    reached = np.cumsum([last - first + 1 for first, last in stretches], dtype=float)
    extras = np.diff(np.rint(reached / reached[-1] * spare), prepend=0).astype(int).tolist()
    edges: list[int] = []
    gaps = []
    for stretch, extra in zip(stretches, extras, strict=True):
        gaps.append(len(edges) - 1)
        edges += _even_edges(stretch, _LEAST_CELLS + extra)
    return Axis(tuple(edges), tuple(gaps[1:]))


def enlarged(axis: Axis, span: Span) -> Axis:
    """Return an axis that gives this time most of its width, if it had only a small part."""
    first_us, last_us = axis.edges_us[0], axis.edges_us[-1]
    margin_us = max(_LEAST_ENLARGED_US - (span[1] - span[0]), (span[1] - span[0]) // 5) // 2
    from_us, to_us = max(first_us, span[0] - margin_us), min(last_us, span[1] + margin_us)
    is_small = 0 < to_us - from_us < (last_us - first_us) * _SMALL_SHARE
    is_long = last_us - first_us > _HOUR_US // 2
    if not (is_small and is_long) or axis.gaps or axis.cells < 4 * _SQUEEZED_CELLS:
        return axis
    squeezed = max(_SQUEEZED_CELLS, axis.cells // 8)
    before = squeezed if from_us - first_us > squeezed else 0
    after = squeezed if last_us - to_us > squeezed else 0
    edges = _even_edges((from_us, to_us - 1), axis.cells - before - after)
    edges = _even_edges((first_us, from_us - 1), before)[:-1] + edges if before else edges
    edges = edges + _even_edges((to_us, last_us - 1), after)[1:] if after else edges
    return Axis(tuple(edges), enlarged=(before, axis.cells - after))


def axis_for(selection: Selection, cells: int, also: Sequence[Span] = ()) -> Axis:
    """Return an axis over the time and the nodes that the query selects, and these other times."""
    records, (since_us, until_us) = selection.records, selection.time_range_us
    wanted = wanted_nodes(selection.query, records)
    spans = [
        (max(stream.first_us, since_us), min(stream.last_us, until_us))
        for node, is_wanted in zip(records.nodes, wanted, strict=True)
        for stream in node.streams
        if is_wanted and stream.first_us
    ]
    spans = [(first_us, last_us) for first_us, last_us in (*spans, *also) if first_us <= last_us]
    return axis_over(spans or [records.span_us], cells)
