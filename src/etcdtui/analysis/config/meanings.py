"""What each of etcd's settings does, and its default in each version."""

from collections.abc import Mapping
from typing import NamedTuple

from etcdtui.analysis.config.settings import Value

Version = tuple[int, int]


class Meaning(NamedTuple):
    sentence: str
    default: Value | None = None  # None: it has none to compare with
    before: Mapping[Version, Value] = {}  # its default in the versions before each of these

    def default_in(self, version: Version | None) -> Value | None:
        """Return a version's default. If that changed and the version is unknown, there is none."""
        if version is None:
            return None if self.before else self.default
        earlier = (value for since, value in sorted(self.before.items()) if version < since)
        return next(earlier, self.default)


_BUILD = Meaning("A fact about this build of etcd, not a setting.")
_CPUS = Meaning("How many CPUs the process sees. It comes from the host, not from a flag.")
_DISCOVERY = "How to reach a discovery service, which is used only when a cluster is founded."

MEANINGS = {
    # Timing
    "heartbeat-interval": Meaning(
        "How often the leader tells its followers that it is there.", "100ms"
    ),
    "election-timeout": Meaning(
        "How long a follower waits for the leader before it calls an election.", "1s"
    ),
    "initial-election-tick-advance": Meaning(
        "Whether a member that has just started calls its first election sooner.", True
    ),
    "pre-vote": Meaning(
        "Whether a member first asks if it could win, so that it can't depose a healthy leader.",
        True,
        {(3, 5): False},
    ),
    # Storage
    "quota-backend-bytes": Meaning(
        "How large the database file may grow before the cluster refuses writes.", 2**31
    ),
    "snapshot-count": Meaning(
        "How many raft entries are applied between snapshots. More take more memory.",
        10_000,
        {(3, 6): 100_000},
    ),
    "snapshot-catchup-entries": Meaning(
        "How many entries are kept after a snapshot, so that a slow follower can catch up.", 5000
    ),
    "max-snapshots": Meaning("How many snapshot files are kept.", 5),
    "max-wals": Meaning("How many write-ahead log files are kept.", 5),
    "auto-compaction-mode": Meaning(
        "Whether the history that is kept is measured in time or in revisions.", "periodic"
    ),
    "auto-compaction-retention": Meaning(
        "How much history etcd keeps by itself. 0 is off, as is usual where Kubernetes compacts.",
        "0s",
    ),
    "auto-compaction-interval": Meaning(
        "The same value as auto-compaction-retention, as etcd logs it.", "0s"
    ),
    "compaction-batch-limit": Meaning(
        "How many revisions a compaction deletes before it lets requests through.", 1000
    ),
    "compaction-sleep-interval": Meaning(
        "How long a compaction rests between its batches.", "10ms"
    ),
    "backend-batch-interval": Meaning("The longest time between two commits of the database."),
    "backend-batch-limit": Meaning("The most operations between two commits of the database.", 0),
    "backend-bbolt-freelist-type": Meaning(
        "How the database lists its free pages. map is quicker when there are many.",
        "map",
        {(3, 5): "array"},
    ),
    "bootstrap-defrag-threshold-megabytes": Meaning(
        "How much free space makes etcd defragment as it starts. 0 is never.", 0
    ),
    "stop-grpc-service-on-defrag": Meaning(
        "Whether a member tells clients to go elsewhere while it defragments.", False
    ),
    "unsafe-no-fsync": Meaning(
        "Whether etcd skips syncing to disk, and so loses data at a power cut.", False
    ),
    "memory-mlock": Meaning("Whether the database is locked into memory.", False),
    "txn-mode-write-with-shared-buffer": Meaning(
        "Whether a write's checks share the read buffer, which saves copying it.", True
    ),
    "enable-lease-checkpoint": Meaning(
        "Whether a lease keeps its remaining time when the leader changes.", False
    ),
    "enable-lease-checkpoint-persist": Meaning(
        "Whether a lease's remaining time is also written to disk.", False
    ),
    # Checks
    "initial-corrupt-check": Meaning(
        "Whether a member compares its data with its peers' before it serves.", False
    ),
    "corrupt-check-time-interval": Meaning(
        "How often the leader compares all members' data. 0 is never.", "0s"
    ),
    "compact-check-time-enabled": Meaning(
        "Whether the leader compares the hashes that members take at each compaction.", False
    ),
    "compact-check-time-interval": Meaning(
        "How often the leader compares those hashes, if it does.", "1m"
    ),
    "downgrade-check-interval": Meaning(
        "How often the leader checks whether a downgrade has finished.", "5s"
    ),
    "strict-reconfig-check": Meaning(
        "Whether a change of members that would lose the quorum is refused.", True
    ),
    # Requests
    "max-request-bytes": Meaning("The largest request that is accepted.", 1_572_864),
    "max-txn-ops": Meaning("The most operations in one transaction.", 128),
    "max-concurrent-streams": Meaning(
        "The most streams that one client connection may have open.", 2**32 - 1
    ),
    "watch-progress-notify-interval": Meaning(
        "How often an idle watcher is told the current revision.", "10m"
    ),
    "warning-apply-duration": Meaning(
        "How long a request must take to be logged as slow.", "100ms"
    ),
    "warning-unary-request-duration": Meaning(
        "How long a call must take for its statistics to be logged.", "300ms"
    ),
    "grpc-keepalive-min-time": Meaning("How often a client may ping, at most.", "5s"),
    "grpc-keepalive-interval": Meaning("How often etcd pings an idle client.", "2h"),
    "grpc-keepalive-timeout": Meaning("How long etcd waits for the answer to a ping.", "20s"),
    "enable-v2": Meaning("Whether the old v2 API is served.", False, {(3, 4): True}),
    "v2-deprecation": Meaning(
        "How far the old v2 store has been retired.", "write-only", {(3, 6): "not-yet"}
    ),
    # Membership
    "name": Meaning("What this member is called in the cluster."),
    "initial-cluster": Meaning(
        "The members that a new member expects. It is ignored once there is data."
    ),
    "initial-cluster-state": Meaning(
        "Whether a member with no data founds a cluster or joins one."
    ),
    "initial-cluster-token": Meaning(
        "A word that makes a new cluster's ids unlike any other's.", "etcd-cluster"
    ),
    "member-initialized": Meaning("Whether the data folder already held data at this start."),
    "force-new-cluster": Meaning(
        "Whether this start drops every other member. It must never be left on.", False
    ),
    "max-learners": Meaning("How many members without a vote the cluster may have.", 1),
    "discovery-dial-timeout": Meaning(_DISCOVERY, "2s"),
    "discovery-request-timeout": Meaning(_DISCOVERY, "5s"),
    "discovery-keepalive-time": Meaning(_DISCOVERY, "2s"),
    "discovery-keepalive-timeout": Meaning(_DISCOVERY, "6s"),
    "discovery-insecure-transport": Meaning(_DISCOVERY, True),
    "discovery-insecure-skip-tls-verify": Meaning(_DISCOVERY, False),
    # Places
    "data-dir": Meaning("The folder that holds this member's data."),
    "member-dir": Meaning(
        "The folder inside data-dir with the database, snapshots and write-ahead log."
    ),
    "wal-dir": Meaning("A folder for the write-ahead log, if it has a disk of its own."),
    "wal-dir-dedicated": Meaning("The same value as wal-dir, as etcd logs it."),
    "listen-client-urls": Meaning("Where this member accepts clients."),
    "listen-peer-urls": Meaning("Where this member accepts its peers."),
    "listen-metrics-urls": Meaning("Where this member also serves /metrics and /health."),
    "listen-client-http-urls": Meaning(
        "Where plain HTTP is served, so that it can't hold up watches."
    ),
    "advertise-client-urls": Meaning("The address that clients are told to use for this member."),
    "initial-advertise-peer-urls": Meaning(
        "The address that peers are told to use, when this member first joins."
    ),
    "local-address": Meaning("The address that connections to peers come from."),
    "socket-reuse-address": Meaning(
        "Whether etcd may listen on a port whose old connections are still closing.", False
    ),
    "socket-reuse-port": Meaning("Whether several processes may listen on one port.", False),
    # Security
    "cert-file": Meaning("The certificate that this member shows to clients."),
    "key-file": Meaning("The key of the certificate that clients are shown."),
    "trusted-ca-file": Meaning("The CA that clients' certificates must come from."),
    "peer-cert-file": Meaning("The certificate that this member shows to its peers."),
    "peer-key-file": Meaning("The key of the certificate that peers are shown."),
    "peer-trusted-ca-file": Meaning("The CA that peers' certificates must come from."),
    "client-cert-auth": Meaning("Whether a client must show a certificate.", False),
    "peer-client-cert-auth": Meaning("Whether a peer must show a certificate.", False),
    "auto-tls": Meaning("Whether etcd makes its own certificate for clients.", False),
    "peer-auto-tls": Meaning("Whether etcd makes its own certificate for peers.", False),
    "cipher-suites": Meaning("The TLS ciphers that are allowed. With none listed, Go chooses.", ()),
    "tls-min-version": Meaning("The oldest version of TLS that is accepted.", "TLS1.2"),
    "tls-max-version": Meaning("The newest version of TLS that is accepted.", ""),
    "auth-token": Meaning("The kind of token that a user gets on logging in.", "simple"),
    "cors": Meaning("The web origins that may call etcd from a browser.", ("*",)),
    "host-whitelist": Meaning("The host names that plain HTTP requests may use.", ("*",)),
    # Logs and metrics
    "log-level": Meaning("The least severe records that are logged.", "info"),
    "log-outputs": Meaning("Where the log is written."),
    "logger": Meaning(
        "The log's format: zap writes JSON, and capnslog text.", "zap", {(3, 5): "capnslog"}
    ),
    "metrics": Meaning(
        "How detailed the metrics are. extensive adds each call's latency.", "basic"
    ),
    "enable-pprof": Meaning("Whether Go's profiles are served.", False),
    # Not settings, though the start logs them
    "etcd-version": Meaning("The version of etcd that started."),
    **dict.fromkeys(("git-sha", "go-version", "go-os", "go-arch"), _BUILD),
    **dict.fromkeys(("max-cpu-set", "max-cpu-available"), _CPUS),
}


def meaning_of(name: str) -> Meaning:
    """Return a setting's row. One that we don't know has no sentence and no default."""
    unlisted = Meaning(_DISCOVERY, "") if name.startswith("discovery") else Meaning("")
    return MEANINGS.get(name, unlisted)
