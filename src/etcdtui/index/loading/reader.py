"""The thread that reads one source, cuts its text into chunks and hands them to workers."""

import contextlib
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import tzinfo
from functools import partial

from etcdtui.index.storage.store import Pages, ReadEarly, parse_and_pack
from etcdtui.index.workers.memory import longest_line_bytes, most_held_bytes
from etcdtui.index.workers.pool import WORTH_A_WORKER_BYTES, Workers
from etcdtui.parsing.block import Block
from etcdtui.parsing.chunker import CHUNK_BYTES, Chunker
from etcdtui.parsing.fragments.lines import with_fragments_read
from etcdtui.parsing.fragments.words import IsFailure
from etcdtui.parsing.layouts.rewriter import Rewriter, TooLarge
from etcdtui.sources.events import End, LogFile, Notice, Pause, Source, Text, Trouble, explain

Parsed = tuple[LogFile, Future[tuple[Block, Pages]]]
Item = Parsed | End | Notice | Pause | Exception | None  # None: the source has ended


@dataclass
class Parsing:
    """Holds the settings and the state that all readers share."""

    workers: Workers
    zone: tzinfo
    memory_bytes: int
    chunk_bytes: int
    workers_allowed: threading.Event  # cleared while the app needs the CPU to appear
    is_failure: IsFailure
    read_early: ReadEarly | None = None
    busy_bytes: int = 0  # since a source last paused
    is_stopped: bool = False


class Reader:
    def __init__(self, parsing: Parsing, give: Callable[[Item], object]) -> None:
        self._parsing, self._give = parsing, give
        self._line_bytes = longest_line_bytes(parsing.memory_bytes)
        self._held_bytes = most_held_bytes(parsing.memory_bytes)
        self._open: dict[LogFile, tuple[Rewriter, Chunker]] = {}
        self._refused: set[LogFile] = set()

    def run(self, source: Source, live: bool) -> None:
        _yield_the_disk()
        try:
            self._read(source, live)
        except Exception as error:
            self._give(error)
        self._give(None)

    def _read(self, source: Source, live: bool) -> None:
        try:
            for event in source:
                if self._parsing.is_stopped:
                    return
                if isinstance(event, Text):
                    self._take(event)
                elif isinstance(event, End):
                    self._finish(event.log)
                elif isinstance(event, Notice):
                    self._give(event)
                elif live:
                    self._pause(event)
        except OSError as error:
            where = next((log.origin.host or log.path for log in self._open), "")
            self._give(Notice(Trouble.FAILED, where, explain(error)))
        for log in list(self._open):
            self._finish(log)

    def _take(self, text: Text) -> None:
        if (log := text.log) in self._refused:
            return
        if log not in self._open:
            chunker = Chunker(self._parsing.chunk_bytes, self._line_bytes)
            is_ours = log.is_scrape or log.is_status
            in_a_paste = partial(with_fragments_read, is_failure=self._parsing.is_failure)
            read_fragments: Callable[[bytes], bytes] = bytes if log.is_witness else in_a_paste
            rewriter = Rewriter(log.line_jumps, self._held_bytes, is_ours, read_fragments)
            self._open[log] = rewriter, chunker
        try:
            self._chunk(log, self._open[log][0].feed(text.data))
        except TooLarge as layout:
            self._refused.add(log)
            why = (
                f"is {layout}, which is read whole, and is over the limit of "
                f"{self._held_bytes >> 20:,} MiB for that; export a shorter time, or one record "
                "to a line, oldest first"
            )
            self._give(Notice(Trouble.FAILED, log.path, why))

    def _chunk(self, log: LogFile, pieces: Iterable[bytes]) -> None:
        chunker = self._open[log][1]
        for data in pieces:
            long_lines = chunker.long_lines
            self._submit(log, chunker.feed(data))
            if chunker.long_lines > long_lines:
                text = f"a line is over the limit of {self._line_bytes >> 20} MiB; kept its start"
                self._give(Notice(Trouble.DAMAGED, log.path, text))

    def _submit(self, log: LogFile, chunks: Iterable[bytes]) -> None:
        parsing = self._parsing
        for chunk in chunks:
            is_large = log.origin.total_bytes > 2 * WORTH_A_WORKER_BYTES
            # The first chunk is on screen before a worker could have started.
            in_process_bytes = CHUNK_BYTES // 4 if is_large else WORTH_A_WORKER_BYTES
            in_process = parsing.busy_bytes < in_process_bytes
            parsing.busy_bytes += len(chunk)
            # Several huge lines at once, in the queue and in each worker, would pass any limit.
            in_process |= len(chunk) > 3 * CHUNK_BYTES
            if not in_process:
                parsing.workers_allowed.wait()
            arguments = (chunk, log.zone or parsing.zone, log.is_witness, parsing.read_early)
            parsed = parsing.workers.submit(parse_and_pack, *arguments, in_process=in_process)
            self._give((log, parsed))

    def _pause(self, pause: Pause) -> None:
        for log, (rewriter, chunker) in self._open.items():
            self._chunk(log, rewriter.finish() if pause.quiet else rewriter.pause())
            self._submit(log, chunker.pause(pause.quiet))
        self._parsing.busy_bytes = 0
        self._give(pause)

    def _finish(self, log: LogFile) -> None:
        if log in self._open:
            self._chunk(log, self._open[log][0].finish())
            self._submit(log, self._open.pop(log)[1].finish())
        self._give(End(log))


def _yield_the_disk() -> None:
    """Lower this thread's disk priority. Linux keeps one for each thread."""
    import psutil

    with contextlib.suppress(OSError, AttributeError, psutil.Error):
        # Not the idle class: on a saturated disk, that would never be served.
        psutil.Process(threading.get_native_id()).ionice(psutil.IOPRIO_CLASS_BE, 7)
