"""Phrases that several detectors use."""

import re
from collections.abc import Callable

import numpy as np

from etcdtui import units
from etcdtui.analysis.cluster.errors import own_words
from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.members import Member, names
from etcdtui.analysis.cluster.observations import Observations
from etcdtui.analysis.requests.slow import SlowRequests
from etcdtui.diagnosis.candidate import Clue, Counted
from etcdtui.diagnosis.timing import EFFECTS_BEFORE_US
from etcdtui.parsing.catalogue import Topic

_QUOTED_CHARS = 400


def length(start_us: int, end_us: int) -> str:
    return units.duration((end_us - start_us) / 1000)


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")


def quoted(facts: Facts, row: int) -> str:
    """Return a record's own words. A long error keeps its end too, which gives the reason."""
    words, half = own_words(facts.records, row), _QUOTED_CHARS // 2
    return words if len(words) <= _QUOTED_CHARS else f"{words[:half]} … {words[-half:]}"


def where(facts: Facts, found: Observations | SlowRequests) -> str:
    """Say who logged these, as in `on cp-2, but not on cp-1` if cp-1's log covers that time."""
    counts, roster = found.per_node(), facts.roster
    if len(counts) == 1:
        some = f"on {roster.on_node(*counts).described}"
    else:
        each = [f"{roster.on_node(node).described} ({n:,})" for node, n in counts.most_common()]
        some = f"on {units.listed(each)}"
    # A member is not quiet if it logged the same then, even as part of another finding.
    near_us = (found.first_us - EFFECTS_BEFORE_US, found.last_us + EFFECTS_BEFORE_US)
    if isinstance(found, SlowRequests):
        alike = facts.slow.between(*near_us).per_node()
    else:
        same = facts.seen(*map(Topic, np.unique(found["topic"]).tolist())).between(*near_us)
        alike = same.where(np.isin(same["wording"], found["wording"])).per_node()
    quiet = [
        roster.on_node(node)
        for node in roster.nodes
        if node not in counts
        and node not in alike
        and facts.scope.has(node)
        and facts.coverage[node].covers(found.first_us, found.last_us)
    ]
    is_mixed = any(member.is_unattributed for member in roster.logged)
    return f"{some}, but not on {names(quiet, 'or')}" if quiet and not is_mixed else some


def logged(facts: Facts, found: Observations, aside: str = "") -> str:
    """Say where and how often these records were logged, and quote the first."""
    how_often = f", {times(len(found))}" if len(found) > 1 else ""
    return f"Logged {where(facts, found)}{how_often}{aside}: {quoted(facts, found.first_row)}"


def counted(facts: Facts, found: Observations, text: str, figure: str = "") -> Clue:
    """Make a clue of a text, with each `{phrase}` in it filled in from the records in scope."""
    phrases: dict[str, Callable[[Observations], str]] = {
        "count": lambda shown: f"{len(shown):,}",
        "times": lambda shown: times(len(shown)),
        "where": lambda shown: where(facts, shown),
        "writers": lambda shown: names(facts.writers(shown)),
        "peers": lambda shown: names(facts.subjects(shown)),
        "words": lambda shown: quoted(facts, shown.first_row),
    }

    def say(shown: Observations) -> str:
        return re.sub(r"\{(\w+)\}", lambda field: phrases[field[1]](shown), text)

    return Counted(found, say, figure=figure)


def slow_requests(facts: Facts, slow: SlowRequests) -> str:
    worst = units.duration(slow.worst_ms)
    if len(slow) == 1:
        return f"1 request was slow {where(facts, slow)}. It took {worst}"
    bursts = f" They came in {slow.bursts:,} bursts." if slow.bursts > 1 else ""
    return f"{len(slow):,} requests were slow {where(facts, slow)}.{bursts} The worst took {worst}"


def add_logs(facts: Facts, members: list[Member] | None = None) -> str:
    missing = members or facts.unlogged
    if not missing:
        return "Add the other members' logs, if it has any"
    if any(member.node is not None for member in missing):
        return f"Add the rest of the log of {names(missing)}, such as its previous container's"
    return f"Add the log of {names(missing)}"
