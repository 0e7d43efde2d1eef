"""Many records or requests as text, formatted by the workers and given back in order."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from etcdtui.analysis.requests.detail import Request, requests_at
from etcdtui.analysis.requests.join import SOURCES
from etcdtui.analysis.requests.table import Requests
from etcdtui.index.storage.columns import Rows
from etcdtui.index.storage.excerpts import excerpt, excerpts, parts_of, texts_of
from etcdtui.index.storage.records import Records
from etcdtui.index.workers.pool import Workers

RecordFormat = Callable[[Records, Rows], Iterable[str]]
RequestFormat = Callable[[Records, Iterable[Request]], Iterable[str]]

_WORTH_A_WORKER = 8000  # records
# Slow requests come from all over the logs, so each batch opens every page and batches must be few.
_LEAST_BATCH_BYTES = 16 << 20
_MOST_BATCHES = 24


def _format_records(records: Records, to_lines: RecordFormat) -> str:
    return "\n".join(to_lines(records, np.arange(records.size, dtype=np.uint32)))


def _format_requests(requests: Requests, to_lines: RequestFormat) -> str:
    return "\n".join(to_lines(requests.records, requests_at(requests, slice(None))))


def records_text(
    records: Records, rows: Rows, to_lines: RecordFormat, workers: Workers
) -> Iterator[str]:
    """Yield the records as text, many lines to an item. `to_lines` must be picklable."""
    jobs = ((part, to_lines) for part in excerpts(records, rows))
    return workers.map(_format_records, jobs, in_process=len(rows) < _WORTH_A_WORKER)


def _request_excerpts(requests: Requests, positions: Rows) -> Iterator[Requests]:
    records = requests.records
    rows = np.stack([requests.table[name][positions] for name in SOURCES], axis=1)
    sizes_bytes = (records.length[rows] * (rows >= 0)).sum(axis=1)
    at_once_bytes = max(_LEAST_BATCH_BYTES, int(sizes_bytes.sum()) // _MOST_BATCHES)
    for many in parts_of(sizes_bytes, at_once_bytes, len(positions)):
        texts, taken = texts_of(records, rows[many][rows[many] >= 0]), 0
        for part in parts_of(sizes_bytes[many]):
            table, own = requests.table[positions[many][part]], rows[many][part]
            numbers = np.where(own >= 0, np.cumsum(own >= 0).reshape(own.shape) - 1, -1)
            for name, column in zip(SOURCES, numbers.T, strict=True):
                table[name] = column
            own = own[own >= 0]
            few = excerpt(records, own, texts[taken : (taken := taken + len(own))])
            yield replace(requests, records=few, table=table, steps=requests.steps[:0])


def requests_text(
    requests: Requests, positions: Rows, to_lines: RequestFormat, workers: Workers
) -> Iterator[str]:
    jobs = ((few, to_lines) for few in _request_excerpts(requests, positions))
    return workers.map(_format_requests, jobs, in_process=len(positions) < _WORTH_A_WORKER)
