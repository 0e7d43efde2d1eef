"""What we know about etcd's settings: their names across versions, units, and what they affect."""

import re

from etcdtui import units
from etcdtui.parsing.gotime import parse_duration_ms

Value = str | int | bool | tuple[str, ...]

UNSET = "(default)"

# Flags, older fields and feature gates, under the name that the startup record gives them.
_ALIASES = {
    "quota-size-bytes": "quota-backend-bytes",
    "corrupt-check-time": "corrupt-check-time-interval",
    "compact-hash-check-time": "compact-check-time-interval",
    "compact-hash-check-enabled": "compact-check-time-enabled",
    "downgrade-check-time": "downgrade-check-interval",
    "discovery": "discovery-url",
    "InitialCorruptCheck": "initial-corrupt-check",
    "CompactHashCheck": "compact-check-time-enabled",
    "StopGRPCServiceOnDefrag": "stop-grpc-service-on-defrag",
    "LeaseCheckpoint": "enable-lease-checkpoint",
    "LeaseCheckpointPersist": "enable-lease-checkpoint-persist",
    "TxnModeWriteWithSharedBuffer": "txn-mode-write-with-shared-buffer",
}
# Only a flag shows these, so that spelling out the default is no difference.
SHOWN_ONLY_BY_A_FLAG = (
    *("max-txn-ops", "compaction-batch-limit", "watch-progress-notify-interval", "log-level"),
    *("warning-apply-duration", "warning-unary-request-duration", "strict-reconfig-check"),
    *("txn-mode-write-with-shared-buffer", "unsafe-no-fsync", "enable-pprof", "auto-tls"),
    *("peer-auto-tls", "client-cert-auth", "peer-client-cert-auth", "stop-grpc-service-on-defrag"),
    *("enable-lease-checkpoint", "enable-lease-checkpoint-persist"),
)
# These say how a member came to join, and change by themselves at a restart.
BOOTSTRAP = ("member-initialized", "initial-cluster", "initial-cluster-state")
_NAMES_THE_NODE = re.compile(
    r"name|.*-urls|.*-(dir|file)|wal-dir-dedicated|local-address|log-outputs"
)

_LEADERSHIP = "should match: uneven timing unsettles leadership"
_DEPENDS = "should match: a request's fate depends on the member it reaches"
_ON_LEADER = "should match: it acts on the leader, so elections change it"
_WARNINGS = "should match: warning counts can't be compared"
SHOULD_MATCH = {
    "heartbeat-interval": _LEADERSHIP,
    "election-timeout": _LEADERSHIP,
    "quota-backend-bytes": "should match: the smallest quota stops the whole cluster",
    "max-request-bytes": _DEPENDS,
    "max-txn-ops": _DEPENDS,
    "client-cert-auth": _DEPENDS,
    "peer-client-cert-auth": "should match: peers are checked unevenly",
    "tls-min-version": _DEPENDS,
    "tls-max-version": _DEPENDS,
    "cipher-suites": _DEPENDS,
    "auth-token": _DEPENDS,
    "auto-compaction-mode": _ON_LEADER,
    "auto-compaction-retention": _ON_LEADER,
    "corrupt-check-time-interval": _ON_LEADER,
    "compact-check-time-enabled": _ON_LEADER,
    "initial-corrupt-check": "should match: only some members check their data at start",
    "pre-vote": "should match: a member without it can depose a healthy leader",
    "etcd-version": "should match, outside an upgrade",
    "snapshot-count": "should match: members snapshot and use memory unevenly",
    "warning-apply-duration": _WARNINGS,
    "warning-unary-request-duration": _WARNINGS,
    "initial-cluster": "must match at bootstrap: it determines the cluster id",
    "initial-cluster-token": "must match at bootstrap: it determines the cluster id",
}


def names_the_node(name: str) -> bool:
    return name in BOOTSTRAP or bool(_NAMES_THE_NODE.fullmatch(name))


def canonical(name: str) -> str:
    name = name.removeprefix("experimental-")
    return _ALIASES.get(name, name)


def comparable(name: str, value: object) -> Value:
    """Return a value in one spelling: 1000, "1000ms" and "1s" are the same election timeout."""
    if isinstance(value, list):
        return tuple(sorted(map(str, value)))
    text = str(value)
    if name.endswith("-urls") or name in ("initial-cluster", "cipher-suites", "cors"):
        return tuple(sorted(filter(None, text.split(","))))
    if name in ("name", "git-sha") or name.endswith("token"):
        return text
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if re.fullmatch(r"-?\d{1,19}", text):
        if name not in ("heartbeat-interval", "election-timeout"):
            return 2**31 if (name, text) == ("quota-backend-bytes", "0") else int(text)
        text += "ms"
    if re.fullmatch(r"[\d.hmsµun]+", text) and (ms := parse_duration_ms(text)):
        units = (("h", 3.6e6), ("m", 6e4), ("s", 1e3), ("ms", 1))
        return next((f"{ms // per:.0f}{unit}" for unit, per in units if ms % per == 0), text)
    return text


def setting_text(name: str, value: Value | None) -> str:
    if value is None:
        return "not logged"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) and name.endswith("-bytes") and value and value % 2**18 == 0:
        return units.size(value)
    return (",".join(value) if isinstance(value, tuple) else str(value)) or '""'
