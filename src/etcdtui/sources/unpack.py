"""Decompression and archives, as forward-only streams.

Nothing seeks and nothing touches the disk, so files, pipes, hosts and archives within archives
all take this one path, and whatever precedes a cut is kept.
"""

import contextlib
import errno
import re
import sys
import tarfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib import import_module

from etcdtui.sources.chunks import ChunkReader, Chunks, UntilFailure, peek
from etcdtui.sources.disk import READ_BYTES
from etcdtui.sources.events import LogFile, Notice, Source, Text, Trouble, explain
from etcdtui.sources.log_text import HEAD_BYTES, log_text

MAX_ARCHIVE_DEPTH = 4
MAX_EXPANSION = 100  # etcd's logs compress 8 to 40 times
MAX_EXCESS_BYTES = 256 << 20
_MAX_SKIPPED_EXCESS_BYTES = 2 << 30  # passing over costs a second a gigabyte, and no memory
_SHORT_LINE_BYTES = 64
_SHORT_LINE_COST_BYTES = 2048  # as slow to parse as this much of a log
_SLICE_BYTES = 1 << 13
# Not xopen: its buffers drop up to a megabyte before a cut.
_CODECS = {
    b"\x1f\x8b": "gzip",
    b"\x28\xb5\x2f\xfd": "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd",
    b"\xfd7zXZ": "lzma",
    b"BZh": "bz2",
}


class _Bomb(Exception):
    pass


def is_plain(head: bytes) -> bool:
    """Return whether a stream with this start is plain text, and so can be followed."""
    packed = re.match(rb"(?s).?[\x8b\xb5\x9d\xfd-\xff]|BZh|.{0,64}[\0-\x08]", head.lstrip(b"\0"))
    return not packed and not _is_tar(head)


def _is_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar"


class Unpacker:
    """Turns one stored file into the text of the logs in it."""

    def __init__(self, memory_bytes: int, with_witnesses: bool = False) -> None:
        self._with_witnesses = with_witnesses  # and scrapes of metrics
        self._excess_bytes = min(memory_bytes, MAX_EXCESS_BYTES)
        self._stored_bytes = self._expanded_bytes = 0

    def read(self, log: LogFile, chunks: Chunks, picking: bool) -> Source:
        """Yield the logs in a file. With `picking`, pass over a file that isn't etcd's."""
        try:
            yield from self._count_text(self._unpack(log, self._count_stored(chunks), picking, 0))
        except _Bomb:
            text = (
                f"stopped at the memory limit for files that expand over {MAX_EXPANSION} times; "
                "if this is a real log, decompress it first and narrow it with --since"
            )
            yield Notice(Trouble.FAILED, log.path, text)

    def _count_stored(self, chunks: Chunks) -> Chunks:
        """Count the bytes as stored. Packed ones go in slices, so only those expanded count."""
        head, chunks = peek(chunks, 512)
        step = sys.maxsize if is_plain(head) else _SLICE_BYTES
        for chunk in chunks:
            for start in range(0, len(chunk), step):
                self._stored_bytes += len(part := chunk[start : start + step])
                yield part

    def _count_expanded(self, chunks: Chunks) -> Chunks:
        for chunk in chunks:
            self._expanded_bytes += len(chunk)
            if self._is_excessive(self._expanded_bytes - _MAX_SKIPPED_EXCESS_BYTES):
                raise _Bomb
            yield chunk

    def _count_text(self, events: Source) -> Source:
        size = cost_bytes = 0
        for event in events:
            if isinstance(event, Text) and self._is_excessive(size := size + len(event.data)):
                lines = event.data.count(b"\n")
                short = len(event.data) < lines * _SHORT_LINE_BYTES
                cost_bytes += lines * _SHORT_LINE_COST_BYTES if short else len(event.data)
                if cost_bytes > self._excess_bytes:
                    raise _Bomb
            yield event

    def _is_excessive(self, size: int) -> bool:
        return size > self._stored_bytes * MAX_EXPANSION

    def _unpack(self, log: LogFile, chunks: Chunks, picking: bool, depth: int) -> Source:
        try:
            head, chunks = peek(chunks, 512)
            if codec := next((c for mark, c in _CODECS.items() if head.startswith(mark)), None):
                stream = import_module(codec).open(ChunkReader(chunks))
                # One underlying read at a time, so that a cut costs nothing that came before it.
                expanded = iter(partial(stream.read1, READ_BYTES), b"")
                head, chunks = peek(self._count_expanded(expanded), HEAD_BYTES)
            if _is_tar(head) or head.startswith(b"PK\3\4"):
                yield from self._archive(log, head, chunks, depth)
            else:
                yield from log_text(log, head, chunks, picking, self._with_witnesses)
        except (_Bomb, ConnectionError):
            raise
        except Exception as error:  # each decompressor has its own
            if isinstance(error, OSError) and error.errno:
                yield Notice(Trouble.FAILED, log.path, explain(error))
            else:
                cause = str(error) or type(error).__name__
                text = f"truncated or corrupt ({cause}); what came before that was read"
                yield Notice(Trouble.UNREADABLE, log.path, text)

    def _archive(self, log: LogFile, head: bytes, chunks: Chunks, depth: int) -> Source:
        if depth == MAX_ARCHIVE_DEPTH:
            text = f"archives nest more than {MAX_ARCHIVE_DEPTH} deep; unpack the outer ones"
            yield Notice(Trouble.FAILED, log.path, text)
            return
        for name, modified_s, content in _tar(chunks) if _is_tar(head) else self._zip(chunks):
            path = f"{log.path}/{name.removeprefix('./')}"
            modified_s = modified_s or log.modified_s
            member = replace(log, path=path, modified_s=modified_s, is_picked=True)
            yield from self._unpack(member, content, picking=True, depth=depth + 1)

    def _zip(self, chunks: Chunks) -> Iterator[tuple[str, float, Chunks]]:
        from stream_unzip import MissingPasswordError, UnsupportedFeatureError, stream_unzip

        try:
            for name, _, stored in stream_unzip(chunks):
                content = UntilFailure(self._count_expanded(iter(stored)))
                if not name.endswith(b"/"):
                    yield name.decode(errors="replace"), 0, content
                content.finish()  # the next member starts where this one ends
        except (MissingPasswordError, UnsupportedFeatureError):
            cause = "this zip is encrypted, or can't be read as a stream; unzip it first"
            raise OSError(errno.ENOTSUP, cause) from None


def _tar(chunks: Chunks) -> Iterator[tuple[str, float, Chunks]]:
    def content(size: int) -> Chunks:
        # extractfile() would drop the last buffer of a member that is cut off.
        while size and (chunk := tar.fileobj.read(min(size, HEAD_BYTES))):
            size -= len(chunk)
            yield chunk

    rest = UntilFailure(chunks)  # tarfile drops what it has buffered when a read fails
    has_end_mark = False
    with (
        contextlib.suppress(tarfile.TarError),
        tarfile.open(fileobj=ChunkReader(rest), mode="r|", errors="replace") as tar,
    ):
        for member in tar:
            if member.isfile():
                stored = min(member.size, tar.offset - member.offset_data)  # if it is sparse
                yield member.name, member.mtime, content(stored)
        # tarfile takes a cut or bad header for the end.
        has_end_mark = tar.fileobj.read(1) == b"\0"
    rest.finish()  # the checksum comes last
    if not has_end_mark:
        raise EOFError("the archive stops before its end mark")
