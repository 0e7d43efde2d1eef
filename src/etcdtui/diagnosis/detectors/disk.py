"""A WAL sync over a second is the one direct measurement of the disk that etcd logs."""

from collections.abc import Iterator

import numpy as np

from etcdtui import units
from etcdtui.analysis.cluster.facts import Facts
from etcdtui.analysis.cluster.observations import Observations
from etcdtui.analysis.requests.subjects import RequestFlag
from etcdtui.diagnosis import wording
from etcdtui.diagnosis.actions import Action
from etcdtui.diagnosis.candidate import Basis, Candidate, Counted
from etcdtui.diagnosis.causes import Cause
from etcdtui.diagnosis.timing import SYNC_GAP_US
from etcdtui.index.storage.columns import Column, Times
from etcdtui.parsing.catalogue import Topic
from etcdtui.units import FOREVER_US

# Any one member's slow sync can overlap those of a disk that is slow all the time.
_TOO_MANY_FOR_CHANCE = 3  # members


def slow_syncs(facts: Facts) -> Iterator[Candidate]:
    """Yield each period of slow WAL syncs, with the members that suffered alike together."""
    for burst in facts.seen(Topic.SLOW_SYNC).bursts(SYNC_GAP_US):
        # Members that suffer alike, or at the same moments, share a cause. Any other has its own.
        by_node = burst.split_by("node")
        lost_ms = {node: _took_ms(facts, own).sum() for node, own in by_node.items()}
        worst = max(lost_ms, key=lost_ms.__getitem__)
        at_once = [n for n, own in by_node.items() if _are_at_once(facts, own, by_node[worst])]
        together = at_once if len(at_once) >= _TOO_MANY_FOR_CHANCE else []
        alike = [n for n in by_node if n in together or lost_ms[n] * 2 >= lost_ms[worst]]
        for nodes in [alike, *([node] for node in lost_ms if node not in alike)]:
            for spell in burst.on(*nodes).bursts(SYNC_GAP_US):
                yield _slow_disk(facts, spell)


def _began_us(facts: Facts, syncs: Observations) -> Times:
    began_us: Times = syncs["time_us"] - (_took_ms(facts, syncs) * 1000).astype(np.int64)
    return began_us


def _are_at_once(facts: Facts, syncs: Observations, others: Observations) -> bool:
    """Return whether most of these syncs overlap one of the others."""
    following = others["time_us"].searchsorted(_began_us(facts, syncs))
    began_us = np.append(_began_us(facts, others), FOREVER_US)[following]
    return bool((began_us < syncs["time_us"]).mean() > 0.5)


def _took_ms(facts: Facts, syncs: Observations) -> Column:
    took_ms: Column = np.nan_to_num(facts.records.took_ms[syncs["row"]], nan=1000).clip(0, 1e7)
    return took_ms


def _slow_disk(facts: Facts, syncs: Observations) -> Candidate:
    def say(shown: Observations) -> str:
        worst = units.duration(float(_took_ms(facts, shown).max()))
        where = wording.where(facts, shown)
        words = wording.quoted(facts, worst_first(shown)[0])
        if np.isnan(facts.records.took_ms[shown["row"]]).all():
            return f"{units.count(len(shown), 'WAL sync')} took over 1 s {where}: {words}"
        if len(shown) == 1:
            return f"A WAL sync took {worst} {where}: {words}"
        return f"{len(shown):,} WAL syncs took over 1 s {where}. The worst took {worst}: {words}"

    def worst_first(shown: Observations) -> list[int]:
        return [int(row) for row in shown["row"][np.argsort(-_took_ms(facts, shown))[:4]]]

    began_us = _began_us(facts, syncs)
    first, *others = syncs.split_by("node").values()
    is_shared = bool(others) and all(
        _are_at_once(facts, own, first) or _are_at_once(facts, first, own) for own in others
    )
    during = facts.slow.between(int(began_us.min()), syncs.last_us).on(*syncs.per_node())
    applies = Counted(
        during.where(during.has(RequestFlag.SLOW_WRITE_APPLY)),
        lambda slow: f"Applying a write was slow there too, {wording.times(len(slow))}",
        figure="slow applies",
    )
    return Candidate(
        Cause.SLOW_DISK,
        facts.writers(syncs),
        int(began_us.min()),
        syncs.last_us,
        Basis.DIRECT,
        [Counted(syncs, say, worst_first, figure="slow syncs"), applies],
        title="Slow disks on {members} at once, which points at shared storage" * is_shared,
        action=Action.SPEED_UP_SHARED_STORAGE if is_shared else None,
        # One pause of the process in the middle of a sync looks the same.
        could_be=[Cause.PROCESS_STALL] if len(syncs) == 1 else [],
        stall_spans=list(zip(began_us.tolist(), syncs["time_us"].tolist(), strict=True)),
        stalled_ms=float(_took_ms(facts, syncs).max()),
    )
