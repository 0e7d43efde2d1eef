"""Where we are in each followed file, and what to say when one goes away.

A followed file is known by its inode, so a rename changes nothing. Each read starts a little
before the last one ended: if those bytes are not what they were, the file was truncated, even
if it has since outgrown its old size.
"""

import time
from collections import deque
from dataclasses import dataclass, field
from itertools import chain

from etcdtui.sources.disk import Disk, FileInfo, Gone, Inode, contents
from etcdtui.sources.events import End, LogFile, Notice, Source, Text, Trouble
from etcdtui.sources.following.fingerprint import TAIL_BYTES, Fingerprint
from etcdtui.sources.following.gaps import AWAY_S, at, clock
from etcdtui.sources.paths import live_path, series_of
from etcdtui.sources.unpack import is_plain

_MTIME_STEP_S = 2  # a time stamp may count whole seconds, and so miss a second write
_SUCCESSOR_WAIT_S = 2  # a listing made during a rotation may show neither the file nor its copy
# While we hold a deleted file, its disk space is not freed.
_HOLD_SUPERSEDED_S = 30
_HOLD_MINUTES = 10


@dataclass(eq=False)
class Cursor:
    pattern: str  # that found the file
    entry: FileInfo
    log: LogFile
    fingerprint: Fingerprint = field(default_factory=Fingerprint)
    begun: bool = False
    grew_s: float = 0
    seen_s: float = field(default_factory=time.time)
    is_settled: bool = False  # any further write will show in a listing
    is_listed: bool = True
    unlisted_s: float = 0
    is_copied: bool = False  # all that was read is also in a file of another name
    successor: "Cursor | None" = None  # goes on in the file that took this one's place
    lost_s: float = 0
    gap: Notice | None = None  # shown unless the rest of the file turns up

    def advance(self, data: bytes) -> Text:
        self.fingerprint = self.fingerprint.plus(data)
        self.grew_s = time.time()
        self.is_settled = self.is_copied = False
        self.log.origin.read_bytes += len(data)
        if not self.begun:  # a writer that doesn't append leaves a hole after a truncation
            data = data.lstrip(b"\0")
            self.begun = bool(data)
        return Text(self.log, data)

    def end(self) -> Source:
        if self.begun:
            yield End(self.log)


