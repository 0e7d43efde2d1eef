"""A detector is a function from one cluster's `Facts` to `Candidate`s.

It sees all the facts and changes none. It never asks what another detector found, so their order
doesn't matter: where one cause accounts for another, say so in causes.py. It states what its
evidence is worth (`Basis`, `could_be`), and leaves confidence and severity to later steps.
"""

from collections.abc import Callable, Iterable

from etcdtui.analysis.cluster.facts import Facts
from etcdtui.diagnosis.candidate import Candidate
from etcdtui.diagnosis.detectors import (
    addresses,
    certificates,
    clocks,
    cluster_id,
    corruption,
    defrag,
    disk,
    empty,
    expensive,
    failures,
    links,
    membership,
    outages,
    overload,
    partition,
    quorum,
    quota,
    sampling,
    settings,
    signals,
    upgrades,
    versions,
)

Detector = Callable[[Facts], Iterable[Candidate]]

DETECTORS: tuple[Detector, ...] = (
    addresses.not_listed,
    addresses.unresolved_names,
    addresses.wrong_ports,
    certificates.between_peers,
    certificates.of_clients,
    clocks.drift,
    cluster_id.mismatch,
    corruption.differing_data,
    defrag.stalls,
    disk.slow_syncs,
    empty.came_back_empty,
    expensive.large_reads,
    failures.crashes,
    failures.last_words,
    failures.survived,
    links.all_at_once,
    links.broken,
    links.lossy,
    membership.changes,
    membership.refused_by_some,
    membership.removed_but_started,
    outages.without_an_error,
    overload.full_buffers,
    partition.isolated_members,
    quorum.losses,
    quota.exceeded,
    quota.nearing,
    sampling.dropped_records,
    settings.drift,
    settings.forcing,
    settings.risks,
    signals.repeated_stops,
    upgrades.version_changes,
    versions.advisories,
)
