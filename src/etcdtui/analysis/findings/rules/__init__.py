"""One function per cause. To add one, write it beside its kin and list it here.

A rule yields findings and claims the time that they explain. The order runs from direct evidence
to circumstantial, because slow requests and elections follow from nearly every fault.
"""

from etcdtui.analysis.findings.rules import (
    advisories,
    clocks,
    latency,
    network,
    outages,
    storage,
    trust,
    workload,
)

RULES = (
    outages.membership_changes,
    storage.disk_full,
    trust.cluster_id_mismatch,
    trust.peer_tls_failure,
    storage.data_corruption,
    storage.quota_exceeded,
    outages.quorum_loss,
    workload.defrag_stall,
    storage.slow_syncs,
    outages.member_down,
    network.lossy_link,
    network.isolated_member,
    outages.unreachable_member,
    network.broken_links,
    outages.planned_restarts,
    workload.expensive_request,
    latency.stalls,
    clocks.clock_drift,
    trust.client_tls_failure,
    storage.nearing_quota,
    advisories.config_drift,
    advisories.risky_settings,
    advisories.version_advisories,
    advisories.sampled_counts,
)
