"""What we know about etcd's messages, as data.

`patterns` are the message as each version words it, zap's first. `{name}` stands for a value and
names it as zap's field would; `{}` is any text. Every `sample` is run by the tests.
"""

from dataclasses import dataclass
from enum import IntEnum, auto


class Topic(IntEnum):
    """What a message is to the analysis."""

    NONE = 0
    # Starting
    BANNER = auto()
    ENVIRONMENT = auto()
    ARGUMENTS = auto()
    CONFIG_FILE = auto()
    SETTINGS = auto()
    SETTING = auto()
    IDENTITY = auto()
    READY = auto()
    MEMBER = auto()
    MEMBER_REMOVED = auto()
    STOP = auto()
    CRASH = auto()
    # Slow requests
    TRACE = auto()
    SLOW_APPLY = auto()
    REQUEST_STATS = auto()
    # Raft
    CAMPAIGN = auto()
    LEADER = auto()
    LOST_LEADER = auto()
    STEPPED_DOWN = auto()
    VOTE_IGNORED = auto()
    HANDOVER = auto()
    # Waiting
    SLOW_SYNC = auto()
    LATE_HEARTBEAT = auto()
    READ_WAITING = auto()
    READ_TIMEOUT = auto()
    UNHEALTHY = auto()
    # Peers
    LINK_DOWN = auto()
    LINK_UP = auto()
    UNREACHABLE = auto()
    CLOCK_DRIFT = auto()
    REJECTED_PEER = auto()
    REJECTED = auto()
    WRONG_CLUSTER = auto()
    SNAPSHOT_RECEIVED = auto()
    # Storage
    COMPACTION = auto()
    HASH = auto()
    HASH_MISMATCH = auto()
    DEFRAG_START = auto()
    DEFRAG_END = auto()
    ALARM = auto()
    ALARM_CLEARED = auto()
    OVER_QUOTA = auto()
    APPLY_FAILED = auto()
    ERROR = auto()  # any other record of level error


OPENING = (Topic.BANNER, Topic.ENVIRONMENT, Topic.ARGUMENTS, Topic.CONFIG_FILE, Topic.SETTINGS)
STARTUP = (*OPENING, Topic.SETTING, Topic.IDENTITY, Topic.READY, Topic.MEMBER)
REQUEST = (Topic.TRACE, Topic.SLOW_APPLY, Topic.REQUEST_STATS)


@dataclass(frozen=True)
class Message:
    topic: Topic
    patterns: tuple[str, ...]
    meaning: str
    sample: str


def _message(topic: Topic, *patterns: str, means: str, sample: str = "") -> Message:
    return Message(topic, patterns, means, sample or patterns[0])


_ID = "8e5f267024ccc34f"
_PEER = "66086d1d858e306"

