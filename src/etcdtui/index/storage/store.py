"""The original bytes, in memory as compressed pages.

Keeping them makes files, pipes and hosts alike, and no rotation can change a line once read.
"""

import sys
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import tzinfo
from functools import lru_cache
from itertools import count
from typing import Any

import numpy as np

from etcdtui.index.storage.columns import Column
from etcdtui.parsing.block import Block, parse_block
from etcdtui.parsing.fastpath.chunk import cut
from etcdtui.parsing.witness_block import parse_witness_block

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PAGE_BYTES = 1 << 18  # opens in 0.2 ms, and packs about as well as a larger one

_STORE_NUMBERS = count()

Pages = tuple[bytes, ...]
ReadEarly = Callable[[Block, bytes], object]  # reads more from a parsed chunk, in its worker
# Logs repeat in long runs, so level 1 with a small table is as tight and a sixth faster.
_QUICK: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.min_match: 7,
    zstd.CompressionParameter.hash_log: 12,
}


def compress(chunk: bytes) -> Pages:
    view, packer = memoryview(chunk), zstd.ZstdCompressor(options=_QUICK)
    pages = (view[start : start + PAGE_BYTES] for start in range(0, len(chunk), PAGE_BYTES))
    return tuple(packer.compress(page, packer.FLUSH_FRAME) for page in pages)


def parse_and_pack(
    chunk: bytes, zone: tzinfo, is_witness: bool, read_early: ReadEarly | None
) -> tuple[Block, Pages]:
    """Parse a chunk and compress it. This is a worker's whole job while loading."""
    if b"\xa0" in chunk:  # a web page's non-breaking spaces
        chunk = chunk.replace(b"\xc2\xa0", b" ")
    block = (parse_witness_block if is_witness else parse_block)(chunk, zone)
    block.read_early = read_early and read_early(block, chunk)
    return block, compress(chunk)


def _expand(page: bytes) -> bytes:
    return zstd.decompress(page) if page else b"\n" * PAGE_BYTES  # dropped by --since


_expand_recent = lru_cache(maxsize=8)(_expand)


def expand(pages: Pages) -> bytes:
    return b"".join(map(_expand, pages))


def read_pages(pages: Pages, offset: int, length: int) -> bytes:
    first, start = divmod(offset, PAGE_BYTES)
    last = (offset + length - 1) // PAGE_BYTES
    return b"".join(map(_expand_recent, pages[first : last + 1]))[start : start + length]


@dataclass(frozen=True)
class StoredBlock:
    pages: Pages
    rows: range


class Store:
    def __init__(self) -> None:
        self.blocks: list[StoredBlock] = []
        self.read_early: deque[tuple[range, Any]] = deque()  # by rows, until it is taken
        self.size_bytes = 0
        self.number = next(_STORE_NUMBERS)  # each store numbers its rows in its own way

    def add(self, block: StoredBlock, read_early: object) -> None:
        self.blocks.append(block)
        if read_early:
            self.read_early.append((block.rows, read_early))
        self.size_bytes += sum(map(len, block.pages)) + 512

    def take_read_early(self, row_count: int) -> Iterator[tuple[range, Any]]:
        """Yield and forget what was read early from the blocks within the first so many rows."""
        while self.read_early and self.read_early[0][0].stop <= row_count:
            yield self.read_early.popleft()

    def block_of(self, row: int) -> int:
        return bisect_right(self.blocks, row, key=lambda block: block.rows.start) - 1

    def read_many(self, block: int, offsets: Column, lengths: Column) -> list[bytes]:
        """Return the bytes of many records of one block, decompressing each page once."""
        starts = offsets.astype(np.int64)
        first, last = int(starts.min()) // PAGE_BYTES, int((starts + lengths).max()) // PAGE_BYTES
        text = b"".join(map(_expand_recent, self.blocks[block].pages[first : last + 1]))
        starts -= first * PAGE_BYTES
        return cut(text, starts, starts + lengths)

    def read(self, row: int, offset: int, length: int) -> bytes:
        return read_pages(self.blocks[self.block_of(row)].pages, offset, length)
