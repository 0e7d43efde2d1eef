"""Sources into the index: a thread reads each source, workers parse, and one thread adds."""

import queue
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, tzinfo
from functools import partial

from etcdtui.index.loading.assembler import FileAssembler
from etcdtui.index.loading.notices import notices_about, without_records, worst_first
from etcdtui.index.loading.reader import Item, Parsed, Parsing, Reader
from etcdtui.index.loading.unproven import Unproven
from etcdtui.index.loading.window import Window
from etcdtui.index.storage.index import Index
from etcdtui.index.storage.records import Records
from etcdtui.index.storage.store import Pages, ReadEarly
from etcdtui.index.storage.streams import FileSummary
from etcdtui.index.workers.memory import block_bytes, release_free_memory, room_for_logs_bytes
from etcdtui.index.workers.pool import Workers
from etcdtui.parsing.block import Block
from etcdtui.parsing.catalogue import WITNESS
from etcdtui.parsing.chunker import CHUNK_BYTES
from etcdtui.parsing.fragments.words import IsFailure
from etcdtui.sources.events import End, LogFile, Notice, Pause, Trouble
from etcdtui.sources.opening import Opened

_KEPT_SHARE = 0.75  # of the room, at the limit: the rest lets reading go on for a while
_NOTICES_COMPARED = 20
_SHOW_EVERY_S = 0.25
_HAND_OVER_EVERY_S = 0.1  # what workers have read early waits in memory for this long
_ONLY_WITNESSES = (
    "these are other programs' lines about etcd; add etcd's own log, and they are used as evidence"
)


@dataclass(frozen=True)
class Progress:
    records: Records
    settled: bool  # every source has given all it has for now
    finished: bool


