"""What the kubelet, systemd, the kernel, the API server and whatever starts etcd say about etcd, as data."""

import re
from dataclasses import dataclass
from datetime import tzinfo

from etcdtui.parsing.catalogue import Topic
from etcdtui.parsing.gotime import NO_STAMP, Stamp, parse_stamp, syslog_stamp


@dataclass(frozen=True)
class Witness:
    topic: Topic
    program: str
    pattern: str
    sample: str  # it names no one, so it also stands in for a line that is redacted


# Not etcd-guard or etcd-operator, which stand beside it on OpenShift.
_POD = r'[/" ]etcd-(?!guard|operator|quorum|backup)'
_UNIT = r"(?:etcd|etcd-member|k3s|rke2-server|k0scontroller)\.service: "
# systemd names a unit by its description, and only lately by its name too.
_DESCRIPTIONS = r"Lightweight Kubernetes|Rancher Kubernetes Engine v2 \(server|k0s - Zero Friction"
_ETCD_ERRORS = (
    "request timed out|no leader|leader changed|too many requests|mvcc: database space|corrupt"
)

WITNESSES = (
    Witness(
        Topic.MANIFEST_CHANGED,
        "the kubelet",
        rf'SyncLoop \(?(?:REMOVE|UPDATE)(?:" source=|, )"file".*{_POD}',  # "api" is only the mirror pod
        '"SyncLoop REMOVE" source="file" pods=["kube-system/etcd-…"]',
    ),
    Witness(  # a failed readiness probe is routine, and kills nothing
        Topic.PROBE_KILL,
        "the kubelet",
        r'Container "?etcd"? (?:.{0,200} )?failed (?:liveness|startup) probe'
        r'|"Probe failed" probeType="Liveness".*containerName="etcd"',
        '"Probe failed" probeType="Liveness" pod="kube-system/etcd-…" containerName="etcd"',
    ),
    Witness(
        Topic.SANDBOX_CHANGED,
        "the kubelet",
        rf"(?:Pod sandbox changed|No ready sandbox for pod).*{_POD}",
        '"No ready sandbox for pod can be found. Need to start a new one" pod="kube-system/etcd-…"',
    ),
    Witness(
        Topic.CONTAINER_KILLED,
        "the kubelet",
        r'Killing container with a grace period.*containerName="etcd"',
        '"Killing container with a grace period" pod="kube-system/etcd-…" containerName="etcd"',
    ),
    Witness(  # at its default verbosity, the kubelet writes none of those above
        Topic.CRASH_LOOP,
        "the kubelet",
        r"CrashLoopBackOff.{0,80} failed container=etcd ",
        '"Error syncing pod, skipping" err="CrashLoopBackOff: back-off restarting failed container=etcd …"',
    ),
    Witness(
        Topic.NOT_A_MEMBER,
        "k3s",
        r"this server is (?:a )?not a member of the etcd cluster",
        "this server is not a member of the etcd cluster",
    ),
    Witness(
        Topic.UNIT_TIMED_OUT,
        "systemd",
        rf"{_UNIT}(?:[Ss]tart operation timed out|Watchdog timeout)",
        "etcd.service: start operation timed out. Terminating.",
    ),
    Witness(
        Topic.OOM_KILL,
        "the kernel",
        rf"Killed process \d+ \((?:etcd|k3s|k3s-server)\)|{_UNIT}.*killed by the OOM killer"
        r"|^Last State of etcd: Terminated, OOMKilled",
        "Out of memory: Killed process 0 (etcd)",
    ),
    Witness(
        Topic.UNIT_EXITED,
        "systemd",
        rf"{_UNIT}[Mm]ain process exited",
        "etcd.service: Main process exited",
    ),
    Witness(  # parsing/fragments/ makes this line of what `kubectl describe pod` prints
        Topic.LAST_STATE,
        "Kubernetes",
        r"^Last State of etcd: ",
        "Last State of etcd: Terminated",
    ),
    Witness(
        Topic.UNIT_STOPPING,
        "systemd",
        rf"^Stopping (?:[Ee]tcd|k3s|rke2-server|k0scontroller|{_DESCRIPTIONS})\b",
        "Stopping etcd",
    ),
    Witness(
        Topic.TASK_BLOCKED,
        "the kernel",
        r"task etcd:\d+ blocked for more than",
        "INFO: task etcd:0 blocked for more than … seconds.",
    ),
    Witness(
        Topic.STARTER_FAILED,
        "the program that runs etcd",
        r"service\[etcd\]\(\w+\): (?:Health check failed|Failed to run|Error running)"  # Talos
        r"|^etcd [\d:.]+ (?:WARN|ERROR) +==> (?!You set)|==> Cluster not healthy"  # Bitnami's script
        r"|Failed to test (?:data store|etcd) connection|level=fatal msg=.*etcd",  # k3s and RKE2
        "service[etcd](Running): Health check failed, or the like from k3s or Bitnami's script",
    ),
    Witness(
        Topic.API_ERROR,
        "the API server",
        rf"etcdserver: (?:{_ETCD_ERRORS})",
        "etcdserver: request timed out, or another of its errors",
    ),
    Witness(  # without the TLS error, a healthy API server writes dozens of these as it starts
        Topic.API_REFUSED,
        "the API server",
        r"createTransport failed to connect to .{0,80}:2379.*(?:remote error: tls: |x509: )",
        'grpc: addrConn.createTransport failed to connect to {Addr: "…:2379"}. Err: remote error: tls: …',
    ),
)

