"""Messages about connections: to peers, and TLS handshakes."""

from etcdtui.parsing.catalogue.entry import PEER, message
from etcdtui.parsing.catalogue.topics import Topic

MESSAGES = (
    message(
        Topic.LINK_DOWN,
        "peer became inactive (message send to peer failed)",
        "lost TCP streaming connection with remote peer",
        "peer {peer-id} became inactive{}",
        "lost the TCP streaming connection with peer {remote-peer-id} ({stream})",
        "failed to read {remote-peer-id} on {stream} ({error})",
        "failed to dial {remote-peer-id} on {stream} ({error})",
        "failed to write {remote-peer-id} on {stream} ({error})",
        means="The link to a peer broke; one outage writes several of these. `EOF` is a clean stop, `unexpected EOF` a kill, a timeout the network or a dead host.",
        sample=f"failed to read {PEER} on stream Message (unexpected EOF)",
        about=("remote-peer-id", "peer-id"),
    ),
    message(
        Topic.LINK_UP,
        "peer became active",
        "established TCP streaming connection with remote peer",
        "peer {peer-id} became active",
        "established a TCP streaming connection with peer {remote-peer-id} ({stream})",
        means="The link to a peer is up. It is written at every start too.",
        about=("remote-peer-id", "peer-id"),
        is_routine=True,
    ),
    message(
        Topic.PROBE_FAILED,
        "prober detected unhealthy status",
        "health check for peer {remote-peer-id} could not connect: {error}",
        "health check for peer {remote-peer-id} could not connect{}",
        means="A peer didn't answer a probe. It repeats every 5 s and can lag by 20 s, so read its error, not its count or time. `rtt` is an old value.",
    ),
    message(
        Topic.UNREACHABLE,
        "failed to reach the peer URL",
        "failed to get version",
        "failed to reach the peerURL({address}) of member {remote-member-id} ({error})",
        "cannot get the version of member {remote-member-id} ({error})",
        means="Polling a peer's version failed. `connection refused` means that its host is up and etcd is not.",
        about=("remote-member-id",),
    ),
    message(
        Topic.CLOCK_DRIFT,
        "prober found high clock drift",
        "the clock difference against peer {remote-peer-id} is too high [{clock-drift} > {}",
        means="This member's clock is over a second ahead of the peer's. A delayed reply inflates the figure, and it repeats while the peer is down.",
        sample=f"the clock difference against peer {PEER} is too high [1m7.2s > 1s]",
        numbers={"drift_ms": "clock-drift", "round_trip_ms": "rtt"},
    ),
    message(
        Topic.BUFFER_FULL,
        "dropped {} to {remote-peer-id} since {}buffer is full{}",
        "dropped {} from {remote-peer-id} since {}buffer is full{}",
        "dropped {}buffer is full{}",
        means="Sending: the peer is slow, down or just back. Receiving: this member is slow. Raft retries, and no committed data is lost.",
        sample="dropped internal Raft message since sending buffer is full (overloaded network)",
    ),
    message(
        Topic.NONE,
        "failed to find remote peer in cluster",
        "failed to find member {} in cluster {}",
        means="Normal while this member stops. If it lasts, the members' lists of each other differ.",
    ),
    message(
        Topic.REJECTED_PEER,
        "rejected connection on peer endpoint",
        means="A peer's TLS handshake failed. `x509`: we refused its certificate. `remote error`: it refused ours. `EOF` is only a peer stopping.",
    ),
    message(
        Topic.REJECTED_CLIENT,
        "rejected connection on client endpoint",
        means="A client's TLS handshake failed. `x509`: we refused its certificate. `remote error`: it refused ours. `EOF` is only a port probe.",
    ),
    message(
        Topic.REJECTED,
        "rejected connection",
        'rejected connection from "{remote-addr}" (error "{error}", ServerName {}',
        'rejected connection from "{remote-addr}" ({error})',
        'rejected connection from "{remote-addr}" (error "{error}',  # cut at a terminal's edge
        means="A TLS handshake failed. `x509`: we refused their certificate. `remote error`: they refused ours. `EOF` is only a port probe.",
    ),
    message(
        Topic.WRONG_CLUSTER,
        "request cluster ID mismatch",
        "request sent was ignored by remote peer due to cluster ID mismatch",
        "request sent was ignored due to cluster ID mismatch",
        "request cluster ID mismatch (got {remote-peer-cluster-id} want {local-member-cluster-id})",
        "request sent was ignored (cluster ID mismatch: {}[{remote-peer-id}]={remote-peer-cluster-id}, local={local-member-cluster-id})",
        means="Members of two different clusters are talking. It doesn't say which side is wrong.",
        about=("remote-peer-id", "remote-peer-server-name"),
    ),
)
