"""Upgrades and downgrades: restarts that were meant, from one version to another."""

import re
from collections.abc import Iterator
from itertools import pairwise

from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.members import Member
from etcdtui.diagnosis.candidate import Basis, Candidate, stated
from etcdtui.diagnosis.causes import Cause
from etcdtui.index.storage.streams import values_of
from etcdtui.parsing.catalogue import Topic
from etcdtui.units import SECOND_US

_VERSION = re.compile(r"\d{1,2}\.\d{1,2}(?:\.\d{1,3})?")
_REPLAY_US = SECOND_US  # a start goes through earlier changes again before it says that it is ready
_LOWEST = "3.0"  # a new cluster begins at this, and goes to its members' version at once


def _change(
    members: list[Member], old: str, new: str, span_us: tuple[int, int], text: str, row: int
) -> Candidate:
    before, after = (tuple(map(int, version.split("."))) for version in (old, new))
    what = "Upgrade" if after > before else "Downgrade"
    whose = "{members}" if members else "the cluster"
    return Candidate(
        Cause.VERSION_CHANGE,
        members,
        *span_us,
        Basis.DIRECT,
        [stated(text, [row])],
        title=f"{what} of {whose} from {old} to {new}",
        repeat_key=f"{old} {new}",
        is_over=True,
    )


def _of_members(facts: Facts) -> Iterator[Candidate]:
    for member, runs in facts.runs.items():
        served = [run for run in runs if run.start and run.has_served]
        for before, after in pairwise(served):
            assert before.start and after.start
            old, new = (
                str(run.settings.get("etcd-version")) for run in (before.start, after.start)
            )
            if old != new and _VERSION.fullmatch(old) and _VERSION.fullmatch(new):
                text = f"{member.described} ran {old}, and started again as {new}"
                span_us = min(before.end_us, after.start_us), after.start_us
                yield _change([member], old, new, span_us, text, after.start.row)


def _of_the_cluster(facts: Facts) -> Iterator[Candidate]:
    """Yield changes of the cluster's version, which outlast the old pods' deleted logs."""
    for row, node, time_us in facts.seen(Topic.CLUSTER_VERSION).tuples("row", "node", "time_us"):
        start = facts.roster.on_node(node).start_before(time_us)
        ready = facts.seen(Topic.READY).between(start.time_us, time_us).on(node) if start else None
        values = values_of(facts.records.record(row))
        old, new = str(values.get("from")), str(values.get("to"))
        is_a_change = old not in (new, _LOWEST) and all(map(_VERSION.fullmatch, (old, new)))
        if is_a_change and (not start or (ready and ready.first_us < time_us - _REPLAY_US)):
            text = f"The cluster's version became {new}, so every member runs that version"
            yield _change([], old, new, (time_us, time_us), text, row)


def version_changes(facts: Facts) -> Iterator[Candidate]:
    """Yield each member's upgrades and downgrades or, if no log shows one, the cluster's."""
    yield from list(_of_members(facts)) or _of_the_cluster(facts)
