"""The terms that the columns answer, and which kinds, nodes or rows each matches."""

import re

import numpy as np

from etcdtui.index.queries.query import Query, Term, term_text
from etcdtui.index.queries.search import COMPARISONS
from etcdtui.index.storage.columns import Column, Mask, Rows
from etcdtui.index.storage.records import Records
from etcdtui.parsing.gotime import parse_duration_ms
from etcdtui.parsing.record import LEVELS, Level
from etcdtui.sources.paths import stem_of

_FUZZY_CUTOFF = 72


def caller_file(caller: str) -> str:
    """Return a caller without its line number, which moves between versions."""
    return re.sub(r":\d+$", "", caller)


def _is_caller(caller: str, value: str) -> bool:
    if re.search(r"\.go(:\d+)?$", value):  # util.go is not cluster_util.go
        return f"/{caller if ':' in value else caller_file(caller)}".endswith(f"/{value}")
    return value.lower() in caller.lower() if value else not caller


def _is_level(level: Level, term: Term) -> bool:
    wanted = [LEVELS[value.lower()] for value in term.values]
    if term.operator == ":":
        return level in wanted
    rank = Level.INFO if level == Level.UNKNOWN else level
    return level != Level.OTHER and COMPARISONS[term.operator](rank, wanted[0])


def _is_like(template: str, value: str) -> bool:
    from rapidfuzz import fuzz
    from rapidfuzz.distance import OSA

    template, value = template.lower(), value.lower()
    if " " in value:
        return fuzz.partial_ratio(value, template) >= _FUZZY_CUTOFF + 8
    slips = 0 if len(value) < 4 else 1 if len(value) < 8 else 2
    words = [form for word in re.findall(r"\w+", template) for form in {word, word.rstrip("s")}]
    return value in template or any(OSA.distance(value, word) <= slips for word in words)


def kinds_matching(term: Term, records: Records) -> Mask:
    kinds = records.kinds
    if term.name == "level":
        found = [_is_level(kind.level, term) for kind in kinds]
    elif term.name == "caller":
        found = [any(_is_caller(kind.caller, value) for value in term.values) for kind in kinds]
    elif term.name == "is":
        found = [kind.is_routine and "routine" in term.values for kind in kinds]
    elif term.name == "kind":
        found = [kind.template in term.values for kind in kinds]
    else:
        found = [any(_is_like(kind.template, value) for value in term.values) for kind in kinds]
    return np.array(found, bool)


def nodes_matching(term: Term, records: Records) -> Mask:
    """Return which nodes match: by name, or else by part of a name or by a file's stem."""
    found = np.zeros(len(records.nodes), bool)
    for value in term.values:
        named = [node.name == value for node in records.nodes]
        if not any(named):
            named = [
                value in node.name
                or any(stem_of(s.file.log.path) == value and s.first_us for s in node.streams)
                for node in records.nodes
            ]
        found |= np.array(named, bool)
    return found


def wanted_kinds(query: Query, records: Records) -> Mask:
    found = np.ones(len(records.kinds), bool)
    for term in query.only("level", "caller", "kind", "fuzzy").terms:
        found &= kinds_matching(term, records) != term.negated
    return found


def wanted_nodes(query: Query, records: Records) -> Mask:
    found = np.ones(len(records.nodes), bool)
    for term in query.only("node").terms:
        found &= nodes_matching(term, records) != term.negated
    return found


def took_matching(term: Term, took_ms: Column) -> Mask:
    limit_ms = np.float32(parse_duration_ms(term.values[0]) or 0)
    found: Mask = COMPARISONS[term.operator](took_ms, limit_ms)
    return found


def at_places(term: Term, records: Records, rows: Rows | slice) -> Mask:
    lines, streams = records.line[rows], records.stream[rows]
    paths = [f"/{stream.file.log.path}" for stream in records.streams]
    found = np.zeros(len(lines), bool)
    for file, _, line in (value.rpartition(":") for value in term.values):
        there = np.flatnonzero(lines == int(line))
        found[there] |= np.array([path.endswith(f"/{file}") for path in paths])[streams[there]]
    return found


def places_term(records: Records, rows: Rows) -> str:
    """Return the term that matches just these rows. It names folders only if it has to."""
    paths = {stream.file.log.path for stream in records.streams}
    distinct = len({path.rpartition("/")[2] for path in paths}) == len(paths)
    places = map(records.place, rows.tolist())
    return term_text("at", (f"{f.rpartition('/')[2] if distinct else f}:{n}" for f, n in places))
