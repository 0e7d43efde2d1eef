"""The slowest requests for a command, which needs no more of the table than that."""

import numpy as np

from etcdtui.analysis.requests.parts import RequestRecords, read_parts
from etcdtui.analysis.requests.table import OPEN_US, RequestBuilder, Requests, request_rows
from etcdtui.analysis.requests.terms import requests_matching
from etcdtui.index.queries.matcher import Matcher
from etcdtui.index.queries.query import Query
from etcdtui.index.storage.columns import Column, Mask, Rows, position_at
from etcdtui.index.storage.records import Records, RowBatch
from etcdtui.index.storage.store import expand
from etcdtui.index.workers.pool import ROWS_WORTH_A_WORKER, Workers


def _read_block(batch: RowBatch, topics: Column) -> RequestRecords:
    return read_parts(batch, topics, expand(batch.pages))


def build_requests(records: Records, workers: Workers, rows: Rows) -> Requests:
    builder = RequestBuilder()
    builder.expect(len(rows))
    for parts in workers.map(_read_block, records.jobs(rows), len(rows) < ROWS_WORTH_A_WORKER):
        builder.add(parts, records)
    return builder.result(records)


def slowest(
    records: Records, workers: Workers, query: Query, matcher: Matcher, limit: int | None
) -> tuple[Requests, Rows]:
    """Return the requests, and the positions of those that match, slowest first.

    With a limit, only the records near the longest are joined. That takes `traces --limit 10` on
    80,000 lines from 0.8 s of CPU to 0.35 s.
    """
    rows = request_rows(records)
    took_ms = records.took_ms[rows]
    sample = len(rows) if limit is None else 4 * limit + 1
    while True:
        everything = sample * 200 >= len(rows)
        least_ms = -1 if everything else np.partition(took_ms, -sample)[-sample]
        near = rows if everything else rows[_around(records, rows[took_ms > least_ms])[rows]]
        requests = build_requests(records, workers, near)
        order = requests.slowest_first()
        is_long = requests.table["took_ms"] > least_ms
        is_wanted = requests_matching(requests, query, matcher) & is_long
        order = order[is_wanted[order]]
        if everything or len(order) >= (limit or 0):
            return requests, order[:limit]
        sample *= 8


def _around(records: Records, rows: Rows) -> Mask:
    """Return which rows were written near enough to one of these to be of the same request."""
    near = np.zeros(records.size, bool)
    for row in rows.tolist():
        time_us = records.time_us.item(row)
        reach_us = OPEN_US + int(records.took_ms.item(row) * 1000)
        first = position_at(records.order, records.time_us, time_us - reach_us)
        stop = position_at(records.order, records.time_us, time_us + reach_us)
        near[records.order[first:stop]] = True
    return near
