"""Answers any term, and keeps what it has searched for: new rows or a new level cost little."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import tzinfo

import numpy as np

from etcdtui.index.queries import as_shown
from etcdtui.index.queries.matching import at_places, kinds_matching, nodes_matching, took_matching
from etcdtui.index.queries.query import COLUMN_TERMS, REQUEST_TERMS, TIME_TERMS, Query, Term
from etcdtui.index.queries.search import search
from etcdtui.index.queries.time_range import time_range_us
from etcdtui.index.storage.columns import Growing, Mask, Rows
from etcdtui.index.storage.records import Records
from etcdtui.index.workers.pool import ROWS_WORTH_A_WORKER, Workers

_SCANS_KEPT = 3


@dataclass
class _Scan:
    found: Growing = field(default_factory=lambda: Growing(bool))
    pending: list[int] = field(default_factory=list)  # blocks, the next one last


class Matcher:
    def __init__(
        self, workers: Workers, zone: tzinfo | None, in_requests: Callable[[Term, Records], Mask]
    ) -> None:
        """Make a matcher. `in_requests` marks the records of the requests that a term matches."""
        self.zone = zone  # of the times in a query
        self.member_names: Mapping[str, str] = {}  # by hex id
        self._workers, self._in_requests = workers, in_requests
        self._scans: dict[tuple[Term, int], _Scan] = {}
        self._fixed_range_us: tuple[int, int] | None = None

    def forget(self, query: Query, records: Records) -> None:
        """Drop the searches before the index drops these records, and fix the query's dates."""
        self._scans.clear()
        if records.size:
            self._fixed_range_us = self.time_range_us(query, records)

    def time_range_us(self, query: Query, records: Records) -> tuple[int, int]:
        return self._fixed_range_us or time_range_us(query, records, self.zone)

    def search(self, query: Query, records: Records) -> Iterator[float]:
        """Do the query's searches, oldest records first, yielding the share that is done."""
        terms = [t for t in query.simple_terms if t.name not in COLUMN_TERMS + REQUEST_TERMS]
        for position, term in enumerate(map(self._searched_as, terms)):
            scan = self._scan(term, records, kept=_SCANS_KEPT + len(terms))
            blocks, total = records.store.blocks, len(scan.pending)
            spans = [(block, blocks[block].rows) for block in reversed(scan.pending)]
            jobs = (
                (records.batch(block, np.arange(rows.start, rows.stop, dtype=np.uint32)), term)
                for block, rows in spans
            )
            in_process = sum(len(rows) for _, rows in spans) < ROWS_WORTH_A_WORKER
            for found in self._workers.map(search, jobs, in_process):
                rows = blocks[scan.pending.pop()].rows
                scan.found.view()[rows.start : rows.stop] = found
                yield (position + 1 - len(scan.pending) / total) / len(terms)

    def _searched_as(self, term: Term) -> Term:
        return as_shown.with_member_ids(replace(term, negated=False), self.member_names)

    def _scan(self, term: Term, records: Records, kept: int) -> _Scan:
        # At the memory limit rows are numbered anew, and a pane may still ask about the old ones.
        key = term, records.store.number
        scan = self._scans[key] = self._scans.pop(key, _Scan())
        while len(self._scans) > kept:
            del self._scans[next(iter(self._scans))]
        if (start := scan.found.size) < records.size:
            store = records.store
            scan.found.extend(np.zeros(records.size - start, bool))
            scan.pending += range(store.block_of(start), store.block_of(records.size - 1) + 1)
            scan.pending.sort(key=lambda block: -records.time_us[store.blocks[block].rows.start])
        return scan

    def rows_matching(self, term: Term, records: Records, rows: Rows | slice) -> Mask:
        """Return whether each row matches the term, ignoring its negation."""
        found: Mask
        if term.sides:
            each = [self.rows_matching(side, records, rows) != side.negated for side in term.sides]
            found = np.logical_or.reduce(each)
        elif term.is_about_requests:
            found = self._in_requests(term, records)[rows]
            if term.name == "is":
                found = found | kinds_matching(term, records)[records.kind[rows]]
        elif term.name in TIME_TERMS:
            alone = Query((replace(term, negated=False),))
            since_us, until_us = time_range_us(alone, records, self.zone)
            found = (records.time_us[rows] >= since_us) & (records.time_us[rows] <= until_us)
        elif term.name == "took":
            found = took_matching(term, records.took_ms[rows])
        elif term.name == "at":
            found = at_places(term, records, rows)
        elif term.name == "node":
            found = nodes_matching(term, records)[records.node_of(rows)]
        elif term.name in COLUMN_TERMS:
            found = kinds_matching(term, records)[records.kind[rows]]
        else:
            scan = self._scan(self._searched_as(term), records, kept=len(self._scans) + 1)
            found = scan.found.view()[: records.size][rows]
            if term.name == "text":
                found = found | as_shown.rows_showing(term, records, rows)
        return found
