"""The text of a compressed file that is met while following."""

from collections.abc import Iterator

from etcdtui.sources.disk import Disk, FileInfo, contents
from etcdtui.sources.events import End, LogFile, Notice, Source, Text
from etcdtui.sources.unpack import Unpacker

_MAX_HELD_BYTES = 1 << 20


def in_whole_lines(events: Source, log: LogFile) -> Source:
    """Yield the events with `log`'s text in whole lines, and without its `End`.

    A file that is cut off may yet be completed, and half a line can't be taken back.
    """
    held, is_cut = b"", False
    for event in events:
        if isinstance(event, Text) and event.log is log:
            data = held + event.data
            size = data.rfind(b"\n") + 1
            size = size if len(data) - size < _MAX_HELD_BYTES else len(data)
            held = data[size:]
            if size:
                yield Text(log, data[:size])
        elif event != End(log):
            is_cut |= isinstance(event, Notice)
            yield event
    if held and not is_cut:
        yield Text(log, held)


class Packed:
    def __init__(self, disk: Disk, entry: FileInfo, log: LogFile, memory_bytes: int) -> None:
        self._disk, self._entry, self._log, self._memory_bytes = disk, entry, log, memory_bytes
        self.notices: list[Notice] = []  # of the latest reading
        self.is_archive = False

    def text_from(self, offset: int, picking: bool = False) -> Iterator[bytes]:
        self.notices = []
        stored = contents(self._disk, self._entry)
        events = Unpacker(self._memory_bytes).read(self._log, stored, picking)
        for event in in_whole_lines(events, self._log):
            if isinstance(event, Notice):
                self.notices.append(event)
            elif isinstance(event, Text) and event.log is not self._log:
                self.is_archive = True
                return
            elif isinstance(event, Text):
                if offset < len(event.data):
                    yield event.data[offset:]
                offset = max(0, offset - len(event.data))
