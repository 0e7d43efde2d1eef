"""Which requests a query matches."""

import numpy as np

from etcdtui.analysis.requests.join import SOURCES
from etcdtui.analysis.requests.subjects import RequestFlag
from etcdtui.analysis.requests.table import Requests
from etcdtui.index.queries.explain import why_empty
from etcdtui.index.queries.matcher import Matcher
from etcdtui.index.queries.matching import took_matching
from etcdtui.index.queries.query import TIME_TERMS, Query, Term
from etcdtui.index.storage.columns import Column, Mask
from etcdtui.index.storage.records import Records


def _longest_steps(requests: Requests) -> Column:
    steps = requests.steps[::-1]  # of equals, the first
    by_length = steps[np.argsort(steps["took_ms"], kind="stable")]
    longest = np.zeros(requests.records.size + 1, np.uint16)  # the last is for no trace
    longest[by_length["trace"]] = by_length["step"]
    found: Column = longest[requests.table["trace"]]
    return found


def _labelled(requests: Requests, column: Column, values: tuple[str, ...]) -> Mask:
    """Return which labels match a value: whole if any does, or else by a prefix or a part."""
    numbers = np.flatnonzero(np.bincount(column)).tolist()
    used = {number: requests.labels[number].lower() for number in numbers if number}
    wanted: list[int] = []
    for value in map(str.lower, values):
        whole = [number for number, label in used.items() if label == value]
        wanted += whole or [
            number
            for number, label in used.items()
            if label.startswith(value) or (" " in label and value in label)
        ]
    return np.isin(column, wanted)


def _failed(requests: Requests) -> Mask:
    failed: Mask = requests.table["flags"] & RequestFlag.FAILED != 0
    return failed


def _own_matching(requests: Requests, term: Term) -> Mask:
    if term.name == "is":
        return _failed(requests)
    column = _longest_steps(requests) if term.name == "step" else requests.table[term.name]
    return _labelled(requests, column, term.values)


def rows_in_requests(requests: Requests | None, term: Term, records: Records) -> Mask:
    """Return which records are of requests that match. The table may be older or newer."""
    found = np.zeros(records.size, bool)
    if requests is not None:
        matched = requests.table[_own_matching(requests, term)]
        for name in SOURCES:
            found[matched[name][(matched[name] >= 0) & (matched[name] < records.size)]] = True
    return found


def _in_time(requests: Requests, range_us: tuple[int, int]) -> Mask:
    start_us, took_ms = requests.table["start_us"], requests.table["took_ms"]
    found: Mask = (start_us <= range_us[1]) & (start_us + took_ms * 1000.0 >= range_us[0])
    return found


def _with_title_word(requests: Requests, word: str) -> Mask:
    if word == "failed":
        return _failed(requests)
    labels = (requests.table[name] for name in ("verb", "operation", "resource"))
    found: Mask = np.logical_or.reduce([column == requests.label(word) for column in labels])
    return found


def _titled(requests: Requests, term: Term) -> Mask:
    """Return which requests have the term's words in their titles, which etcd doesn't log."""
    found = np.zeros(len(requests), bool)
    for words in filter(None, (phrase.lower().split() for phrase in term.values)):
        found |= np.logical_and.reduce([_with_title_word(requests, word) for word in words])
    return found


def _matching(requests: Requests, term: Term, matcher: Matcher) -> Mask:
    table, records = requests.table, requests.records
    found: Mask
    if term.sides:
        found = np.logical_or.reduce([_matching(requests, side, matcher) for side in term.sides])
    elif term.name in TIME_TERMS:
        return _in_time(requests, matcher.time_range_us(Query((term,)), records))
    elif term.name == "took":
        found = took_matching(term, table["took_ms"])
    elif term.is_about_requests:  # no request is routine
        found = _own_matching(requests, term)
    else:
        hits = np.append(matcher.rows_matching(term, records, slice(None)), False)
        found = np.logical_or.reduce([hits.take(table[name]) for name in SOURCES])
        if term.name == "text":
            found |= _titled(requests, term)
    return ~found if term.negated else found


def requests_matching(requests: Requests, query: Query, matcher: Matcher) -> Mask:
    """Return which requests match: by their own time and duration, or by any of their records."""
    keep = np.ones(len(requests), bool)
    if query.only(*TIME_TERMS).terms:
        keep &= _in_time(requests, matcher.time_range_us(query, requests.records))
    for term in query.without(*TIME_TERMS).terms:
        keep &= _matching(requests, term, matcher)
    return keep


def why_no_request(requests: Requests, query: Query, matcher: Matcher) -> str:
    def count(part: Query) -> int:
        return int(np.count_nonzero(requests_matching(requests, part, matcher)))

    if not len(requests):
        return "these logs have no slow request: etcd logs one only if it takes over 100 ms"
    return why_empty(query, requests.records, count, "slow request")
