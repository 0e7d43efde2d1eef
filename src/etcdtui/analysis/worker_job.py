"""Reads the records that the analysis needs, in workers. Kept apart so that they import little."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from etcdtui.analysis.cluster.observe import is_observed, read_observations
from etcdtui.analysis.requests.parts import RequestRecords, read_parts
from etcdtui.analysis.requests.table import is_request
from etcdtui.index.storage.columns import Column, Rows
from etcdtui.index.storage.records import Records, RowBatch
from etcdtui.index.storage.store import expand
from etcdtui.index.workers.pool import ROWS_WORTH_A_WORKER, Workers
from etcdtui.parsing.block import Block
from etcdtui.parsing.catalogue import Topic
from etcdtui.parsing.record import ENCODED


class Contents(NamedTuple):
    """Holds what the analysis needs from the text of some rows."""

    rows: Rows
    requests: RequestRecords
    observations: dict[Topic, Column]

    def renumber(self, first_row: int) -> None:
        """Turn positions in a block into rows of the index, once the block has its place there."""
        tables = (self.requests.parts, *self.observations.values())
        for rows in (self.rows, self.requests.steps["trace"], *(each["row"] for each in tables)):
            rows += first_row


def _read(batch: RowBatch, topics: Column, text: bytes) -> Contents:
    observations = read_observations(batch, topics, text)
    return Contents(batch.rows, read_parts(batch, topics, text), observations)


def _read_stored(batch: RowBatch, topics: Column) -> Contents:
    return _read(batch, topics, expand(batch.pages))


def read_while_loading(block: Block, text: bytes) -> Contents:
    """Read a block that was just parsed, while its text is still in the worker.

    The text needn't be sent and decompressed again, and joining overlaps with loading. That takes a
    seventh off the time of `report`.
    """
    levels = np.array([kind.level for kind in block.kinds], np.uint8)
    topics = np.array([kind.topic for kind in block.kinds], np.uint8)
    kinds = block.rows["kind"]
    wanted = is_request(levels, topics, kinds, block.rows["took_ms"])
    wanted |= is_observed(levels, topics, has_fragments=False)[kinds]
    rows = np.flatnonzero(wanted).astype(np.uint32)
    own = block.rows.take(rows)
    batch = RowBatch((), rows, own["offset"], own["length"], own["flags"] & ENCODED != 0)
    return _read(batch, topics[own["kind"]], text)


def contents_of(records: Records, rows: Rows, workers: Workers) -> Iterator[Contents]:
    """Yield the contents of these ascending rows, in order: as read while loading, or read now."""

    def read_now(some: Rows) -> Iterator[Contents]:
        return workers.map(_read_stored, records.jobs(some), len(some) < ROWS_WORTH_A_WORKER)

    for block_rows, contents in records.store.take_read_early(records.size):
        contents.renumber(block_rows.start)
        first, stop = rows.searchsorted(np.array([block_rows.start, block_rows.stop], np.uint32))
        # They differ if some of the block's rows proved to be repeats, or another program's.
        if first < stop and np.array_equal(contents.rows, rows[first:stop]):
            yield from read_now(rows[:first])
            yield contents
            rows = rows[stop:]
    yield from read_now(rows)
