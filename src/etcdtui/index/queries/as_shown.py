"""Text that we show in place of what etcd wrote. It must be found as if etcd had written it."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from etcdtui.index.queries.query import Term
from etcdtui.index.storage.columns import Mask, Rows
from etcdtui.index.storage.records import Records
from etcdtui.parsing.gotime import parse_duration_ms

_DURATION = re.compile(r"\d+(?:\.(\d+))?(ms|s|µs)")
_NEVER_AN_ID = ("re", "key", "resource", "namespace", "client")
_MOST_SPELLINGS = 16


def with_member_ids(term: Term, member_names: Mapping[str, str]) -> Term:
    """Return the term with more values: each member's name is also spelled as its id."""
    if term.operator != ":" or term.name in _NEVER_AN_ID:
        return term
    values = list(term.values)
    for identifier, name in member_names.items():
        if term.name.endswith("-id") and any(part and part in name for part in term.values):
            values.append(identifier)  # a field matches in part, and a row may cut the name off
        word = re.compile(rf"(?<![\w.-]){re.escape(name)}(?![\w-]|\.\w)", re.IGNORECASE)
        # A member that was added again has two ids, so the spellings with its name stay.
        values += [word.sub(identifier, value) for value in values if word.search(value)]
        del values[len(term.values) + _MOST_SPELLINGS :]
    return replace(term, values=tuple(dict.fromkeys(values)))


def rows_showing(term: Term, records: Records, rows: Rows | slice) -> Mask:
    """Return which rows match as displayed: a trace without its number, or a rounded duration."""
    phrases = [value.lower() for value in term.values]
    traces = [kind.template.replace("trace[N]", "trace").lower() for kind in records.kinds]
    kinds = [text.startswith("trace ") and any(p in text for p in phrases) for text in traces]
    found: Mask = np.array(kinds, bool)[records.kind[rows]]
    for shown in filter(None, map(_DURATION.fullmatch, phrases)):
        last_digit_ms = (parse_duration_ms(f"1{shown[2]}") or 0) / 10 ** len(shown[1] or "")
        if len(re.sub(r"\D", "", shown[0])) == 3:  # as many as we show
            away_ms = np.abs(records.took_ms[rows] - (parse_duration_ms(shown[0]) or 0))
            found |= away_ms <= last_digit_ms / 2
    return found
