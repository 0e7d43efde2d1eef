"""Bytes, however they arrive, to chunks that start and end with a whole record."""

from collections.abc import Iterator

from etcdtui.parsing.entries import can_cut, is_partial

CHUNK_BYTES = 2 << 20  # numpy's cost per call makes 1 MiB a tenth slower
MAX_LINE_BYTES = 16 << 20
_KEPT_BYTES = 1 << 12  # of a line over the limit: enough for its level, time and message
_LOOK_BACK_LINES = 64


class Chunker:
    def __init__(self, chunk_bytes: int = CHUNK_BYTES, line_bytes: int = MAX_LINE_BYTES) -> None:
        self._chunk_bytes, self._most_line_bytes = chunk_bytes, line_bytes
        self._held = b""
        self._parts: list[bytes] = []
        self._size = 0
        self._line_bytes = 0  # of the line that hasn't ended yet
        self._fresh = False
        self._uncuttable = 0  # no record starts in this much of what is held
        self.long_lines = 0

    def feed(self, data: bytes) -> Iterator[bytes]:
        self._fresh = True
        # Many short lines cost more than their bytes, so they make smaller chunks.
        dense = data.count(b"\n", 0, 2048) > 64
        step = max(1, self._chunk_bytes // 32) if dense else self._chunk_bytes
        for start in range(0, len(data), step):
            self._add(data[start : start + step])
            if self._size >= step // 2 and self._line_bytes <= step:
                yield from self._give(self._whole_records_bytes())

    def _add(self, data: bytes) -> None:
        first = data.find(b"\n")
        over = self._line_bytes > self._most_line_bytes
        self._line_bytes += len(data) if first < 0 else first
        if self._line_bytes > self._most_line_bytes:
            if not over:
                self.long_lines += 1
                held = self._join()
                self._held = held[: held.rfind(b"\n") + 1 + _KEPT_BYTES]
            data = data[first:] if first >= 0 else b""
        if first >= 0:
            self._line_bytes = len(data) - data.rfind(b"\n") - 1
        self._parts.append(data)
        self._size += len(data)

    def _join(self) -> bytes:
        self._held, self._parts, self._size = b"".join([self._held, *self._parts]), [], 0
        return self._held

    def _give(self, size: int) -> Iterator[bytes]:
        if size:
            chunk, self._held, self._uncuttable = self._held[:size], self._held[size:], 0
            yield chunk

    def _whole_records_bytes(self) -> int:
        """Return how much precedes the last line that is known to start a record."""
        held = self._join()
        whole = end = held.rfind(b"\n")
        for _ in range(_LOOK_BACK_LINES):
            start = held.rfind(b"\n", 0, max(end, 0)) + 1
            if start <= self._uncuttable:
                break
            before = held[held.rfind(b"\n", 0, start - 1) + 1 : start - 1]
            if can_cut(before, held[start:end]):
                return start
            end = start - 1
        self._uncuttable = max(whole, 0)
        is_endless_stack = whole > CHUNK_BYTES * 2 or held.count(b"\n") > CHUNK_BYTES // 32
        return whole + 1 if is_endless_stack else 0

    def pause(self, quiet: bool = False) -> Iterator[bytes]:
        """Yield the whole records held. Unless `quiet`, the last waits a pause for its stack."""
        fresh, self._fresh = self._fresh, False
        if fresh and not quiet:
            yield from self._give(self._whole_records_bytes())
            return
        held = self._join()
        size = held.rfind(b"\n") + 1
        while size and is_partial(held[(start := held.rfind(b"\n", 0, size - 1) + 1) : size - 1]):
            size = start
        yield from self._give(size)

    def finish(self) -> Iterator[bytes]:
        if self._join() and not self._held.endswith(b"\n"):
            self._held += b"\n"
        yield from self._give(len(self._held))
