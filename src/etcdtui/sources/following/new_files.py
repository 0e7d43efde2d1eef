"""A file that appears while following. Only what was not read in another file is given.

Names say little here: rotation, gzip, an editor and cp all put known text in a new file.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field, replace
from functools import partial
from os.path import dirname

from etcdtui.sources.disk import FileInfo, contents
from etcdtui.sources.events import Event, LogFile, Notice, Source, Trouble
from etcdtui.sources.following.cursors import Cursor, Followed
from etcdtui.sources.following.fingerprint import (
    HEAD_BYTES,
    TAIL_BYTES,
    Fingerprint,
    Overlap,
    TextFrom,
    first_bytes,
)
from etcdtui.sources.following.gaps import at
from etcdtui.sources.packed import Packed
from etcdtui.sources.paths import series_of, unpacked_path
from etcdtui.sources.unpack import is_plain

_BANNER_BYTES = 1 << 10  # members that start in the same second may begin alike for this long


@dataclass
class Unfollowed:
    """Remembers a file that is not followed, as it was when we last looked into it."""

    entry: FileInfo
    is_foreign: bool = False  # not etcd's log
    original: Cursor | None = None  # if that is lost, its rest may be here
    doubts: list[Notice] = field(default_factory=list)  # held back while it may still be written


@dataclass
class NewFile:
    followed: Followed
    pattern: str
    entry: FileInfo
    log: LogFile

    def adopt(
        self, is_wanted: Callable[[FileInfo], bool], memory_bytes: int
    ) -> Generator[Event, None, Unfollowed | None]:
        """Yield the file's unread text. Return what to remember of it, unless it is followed."""
        disk = self.followed.disk
        head = disk.read(self.entry, 0, HEAD_BYTES)
        if not is_plain(head[:TAIL_BYTES]):
            packed = Packed(disk, self.entry, self.log, memory_bytes)
            return (yield from self._unpack(packed))
        text_from = partial(contents, disk, self.entry)
        old, overlap = yield from self._best_match(head, text_from)
        if old and overlap:
            is_in_place = old.entry.path == self.entry.path
            is_open = old in self.followed.lost or (is_in_place and self.followed.is_live(old))
            if overlap.is_whole and is_open:
                yield from self._take_over(old, old.fingerprint)
                return None
            if not overlap.has_more and (overlap.is_sure or not is_in_place):
                return self._copy_of(old, overlap)
        for old in [] if overlap and overlap.is_whole else self._replaced():
            if shared := old.fingerprint.found_in(text_from(0)):
                yield from self._take_over(old, shared)
                return None
        if overlap and overlap.has_more:
            yield from self.followed.start(self._cursor(overlap.shared.whole_lines()))
            return None
        if not head or not is_wanted(self.entry):
            return Unfollowed(self.entry, is_foreign=True)
        if any(each.fingerprint.head == head for each in self._replaced()):
            text = at("it was rewritten, and is read again from its start; lines may repeat")
            yield Notice(Trouble.NOTE, self.log.path, text)
        yield from self.followed.start(self._cursor(Fingerprint()))
        return None

    def _replaced(self) -> list[Cursor]:
        """Return the last file of this name in a list, unless it was merely renamed."""
        gone = (c for c in self.followed.remembered() if c.lost_s or not c.is_listed)
        here = [cursor for cursor in gone if cursor.entry.path == self.entry.path]
        return sorted(here, key=lambda cursor: (cursor.grew_s, not cursor.successor))[-1:]

    def _best_match(
        self, head: bytes, text_from: TextFrom
    ) -> Generator[Event, None, tuple[Cursor | None, Overlap | None]]:
        matches = []
        for cursor in self.followed.remembered():
            if not cursor.fingerprint.starts_like(head):
                continue
            if self.followed.is_live(cursor):  # or the copy might be ahead of us
                yield from self.followed.catch_up(cursor, cursor.entry)
            overlap = cursor.fingerprint.overlap(head, text_from)
            is_beside = dirname(cursor.entry.path) == dirname(self.entry.path)
            if overlap and (is_beside or overlap.shared.size >= _BANNER_BYTES):
                matches.append((cursor, overlap))
        return max(matches, key=_match_rank) if matches else (None, None)

    def _cursor(self, shared: Fingerprint) -> Cursor:
        return Cursor(self.pattern, self.entry, _from_line(self.log, shared), shared)

    def _copy_of(self, old: Cursor, overlap: Overlap) -> Unfollowed:
        old.is_copied |= overlap.is_whole and old.entry.path != self.entry.path
        return Unfollowed(self.entry, original=old if self.followed.is_live(old) else None)

    def _take_over(self, old: Cursor, shared: Fingerprint) -> Source:
        """Go on in this file where `old` ended. `old` stays followed: it may still be written."""
        is_open = old in self.followed.lost or self.followed.is_live(old)
        if is_open and shared.lines == old.fingerprint.lines:  # half a line may wait in its log
            successor = Cursor(self.pattern, self.entry, old.log, shared, old.begun)
            old.log, old.begun = _from_line(old.log, old.fingerprint), False
        else:
            successor = self._cursor(shared.whole_lines())
        successor.grew_s = old.grew_s
        old.successor = successor
        old.is_copied = old.entry.path != self.entry.path
        yield from self.followed.start(successor)

    def _unpack(self, packed: Packed) -> Generator[Event, None, Unfollowed]:
        head = first_bytes(packed.text_from(0), HEAD_BYTES)
        if packed.is_archive:
            text = "is an archive that came or changed after the start, and was not read"
            return Unfollowed(self.entry, doubts=[Notice(Trouble.NOTE, self.log.path, text)])
        for unread in self.followed.lost:  # with none of it read, only its name can tell
            is_same_series = series_of(unread.entry.path) == series_of(self.entry.path)
            unread.is_copied |= is_same_series and bool(head) and not unread.fingerprint.size
        for live in self.followed.cursors.values():
            # Not worth unpacking at every look, while gzip is still at work on a large log.
            is_source = live.is_listed and live.entry.path == unpacked_path(self.entry.path)
            if is_source and head.strip(b"\0") and live.fingerprint.head.startswith(head):
                return Unfollowed(self.entry, original=live)
        old, overlap = yield from self._best_match(head, packed.text_from)
        if old and overlap and not overlap.has_more:
            return self._copy_of(old, overlap)
        is_rest = bool(old in self.followed.lost and overlap and overlap.is_whole)
        if old and is_rest:
            cursor = old
        else:
            cursor = self._cursor(overlap.shared.whole_lines() if overlap else Fingerprint())
        try:
            rest = packed.text_from(cursor.fingerprint.size, self.log.is_picked and not overlap)
            yield from map(cursor.advance, rest)
        finally:
            if not is_rest and cursor.begun:
                self.followed.ended.append(cursor)
        yield from cursor.end()
        cursor.log, cursor.begun = _from_line(cursor.log, cursor.fingerprint), False
        cursor.is_copied = True
        doubts = [notice for notice in packed.notices if not notice.trouble.is_routine]
        return Unfollowed(self.entry, is_foreign=not cursor.fingerprint.size, doubts=doubts)


def _match_rank(match: tuple[Cursor, Overlap]) -> tuple[int, ...]:
    cursor, overlap = match
    return not overlap.has_more, overlap.is_sure, overlap.shared.size, not cursor.successor


def _from_line(log: LogFile, before: Fingerprint) -> LogFile:
    return replace(log, line_jumps=[(1, before.lines + 1)] if before.lines else [])
