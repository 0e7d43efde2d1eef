"""Which files in a folder or an archive are etcd's logs."""

import re

# Only a server writes these. The API server's etcd client and the gRPC proxy don't.
_SERVER_RECORD = re.compile(
    rb'caller\\*": ?\\*"(?:etcdserver|rafthttp|mvcc|embed|traceutil|wal|raft|v3rpc|txn|membership)/'
    rb"|\t(?:etcdserver|rafthttp|mvcc|embed|traceutil|wal|v3rpc|txn)/\w+\.go:\d"
    rb"| \| (?:etcdserver|rafthttp|mvcc|embed|wal|raft)[:/]"
    rb'| etcd\[\d+\]: |"SYSLOG_IDENTIFIER" ?: ?"etcd"'
)
_LIKELY = re.compile(r"etcd|k3s|k0s|journal|messages|syslog", re.IGNORECASE)
_SIDECAR = re.compile(r"etcd[-_]?(operator|ctl|metrics|readyz|rev|guard)\b")


def search_bytes(path: str) -> int:
    """How far into a file to look for a record: a shared journal can be slow to show one."""
    tail = "/".join(path.split("/")[-4:])
    return 32 << 20 if _LIKELY.search(tail) and not _SIDECAR.search(tail) else 256 << 10


def has_server_record(data: bytes) -> bool:
    return _SERVER_RECORD.search(data) is not None
