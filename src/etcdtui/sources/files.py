"""Reading the files under a path once, and then whatever is added to them.

A followed file is known by its inode, so a rename changes nothing. Each read starts a little
before the last one ended: if those bytes are not what they were, the file was truncated, even
if it has since outgrown its old size.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from etcdtui.sources.disk import Disk, Entry, contents
from etcdtui.sources.events import End, LogFile, Notice, Origin, Source, Text, Trouble
from etcdtui.sources.paths import live_path, oldest_first
from etcdtui.sources.picking import has_server_record, search_bytes
from etcdtui.sources.unpack import Unpacker, explain, is_plain

_FINGERPRINT_BYTES = 512


@dataclass
class _Cursor:
    entry: Entry
    log: LogFile
    offset: int = 0
    head: bytes = b""
    tail: bytes = b""

    def advance(self, data: bytes) -> Text:
        self.offset += len(data)
        self.head += data[: _FINGERPRINT_BYTES - len(self.head)]
        self.tail = (self.tail + data[-_FINGERPRINT_BYTES:])[-_FINGERPRINT_BYTES:]
        self.log.origin.read_bytes += len(data)
        return Text(self.log, data)


class Files:
    """The files that one path or glob stands for."""

    def __init__(self, disk: Disk, pattern: str, origin: Origin, memory_bytes: int) -> None:
        self._disk, self._pattern, self._origin = disk, pattern, origin
        self._memory_bytes = memory_bytes
        listing = disk.list(pattern)
        self.denied = listing.denied
        unique = {entry.inode: entry for entry in sorted(listing.files, key=lambda e: e.path)}
        self.entries = sorted(unique.values(), key=lambda entry: oldest_first(entry.path))
        # A file that the user named is read whatever it holds.
        self._named = [entry.path for entry in self.entries] == [pattern]
        self._cursors: list[_Cursor] = []
        self._seen: set[tuple[int, int]] = set()
        self._waiting: dict[tuple[int, int], int] = {}  # not etcd's at this size
        self._heads: list[bytes] = []  # of files that are gone
        origin.total_bytes += sum(entry.size for entry in self.entries)

    def read(self, follow: bool) -> Source:
        for path in self.denied:
            reason = explain(PermissionError(), remote=bool(self._disk.host))
            yield Notice(Trouble.FAILED, self._shown(path), reason)
        if follow:  # what was rotated before we came was not asked for
            self._seen = {entry.inode for entry in self._list()}
        for entry in self.entries:
            try:
                yield from self._open(entry, follow)
            except OSError as error:
                yield Notice(Trouble.FAILED, self._shown(entry.path), explain(error))

    def poll(self) -> Source:
        """Whatever was written since the last call."""
        listed = {entry.inode: entry for entry in self._list()}
        for cursor in list(self._cursors):
            now = listed.get(cursor.entry.inode)
            if now and now == cursor.entry and now.size == cursor.offset:
                continue
            before, cursor.entry = cursor.offset, now or cursor.entry
            yield from self._advance(cursor)
            if not now and cursor.offset == before and cursor in self._cursors:
                yield self._close(cursor)
        self._seen &= listed.keys() | {cursor.entry.inode for cursor in self._cursors}
        for entry in sorted(listed.values(), key=lambda entry: oldest_first(entry.path)):
            if entry.inode not in self._seen and self._waiting.get(entry.inode, 0) != entry.size:
                yield from self._adopt(entry)

    def _list(self) -> list[Entry]:
        if not self._named:
            return self._disk.list(self._pattern).files
        # A container's next log is 1.log, beside 0.log.
        folder, slash, name = self._pattern.rpartition("/")
        numbered = name.removesuffix(".log").isdigit()
        beside = self._disk.list(f"{folder}{slash}*", deep=False).files
        return [
            entry
            for entry in beside
            if live_path(entry.path) == live_path(self._pattern)
            or (numbered and live_path(entry.path).rpartition("/")[2][:-4].isdigit())
        ] or self._disk.list(self._pattern).files

    def _shown(self, path: str) -> str:
        path = path.encode(errors="replace").decode()  # a name need not be UTF-8
        return f"{self._disk.host}:{path}" if self._disk.host else path

    def _log(self, entry: Entry) -> LogFile:
        return LogFile(self._shown(entry.path), self._origin, entry.modified_s)

    def _open(self, entry: Entry, follow: bool) -> Source:
        if follow and is_plain(self._disk.read(entry, 0, _FINGERPRINT_BYTES)):
            if self._wanted(entry):
                yield from self._start(entry)
                return
            self._seen.discard(entry.inode)
            self._waiting[entry.inode] = entry.size
        unpacker, before = Unpacker(self._memory_bytes), self._origin.read_bytes
        yield from unpacker.read(self._log(entry), self._metered(entry), picking=not self._named)
        self._origin.read_bytes = before + entry.size
        self._disk.release(entry)

    def _metered(self, entry: Entry) -> Iterator[bytes]:
        for chunk in contents(self._disk, entry):
            self._origin.read_bytes += len(chunk)
            yield chunk

    def _wanted(self, entry: Entry) -> bool:
        if self._named:
            return True
        left = search_bytes(entry.path)
        for chunk in contents(self._disk, entry):
            if has_server_record(chunk):
                return True
            if (left := left - len(chunk)) <= 0:
                break
        return False

    def _start(self, entry: Entry) -> Source:
        self._seen.add(entry.inode)
        self._cursors.append(cursor := _Cursor(entry, self._log(entry)))
        yield from self._advance(cursor)

    def _adopt(self, entry: Entry) -> Source:
        """Follow a new file, unless it is a copy that rotation made of one we have read."""
        head = self._disk.read(entry, 0, _FINGERPRINT_BYTES)
        known = [*self._heads, *(cursor.head for cursor in self._cursors)]
        copy = entry.path != live_path(entry.path) and any(
            old and (old.startswith(head) or head.startswith(old)) for old in known
        )
        if is_plain(head) and not copy and self._wanted(entry):
            yield from self._start(entry)
            return
        self._waiting[entry.inode] = entry.size
        if entry.size > search_bytes(entry.path):
            self._seen.add(entry.inode)
        self._disk.release(entry)

    def _advance(self, cursor: _Cursor) -> Source:
        chunks = contents(self._disk, cursor.entry, cursor.offset - len(cursor.tail))
        first = next(chunks, b"")
        if not first.startswith(cursor.tail):
            yield from self._truncated(cursor)
            return
        if new := first[len(cursor.tail) :]:
            yield cursor.advance(new)
        yield from map(cursor.advance, chunks)

    def _truncated(self, cursor: _Cursor) -> Source:
        """copytruncate: the last lines before the cut are only in the copy."""
        for entry in self._list():
            if entry.inode not in self._seen and entry.size > cursor.offset:
                start = cursor.offset - len(cursor.tail)
                if self._disk.read(entry, start, len(cursor.tail)) == cursor.tail:
                    yield from map(cursor.advance, contents(self._disk, entry, cursor.offset))
                self._disk.release(entry)
        yield self._close(cursor)

    def _close(self, cursor: _Cursor) -> End:
        self._cursors.remove(cursor)
        self._heads.append(cursor.head)
        self._seen.discard(cursor.entry.inode)
        self._waiting.pop(cursor.entry.inode, None)
        self._disk.release(cursor.entry)
        return End(cursor.log)
