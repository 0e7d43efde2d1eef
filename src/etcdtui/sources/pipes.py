"""Standard input and process substitution."""

import os
import select
import time
from functools import partial
from itertools import chain

from etcdtui.sources.disk import READ_BYTES
from etcdtui.sources.events import End, LogFile, Notice, Pause, Source, Text, Trouble
from etcdtui.sources.options import Reading
from etcdtui.sources.status.saved import MAX_STATUS_BYTES, saved_statuses
from etcdtui.sources.unpack import Unpacker, is_plain

_TICK_S = 0.2
_SILENCE_NOTICE_S = 2
_PASTE_WAIT_S = 1
_NOTHING_YET = (
    "nothing has come through this pipe yet, so etcdtui waits. To read this host's logs instead, "
    "end the command with </dev/null, or use ssh -n or ssh -t"
)
_STILL_OPEN = "this pipe is silent but still open, so etcdtui waits for its end"


def _is_readable(descriptor: int, within_s: float | None) -> bool:
    return bool(select.select([descriptor], [], [], within_s)[0])


def read_pipe(descriptor: int, log: LogFile, reading: Reading) -> Source:
    """Yield a pipe's text, with a pause whenever it is slow: it may be `kubectl logs -f`."""
    read = partial(os.read, descriptor, READ_BYTES)
    if not _is_readable(descriptor, _SILENCE_NOTICE_S / 2):
        yield Pause()
        if not _is_readable(descriptor, _SILENCE_NOTICE_S / 2):
            yield from (Notice(Trouble.WAITING, log.path, _NOTHING_YET), Pause())
    _is_readable(descriptor, None)  # a named pipe with no writer yet would read as ended
    head = read()
    show_by_s = time.monotonic() + _TICK_S
    has_ended = not head
    patience_s = _PASTE_WAIT_S if reading.needs_an_end else _TICK_S
    # A paste is over at once. Then it is read as a file is, and may be a status or a scrape.
    while not has_ended and len(head) <= MAX_STATUS_BYTES and _is_readable(descriptor, patience_s):
        head += (more := read())
        has_ended = not more
        if not reading.needs_an_end and time.monotonic() > show_by_s:
            break
    if has_ended or not is_plain(head):
        rest = iter(()) if has_ended else iter(read, b"")
        unpacker = Unpacker(reading.memory_bytes, reading.with_witnesses)
        yield from unpacker.read(log, chain([head], rest), picking=False)
        return
    yield Text(log, head)
    next_tick_s = time.monotonic() + _TICK_S
    tick_bytes, idle_ticks = len(head), 0
    must_tell = reading.needs_an_end
    while True:
        wait_s = None if idle_ticks > 1 else max(0.0, next_tick_s - time.monotonic())
        if wait_s is None and must_tell and not _is_readable(descriptor, _SILENCE_NOTICE_S):
            must_tell = False
            yield Notice(Trouble.WAITING, log.path, _STILL_OPEN)
        if _is_readable(descriptor, wait_s):
            if not (data := read()):
                break
            tick_bytes += len(data)
            idle_ticks = 0
            head += data if len(head) <= MAX_STATUS_BYTES else b""
            yield Text(log, data)
        if time.monotonic() >= next_tick_s:
            if tick_bytes < 2 * READ_BYTES:
                yield Pause()
            next_tick_s = time.monotonic() + _TICK_S
            idle_ticks += not tick_bytes
            tick_bytes = 0
    if reading.with_witnesses:  # etcdctl waits for each member that is down, and so ends late
        yield from saved_statuses(log, head)
    yield End(log)
