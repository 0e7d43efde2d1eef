"""The files under a path: read once, and then looked at for what was added."""

import time
from collections.abc import Iterator

from etcdtui.sources.disk import FileInfo, Gone, Inode, contents
from etcdtui.sources.events import End, LogFile, Notice, Origin, Source, Text, Trouble, explain
from etcdtui.sources.following.cursors import Cursor, Followed
from etcdtui.sources.following.fingerprint import HEAD_BYTES, TAIL_BYTES, Fingerprint
from etcdtui.sources.following.new_files import NewFile, Unfollowed
from etcdtui.sources.options import Reading
from etcdtui.sources.packed import in_whole_lines
from etcdtui.sources.paths import live_path, oldest_first, series_of
from etcdtui.sources.picking import (
    DUMP_HEAD_BYTES,
    has_server_record,
    is_dump,
    may_be_witness,
    search_bytes,
)
from etcdtui.sources.unpack import Unpacker, is_plain

_FINISHED_S = 3  # a file that is this long unchanged is no longer being compressed


class Files:
    """Reads and follows the files that one path or glob stands for."""

    def __init__(self, followed: Followed, pattern: str, origin: Origin, reading: Reading) -> None:
        self._disk, self._pattern, self._origin = followed.disk, pattern, origin
        self._reading, self._followed = reading, followed
        listing = self._disk.list(pattern)
        self.denied = listing.denied
        unique = {entry.inode: entry for entry in sorted(listing.files, key=lambda e: e.path)}
        self.entries = sorted(unique.values(), key=_oldest_first)
        # A file that the user named is read whatever it holds.
        self._named = [entry.path for entry in self.entries] == [pattern]
        self._unfollowed: dict[Inode, Unfollowed] = {}
        self._doubted_s: dict[Inode, float] = {}
        self._told: set[Notice] = set()
        self._unread = self.entries[::-1]
        self._has_noted_earlier = False
        origin.total_bytes += sum(entry.size for entry in self.entries)

    def read(self, follow: bool) -> Source:
        reason = explain(PermissionError(), remote=bool(self._disk.host))
        for path in self.denied:
            yield from self._once(Notice(Trouble.FAILED, self._shown(path), reason))
        if follow and self._named and not self._has_noted_earlier:
            self._note_earlier()
        while self._unread:
            entry = self._unread.pop()
            yield from self._guarded(entry, self._open(entry, follow))

    def poll(self) -> Source:
        """Yield whatever was written since the last call."""
        yield from self.read(follow=True)  # if a dropped connection cut that short
        looked_s = time.time()
        listed = {entry.inode: entry for entry in self._list()}
        for cursor in [c for c in self._followed.cursors.values() if c.pattern == self._pattern]:
            events = self._followed.look(cursor, listed.get(cursor.entry.inode))
            yield from self._guarded(cursor.entry, events)
        self._unfollowed = {i: old for i, old in self._unfollowed.items() if i in listed}
        for entry in sorted(filter(self._is_new, listed.values()), key=_oldest_first):
            yield from self._guarded(entry, self._adopt(entry))
        for inode, since_s in list(self._doubted_s.items()):
            if looked_s - since_s > _FINISHED_S:
                del self._doubted_s[inode]
                yield from self._unfollowed[inode].doubts if inode in self._unfollowed else ()
        yield from self._followed.sweep(self._pattern, looked_s)

    def _once(self, notice: Notice) -> Source:
        if notice not in self._told:
            self._told.add(notice)
            yield notice

    def _note_earlier(self) -> None:
        """Remember the files rotated before we started, to skip them even once compressed."""
        for entry in self._list():
            if entry.inode == self.entries[0].inode or entry.path == self._pattern:
                continue
            self._unfollowed[entry.inode] = Unfollowed(entry)
            if entry.path != live_path(entry.path) and (ends := self._fingerprint_of(entry)):
                self._followed.ended.append(Cursor(self._pattern, entry, self._log(entry), ends))
        self._has_noted_earlier = True

    def _fingerprint_of(self, entry: FileInfo) -> Fingerprint | None:
        try:
            head = self._disk.read(entry, 0, HEAD_BYTES)
            if not is_plain(head[:TAIL_BYTES]):
                return None
            start = max(0, entry.size - TAIL_BYTES)
            tail = self._disk.read(entry, start, TAIL_BYTES)
            return Fingerprint(start + len(tail), 0, head, tail)
        except ConnectionError:
            raise
        except OSError:
            return None
        finally:
            self._release(entry)

    def _guarded(self, entry: FileInfo, events: Source) -> Source:
        """Yield a file's events, or a notice if it can't be read, so that other files still are."""
        try:
            yield from events
        except ConnectionError:
            raise
        except OSError as error:
            if entry.inode not in self._followed.cursors:
                self._unfollowed[entry.inode] = Unfollowed(entry)
            yield from self._once(Notice(Trouble.FAILED, self._shown(entry.path), explain(error)))
        self._release(entry)

    def _release(self, entry: FileInfo) -> None:
        if entry.inode not in self._followed.cursors:
            self._disk.release(entry)

    def _is_new(self, entry: FileInfo) -> bool:
        if entry.inode in self._followed.cursors or not entry.size:
            return False
        if not (seen := self._unfollowed.get(entry.inode)):
            return True
        if seen.original and seen.original.lost_s:
            return True
        # An inode alone says little: a new log often gets that of one just deleted.
        old = seen.entry
        searched = old.path == entry.path and search_bytes(old.path) < old.size <= entry.size
        same = (old.size, old.modified_s) == (entry.size, entry.modified_s)
        return not same and not (seen.is_foreign and searched)

    def _list(self) -> list[FileInfo]:
        if not self._named:
            listing = self._disk.list(self._pattern)
            self.denied = listing.denied
            return listing.files
        folder, slash, _ = self._pattern.rpartition("/")
        beside = self._disk.list(f"{folder}{slash}*", deep=False).files
        if all(entry.path != self._pattern for entry in beside):  # a dot file, or a closed folder
            beside += self._disk.list(self._pattern, deep=False).files
        is_live = live_path(self._pattern) == self._pattern
        series = series_of(self._pattern)
        return [
            entry
            for entry in beside
            if entry.inode in self._followed.cursors
            or entry.path == self._pattern
            or (is_live and series_of(entry.path) == series)
        ]

    def _shown(self, path: str) -> str:
        path = path.encode(errors="replace").decode()  # a name need not be UTF-8
        return f"{self._disk.host}:{path}" if self._disk.host else path

    def _log(self, entry: FileInfo) -> LogFile:
        path = self._shown(entry.path)
        return LogFile(path, self._origin, entry.modified_s, is_picked=not self._named)

    def _open(self, entry: FileInfo, follow: bool) -> Source:
        if entry.inode in self._followed.cursors:
            return
        if not follow:
            yield from self._unpack(entry, self._log(entry))
            return
        cursor = Cursor(self._pattern, entry, self._log(entry))
        try:
            is_log = is_plain(self._disk.read(entry, 0, TAIL_BYTES)) and self._wanted(entry)
        except Gone:  # the next look finds it if it was compressed
            self._followed.lose(cursor, "deleted or moved")
            return
        except ConnectionError:
            self._unread.append(entry)
            raise
        if is_log:
            yield from self._followed.start(cursor)
        else:
            yield from self._unpack_and_remember(cursor)

    def _unpack(self, entry: FileInfo, log: LogFile) -> Source:
        unpacker = Unpacker(self._reading.memory_bytes, self._reading.with_witnesses)
        before = self._origin.read_bytes
        yield from unpacker.read(log, self._metered(entry), picking=log.is_picked)
        self._origin.read_bytes = before + entry.size

    def _unpack_and_remember(self, cursor: Cursor) -> Source:
        entry, log = cursor.entry, cursor.log
        is_archive = False
        try:
            for event in in_whole_lines(self._unpack(entry, log), log):
                if isinstance(event, Text) and event.log is log:
                    cursor.fingerprint = cursor.fingerprint.plus(event.data)
                elif isinstance(event, Text):
                    is_archive |= event.log.path != log.path
                yield event
        except ConnectionError:
            if cursor.fingerprint.size:  # the next look gives the rest
                self._followed.ended.append(cursor)
            elif is_archive:
                self._unfollowed[entry.inode] = Unfollowed(entry)
                yield Notice(Trouble.FAILED, log.path, "was not read to its end; run etcdtui again")
            else:
                self._unread.append(entry)
            raise
        self._unfollowed[entry.inode] = Unfollowed(entry, is_foreign=not cursor.fingerprint.size)
        if cursor.fingerprint.size:
            self._followed.ended.append(cursor)
            yield End(log)

    def _metered(self, entry: FileInfo) -> Iterator[bytes]:
        for chunk in contents(self._disk, entry):
            self._origin.read_bytes += len(chunk)
            yield chunk

    def _wanted(self, entry: FileInfo) -> bool:
        if self._named and not (self._reading.with_witnesses and may_be_witness(entry.path)):
            return True
        head = self._disk.read(entry, 0, DUMP_HEAD_BYTES)
        left = search_bytes(entry.path, head)
        for chunk in contents(self._disk, entry):
            if has_server_record(chunk):
                return True
            if (left := left - len(chunk)) <= 0:
                return is_dump(head)
        return False

    def _adopt(self, entry: FileInfo) -> Source:
        new_file = NewFile(self._followed, self._pattern, entry, self._log(entry))
        self._unfollowed.pop(entry.inode, None)
        self._doubted_s.pop(entry.inode, None)
        try:
            left = yield from new_file.adopt(self._wanted, self._reading.memory_bytes)
        except Gone:
            known = {series_of(cursor.entry.path) for cursor in self._followed.remembered()}
            if series_of(entry.path) in known and not entry.path.endswith(".tmp"):
                self._followed.lose(Cursor(self._pattern, entry, new_file.log), "deleted or moved")
            return
        if left:
            self._unfollowed[entry.inode] = left
            if left.doubts:
                self._doubted_s[entry.inode] = time.time()


def _oldest_first(entry: FileInfo) -> tuple[object, ...]:
    return oldest_first(entry.path)
