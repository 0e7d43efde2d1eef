"""The index at one moment. It never changes, so any thread may read it while more is loaded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import NamedTuple

import numpy as np

from etcdtui.index.storage.columns import Column, Mask, Rows, Times
from etcdtui.index.storage.nodes import Node
from etcdtui.index.storage.store import PAGE_BYTES, Pages, Store
from etcdtui.index.storage.streams import Stream
from etcdtui.parsing.block import CLOCK_BITS, FILE_TIME, REPEATED, STRAY_DATE
from etcdtui.parsing.entries import after_prefix, other_record, read_record, read_unwrapping
from etcdtui.parsing.fastpath.chunk import cut
from etcdtui.parsing.gotime import Clock
from etcdtui.parsing.messages import Kind, may_be_foreign
from etcdtui.parsing.record import ENCODED, ONE_ZAP_LINE, Level, Record
from etcdtui.parsing.secrets import mask_secrets

_OTHER = int(Level.OTHER)  # looking it up in the enum is slow
_ROWS_A_JOB = 3000  # parsed, each takes two kilobytes


class Place(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class RowBatch(NamedTuple):
    """Holds some rows of one block with their text, for a worker to read."""

    pages: Pages
    rows: Rows
    offset: Column
    length: Column
    encoded: Mask

    def entries(self, text: bytes, positions: Column) -> list[bytes]:
        """Return the bytes of some of its rows. `text` is the pages, decompressed."""
        starts = self.offset[positions]
        return cut(text, starts, starts + self.length[positions])


@dataclass(frozen=True)
class Records:
    """Holds the columns. A row is a record's number in the order read, and indexes them all."""

    time_us: Times
    kind: Column
    stream: Column
    took_ms: Column
    offset: Column
    length: Column
    line: Column
    flags: Column
    order: Rows  # oldest first, without repeats
    kinds: Sequence[Kind]
    level_of_kind: Column
    topic_of_kind: Column
    example_of_kind: Rows
    streams: Sequence[Stream]
    nodes: Sequence[Node]
    node_of_stream: Column
    store: Store
    zone: tzinfo  # of times that state none
    row_epoch: int  # grows when rows are renumbered, or prove to be repeats
    node_epoch: int  # grows when a stream proves to be another node's

    @property
    def epoch(self) -> int:
        """A number that changes when anything but adding rows has happened."""
        return self.row_epoch + self.node_epoch

    @property
    def size(self) -> int:
        return len(self.time_us)

    @property
    def span_us(self) -> tuple[int, int]:
        if not len(self.order):
            return 0, 0
        return int(self.time_us[self.order[0]]), int(self.time_us[self.order[-1]])

    def node_of(self, rows: Rows | slice) -> Column:
        nodes: Column = self.node_of_stream.take(self.stream[rows])
        return nodes

    def node_at(self, row: int) -> int:
        return int(self.node_of_stream.item(self.stream.item(row)))

    def kind_at(self, row: int) -> Kind:
        return self.kinds[int(self.kind.item(row))]

    def place(self, row: int) -> Place:
        return Place(self.streams[self.stream.item(row)].file.log.path, self.line.item(row))

    def row_at(self, place: Place) -> int | None:
        """Return the first row at a place, or None if no record begins there."""
        rows = np.flatnonzero(self.line == place.line).tolist() if place.line < 2**31 else []
        return next((row for row in rows if self.place(row) == place), None)

    def own_time_us(self, row: int) -> int | None:
        """Return the time that a record states, or None if it only has its neighbour's."""
        if (flags := self.flags.item(row)) & STRAY_DATE:
            return self.record(row).stamp.time_us
        return None if flags & CLOCK_BITS == Clock.NONE else self.time_us.item(row)

    @property
    def has_fragments(self) -> bool:
        """Whether any record was only partly read."""
        return any(stream.file.partly_read for stream in self.streams)

    @property
    def may_be_foreign(self) -> bool:
        """Whether every record names a caller, and none is etcd's. Others log in its formats."""
        own = [kind for kind in self.kinds if kind.level != Level.OTHER]
        return bool(own) and all(map(may_be_foreign, own))

    def has_file_time(self, row: int) -> bool:
        return bool(self.flags[row] & FILE_TIME)

    def _bytes(self, row: int) -> bytes:
        return self.store.read(int(row), self.offset.item(row), self.length.item(row))

    def _all_bytes(self, rows: Rows) -> list[bytes]:
        offsets, lengths = self.offset[rows].tolist(), self.length[rows].tolist()
        return list(map(self.store.read, rows.tolist(), offsets, lengths))

    def raw(self, row: int) -> str:
        """Return the record's lines as they stand in the file, with secrets masked."""
        if self.flags.item(row) & ENCODED:  # a wrapper can split a secret, or spell it as numbers
            text = self.record(row, masked=False).text
            if (masked := mask_secrets(text)) != text:
                return masked
        raw = self._bytes(row).decode(errors="replace")
        return mask_secrets(raw.replace("\r\n", "\n").rstrip("\r"))

    def record(self, row: int, masked: bool = True) -> Record:
        record = self._read(self._bytes(row), self.kind_at(row).level)
        return self._masked(record) if masked else record

    def each(self, rows: Rows) -> list[Record]:
        """Return the records of some rows, with secrets masked. Ask for a few thousand at most."""
        levels = self.level_of_kind[self.kind[rows]].tolist()
        # Parsing all and then masking all is faster than doing both to each in turn.
        parsed = list(map(self._read, self._all_bytes(rows), levels))
        return list(map(self._masked, parsed))

    def zap_texts(self, rows: Rows) -> list[str]:
        """Return each record's `text` if it is one line of JSON that needs no parsing, or ""."""
        # On 80,000 lines, this cuts `logs --redact --count` from 9 s of CPU time to 4.
        is_plain = self.flags[rows] & (ONE_ZAP_LINE | ENCODED) == ONE_ZAP_LINE
        is_plain &= self.level_of_kind[self.kind[rows]] != Level.OTHER
        pairs = zip(self._all_bytes(rows), is_plain.tolist(), strict=True)
        texts = [after_prefix(raw) if plain else "" for raw, plain in pairs]
        return [text if mask_secrets(text) == text else "" for text in texts]

    def _read(self, raw: bytes, level: int) -> Record:
        if level == _OTHER:
            return other_record(read_unwrapping(raw, self.zone).text)
        return read_record(raw, self.zone)

    def _masked(self, record: Record) -> Record:
        if (text := mask_secrets(record.text)) == record.text:
            return record
        if record.level == Level.OTHER:
            return other_record(text)
        # A message alone is etcd's only inside the journal's prefix.
        wrapped = f"Jan 1 00:00:00 host etcd: {text}" if record.form == "message only" else text
        return replace(read_record(wrapped.encode(), self.zone), level=record.level)

    def places(self, rows: Rows) -> Iterator[tuple[str, int]]:
        paths = [stream.file.log.path for stream in self.streams]
        files = map(paths.__getitem__, self.stream[rows].tolist())
        return zip(files, self.line[rows].tolist(), strict=True)

    def node_names(self, rows: Rows) -> list[str]:
        return [self.nodes[node].name for node in self.node_of(rows).tolist()]

    def warnings_among(self, rows: Rows) -> Rows:
        return rows.compress((self.level_of_kind >= Level.WARN)[self.kind[rows]])

    def new_rows(self, start: int, wanted: Mask | None = None) -> Rows:
        """Return the rows from `start` on that aren't repeats and, if given, are `wanted`."""
        keep = self.flags[start:] & REPEATED == 0
        rows = np.arange(start, self.size, dtype=np.uint32)
        return rows.compress(keep if wanted is None else keep & wanted)

    def batch(self, block: int, rows: Rows) -> RowBatch:
        encoded = self.flags[rows] & ENCODED != 0
        offset, length = self.offset[rows], self.length[rows]
        first, last = int(offset[0]) // PAGE_BYTES, int(offset[-1] + length[-1]) // PAGE_BYTES
        pages = self.store.blocks[block].pages[first : last + 1]
        return RowBatch(pages, rows, offset - first * PAGE_BYTES, length, encoded)

    def jobs(self, rows: Rows) -> Iterator[tuple[RowBatch, Column]]:
        """Yield ascending rows in batches for workers, each with its rows' topics."""
        start = 0
        while start < len(rows):
            block = self.store.block_of(int(rows[start]))
            stop = int(np.searchsorted(rows, np.uint32(self.store.blocks[block].rows.stop)))
            stop = min(stop, start + _ROWS_A_JOB)
            own = rows[start:stop]
            yield self.batch(block, own), self.topic_of_kind[self.kind[own]]
            start = stop
