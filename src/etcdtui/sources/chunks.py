"""A stream of bytes that goes only forward, and may fail part of the way through."""

import io
from collections.abc import Iterator
from itertools import chain
from typing import Any

from etcdtui.sources.picking import has_server_record

Chunks = Iterator[bytes]


class ChunkReader(io.RawIOBase):
    """Present chunks as a file, for the libraries that want one."""

    def __init__(self, chunks: Chunks) -> None:
        self._chunks = chunks
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(filter(None, self._chunks), b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size] = self._rest[:size]
        self._rest = self._rest[size:]
        return size


class UntilFailure(Chunks):
    """Iterate over chunks, but just end where they fail. `finish` then raises the error."""

    def __init__(self, chunks: Chunks) -> None:
        self._chunks = chunks
        self._failure: Exception | None = None

    def __next__(self) -> bytes:
        try:
            return next(self._chunks)
        except StopIteration:
            raise
        except Exception as error:
            self._failure = error
            raise StopIteration from None

    def finish(self) -> None:
        for _ in self:
            pass
        if self._failure:
            raise self._failure


def peek(chunks: Chunks, size: int, picking: bool = False) -> tuple[bytes, Chunks]:
    """Return the first `size` bytes or more, and the whole stream again.

    With `picking`, stop at etcd's first record. A failure is raised after the bytes before it.
    """
    parts: list[bytes] = []
    try:
        for chunk in chunks:
            before = parts[-1][-64:] if parts else b""  # a record may straddle two chunks
            parts.append(chunk)
            size -= len(chunk)
            if size <= 0 or (picking and has_server_record(before + chunk)):
                break
    except Exception as error:
        if not any(parts):
            raise
        chunks = _failing(error)
    data = b"".join(parts)  # no copy, if there is one part
    return data, chain(iter([data]), chunks)  # a list would be kept until the end


def _failing(error: Exception) -> Chunks:
    yield from ()
    raise error
