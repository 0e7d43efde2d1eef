"""The time that a query's `since` and `until` select in these logs."""

from datetime import timedelta, tzinfo

from etcdtui.index.queries.matching import wanted_nodes
from etcdtui.index.queries.query import TIME_TERMS, Query
from etcdtui.index.queries.time_input import is_time_of_day, moment_on, moment_us
from etcdtui.index.storage.columns import position_at
from etcdtui.index.storage.records import Records
from etcdtui.parsing.gotime import time_text, to_datetime
from etcdtui.units import FOREVER_US


def span_of_nodes(query: Query, records: Records) -> tuple[int, int]:
    """Return the times of the first and last records of the nodes that the query names."""
    wanted = wanted_nodes(query, records)
    nodes = (node for node, is_wanted in zip(records.nodes, wanted, strict=True) if is_wanted)
    streams = [stream for node in nodes for stream in node.streams if stream.first_us]
    if wanted.all() or not streams:
        return records.span_us
    return min(s.first_us for s in streams), max(s.last_us for s in streams)


def _latest_day_with_records(
    since: str, until: str, query: Query, records: Records, zone: tzinfo | None
) -> tuple[int, int] | None:
    order, time_us, wanted = records.order, records.time_us, wanted_nodes(query, records)
    stop = len(order)
    while stop:
        last = to_datetime(int(time_us[order[stop - 1]]), zone)
        for day in (last.date() + timedelta(days) for days in (1, 0, -1)):  # a zone may be given
            since_us, until_us = moment_on(day, since, zone), moment_on(day, until, zone)
            if until_us < since_us:  # through midnight
                until_us = moment_on(day + timedelta(1), until, zone)
            first, end = (position_at(order, time_us, at) for at in (since_us, until_us + 1))
            if first < end and (wanted.all() or wanted[records.node_of(order[first:end])].any()):
                return since_us, until_us
        stop = position_at(order, time_us, moment_on(last.date(), "00:00", zone))
    return None


def with_fixed_times(query: Query, records: Records, zone: tzinfo | None) -> str:
    """Return the query with absolute times, so that it means the same on any day, in any zone."""
    since_us, until_us = time_range_us(query, records, zone)
    times = [f"since:{time_text(since_us)}"] if since_us else []
    times += [f"until:{time_text(until_us)}"] if until_us < FOREVER_US else []
    return " ".join([str(query.without(*TIME_TERMS)), *times]).replace(".000000Z", "Z").strip()


def time_range_us(query: Query, records: Records, zone: tzinfo | None) -> tuple[int, int]:
    terms = query.only(*TIME_TERMS).terms
    clocks = {t.name: t.values[0] for t in terms if is_time_of_day(t.values[0]) and not t.negated}
    since_us, until_us = 0, FOREVER_US
    if len(clocks) == 2 and (
        found := _latest_day_with_records(clocks["since"], clocks["until"], query, records, zone)
    ):
        since_us, until_us = found
        terms = tuple(t for t in terms if t.negated or t.values[0] != clocks[t.name])
    for term in terms:
        moment = moment_us(term.values[0], zone, span_of_nodes(query, records))
        if (term.name == "since") != term.negated:
            since_us = max(since_us, moment + term.negated)
        else:
            until_us = min(until_us, moment - term.negated)
    return since_us, until_us
