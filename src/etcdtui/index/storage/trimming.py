"""What to keep at the memory limit: the newest blocks of every node, and what is marked."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from etcdtui.index.storage.marked import marked_among
from etcdtui.index.storage.records import Records
from etcdtui.index.storage.store import Pages, compress, read_pages
from etcdtui.index.workers.memory import block_bytes


def newest_blocks(records: Records, room_bytes: int) -> list[int]:
    """Return the blocks to keep. Nodes share the room equally, and pass on what they don't need."""
    found = []
    for number, block in enumerate(records.store.blocks):
        rows = slice(block.rows.start, block.rows.stop)
        node = int(np.bincount(records.node_of(rows)).argmax())
        # A witness is small, and must not count as its node's newest.
        owner = (node, records.streams[records.stream[rows.start]].file.log.is_witness)
        size_bytes = block_bytes(block.pages, len(block.rows))
        found.append((int(records.time_us[rows].max()), number, owner, size_bytes))
    newer_bytes: Counter[object] = Counter()
    ranked = []
    for _, number, owner, size_bytes in sorted(found, reverse=True):
        ranked.append((newer_bytes[owner], number, size_bytes))
        newer_bytes[owner] += size_bytes
    kept = []
    for behind_bytes, number, size_bytes in sorted(ranked):
        if (room_bytes := room_bytes - size_bytes) < 0 and behind_bytes:
            break
        kept.append(number)
    return sorted(kept)


def only_marked(
    records: Records, rows: NDArray[np.void], pages: Pages
) -> tuple[NDArray[np.void], Pages]:
    """Cut a block down to its marked records, packed anew so that they take next to no room."""
    log = records.streams[rows["stream"][0]].file.log
    rows = rows[marked_among(log, rows["line"], rows["time_us"])]
    spans = zip(rows["offset"].tolist(), rows["length"].tolist(), strict=True)
    text = b"".join(read_pages(pages, offset, length) + b"\n" for offset, length in spans)
    sizes_bytes = rows["length"] + 1
    rows["offset"] = np.cumsum(sizes_bytes) - sizes_bytes
    return rows, compress(text)
