"""A host's files and journal, the same whether the host is this one or another."""

import errno
import glob
import os
import resource
import stat
import subprocess
import threading
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Protocol

READ_BYTES = 2 << 20
NOT_INSTALLED = 127  # a shell's exit status
_CANNOT_RUN = 126
_MAX_OPEN_FILES = 64
_ERROR_LINES = 20

Inode = tuple[int, int]  # device and inode: what a file keeps when it is renamed


@dataclass(frozen=True)
class FileInfo:
    path: str
    inode: Inode
    size: int
    modified_s: float


@dataclass
class FoundFiles:
    files: list[FileInfo]
    denied: list[str]


@dataclass
class Run:
    """Holds a command's output. `errors` and `status` are set once `output` is exhausted."""

    output: Iterator[bytes]
    errors: str = ""
    status: int = 0


class Gone(OSError):
    """A file that was listed is no longer to be found."""

    def __init__(self) -> None:
        super().__init__(errno.ESTALE, "was rotated or deleted while it was read; try again")


class Disk(Protocol):
    host: str
    poll_s: float

    def list(self, pattern: str, deep: bool = True) -> FoundFiles:
        """List the files that match a path or a glob and, if `deep`, those in matching folders."""

    def read(self, entry: FileInfo, offset: int, size: int) -> bytes:
        """Read the file with this inode, under whatever name it has now, or raise `Gone`."""

    def release(self, entry: FileInfo) -> None: ...

    def run(self, command: tuple[str, ...]) -> Run: ...

    def reconnect(self) -> None:
        """Wait, then try once. A `ConnectionError` is worth another try, and a `UserError` not."""


def contents(disk: Disk, entry: FileInfo, offset: int = 0) -> Iterator[bytes]:
    size = READ_BYTES // 2  # a small first read: the file may be passed over
    while chunk := disk.read(entry, offset, size):
        yield chunk
        offset += len(chunk)
        if len(chunk) < size:
            return
        size = READ_BYTES * (4 if disk.host else 1)


def _matches(pattern: str) -> list[str]:
    """Return the paths that match a glob. Only * and ? are special, as over ssh."""
    return [pattern] if os.path.lexists(pattern) else glob.glob(pattern.replace("[", "[[]"))


class LocalDisk:
    host = ""
    poll_s = 0.2

    def __init__(self) -> None:
        # An open file can still be read when it is deleted, so the latest written stay open.
        self._open: dict[Inode, int] = {}
        self._written_s: dict[Inode, float] = {}
        allowed = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        self._max_open = min(_MAX_OPEN_FILES, allowed // 4) if allowed > 0 else _MAX_OPEN_FILES

    def list(self, pattern: str, deep: bool = True) -> FoundFiles:
        listing = FoundFiles([], [])
        paths, outer = _matches(pattern), pattern
        while not paths and outer != ".":  # what is below a closed folder seems not to exist
            outer = os.path.dirname(outer) or "."
            if folders := _matches(outer):
                listing.denied += [f for f in folders if not os.access(f, os.R_OK | os.X_OK)]
                break
        for path in paths:
            self._add(listing, path)
            if deep and os.path.isdir(path):
                walk = os.walk(path, onerror=lambda error: listing.denied.append(error.filename))
                for folder, _, names in walk:
                    for name in names:
                        self._add(listing, os.path.join(folder, name))
        return listing

    @staticmethod
    def _add(listing: FoundFiles, path: str) -> None:
        try:
            info = os.stat(path)
        except PermissionError:
            listing.denied.append(path)
        except OSError:  # a dangling link, or rotated away just now
            return
        else:
            if stat.S_ISREG(info.st_mode):
                inode = (info.st_dev, info.st_ino)
                listing.files.append(FileInfo(path, inode, info.st_size, info.st_mtime))

    def read(self, entry: FileInfo, offset: int, size: int) -> bytes:
        if entry.inode not in self._open:
            descriptor = self._open_by_inode(entry)
            if len(self._open) >= self._max_open:
                self._close(self._least_needed())
            self._open[entry.inode] = descriptor
        self._written_s[entry.inode] = entry.modified_s
        return os.pread(self._open[entry.inode], size, offset)

    def _least_needed(self) -> Inode:
        oldest_first = sorted(self._open, key=self._written_s.__getitem__)
        can_reopen = (inode for inode in oldest_first if _has_name(self._open[inode]))
        return next(can_reopen, oldest_first[0])

    def _open_by_inode(self, entry: FileInfo) -> int:
        for path in self._names(entry):
            try:
                descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # it may be a pipe by now
            except (FileNotFoundError, NotADirectoryError):
                continue
            info = os.fstat(descriptor)
            # Some network file systems don't keep a file's inode number.
            is_unchanged = (info.st_size, info.st_mtime) == (entry.size, entry.modified_s)
            if (info.st_dev, info.st_ino) == entry.inode or is_unchanged:
                return descriptor
            os.close(descriptor)
        raise Gone

    def _names(self, entry: FileInfo) -> Iterator[str]:
        yield entry.path
        beside = self.list(os.path.join(os.path.dirname(entry.path), "*"), deep=False)
        yield from (found.path for found in beside.files if found.inode == entry.inode)

    def release(self, entry: FileInfo) -> None:
        if entry.inode in self._open:
            self._close(entry.inode)

    def _close(self, inode: Inode) -> None:
        os.close(self._open.pop(inode))
        del self._written_s[inode]

    def run(self, command: tuple[str, ...]) -> Run:
        def output() -> Iterator[bytes]:
            pipe = subprocess.PIPE
            try:
                process = subprocess.Popen(
                    command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe
                )
            except FileNotFoundError:
                run.status = NOT_INSTALLED
                return
            except OSError as error:
                run.status, run.errors = _CANNOT_RUN, f"can't be started: {error.strerror}"
                return
            with process:
                assert process.stdout and process.stderr
                said: deque[bytes] = deque(maxlen=_ERROR_LINES)
                # Unread complaints would fill their pipe, and stop the command.
                listener = threading.Thread(target=said.extend, args=(process.stderr,), daemon=True)
                listener.start()
                try:
                    yield from iter(partial(process.stdout.read, READ_BYTES), b"")
                finally:
                    process.stdout.close()
                    listener.join()
            run.status, run.errors = process.returncode, b"".join(said).decode(errors="replace")

        run = Run(output())
        return run

    def reconnect(self) -> None:
        """Just wait: only a network file system loses its connection, and it recovers alone."""
        time.sleep(self.poll_s)


def _has_name(descriptor: int) -> bool:
    try:
        return os.fstat(descriptor).st_nlink > 0
    except OSError:
        return False
