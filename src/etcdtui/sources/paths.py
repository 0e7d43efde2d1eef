"""What a path says: whose log it is, and where it stands in a rotation."""

import re
from pathlib import PurePosixPath

_COMPRESSED = re.compile(r"\.(gz|zst|xz|bz2)$")
_ROTATED = re.compile(
    r"(?:(?<=\.log)|(?<=\.txt)|(?<=messages)|(?<=syslog))[.-]\d[\d_T:.-]*(?:\.tmp)?$"
    r"|-\d{4}-\d\d-\d\dT[\d.-]+(?=\.log$)"  # etcd's own --enable-log-rotation
)
_POD = re.compile(
    r"(?:^|[/:])[a-z0-9-]+_([a-z0-9.-]+)_[0-9a-f-]+/[^/]+/\d+\.log[^/]*$"  # the kubelet's folder
    r"|(?:^|[/:])([a-z0-9.-]+)_[a-z0-9-]+_[a-z0-9-]+-[0-9a-f]{64}\.log$"  # its links
    r"|/pods/([^/]+)/[^/]+/[^/]+/logs/"  # must-gather
    r"|(?:^|/)kube-system/(etcd-[^/]+)/[^/]+$"  # support bundles, cluster-info dumps
    r"|(?:^|/)([^/]+)/service-logs/etcd\.log$"  # Talos
)


def live_path(path: str) -> str:
    """Return the name that a rotated file had while it was written."""
    return _ROTATED.sub("", _COMPRESSED.sub("", path))


def unpacked_path(path: str) -> str:
    """Return the file that this one was compressed from. The kubelet writes a .tmp first."""
    return _COMPRESSED.sub("", path.removesuffix(".tmp"))


def series_of(path: str) -> str:
    """Return a name shared by a log's rotated files, and by a container's 0.log and 1.log."""
    return re.sub(r"(^|/)\d+\.log$", r"\g<1>0.log", live_path(path))


def pod_of(path: str) -> str:
    match = _POD.search(path)
    return match[match.lastindex or 0] if match else ""


def kubelet_start_of(path: str) -> tuple[str, int] | None:
    """Return a pod's folder, and which start of its container this file is of, from 1."""
    found = re.search(r"(.*_[0-9a-f-]+/[^/]+)/(\d{1,6})\.log[^/]*$", path)
    return (found[1], int(found[2]) + 1) if found else None


def stem_of(path: str) -> str:
    name = PurePosixPath(live_path(path)).name
    return re.sub(r"\.(log|txt|jsonl?|ndjson|out)$", "", name) or name


def oldest_first(path: str) -> tuple[list[str], int, int, str]:
    """Return a sort key: 2.log before 10.log, and a.log.2, a.log.1, a.log in that order."""
    live = live_path(path)
    number = re.search(r"\.(\d{1,4})$", _COMPRESSED.sub("", path))
    natural = [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", live)]
    return natural, path == live, -int(number[1]) if number else 0, path
