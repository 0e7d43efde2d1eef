"""The systemd journal of the units that run etcd, resumed by cursor when following."""

import re
import time

from etcdtui.sources.disk import NOT_INSTALLED, Disk, Run
from etcdtui.sources.events import End, LogFile, Notice, Origin, Source, Text, Trouble
from etcdtui.sources.following.gaps import AWAY_S, at, clock

UNITS = ("etcd", "etcd-member", "k3s", "k0scontroller")
_POLL_S = 1.0  # each poll starts a journalctl
_LONGEST_POLL_S = 60.0  # while it fails
# Both give the year, the zone and microseconds. The first is much less to send and to parse, and
# needs systemd 234. RHEL 7 has 219, where each form of text lacks one of the three.
TEXT_FORMAT = "short-iso-precise"
JSON_FORMAT = "json"
_COMMAND = (
    *("journalctl", "--no-pager", "--all", "--show-cursor"),
    *(f"--unit={unit}" for unit in UNITS),
)
_DENIED = re.compile("not seeing messages|permission", re.IGNORECASE)
_ROUTINE = re.compile(r"Hint: |\s|No journal files were found")
_DAMAGE = re.compile("corrupt|truncated|ignoring file|bad message", re.IGNORECASE)
_OWN_LINE = re.compile(
    rb"^-- (?:cursor: (.*)|(?:No entries|Reboot) --|(?:Logs|Journal|Boot) .*)\n", re.M
)


def refuses_format(run: Run) -> bool:
    """Return whether journalctl is too old for the output format that it was asked for."""
    return "Unknown output format" in run.errors


class Journal:
    def __init__(self, disk: Disk, origin: Origin, since_s: float | None) -> None:
        self._disk, self._since_s = disk, since_s
        self._log = LogFile(f"{disk.host}:journal" if disk.host else "journal", origin, time.time())
        self._cursor = ""
        self._format = TEXT_FORMAT
        self._options: list[str] = []  # that select what has not been given whole
        # A cursor comes only at the end, so a cut run is repeated and these bytes are skipped.
        self._given_bytes = 0
        self._first_line = b""
        self._polled_s = self._complete_s = 0.0
        self._poll_s = _POLL_S
        self._was_cut = False
        self._told: set[str] = set()
        self.found = self.denied = False
        self.failure = ""  # of the latest journalctl

    def read(self, follow: bool) -> Source:
        self._options = [f"--since=@{int(self._since_s)}"] if self._since_s else []
        yield from self._entries()
        if self._since_s and not self.found and not self.failure:
            self._options = ["--lines=100"]  # a quiet etcd is not a missing one
            yield from self._entries()
        if self.found and not follow:
            yield End(self._log)

    def poll(self) -> Source:
        if not (self._cursor or self._was_cut) or time.monotonic() - self._polled_s < self._poll_s:
            return
        if self._cursor and (self._was_cut or time.time() - self._complete_s > AWAY_S):
            yield from self._check_cursor()
        yield from self._entries()

    def _run(self, *options: str) -> Run:
        return self._disk.run((*_COMMAND, "-o", self._format, *options))

    def _check_cursor(self) -> Source:
        """Yield a notice if the cursor's entry was removed: journalctl would skip on silently."""
        run = self._run(f"--cursor={self._cursor}", "--lines=1")
        cursors = [line[1].decode() for line in _OWN_LINE.finditer(b"".join(run.output)) if line[1]]
        # What precedes the boot id names a file, and changes when the entry is flushed to disk.
        is_kept = self._cursor.split(";b=")[-1] in [each.split(";b=")[-1] for each in cursors]
        if not is_kept and not _failure(run) and self._cursor not in self._told:
            self._told.add(self._cursor)
            since = clock(self._complete_s)
            text = f"the journal no longer reaches back to {since}; lines after that may be missing"
            yield Notice(Trouble.UNREADABLE, self._log.path, at(text))

    def _entries(self) -> Source:
        began_s = time.time()
        self._was_cut = True
        run = self._run(*self._options)
        rest, cursor, seen_bytes = b"", "", 0
        for chunk in run.output:
            lines, newline, rest = (rest + chunk).rpartition(b"\n")
            for own in _OWN_LINE.finditer(lines + newline):
                cursor = own[1].decode(errors="replace") if own[1] else cursor
            if not (entries := _OWN_LINE.sub(b"", lines + newline)):
                continue
            self.found = True
            if not seen_bytes:
                yield from self._compare_start(entries[: entries.index(b"\n")])
            new = entries[max(0, self._given_bytes - seen_bytes) :]
            seen_bytes += len(entries)
            if new:
                self._given_bytes = seen_bytes
                yield Text(self._log, new)
        if self._format == TEXT_FORMAT and refuses_format(run):
            self._format = JSON_FORMAT
            yield from self._entries()
            return
        if cursor:
            self._cursor, self._options = cursor, [f"--after-cursor={cursor}"]
            self._given_bytes = 0
        self.denied = bool(_DENIED.search(run.errors))
        self.failure = _failure(run)
        self._polled_s = time.monotonic()
        self._was_cut = bool(self.failure)
        self._poll_s = min(2 * self._poll_s, _LONGEST_POLL_S) if self.failure else _POLL_S
        self._complete_s = self._complete_s if self.failure else began_s
        if self.found:
            yield from self._complaints(run)

    def _compare_start(self, line: bytes) -> Source:
        if self._given_bytes and line != self._first_line:
            self._given_bytes = 0
            text = at("the journal had changed and was read again; lines may repeat or be missing")
            yield Notice(Trouble.UNREADABLE, self._log.path, text)
        self._first_line = line

    def _complaints(self, run: Run) -> Source:
        damage = next(filter(_DAMAGE.search, run.errors.splitlines()), "")
        text = self.failure or (damage and f"journalctl passed over damage: {damage}")
        if text and text not in self._told:
            self._told.add(text)
            yield Notice(Trouble.FAILED if self.failure else Trouble.DAMAGED, self._log.path, text)


def _failure(run: Run) -> str:
    if run.status == NOT_INSTALLED and (not run.errors or "not found" in run.errors):
        return "journalctl is not installed"
    said = [line for line in run.errors.splitlines() if line and not _ROUTINE.match(line)]
    if not run.status or (run.status == 1 and not said):  # 1 also means that nothing matched
        return ""
    signal = -run.status if run.status < 0 else run.status - 128
    ended = f"killed by signal {signal}" if signal > 0 else f"exit status {run.status}"
    return f"journalctl failed ({said[-1].rstrip('.') if said else ended})"
