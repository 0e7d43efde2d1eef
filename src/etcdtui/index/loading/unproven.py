"""A file's first blocks, kept out of the index until one shows that it tells of etcd."""

from etcdtui.index.storage.store import Pages
from etcdtui.index.storage.streams import FileSummary
from etcdtui.index.workers.memory import block_bytes
from etcdtui.parsing.block import Block
from etcdtui.parsing.catalogue import WITNESS
from etcdtui.parsing.record import Level

_MAX_HELD_BYTES = 8 << 20  # past this they go to the index, which keeps to the memory limit

Blocks = list[tuple[Block, Pages]]


def _tells_of_etcd(block: Block) -> bool:
    has_record = any(kind.level != Level.OTHER or kind.topic in WITNESS for kind in block.kinds)
    return has_record or block.withheld > 0


class Unproven:
    """Holds the lines of a file that may be no log, since each row in the index needs a node."""

    def __init__(self, file: FileSummary) -> None:
        self._file = file
        self._held: Blocks = []
        self._held_bytes = 0
        self._is_admitted = file.log.is_witness

    def add(self, block: Block, pages: Pages) -> Blocks:
        """Take the next block, and return those that now belong in the index."""
        self._held.append((block, pages))
        self._held_bytes += block_bytes(pages, len(block.rows))
        if self._is_admitted or self._held_bytes > _MAX_HELD_BYTES or _tells_of_etcd(block):
            return self.admit()
        return []

    def admit(self) -> Blocks:
        """Return all that is held, and hold no more after it."""
        held, self._held = self._held, []
        self._is_admitted |= bool(held)
        return held

    def discard(self) -> None:
        """Count what is still held at the file's end, for the notice that says it is no log."""
        for block, _ in self._held:
            self._file.lines += block.line_count
            self._file.other += len(block.rows)
            self._file.damaged += len(block.damaged_lines)
