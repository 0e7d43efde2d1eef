"""A few rows as `Records` of their own, small enough to send to a worker."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from etcdtui.index.storage.columns import NO_ROWS, Column, Rows, positions_by_value
from etcdtui.index.storage.nodes import Node
from etcdtui.index.storage.records import Records
from etcdtui.index.storage.store import Store
from etcdtui.index.storage.streams import FileSummary, Stream
from etcdtui.sources.events import Origin

ROWS_AN_EXCERPT = 2500
_MOST_BYTES = 2 << 20  # of an excerpt, unless one record is longer


class _PlainText(Store):
    def __init__(self, text: bytes) -> None:
        super().__init__()
        self._text = text

    def read(self, row: int, offset: int, length: int) -> bytes:
        return self._text[offset : offset + length]


def texts_of(records: Records, rows: Rows) -> list[bytes]:
    """Return each row's bytes. Each page is decompressed once, whatever the rows' order."""
    texts, blocks = [b""] * len(rows), records.store.blocks
    firsts = np.array([block.rows.start for block in blocks], np.uint32)
    for number, own in positions_by_value(np.searchsorted(firsts, rows, "right") - 1).items():
        offsets, lengths = records.offset[rows[own]], records.length[rows[own]]
        found = records.store.read_many(number, offsets, lengths)
        for at, text in zip(own.tolist(), found, strict=True):
            texts[at] = text
    return texts


def _bare(stream: Stream) -> Stream:
    log = replace(stream.file.log, origin=Origin(0), line_jumps=[])
    return Stream(stream.number, FileSummary(log), stream.label)


def excerpt(records: Records, rows: Rows, texts: list[bytes]) -> Records:
    """Return some rows as `Records` of their own, numbered from 0."""
    kinds, kind = np.unique(records.kind[rows], return_inverse=True)
    streams, stream = np.unique(records.stream[rows], return_inverse=True)
    length: Column = records.length[rows]
    return replace(
        records,
        **{name: getattr(records, name)[rows] for name in ("time_us", "took_ms", "line", "flags")},
        kind=kind,
        stream=stream,
        offset=np.cumsum(length) - length,
        length=length,
        order=NO_ROWS,
        kinds=[records.kinds[number] for number in kinds.tolist()],
        level_of_kind=records.level_of_kind[kinds],
        topic_of_kind=records.topic_of_kind[kinds],
        example_of_kind=NO_ROWS,
        streams=[_bare(records.streams[number]) for number in streams.tolist()],
        nodes=[Node(node.name, ()) for node in records.nodes],
        node_of_stream=records.node_of_stream[streams],
        store=_PlainText(b"".join(texts)),
    )


def parts_of(
    sizes_bytes: Column, most_bytes: int = _MOST_BYTES, most: int = ROWS_AN_EXCERPT
) -> Iterator[slice]:
    """Split items into slices of at most `most` items and `most_bytes` bytes."""
    reached, start = np.cumsum(sizes_bytes, dtype=np.int64), 0
    while start < len(reached):
        before = int(reached[start - 1]) if start else 0
        stop = int(np.searchsorted(reached, before + most_bytes, "right"))
        stop = min(max(stop, start + 1), start + most)
        yield slice(start, stop)
        start = stop


def excerpts(records: Records, rows: Rows) -> Iterator[Records]:
    """Yield the rows as excerpts. This suits rows that lie near each other."""
    for part in parts_of(records.length[rows]):
        yield excerpt(records, rows[part], texts_of(records, rows[part]))
