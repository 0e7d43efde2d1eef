"""How much memory we may take: the kernel's answer to too much is to kill something."""

import contextlib
import ctypes
from pathlib import Path

ROW_BYTES = 128  # the columns, a view, and a share of the slow requests
_PROGRAM_BYTES = 80 << 20
_WORKER_BYTES = 40 << 20


def block_bytes(pages: tuple[bytes, ...], row_count: int) -> int:
    return sum(map(len, pages)) + row_count * ROW_BYTES


def cgroup_free_bytes(root: Path, membership: Path) -> list[int]:
    """Return the bytes left under each memory limit that applies to us, in cgroup v2 or v1."""
    free = []
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controller, path = line.split(":", 2)
        limit, used = ("limit_in_bytes", "usage_in_bytes") if controller else ("max", "current")
        own = root / controller / path.lstrip("/")
        for folder in (own, *own.parents):
            try:
                left = int((folder / f"memory.{limit}").read_text())
                left -= int((folder / f"memory.{used}").read_text())
                stats = (folder / "memory.stat").read_text().split()
                # In v1, only the total counts the cache of the groups below.
                cache = "total_inactive_file" if controller else "inactive_file"
                free.append(left + int(stats[stats.index(cache) + 1]))
            except (OSError, ValueError):  # no limit here
                continue
    return free


def release_free_memory() -> None:
    """Give freed memory back to the system: glibc keeps tens of megabytes after a full pass."""
    with contextlib.suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)


def default_limit_bytes() -> int:
    import psutil

    limits = cgroup_free_bytes(Path("/sys/fs/cgroup"), Path("/proc/self/cgroup"))
    return min([psutil.virtual_memory().available, *limits]) // 2


def affordable_jobs(limit_bytes: int, jobs: int) -> int:
    return max(0, min(jobs, (limit_bytes // 2 - _PROGRAM_BYTES) // _WORKER_BYTES))


def longest_line_bytes(limit_bytes: int) -> int:
    """Return the limit on a line. Parsing or showing one takes about ten times its length."""
    return max(2 << 20, min(16 << 20, limit_bytes // 48))


def most_held_bytes(limit_bytes: int) -> int:
    """Return the limit on an export that is parsed whole, which takes eight times its size."""
    return max(4 << 20, min(512 << 20, limit_bytes // 16))


def room_for_logs_bytes(limit_bytes: int, jobs: int) -> int:
    return max(limit_bytes - _PROGRAM_BYTES - jobs * _WORKER_BYTES, limit_bytes // 4)
