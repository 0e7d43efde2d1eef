"""The growing index. One thread adds to it; everyone else reads its snapshots."""

from dataclasses import replace
from datetime import tzinfo

import numpy as np
from numpy.typing import NDArray

from etcdtui.index.storage import copies
from etcdtui.index.storage.columns import NO_ROWS, Growing, merged
from etcdtui.index.storage.nodes import resolve_nodes
from etcdtui.index.storage.records import Records
from etcdtui.index.storage.store import Pages, Store, StoredBlock
from etcdtui.index.storage.streams import FileSummary, Stream
from etcdtui.index.storage.trimming import newest_blocks, only_marked
from etcdtui.index.workers.memory import ROW_BYTES
from etcdtui.parsing.block import REPEATED, ROW, UNLISTED
from etcdtui.parsing.messages import Kind
from etcdtui.units import FOREVER_US

MAX_KINDS = 50_000  # real logs have a few hundred
_NARROW = dict.fromkeys(("kind", "stream", "length"), np.uint8)  # until a value needs more


class Index:
    def __init__(self, zone: tzinfo) -> None:
        self.zone = zone
        self.streams: list[Stream] = []
        self._row_epoch = self._node_epoch = 0
        self._node_of_stream = np.empty(0, np.uint16)
        self._copies: set[tuple[int, int]] = set()
        self._streams_compared = 1
        self.forget()

    def forget(self) -> None:
        """Drop the records but remember who is who: `logs --follow` prints each only once."""
        self.store = Store()
        self._remnants: set[int] = set()  # the blocks of which only the marked records are left
        self._columns = {name: Growing(_NARROW.get(name, ROW[name])) for name in ROW.names or ()}
        self._order, self._ordered = NO_ROWS, 0
        self.kinds: list[Kind] = []
        self._kind_numbers: dict[Kind, int] = {}
        self._levels, self._topics = Growing(np.uint8), Growing(np.uint8)
        self._examples = Growing(np.uint32)
        self._row_epoch += 1

    @property
    def size_bytes(self) -> int:
        return self.store.size_bytes + self.size * ROW_BYTES

    def keep_newest(self, room_bytes: int) -> list[int]:
        """Drop old blocks to fit the room, renumber the rows, and return each stream's loss."""
        self.sort_new_rows()
        old, kinds, columns = self.snapshot(), self.kinds, self._columns
        whole = set(newest_blocks(old, room_bytes)) - self._remnants
        self.forget()
        # A stream now covers only the time of its node's whole blocks; marked records add none.
        begins_us = np.full(len(old.nodes), FOREVER_US)
        for number, block in enumerate(old.store.blocks):
            rows, pages = np.empty(len(block.rows), ROW), block.pages
            for name, column in columns.items():
                rows[name] = column.view()[block.rows.start : block.rows.stop]
            if number in whole:
                np.minimum.at(begins_us, old.node_of_stream[rows["stream"]], rows["time_us"])
            else:
                rows, pages = only_marked(old, rows, pages)
                if not len(rows):
                    continue
                self._remnants.add(len(self.store.blocks))
            self.add(rows, kinds, pages)
        streams = self._columns["stream"].view()
        for stream in (each for each in self.streams if each.first_us):
            if (begin_us := int(begins_us[old.node_of_stream[stream.number]])) < FOREVER_US:
                stream.first_us = max(stream.first_us, begin_us)
                stream.last_us = max(stream.last_us, begin_us)
        had, has = (np.bincount(x, minlength=len(self.streams)) for x in (old.stream, streams))
        return list(map(int, had - has))

    @property
    def size(self) -> int:
        return self._columns["time_us"].size

    def new_stream(self, file: FileSummary, label: str) -> Stream:
        self.streams.append(Stream(len(self.streams), file, label))
        return self.streams[-1]

    def add(
        self, rows: NDArray[np.void], kinds: list[Kind], pages: Pages, read_early: object = None
    ) -> None:
        """Append a block's rows, whose `kind` column holds positions in `kinds`."""
        numbers = np.zeros(len(kinds), np.uint32)
        used, firsts = np.unique(rows["kind"], return_index=True)
        for local, first in zip(used.tolist(), firsts.tolist(), strict=True):
            numbers[local] = self._kind_number(kinds[local], self.size + first)
        rows["kind"] = numbers[rows["kind"]]
        self.store.add(StoredBlock(pages, range(self.size, self.size + len(rows))), read_early)
        for name in _NARROW:
            self._columns[name].widen(np.min_scalar_type(rows[name].max(initial=0)))
        for name, column in self._columns.items():
            column.extend(rows[name])

    def _kind_number(self, kind: Kind, row: int) -> int:
        if kind not in self._kind_numbers and len(self.kinds) >= MAX_KINDS:
            kind = kind._replace(caller="", template="(too many kinds of message to tell apart)")
        if kind not in self._kind_numbers:
            self._kind_numbers[kind] = len(self.kinds)
            self.kinds.append(kind)
            self._levels.extend([kind.level])
            self._topics.extend([kind.topic])
            self._examples.extend([row])
        return self._kind_numbers[kind]

    def sort_new_rows(self) -> None:
        """Put the rows that were added since the last call into `order`."""
        flags, time_us = self._columns["flags"].view(), self._columns["time_us"].view()
        new = np.arange(self._ordered, self.size, dtype=np.uint32)
        new = new.compress(flags[self._ordered :] & UNLISTED == 0)
        self._order, self._ordered = merged(self._order, new, time_us), self.size

    def snapshot(self) -> Records:
        nodes = resolve_nodes(self.streams, self._copies)
        node_of_stream = np.zeros(len(self.streams), np.uint16)
        for number, node in enumerate(nodes):
            node_of_stream[[stream.number for stream in node.streams]] = number
        if not np.array_equal(node_of_stream[: len(self._node_of_stream)], self._node_of_stream):
            self._node_epoch += 1
        self._node_of_stream = node_of_stream
        return Records(
            **{name: column.view() for name, column in self._columns.items()},
            order=self._order,
            kinds=self.kinds.copy(),
            level_of_kind=self._levels.view(),
            topic_of_kind=self._topics.view(),
            example_of_kind=self._examples.view(),
            streams=self.streams.copy(),
            nodes=nodes,
            node_of_stream=node_of_stream,
            store=self.store,
            zone=self.zone,
            row_epoch=self._row_epoch,
            node_epoch=self._node_epoch,
        )

    def settled_snapshot(self) -> Records:
        """Return a snapshot in which a record that two files both hold counts once."""
        self.sort_new_rows()
        records = self.snapshot()
        if len(self.streams) <= self._streams_compared:
            return records
        self._streams_compared = len(self.streams)
        first, second = copies.twins(records)
        if not (found := copies.find_copies(records, first, second)):
            return records
        self._copies |= found
        records = self.snapshot()
        repeats = copies.repeats(records, first, second, found)
        records.flags[repeats] |= REPEATED
        for number, count in enumerate(np.bincount(records.stream[repeats]).tolist()):
            self.streams[number].file.repeated += count
        self._order = self._order[records.flags[self._order] & REPEATED == 0]
        self._row_epoch += 1
        return replace(records, order=self._order, row_epoch=self._row_epoch)