class Loader:
    def __init__(
        self,
        opened: Opened,
        workers: Workers,
        memory_bytes: int,
        zone: tzinfo | None = None,
        window: Window | None = None,
        chunk_bytes: int = CHUNK_BYTES,
        is_failure: IsFailure = lambda words: False,
    ) -> None:
        self.index = Index(zone or UTC)
        self.files: list[FileSummary] = []
        self._notices: list[Notice] = []
        self._opened, self._workers, self._window = opened, workers, window or Window()
        self._is_zone_given = zone is not None
        self._memory_bytes = memory_bytes
        self._assemblers: dict[LogFile, FileAssembler] = {}
        self._unproven: dict[LogFile, Unproven] = {}
        self._queue: queue.Queue[tuple[int, Item]] = queue.Queue(max(1, workers.jobs))
        self._waiting_bytes = 0
        self.dropped_rows: Counter[str] = Counter()  # at the memory limit, by path
        self.unredacted: Loader | None = None  # with --redact, the one that reads the real logs
        self._waits: dict[str, Notice] = {}
        self.tell: Callable[[Notice], object] = lambda notice: None  # of a source that is silent
        self.workers_allowed = threading.Event()
        self.workers_allowed.set()
        self._parsing = Parsing(
            workers, self.index.zone, memory_bytes, chunk_bytes, self.workers_allowed, is_failure
        )

    @property
    def fraction(self) -> float | None:
        origins = self._opened.origins
        total = sum(origin.total_bytes for origin in origins)
        return min(1.0, sum(origin.read_bytes for origin in origins) / total) if total else None

    def load(self, on_the_way: Callable[[Records], object] = lambda records: None) -> Records:
        """Read every source to its end, and return the records.

        `on_the_way` is given the rows so far, now and then. Their `order` is not worked out yet.
        """
        for progress in self.run(live=False):
            if not progress.finished:
                on_the_way(progress.records)
        return progress.records

    def read_early(self, read: ReadEarly) -> None:
        """Have workers call `read` on each chunk, unless a window of time may drop most of them."""
        self._parsing.read_early = read if self._window.is_everything else None

    def stop(self) -> None:
        self._parsing.is_stopped = True

    def run(self, live: bool) -> Iterator[Progress]:
        """Load the sources, yielding snapshots and then the result. `live` heeds their pauses."""
        reading = set(range(len(self._opened.sources)))
        for number, source in enumerate(self._opened.sources):
            reader = Reader(self._parsing, partial(self._put, number))
            threading.Thread(target=reader.run, args=(source, live), daemon=True).start()
        behind = reading.copy()  # the sources that have not paused yet
        next_snapshot_s = 0.0
        has_news_since_snapshot = has_news_since_pause = True
        while reading and not self._parsing.is_stopped:
            number, item = self._queue.get()
            if item is None:
                reading.discard(number)
            if item is None or isinstance(item, Pause):
                behind.discard(number)
                all_paused = not behind
            else:
                self._take(item)
                has_news_since_snapshot = has_news_since_pause = True
                all_paused = False
            if all_paused:
                is_due = has_news_since_pause
            else:
                is_due = has_news_since_snapshot and time.monotonic() > next_snapshot_s
            if reading and is_due:
                if all_paused:
                    self._flush()
                has_news_since_snapshot = False
                has_news_since_pause = not all_paused
                started_s = time.monotonic()
                if live:
                    self.index.sort_new_rows()
                records = self.index.settled_snapshot() if all_paused else self.index.snapshot()
                took_s = time.monotonic() - started_s
                least_s = _SHOW_EVERY_S if live else _HAND_OVER_EVERY_S
                next_snapshot_s = time.monotonic() + max(least_s, 10 * took_s)
                yield Progress(records, settled=not behind, finished=False)
        self._workers.stop_workers()  # their memory makes room for sorting the rows
        self._flush()
        release_free_memory()
        yield Progress(self.index.settled_snapshot(), settled=True, finished=True)

    def _flush(self) -> None:
        for log in sorted(self._assemblers, key=lambda log: log.is_witness):
            if not log.is_picked:  # one that the user follows is shown before its first record
                for block, pages in self._unproven[log].admit():
                    self._add(self._assemblers[log], block, pages)
            self._assemblers[log].flush()

    def _put(self, source: int, item: Item) -> None:
        self._queue.put((source, item))

    def _take(self, item: Parsed | End | Notice | Exception) -> None:
        if isinstance(item, Exception):
            raise item
        if isinstance(item, Notice) and item.trouble == Trouble.WAITING:
            self._waits[item.path] = item
            self.tell(item)
            return
        if isinstance(item, Notice):
            # A scrape that is repeated fails in the same words each time.
            if item not in self._notices[-_NOTICES_COMPARED:]:
                self._notices.append(item)
            return
        log = item.log if isinstance(item, End) else item[0]
        self._waits.pop(log.path, None)
        if log not in self._assemblers:
            self.files.append(FileSummary(log))
            self._unproven[log] = Unproven(self.files[-1])
            self._assemblers[log] = FileAssembler(
                self.index, self.files[-1], self._window, self._opened.lists_witnesses
            )
        if isinstance(item, End):
            if not log.is_witness:  # those wait for etcd's logs to tell them the year
                self._unproven.pop(log).discard()
                self._assemblers.pop(log).flush()
            return
        for block, pages in self._unproven[log].add(*item[1].result()):
            self._add(self._assemblers[log], block, pages)

    def _add(self, assembler: FileAssembler, block: Block, pages: Pages) -> None:
        if self.dropped_rows:  # each trim renumbers the rows, and would have them all read again
            block.read_early = self._parsing.read_early = None
        assembler.add(block, pages)
        # Lines that wait for a date are outside the index, and --since can't drop them yet.
        waiting_bytes = self._waiting_bytes + block_bytes(pages, len(block.rows))
        self._waiting_bytes = waiting_bytes if assembler.held_rows else 0
        room_bytes = room_for_logs_bytes(self._memory_bytes, self._workers.jobs)
        if self._waiting_bytes > room_bytes // 8:
            assembler.flush()
        if self.index.size_bytes > room_bytes:
            lost_rows = self.index.keep_newest(int(room_bytes * _KEPT_SHARE))
            for stream, count in zip(self.index.streams, lost_rows, strict=True):
                self.dropped_rows[stream.file.log.path] += count
            release_free_memory()

    def _limit_notices(self) -> list[Notice]:
        """Return a notice for each file that lost records, so that no report seems complete."""
        why = (
            f"were dropped at the memory limit of {self._memory_bytes >> 20:,} MiB; each node "
            "keeps its newest. Choose the time with --since and --until, or raise --max-memory"
        )
        return [
            Notice(Trouble.FAILED, path, f"{count:,} of its oldest records {why}")
            for path, count in list(self.dropped_rows.items())
            if count
        ]

    def why_empty(self) -> str:
        """Return one line on why no record of etcd's was found, or "" if any was."""
        if any(file.records or file.log.tells_of_members for file in self.files):
            return ""
        tells_of_etcd = any(kind.topic in WITNESS for kind in self.index.kinds)
        if tells_of_etcd or any(file.log.is_witness for file in self.files):
            return _ONLY_WITNESSES
        notices = [notice for notice in self.notices() if notice.trouble != Trouble.NOTE]
        if not notices:
            return "the sources hold no files"
        if notices[0].trouble.is_routine:
            return f"no etcd log among {len(notices):,} files; for one, {notices[0]}"
        return "; ".join(str(n) for n in notices[:5] if not n.trouble.is_routine)

    def notices(self) -> list[Notice]:
        """Return all that the user should know about the sources, worst first."""
        notices, files = self._notices + self._limit_notices(), self.files.copy()
        failed = {notice.path for notice in notices if notice.trouble == Trouble.FAILED}
        settled = failed | {file.log.path for file in files if file.log.is_status}
        ended = (f for f in files if f.log not in self._assemblers and f.log.path not in settled)
        notices += [without_records(f) for f in ended if not f.records and not f.log.is_witness]
        notices += self._waits.copy().values()
        return worst_first([*notices, *notices_about(files, self._is_zone_given)])
