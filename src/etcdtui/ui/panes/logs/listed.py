"""Which records the list holds. The functions run as jobs, off the UI thread."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from etcdtui.analysis.records.repeats import Repeats, fold_repeats
from etcdtui.index.queries.query import Query, Term
from etcdtui.index.queries.selection import Selection
from etcdtui.index.storage.columns import Column, Rows, position_of
from etcdtui.index.storage.records import Records
from etcdtui.ui.session.selector import Selector


@dataclass(frozen=True, eq=False)
class Detour:
    """Holds the records shown instead of the query's, and the place to come back to."""

    title: str
    rows: Rows | None  # None: all of them
    row: int | None
    screen_line: int


class Shape(NamedTuple):
    detour: Detour | None = None
    nodes: tuple[int, ...] | None = None  # if side by side has no room for the others
    is_folded: bool = False


@dataclass(frozen=True, eq=False)
class Listed:
    selection: Selection
    shape: Shape
    all_rows: Rows  # before any are folded
    repeats: Repeats | None = None

    @property
    def records(self) -> Records:
        return self.selection.records

    @property
    def rows(self) -> Rows:
        return self.repeats.firsts if self.repeats else self.all_rows

    @property
    def span_us(self) -> tuple[int, int]:
        first_us, last_us = self.records.time_us[self.rows[[0, -1]]] if len(self.rows) else (0, 0)
        return int(first_us), int(last_us)

    @property
    def warnings(self) -> Rows:
        is_the_query_s = self.shape == Shape()
        return self.selection.warnings if is_the_query_s else self.records.warnings_among(self.rows)

    def position_of(self, row: int) -> int:
        """Return where a record is in the list, or where it would be."""
        at = position_of(self.rows, self.records.time_us, row)
        if self.repeats and self.rows[at : at + 1].tolist() != [row]:
            run = self.repeats.position_of(row)
            return at if run is None else run
        return at


def listed_as(selection: Selection, shape: Shape) -> Listed:
    records, detour = selection.records, shape.detour
    rows = selection.rows if not detour else records.order if detour.rows is None else detour.rows
    if shape.nodes is not None:
        rows = rows.compress(np.isin(records.node_of(rows), shape.nodes))
    return Listed(selection, shape, rows, fold_repeats(records, rows) if shape.is_folded else None)


class Found(NamedTuple):
    listed: Listed
    text: str
    positions: Column


def find(selector: Selector, listed: Listed, text: str) -> Found:
    term, records = Term("text", ":", (text,)), listed.records
    for _ in selector.matcher.search(Query((term,)), records):
        selector.jobs.checkpoint()
    matches = selector.matcher.rows_matching(term, records, slice(None))
    found = listed.repeats.holding(matches) if listed.repeats else matches[listed.rows]
    return Found(listed, text, np.flatnonzero(found))