_COMPILED = [(witness.topic, re.compile(witness.pattern)) for witness in WITNESSES]
_MAY_TELL = re.compile(r"etcd|k3s[.)-]|rke2-server|k0scontroller|:2379|^Stopping |data store|==> ")
_KLOG = re.compile(r"[IWEF](\d\d)(\d\d) (\d\d:\d\d:\d\d\.\d+) +\d+ \S+\] ")
_TALOS_KERNEL = re.compile(r"\w+: +\w+: \[(\d{4}-[\w:.-]+Z)\]: ")
_DMESG_TIME = re.compile(r"\[\w{3} (\w{3}) +(\d\d?) ([\d:]{8}) \d{4}\] ")
_UPTIME = re.compile(r"\[ *\d+\.\d+\] ")
_OWN_GRPC = re.compile(r"\s*[\d/]{10} [\d:]{8} WARNING: ")  # etcd's own gateway, dialling itself
_MINUTES_AND_SECONDS = re.compile(rb":(?<=[T ]\d\d:)([0-5]\d:[0-5]\d(?:\.\d+)?)")
_MAX_CHARS = 2000


def witness_topic(text: str) -> Topic:
    if not _MAY_TELL.search(text := text[:_MAX_CHARS]) or _OWN_GRPC.match(text):
        return Topic.NONE
    return next((topic for topic, pattern in _COMPILED if pattern.search(text)), Topic.NONE)


def witness_of(topic: int) -> Witness:
    return next(witness for witness in WITNESSES if witness.topic == topic)


def witness_stamp(text: str, zone: tzinfo) -> Stamp:
    """Return the time in klog's or the kernel's heading. Seconds since boot give none."""
    if found := _KLOG.match(text) or _DMESG_TIME.match(text):
        return syslog_stamp(found[1], found[2], found[3], zone)
    found = _TALOS_KERNEL.search(text, 0, 120)
    return parse_stamp(found[1], zone) if found else NO_STAMP


def own_stamp(text: str, zone: tzinfo) -> Stamp:
    """Return the time of a witness's line that stands among etcd's. Other lines get none."""
    return witness_stamp(text, zone) if _KLOG.match(text) and witness_topic(text) else NO_STAMP


def witness_words(text: str) -> str:
    """Return a line without klog's or the kernel's heading."""
    found = _KLOG.match(text) or _DMESG_TIME.match(text) or _UPTIME.match(text)
    return text[found.end() :] if found else text


def without_clocks(line: bytes) -> tuple[bytes, list[bytes]]:
    """Return a line as it would read on the hour, and each time's minutes and seconds in it."""
    pieces = _MINUTES_AND_SECONDS.split(line)
    return b":00:00.0".join(pieces[::2]), pieces[1::2]
