"""Other programs' logs, cut down to the lines that may bear on etcd."""

import re
import shlex
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from etcdtui.sources.disk import Disk
from etcdtui.sources.events import End, LogFile, Notice, Origin, Source, Text, Trouble
from etcdtui.sources.journal import JSON_FORMAT, TEXT_FORMAT, refuses_format

WITNESS_PATHS = (
    "/var/log/pods/kube-system_kube-apiserver-*/kube-apiserver",
    "/var/log/pods/openshift-kube-apiserver_kube-apiserver-*/kube-apiserver",
    "/var/lib/rancher/rke2/agent/logs/kubelet.log",
    "/var/log/kern.log",
)
_JOURNALS = {"kubelet": "--unit=kubelet", "kernel": "_TRANSPORT=kernel"}
_JOURNAL_LINES = 200_000  # the latest: a kubelet's journal can hold gigabytes
_MAX_LINE_BYTES = 1 << 16
_PROGRAMS = (b"etcd", b"k3s", b"rke2-server", b"k0scontroller")
_NAMES = (*_PROGRAMS, b":2379", b"]: Stopping ", b"data store")
# Enough to drop the routine lines. parsing/witnesses.py says what those that are left mean.
_TELLING = re.compile(
    rb"etcdserver: |SyncLoop|Killing|robe|andbox|\.service|Killed proc|blocked for|tls: "
    rb"|Stopping (?:[Ee]tcd|k[03]s|rke2|Lightweight K|Rancher K)|container=etcd |not a member"
    rb"|service\[etcd\]|Failed to test|level=fatal|Last State of"
)


def _line_starts(text: bytes) -> list[int]:
    """Return where the lines that name etcd start. `find` skips the rest at a gigabyte a second."""
    starts = set()
    for name in _NAMES:
        at = text.find(name)
        while at >= 0:
            starts.add(text.rfind(b"\n", 0, at) + 1)
            at = text.find(name, text.index(b"\n", at))
    return sorted(starts)


def lines_about_etcd(log: LogFile, chunks: Iterator[bytes]) -> Source:
    jumps: list[tuple[int, int]] = []
    kept_log = replace(log, is_witness=True, line_jumps=jumps)
    rest, number = b"", 1
    for chunk in chain(chunks, [b"\n"]):
        whole, newline, rest = (rest + chunk).rpartition(b"\n")
        text, rest = whole + newline, rest[:_MAX_LINE_BYTES]
        kept, counted_to = [], 0
        for start in _line_starts(text):
            line = text[start : text.index(b"\n", start)][:_MAX_LINE_BYTES]
            if _TELLING.search(line):
                number += text.count(b"\n", counted_to, start)
                counted_to = start
                jumps.append((len(jumps) + 1, number))
                kept.append(line + b"\n")
        number += text.count(b"\n", counted_to)
        if kept:
            yield Text(kept_log, b"".join(kept))
    if jumps:
        yield End(kept_log)
    else:
        yield Notice(Trouble.SILENT, log.path, "was read, and reports no trouble of etcd's")


def journal_witnesses(disk: Disk, origin: Origin, since_s: float | None) -> Source:
    """Yield the kubelet's and the kernel's lines about etcd. systemd's come with etcd's unit."""
    since = [f"--since=@{int(since_s)}"] if since_s else []
    for name, match in _JOURNALS.items():
        options = [match, f"--lines={_JOURNAL_LINES}", *since]
        log = LogFile(f"{disk.host}:{name}-journal".removeprefix(":"), origin, time.time())
        for form in (TEXT_FORMAT, JSON_FORMAT):
            journalctl = shlex.join(["journalctl", "--no-pager", "--all", "-o", form, *options])
            # grep runs on the host, so that little is sent.
            run = disk.run(("sh", "-c", f"{journalctl} | grep -F -e etcd -e k3s"))
            yield from (e for e in lines_about_etcd(log, run.output) if not isinstance(e, Notice))
            if not refuses_format(run):
                break
