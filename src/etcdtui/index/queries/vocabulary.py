"""The names and values that a query could use on these logs: completion, and catching slips."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property

from etcdtui.errors import UserError, closest, did_you_mean
from etcdtui.index.queries.matching import caller_file, nodes_matching
from etcdtui.index.queries.query import ALL_TERMS, STATES, Query, Term, field_key, quote
from etcdtui.index.storage.records import Records
from etcdtui.parsing.catalogue import CATALOGUE
from etcdtui.parsing.record import Level
from etcdtui.parsing.requests import place_of, target_of

_SAMPLED_KINDS = 400
_SAMPLED_ROWS = 30
_OWN_NAMES = [name for name in ALL_TERMS if name not in ("fuzzy", "text")]


class Vocabulary:
    def __init__(self, records: Records) -> None:
        self.records = records

    @cached_property
    def _fields(self) -> dict[str, dict[str, None]]:
        """The field names and some values, from one record of each kind and a few more."""
        records = self.records
        values: dict[str, dict[str, None]] = defaultdict(dict)
        spread = records.order[:: max(1, len(records.order) // _SAMPLED_ROWS)]
        for row in [*records.example_of_kind[:_SAMPLED_KINDS].tolist(), *spread.tolist()]:
            fields = records.record(row).fields
            if target := target_of(fields):
                resource, namespace = place_of(target)
                fields |= {"key": target.key, "resource": resource, "namespace": namespace}
            for name, value in fields.items():
                known = values[field_key(name)]
                if isinstance(value, str | int) and 0 < len(str(value)) < 100:
                    known[str(value).lower() if isinstance(value, bool) else str(value)] = None
        return values

    def check(self, query: Query, all_nodes_known: bool) -> None:
        """Refuse a term that is surely a slip, rather than answer it with nothing."""
        names = [node.name for node in self.records.nodes]
        for term in query.simple_terms:
            for value in term.values if term.name == "node" and all_nodes_known else ():
                if not nodes_matching(Term("node", ":", (value,)), self.records).any():
                    raise UserError(f"no node '{value}'; {did_you_mean(value, names)}")
            if term.name in (*ALL_TERMS, "msg", "ts") or term.name in self._fields:
                continue
            patterns = " ".join(text for message in CATALOGUE for text in message.patterns)
            guess = closest(term.name, [*_OWN_NAMES, *self._fields], cutoff=75)
            if guess and f"{{{term.name}}}" not in patterns:
                raise UserError(f"no field '{term.name}'; did you mean {guess}?")

    def _values(self, name: str) -> list[str]:
        kinds = self.records.kinds
        if name == "level":
            return [str(level) for level in sorted({kind.level for kind in kinds} | {Level.WARN})]
        if name == "caller":
            return sorted({caller_file(kind.caller) for kind in kinds} - {""})
        if name == "node":
            return [node.name for node in self.records.nodes]
        if name == "kind":
            return sorted({kind.template for kind in kinds})
        if name == "is":
            return list(STATES)
        if name == "took":
            return ["100ms", "500ms", "1s"]
        return list(self._fields.get(name, ()))

    def completions(
        self, text: str, of_requests: Callable[[str], list[str]]
    ) -> tuple[int, list[str]]:
        """Return where the last word of `text` starts, and what could replace it."""
        word = re.search(r"(?<!\S)-?(?:([\w.-]+)(?::|[<>]=?)(?:\S*,)?)?([^\s,]*)$", text)
        if not word or text.count('"') % 2:
            return len(text), []
        if word[1]:
            values = of_requests(name := field_key(word[1])) or self._values(name)
            return word.start(2), list(map(quote, ranked(word[2], values)))
        names = dict.fromkeys([*_OWN_NAMES, *sorted(self._fields)])
        typed = [name for name in names if name.startswith(word[2])]
        return word.start(2), ["took>" if name == "took" else f"{name}:" for name in typed]


def ranked(typed: str, choices: list[str]) -> list[str]:
    """Return the choices that contain what was typed, then those that nearly do."""
    from rapidfuzz import fuzz, process

    typed = typed.lower()
    exact = [choice for choice in choices if typed in choice.lower()]
    exact.sort(key=lambda c: (f"/{typed}" not in f"/{c.lower()}") if typed else False)
    near = process.extract(
        typed, choices, scorer=fuzz.partial_ratio, processor=str.lower, score_cutoff=70, limit=20
    )
    return list(dict.fromkeys([*exact, *(choice for choice, _, _ in near)]))
