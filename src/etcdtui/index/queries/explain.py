"""Why a query matched nothing. An empty list must not read as “it never happened”."""

from collections.abc import Callable

from etcdtui.errors import closest
from etcdtui.index.queries.matching import caller_file
from etcdtui.index.queries.query import TIME_TERMS, Query, Term
from etcdtui.index.queries.time_input import is_time_of_day
from etcdtui.index.storage.records import Records
from etcdtui.parsing.request_summary import VERBS


def _suggestion(term: Term, records: Records) -> str:
    if term.negated or not term.values:
        return ""
    value = term.values[0]
    if term.name == "caller":
        files = {caller_file(kind.caller).rpartition("/")[2] for kind in records.kinds}
        return closest(value, sorted(files), cutoff=75) or ""
    verb, _, key = value.partition(" ")
    if term.name == "text" and verb in VERBS:
        return f"verb:{verb} key:{key}" if key else f"verb:{verb}"
    return ""


def why_empty(query: Query, records: Records, count: Callable[[Query], int], noun: str) -> str:
    """Say which term first leaves no match. `count` returns how many things a query matches."""
    # A time of day takes its date from the other time and from the nodes.
    terms = sorted(query.terms, key=lambda term: (term.name != "node", term.name not in TIME_TERMS))
    times, left = query.only(*TIME_TERMS), 0
    for at, term in enumerate(terms):
        if term in times.terms[:-1]:
            continue
        if matched := count(Query(tuple(terms[: at + 1]))):
            left = matched
            continue
        culprit = times if term in times.terms else Query((term,))
        if left and (alone := count(culprit)):
            others = Query(tuple(each for each in terms[:at] if each not in culprit.terms))
            return f"{culprit} matches {alone:,}, but none of the {left:,} that match {others}"
        guess = _suggestion(term, records)
        return f"no {noun} matches {culprit}" + (f"; did you mean {guess}?" if guess else "")
    return ""


def has_time_of_day(query: Query) -> bool:
    return any(is_time_of_day(term.values[0]) for term in query.only(*TIME_TERMS).terms)