CATALOGUE = (
    _message(
        Topic.TRACE,
        "trace[{trace_id}] {operation}",
        "trace",
        means="A request took over 100 ms on the member that served it. A step includes any wait before the work it is named after, and the key is often a victim, not the cause.",
        sample="trace[1635222027] transaction",
    ),
    _message(
        Topic.SLOW_APPLY,
        "apply request took too long",
        '{prefix}request "{request}" with result "{response}" took too long ({took}) to execute',
        '{prefix}request "{request}" took too long ({took}) to execute',
        means="For a read, the whole request was slow, waiting for the leader included: it names no cause. With an empty prefix, this member's own apply was slow, which points at its disk.",
        sample=r'read-only range request "key:\"/a\" " with result "range_response_count:1 size:5" took too long (2.1s) to execute',
    ),
    _message(
        Topic.REQUEST_STATS,
        "request stats",
        means="A call took over 300 ms; `remote` is the client. About 7 s with no content is a write that timed out. It doesn't say where the time went.",
    ),
    _message(
        Topic.BANNER,
        "Running http and grpc server on single port. This is not recommended for production.",
        "{} is deprecated in {}",
        means="Written at every start with these flags. It is not an incident.",
    ),
    _message(
        Topic.BANNER,
        "etcd Version: {etcd-version}",
        means="A new etcd process started.",
        sample="etcd Version: 3.3.15",
    ),
    _message(
        Topic.ENVIRONMENT,
        "recognized and used environment variable",
        "recognized and used environment variable {variable-name}={variable-value}",
        means="A setting came from the environment.",
        sample="recognized and used environment variable ETCD_NAME=cp-1",
    ),
    _message(
        Topic.BANNER,
        "unrecognized environment variable",
        "unrecognized environment variable {environment-variable}",
        means="This variable has no effect. It matters only if it is a misspelt setting.",
    ),
    _message(
        Topic.ARGUMENTS,
        "Running: ",
        "Running:",
        means="The command line. It is not in effect if a configuration file was loaded.",
    ),
    _message(
        Topic.CONFIG_FILE,
        "loaded server configuration, other configuration command line flags and environment variables will be ignored if provided",
        "Loading server configuration from {}",
        means="Settings come from a file that is not logged. Flags and environment are ignored.",
    ),
    _message(
        Topic.SETTINGS,
        "starting an etcd server",
        means="The settings in effect. On a restart, initial-cluster and its token are logged empty.",
    ),
    _message(
        Topic.SETTING,
        "name = {name}",
        "data dir = {data-dir}",
        "member dir = {member-dir}",
        "heartbeat = {heartbeat-interval}",
        "election = {election-timeout}",
        "snapshot count = {snapshot-count}",
        "advertise client URLs = {advertise-client-urls}",
        "initial advertise peer URLs = {initial-advertise-peer-urls}",
        "initial cluster = {initial-cluster}",
        "Git SHA: {git-sha}",
        "Go Version: {go-version}",
        "Go OS/Arch: {go-os}/{go-arch}",
        "setting maximum number of CPUs to {max-cpu-set}, total number of available CPUs is {max-cpu-available}",
        "peerTLS: {peer-tls-info}",
        "ClientTLS: {tls-info}",
        "force new cluster",
        "starting with peer TLS",
        "starting with client TLS",
        "enabled backend quota",
        "enabled backend quota with default value",
        means="A setting in effect from this start on.",
        sample="heartbeat = 100ms",
    ),
    _message(
        Topic.IDENTITY,
        "starting local member",
        "restarting local member",
        "forcing restart member",
        "starting member {local-member-id} in cluster {cluster-id}",
        "restarting member {local-member-id} in cluster {cluster-id} at commit index {commit-index}",
        means="Which member this is, and of which cluster. `restarting` means that it found its data.",
        sample=f"starting member {_ID} in cluster {_PEER}",
    ),
    _message(
        Topic.READY,
        "published local member to cluster through raft",
        "published {local-member-attributes} to cluster {cluster-id}",
        means="The member reached a quorum and now serves clients.",
    ),
    _message(
        Topic.UNHEALTHY,
        "failed to publish local member to cluster through raft",
        "publish error: {error}",
        means="The member started but can't commit, usually for want of a quorum. It serves no clients yet.",
    ),
    _message(
        Topic.MEMBER,
        "added member",
        "recovered/added member from store",
        "updated member",
        "added remote peer",
        "added member {added-peer-id} [{added-peer-peer-urls}] to cluster {cluster-id}{}",
        means="A member of the cluster, perhaps this one. Restarts replay these, so it need not be new.",
        sample=f"added member {_PEER} [https://192.0.2.2:2380] to cluster {_ID} from store",
    ),
    _message(
        Topic.MEMBER_REMOVED,
        "removed member",
        "removed member {removed-remote-peer-id} from cluster {cluster-id}",
        means="A member left the cluster. A restart can replay an old removal.",
    ),
    _message(
        Topic.STOP,
        "received signal; shutting down",
        "received {signal} signal, shutting down...",
        means="A clean stop: something asked etcd to end. Lost streams just after it are normal.",
    ),
    _message(
        Topic.STOP,
        "data-dir used by this member must be removed",
        "the data-dir used by this member must be removed.",
        means="This member was removed from the cluster, and exits. It can rejoin only with an empty data directory.",
    ),
    _message(
        Topic.STOP,
        "closing etcd server",
        means="etcd is shutting down. With no signal before it, the start may have failed: read on.",
    ),
    _message(
        Topic.NONE,
        "simple token is not cryptographically signed",
        "check file permission{}",
        means="Written at every start. It is not an incident.",
    ),
    _message(
        Topic.CAMPAIGN,
        "{local-member-id} is starting a new election at term {term}",
        means="This member heard from no leader for an election timeout. It is not a leader change; repeats mean that no majority answers.",
        sample=f"{_ID} is starting a new election at term 7",
    ),
    _message(
        Topic.NONE,
        "{local-member-id} became pre-candidate at term {term}",
        "{local-member-id} became candidate at term {term}",
        "{local-member-id} became follower at term {term}",
        means="A step of an election, or of a start. A pre-candidate does not raise the term.",
        sample=f"{_ID} became pre-candidate at term 7",
    ),
    _message(
        Topic.LEADER,
        "{local-member-id} became leader at term {term}",
        "raft.node: {local-member-id} elected leader {leader-id} at term {term}",
        "raft.node: {local-member-id} changed leader from {old-leader-id} to {leader-id} at term {term}",
        means="This member's view of who leads. One that restarts or reconnects logs it for the existing leader too, so only a new term is a change.",
        sample=f"raft.node: {_ID} elected leader {_PEER} at term 8",
    ),
    _message(
        Topic.LOST_LEADER,
        "raft.node: {local-member-id} lost leader {leader-id} at term {term}",
        means="This member stopped following the leader. It doesn't prove that the leader died.",
        sample=f"raft.node: {_ID} lost leader {_PEER} at term 8",
    ),
    _message(
        Topic.STEPPED_DOWN,
        "{local-member-id} stepped down to follower since quorum is not active",
        means="The leader heard from no majority for an election timeout: it is cut off, or they are down.",
        sample=f"{_ID} stepped down to follower since quorum is not active",
    ),
    _message(
        Topic.VOTE_IGNORED,
        "{local-member-id} [logterm: {}] ignored {} from {remote-peer-id} [{}lease is not expired{}",
        means="This member still hears the leader, so the one asking for votes is the one that doesn't.",
        sample=f"{_ID} [logterm: 2, index: 9, vote: 0] ignored MsgPreVote from {_PEER} [logterm: 2, index: 8] at term 2: lease is not expired (remaining ticks: 7)",
    ),
    _message(
        Topic.HANDOVER,
        "leadership transfer starting",
        "{local-member-id} [term {term}] starts to transfer leadership to {remote-peer-id}",
        "{local-member-id} [term {term}] received MsgTimeoutNow from {remote-peer-id} and starts{}",
        means="A planned handover, as before a clean stop. It is not a failure.",
        sample=f"{_ID} [term 2] starts to transfer leadership to {_PEER}",
    ),
    _message(
        Topic.READ_WAITING,
        "{local-member-id} no leader at term {term}; dropping {}",
        means="A client's request met a member that has no leader.",
        sample=f"{_ID} no leader at term 2; dropping index reading msg",
    ),
    _message(
        Topic.SLOW_SYNC,
        "slow fdatasync",
        "sync duration of {took}, expected less than {expected-duration}",
        means="One WAL sync took over a second: the only direct sign of a slow disk. Its absence clears nothing, since 10 ms is already too slow.",
        sample="sync duration of 2.140407238s, expected less than 1s",
    ),
    _message(
        Topic.LATE_HEARTBEAT,
        "leader failed to send out heartbeat on time; took too long, leader is overloaded likely from slow disk",
        "failed to send out heartbeat on time (exceeded the {heartbeat-interval} timeout for {exceeded-duration}, to {to})",
        "failed to send out heartbeat on time (exceeded the {heartbeat-interval} timeout for {exceeded-duration})",
        means="This member leads, and its raft loop stalled. A starved or paused process does that as well as a slow disk. It is not the network, nor the follower's fault.",
        sample="failed to send out heartbeat on time (exceeded the 100ms timeout for 1.96s)",
    ),
    _message(
        Topic.NONE,
        "server is likely overloaded",
        means="It follows each late heartbeat and adds nothing to it.",
    ),
    _message(
        Topic.READ_WAITING,
        "waiting for ReadIndex response took too long, retrying{}",
        "timed out sending read state",
        means="A read is waiting for the leader's confirmation: no leader, a stall at either end, or the network. It says who waited, not why.",
        sample="waiting for ReadIndex response took too long, retrying",
    ),
    _message(
        Topic.READ_TIMEOUT,
        "timed out waiting for read index response{}",
        means="Waiting reads failed. The slow network is only etcd's guess: a lost quorum or a bad certificate does the same.",
        sample="timed out waiting for read index response (local node might have slow network)",
    ),
    _message(
        Topic.NONE,
        "ignored out-of-date read index response{}",
        means="An answer came late: an after-effect of a stall, not its cause.",
        sample="ignored out-of-date read index response; local node read indexes queueing up",
    ),
    _message(
        Topic.UNHEALTHY,
        "Health check error",
        "/health error{}",
        "serving /health false{}",
        means="A health probe failed; enough of them and the kubelet restarts etcd. Recovery is not logged.",
    ),
    _message(
        Topic.LINK_DOWN,
        "peer became inactive (message send to peer failed)",
        "lost TCP streaming connection with remote peer",
        "peer {peer-id} became inactive{}",
        "lost the TCP streaming connection with peer {remote-peer-id} ({stream})",
        "failed to read {remote-peer-id} on {stream} ({error})",
        "failed to dial {remote-peer-id} on {stream} ({error})",
        "failed to write {remote-peer-id} on {stream} ({error})",
        means="The link to a peer broke; one outage writes several of these. `EOF` is a clean stop, `unexpected EOF` a kill, a timeout the network or a dead host.",
        sample=f"failed to read {_PEER} on stream Message (unexpected EOF)",
    ),
    _message(
        Topic.LINK_UP,
        "peer became active",
        "established TCP streaming connection with remote peer",
        "peer {peer-id} became active",
        "established a TCP streaming connection with peer {remote-peer-id} ({stream})",
        means="The link to a peer is up. It is written at every start too.",
    ),
    _message(
        Topic.UNREACHABLE,
        "prober detected unhealthy status",
        "health check for peer {remote-peer-id} could not connect{error}",
        means="A peer didn't answer a probe. It repeats every 5 s and can lag by 20 s, so read its error, not its count or time. `rtt` is an old value.",
    ),
    _message(
        Topic.UNREACHABLE,
        "failed to reach the peer URL",
        "failed to get version",
        "failed to reach the peerURL({address}) of member {remote-member-id} ({error})",
        "cannot get the version of member {remote-member-id} ({error})",
        means="Polling a peer's version failed. `connection refused` means that its host is up and etcd is not.",
    ),
    _message(
        Topic.CLOCK_DRIFT,
        "prober found high clock drift",
        "the clock difference against peer {remote-peer-id} is too high [{clock-drift} > {}",
        means="This member's clock is over a second ahead of the peer's. A delayed reply inflates the figure, and it repeats while the peer is down.",
        sample=f"the clock difference against peer {_PEER} is too high [1m7.2s > 1s]",
    ),
    _message(
        Topic.NONE,
        "dropped {}buffer is full{}",
        means="Sending: the peer is slow, down or just back. Receiving: this member is slow. Raft retries, and no committed data is lost.",
        sample="dropped internal Raft message since sending buffer is full (overloaded network)",
    ),
    _message(
        Topic.REJECTED_PEER,
        "rejected connection on peer endpoint",
        means="A peer's TLS handshake failed. `x509`: we refused its certificate. `remote error`: it refused ours. `EOF` is only a peer stopping.",
    ),
    _message(
        Topic.REJECTED,
        "rejected connection",
        "rejected connection on client endpoint",
        'rejected connection from "{remote-addr}" (error "{error}", ServerName {}',
        means="A TLS handshake failed. `x509`: we refused their certificate. `remote error`: they refused ours. `EOF` is only a port probe.",
    ),
    _message(
        Topic.WRONG_CLUSTER,
        "request cluster ID mismatch",
        "request sent was ignored by remote peer due to cluster ID mismatch",
        "request sent was ignored due to cluster ID mismatch",
        "request cluster ID mismatch (got {remote-peer-cluster-id} want {local-member-cluster-id})",
        "request sent was ignored (cluster ID mismatch: {}[{remote-peer-id}]={remote-peer-cluster-id}, local={local-member-cluster-id})",
        means="Members of two different clusters are talking. It doesn't say which side is wrong.",
    ),
    _message(
        Topic.SNAPSHOT_RECEIVED,
        "applying snapshot",
        "applying snapshot at index {}",
        means="This member was new or too far behind, and is taking the leader's whole database.",
    ),
    _message(
        Topic.NONE,
        "triggering snapshot",
        "saved snapshot",
        "saved snapshot to disk",
        "compacted Raft logs",
        "start to snapshot {}",
        "saved snapshot at index {}",
        means="Routine trimming of the raft log. It is neither a backup nor key compaction.",
    ),
    _message(
        Topic.NONE,
        "compact tree index",
        "store.index: compact {revision}",
        means="Routine: compaction of old revisions has begun. Kubernetes asks for it every 5 minutes.",
    ),
    _message(
        Topic.COMPACTION,
        "finished scheduled compaction",
        "finished scheduled compaction at {compact-revision} (took {took})",
        means="Routine. `took` includes sleeps between batches, so it is not a pause. Size minus in-use is what a defragmentation would free.",
    ),
    _message(
        Topic.HASH,
        "storing new hash",
        means="A checksum of the keys. Members must agree on it when both revisions are equal.",
    ),
    _message(
        Topic.HASH_MISMATCH,
        "same compact revision then hashes must match",
        "found different hash values from remote peer",
        "found hash mismatch",
        "failed compaction hash check",
        "Detected compaction hash mismatch",
        "checkInitialHashKV failed",
        "hash {follower-hash} at revision {revision} from member {follower-peer-id}, expected hash {leader-hash}",
        "mismatched hashes {} for revision {revision}",
        "{local-member-id}'s hash {} != {remote-peer-id}'s hash {}",
        means="Members hold different data. The one that writes this need not be the bad one.",
    ),
    _message(
        Topic.DEFRAG_START,
        "defragmenting",
        "starting to defragment the storage backend...",
        means="From here until it finishes, this member serves no read and applies no write.",
    ),
    _message(
        Topic.DEFRAG_END,
        "finished defragmenting directory",
        "defragmented",
        "finished defragmenting the storage backend",
        means="The member was blocked for `took`, which explains slow requests that end here.",
    ),
    _message(
        Topic.OVER_QUOTA,
        "message exceeded backend quota; raising alarm",
        "applying raft message exceeded backend quota",
        means="The database file reached its quota. The disk need not be full, and all members hold the same data.",
    ),
    _message(
        Topic.ALARM,
        "alarm raised",
        "alarm {alarm} raised by peer {from}",
        means="The whole cluster refuses writes until the alarm is disarmed. For NOSPACE, `from` is not a culprit.",
        sample=f"alarm NOSPACE raised by peer {_PEER}",
    ),
    _message(
        Topic.ALARM_CLEARED,
        "alarm disarmed",
        "alarm disarmed {alarm}",
        means="Someone cleared the alarm. It returns if its cause remains.",
    ),
    _message(
        Topic.APPLY_FAILED,
        "failed to apply request",
        'failed to apply request "{request}" with response "{response}" took ({took}) to execute, err is {error}',
        means="An entry was refused when applied. `lease not found` is usually harmless; `no space` is the quota.",
    ),
    _message(
        Topic.APPLY_FAILED,
        "failed to revoke lease",
        'failed to revoke {lease-id} ("{error}")',
        means="A symptom of a stall, a leader change or an alarm, not a cause.",
    ),
    _message(
        Topic.NONE,
        "failed to send watch response to gRPC stream{}",
        "failed to receive watch request from gRPC stream{}",
        means="One client's stream broke. It doesn't prove that events were lost.",
        sample="failed to send watch response to gRPC stream",
    ),
    _message(
        Topic.CRASH,
        "failed to commit tx",
        "failed to save Raft hard state and entries",
        "cannot commit tx ({error})",
        "failed to save state and entries error: {error}",
        means="A write to disk failed and etcd exited. `no space left on device` is the disk, not the quota.",
    ),
    _message(
        Topic.CRASH,
        "failed to recover v3 backend from snapshot",
        "failed to open database",
        "failed to read WAL, cannot be repaired",
        "range failed to find revision pair",
        "recovering backend from snapshot error: {error}",
        "tocommit({}) is out of range{}",
        means="The member's data files are damaged, missing or older than what it once acknowledged.",
    ),
    _message(
        Topic.CRASH,
        "discovery failed",
        means="etcd's catch-all for a failed start, even with no discovery in use. The cause is in `error`.",
    ),
)
