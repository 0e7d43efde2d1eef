"""Looking at a member's host: its manifest, its data folder and its public certificates."""

import os
import re
import time
from datetime import UTC, datetime

from etcdtui.sources.disk import Disk
from etcdtui.sources.status.member import DEFAULT_QUOTA_BYTES, From, Host, MemberStatus

MANIFESTS = "/etc/kubernetes/manifests"
MANIFEST = f"{MANIFESTS}/etcd.yaml"
# Our steps stop a static pod by moving its manifest here, with `.off` after its name.
SET_ASIDE = "/etc/kubernetes"
MANIFEST_SET_ASIDE = f"{SET_ASIDE}/etcd.yaml.off"
# They copy its logs to a folder that begins so, since the kubelet deletes them with the pod.
SAVED = "/var/lib/etcd-saved-"

_MAX_MANIFEST_BYTES = 1 << 16
# Only these are kept: another flag could hold a secret.
_FLAGS = re.compile(
    r"^ *- --(name|data-dir|wal-dir|initial-cluster|force-new-cluster|quota-backend-bytes"
    r"|(?:peer-)?cert-file|[a-z-]+-urls)(?:=(\S*))?$",
    re.M,
)
_IMAGE_VERSION = re.compile(r"^[ -]*image: \S*etcd:v?(\d+\.\d+\.\d+)", re.M)
_PLATFORM_FOLDERS = (
    *("/var/lib/rancher/k3s/server", "/var/lib/rancher/rke2/server", "/var/lib/k0s/etcd"),
    "/etc/kubernetes/static-pod-resources",
)
_CERTIFICATES = (
    *("/etc/kubernetes/pki/etcd/*.crt", "/etc/kubernetes/pki/apiserver-etcd-client.crt"),
    *("/var/lib/rancher/*/server/tls/etcd/*.crt", "/var/lib/k0s/pki/etcd/*.crt"),
    "/var/lib/k0s/pki/apiserver-etcd-client.crt",
)
# A log names the file, so its name must leave no doubt that it is public.
_PUBLIC_CERTIFICATE = re.compile(r"/(?:[\w.@-]+/)*(?![\w.@-]*key)[\w.@-]+\.(?:crt|pem|cer)", re.I)
_MAX_CERTIFICATES = 12


def _output(disk: Disk, *command: str) -> str:
    return b"".join(disk.run(command).output).decode(errors="replace")


def time_us_on(disk: Disk) -> int:
    """Return the host's own time, since that is the clock that its log is written by."""
    seconds = _output(disk, "date", "+%s.%N") if disk.host else ""
    found = re.match(r"\d{1,11}(?:\.\d+)?", seconds)
    return int(float(found[0] if found else time.time()) * 1e6)


def _paths(disk: Disk, pattern: str) -> list[str]:
    return sorted(entry.path for entry in disk.list(pattern, deep=False).files)


class Manifest:
    """Reads kubeadm's manifest for etcd, from where it belongs or where our step put it."""

    def __init__(self, disk: Disk) -> None:
        self.path = text = ""
        for path in (MANIFEST, MANIFEST_SET_ASIDE):
            if _paths(disk, path):
                self.path = path
                text = _output(disk, "head", "-c", str(_MAX_MANIFEST_BYTES), path)
                break
        self.flags = {name: value or "true" for name, value in _FLAGS.findall(text)}
        self.version = next(iter(_IMAGE_VERSION.findall(text)), "")

    @property
    def quota_bytes(self) -> int | None:
        given = self.flags.get("quota-backend-bytes", "0")
        is_number = self.flags and re.fullmatch(r"[0-9]{1,18}", given)
        return (int(given) or DEFAULT_QUOTA_BYTES) if is_number else None

    @property
    def is_set_aside(self) -> bool:
        return self.path == MANIFEST_SET_ASIDE


def saved_logs_folder(disk: Disk) -> str:
    """Return the pattern of the pod's logs that our steps saved last, or ""."""
    logs = _paths(disk, f"{SAVED}*/kube-system_etcd-*/etcd/*.log")
    return f"{logs[-1].partition('/kube-system_')[0]}/kube-system_etcd-*/etcd" if logs else ""


def _has_data(disk: Disk, folder: str) -> bool | None:
    listing = disk.list(f"{folder}/member/snap/db", deep=False)
    return None if listing.denied else bool(listing.files)


def _free_bytes(disk: Disk, folder: str) -> int | None:
    found = re.search(r"\s(\d{1,15})\s+\d+%", _output(disk, "df", "-Pk", folder))
    return int(found[1]) * 1024 if found else None


def _certificates_end_us(disk: Disk, named: list[str]) -> dict[str, int]:
    paths = [path for pattern in _CERTIFICATES for path in _paths(disk, pattern)]
    public = [path for path in dict.fromkeys(named + paths) if _PUBLIC_CERTIFICATE.fullmatch(path)]
    ends_us = {}
    for path in public[:_MAX_CERTIFICATES]:
        said = _output(disk, "openssl", "x509", "-noout", "-enddate", "-in", path)
        try:
            end = datetime.strptime(said.strip(), "notAfter=%b %d %H:%M:%S %Y GMT")
        except ValueError:  # no openssl, or no right to read the file
            continue
        ends_us[path] = min(max(0, int(end.replace(tzinfo=UTC).timestamp())), 2**37) * 1_000_000
    return ends_us


def host_status(
    disk: Disk, manifest: Manifest, logged: dict[str, str], log_path: str
) -> MemberStatus:
    """Return what the host shows now. `logged` are the settings in the log at `log_path`."""
    flags = logged | manifest.flags
    folder = flags.get("data-dir", "")
    is_folder_known = re.fullmatch(r"/[\w./@ -]+", folder) is not None
    # A file that holds the key as well is not opened.
    keys = {flags.get("key-file"), flags.get("peer-key-file")}
    named = [flags[name] for name in ("cert-file", "peer-cert-file") if name in flags]
    stopped = (os.path.basename(path) for path in _paths(disk, f"{SET_ASIDE}/kube-*.yaml.off"))
    host = Host(
        folders=tuple(_output(disk, "ls", "-d", *_PLATFORM_FOLDERS).split())
        + ((MANIFEST,) if manifest.path else ()),
        flags=manifest.flags,
        is_set_aside=manifest.is_set_aside,
        pods_set_aside=tuple(name.removesuffix(".yaml.off") for name in stopped),
        has_data=_has_data(disk, folder) if is_folder_known else None,
        lacks_ctr=bool(manifest.path)
        and _output(disk, "sh", "-c", "command -v ctr || command -v podman").endswith("podman\n"),
        free_bytes=_free_bytes(disk, folder) if is_folder_known else None,
        certificates_end_us=_certificates_end_us(disk, [p for p in named if p not in keys]),
    )
    return MemberStatus(
        From.HOST,
        time_us_on(disk),
        name=manifest.flags.get("name", ""),
        peer_url=manifest.flags.get("initial-advertise-peer-urls", "").partition(",")[0],
        log_path=log_path,
        version=manifest.version,
        quota_bytes=manifest.quota_bytes,
        is_running=False if manifest.is_set_aside else None,
        host=host,
    )
