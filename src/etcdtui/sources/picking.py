"""Which files in a folder or an archive are etcd's logs."""

import re

# Only a server writes these. The API server's etcd client and the gRPC proxy don't.
_SERVER_RECORD = re.compile(
    rb'caller[\\"]+ ?: ?[\\"]+'
    rb"(?:etcdserver|rafthttp|mvcc|embed|traceutil|wal|raft|v3rpc|txn|membership)/"
    rb"|\t(?:etcdserver|rafthttp|mvcc|embed|traceutil|wal|v3rpc|txn)/\w+\.go:\d"
    rb"| \| (?:etcdserver|rafthttp|mvcc|embed|wal|raft)[:/]"
    rb'| etcd\[\d+\]: |"SYSLOG_IDENTIFIER" ?: ?"etcd"'
    # A start can fail before it writes any record.
    rb"|  etcd \[flags\]|go\.etcd\.io/(?:bbolt\.|etcd/server/)|coreos/(?:bbolt\.|etcd/etcdserver\.)"
    rb'|caller\\*": ?\\*"etcdmain/etcd\.go| \| etcdmain: (?!gateway|grpc)'
)
_SERVER_METRIC = re.compile(rb"(?m)^(?:# (?:HELP|TYPE) )?etcd_server_\w+[ {]")
_CURLY = ("“".encode(), "”".encode())
_LIKELY = re.compile(r"etcd|k3s|k0s|journal|messages|syslog", re.IGNORECASE)
_WITNESS = re.compile(
    r"kubelet|kern(?:el)?\.log|dmesg|kube-apiserver(?!-operator)|journal|(?<![\w-])messages|syslog|rke2-server"
)
_SIDECAR = re.compile(r"etcd[-_]?(operator|ctl|metrics|readyz|rev|guard)\b")
# `kubectl cluster-info dump` begins with the nodes. `minikube logs` and `tail` head each section.
_DUMP = re.compile(rb'kind"?: ?"?Node(?:List)?\b|==== START logs for container |==> .{1,200} <==')
DUMP_HEAD_BYTES = 16 << 10


def is_dump(head: bytes) -> bool:
    """Return whether a file begins as a dump of many programs' logs, with etcd's anywhere in it."""
    return _DUMP.search(head, 0, DUMP_HEAD_BYTES) is not None


def search_bytes(path: str, head: bytes = b"") -> int:
    """Return how far into a file to look for a record. A shared log can be slow to show one."""
    tail = "/".join(path.split("/")[-4:])
    is_likely = _LIKELY.search(tail) and not _SIDECAR.search(tail)
    return 32 << 20 if is_likely or is_dump(head) else 256 << 10


def may_be_witness(path: str) -> bool:
    return _WITNESS.search("/".join(path.split("/")[-5:])) is not None


def is_scrape(head: bytes) -> bool:
    return _SERVER_METRIC.search(head) is not None


def has_server_record(data: bytes) -> bool:
    return _SERVER_RECORD.search(data.replace(_CURLY[0], b'"').replace(_CURLY[1], b'"')) is not None