class Followed:
    """Tracks the followed files of one disk, since rotation can make two paths mean one file."""

    def __init__(self, disk: Disk) -> None:
        self.disk = disk
        self.cursors: dict[Inode, Cursor] = {}
        self.lost: list[Cursor] = []  # unreadable now, but the rest may be in a copy
        self.ended: deque[Cursor] = deque(maxlen=256)

    def remembered(self) -> list[Cursor]:
        return [*self.cursors.values(), *self.lost, *reversed(self.ended)]

    def is_live(self, cursor: Cursor) -> bool:
        return self.cursors.get(cursor.entry.inode) is cursor

    def start(self, cursor: Cursor) -> Source:
        self.cursors[cursor.entry.inode] = cursor
        yield from self.catch_up(cursor, cursor.entry)

    def look(self, cursor: Cursor, now: FileInfo | None) -> Source:
        """Yield what was added to a file. `now` is its entry in the latest listing, if any."""
        if now and now == cursor.entry and cursor.is_settled and cursor.is_listed:
            cursor.seen_s = time.time()
            return
        if not now and cursor.is_listed and time.time() - cursor.seen_s > AWAY_S:
            since = f"any log that came and went since {clock(cursor.seen_s)} is missing"
            cursor.gap = self._gap(cursor, Trouble.NOTE, f"it was found deleted; {since}")
        cursor.unlisted_s = time.time() if cursor.is_listed else cursor.unlisted_s
        cursor.is_listed = bool(now)
        yield from self.catch_up(cursor, now or cursor.entry)

    def catch_up(self, cursor: Cursor, now: FileInfo) -> Source:
        tail, began_s = cursor.fingerprint.tail, time.time()
        try:
            chunks = contents(self.disk, now, cursor.fingerprint.size - len(tail))
            first = next(chunks, b"")
            if not (first.startswith(tail) if tail else is_plain(first[:TAIL_BYTES])):
                is_there = now.path == cursor.entry.path
                self.lose(cursor, "truncated or replaced" if is_there else "deleted or moved")
                return
            is_unchanged = now == cursor.entry
            cursor.entry, cursor.is_settled = now, False
            yield from map(cursor.advance, filter(None, chain([first[len(tail) :]], chunks)))
        except Gone:
            self.lose(cursor, "deleted or moved")
            return
        cursor.is_settled = is_unchanged and began_s - cursor.grew_s > _MTIME_STEP_S
        cursor.seen_s = began_s

    def lose(self, cursor: Cursor, how: str) -> None:
        """Stop reading a file, and prepare the notice to give unless its rest turns up."""
        if cursor.entry.size > cursor.fingerprint.size:
            text = at(f"it was found {how} before it was read to its end; those lines are missing")
            cursor.gap = Notice(Trouble.FAILED, cursor.log.path, text)
        else:
            was_away = time.time() - cursor.seen_s > AWAY_S
            since = clock(cursor.seen_s)
            text = f"it was found {how}; any lines written to it after {since} are missing"
            cursor.gap = self._gap(cursor, Trouble.UNREADABLE if was_away else Trouble.NOTE, text)
        self._drop(cursor)
        cursor.lost_s, cursor.is_copied = time.time(), False
        self.lost.append(cursor)

    def _gap(self, cursor: Cursor, trouble: Trouble, text: str) -> Notice | None:
        return None if self._is_superseded(cursor) else Notice(trouble, cursor.log.path, at(text))

    def _is_superseded(self, cursor: Cursor) -> bool:
        """Return whether the file's writer has moved on to another file."""
        path = cursor.entry.path
        if path != live_path(path):
            return True
        folder = path[: path.rfind("/") + 1]
        return any(
            other.grew_s > cursor.grew_s
            and other.entry.path.startswith(folder)
            and other.entry.path == live_path(other.entry.path)
            and series_of(other.entry.path) == series_of(path)
            for other in self.cursors.values()
        )

    def _drop(self, cursor: Cursor) -> None:
        self.cursors.pop(cursor.entry.inode, None)
        self.disk.release(cursor.entry)

    def sweep(self, pattern: str, looked_s: float) -> Source:
        """End the files that are gone, once the new ones in a listing of `looked_s` were read."""
        for cursor in [each for each in self.lost if each.pattern == pattern]:
            if _is_whole(cursor) or looked_s - cursor.lost_s > _SUCCESSOR_WAIT_S:
                self.lost.remove(cursor)
                self.ended.append(cursor)
                yield from cursor.end()
                yield from _report_gap(cursor)
        unlisted = [c for c in self.cursors.values() if c.pattern == pattern and not c.is_listed]
        for cursor in unlisted:
            yield from _report_gap(cursor)
            idle_s = cursor.seen_s - max(cursor.grew_s, cursor.unlisted_s)
            if idle_s < _HOLD_SUPERSEDED_S:
                continue
            text = f"it is gone and has been silent for {_HOLD_MINUTES} minutes; no longer followed"
            notice = self._gap(cursor, Trouble.NOTE, text)
            if not notice or idle_s > _HOLD_MINUTES * 60:
                self._drop(cursor)
                self.ended.append(cursor)
                yield from cursor.end()
                yield from filter(None, [notice])


def _is_whole(cursor: Cursor) -> bool:
    """Return whether the rest of a lost file is safe in a copy or a successor."""
    if cursor.is_copied or not (successor := cursor.successor):
        return cursor.is_copied
    # If the successor stands still, the writer may not have left the old file.
    return successor.grew_s > cursor.grew_s or successor.entry.inode == cursor.entry.inode


def _report_gap(cursor: Cursor) -> Source:
    gap, cursor.gap = cursor.gap, None
    if gap and not _is_whole(cursor):
        yield gap
