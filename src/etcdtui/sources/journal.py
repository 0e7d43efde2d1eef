"""The systemd journal of the units that run etcd, resumed by cursor when following."""

import re
import time

from etcdtui.sources.disk import Disk
from etcdtui.sources.events import End, LogFile, Origin, Source, Text

UNITS = ("etcd", "etcd-member", "k3s", "k0scontroller")
_POLL_S = 1.0  # each poll starts a journalctl
_OWN_LINE = re.compile(rb"^-- (?:cursor: (.*)|No entries --|(?:Logs|Journal|Boot) .*)\n", re.M)


class Journal:
    def __init__(self, disk: Disk, origin: Origin, since_s: float | None) -> None:
        self._disk, self._since_s = disk, since_s
        self._log = LogFile(f"{disk.host}:journal" if disk.host else "journal", origin, time.time())
        self._cursor = ""
        self._polled = 0.0
        self.found = self.denied = False

    def read(self, follow: bool) -> Source:
        yield from self._entries(*([f"--since=@{int(self._since_s)}"] if self._since_s else []))
        if self._since_s and not self.found:  # a quiet etcd is not a missing one
            yield from self._entries("--lines=100")
        if self.found and not follow:
            yield End(self._log)

    def poll(self) -> Source:
        if self._cursor and time.monotonic() - self._polled >= _POLL_S:
            yield from self._entries(f"--after-cursor={self._cursor}")

    def _entries(self, *options: str) -> Source:
        command = ("journalctl", "--no-pager", "--all", "--show-cursor", "-o", "short-iso-precise")
        run = self._disk.run((*command, *(f"--unit={unit}" for unit in UNITS), *options))
        rest = b""
        for chunk in run.output:
            lines, newline, rest = (rest + chunk).rpartition(b"\n")
            if entries := _OWN_LINE.sub(self._note_cursor, lines + newline):
                self.found = True
                yield Text(self._log, entries)
        self.denied = bool(re.search("not seeing messages|permission", run.errors))
        self._polled = time.monotonic()

    def _note_cursor(self, line: re.Match[bytes]) -> bytes:
        self._cursor = line[1].decode() if line[1] else self._cursor
        return b""
