"""An unpacked file is a log, a witness, a scrape, a status, or nothing that we can read."""

import codecs
import re

from etcdtui.sources.chunks import Chunks, peek
from etcdtui.sources.events import IS_EMPTY, End, LogFile, Notice, Source, Text, Trouble
from etcdtui.sources.metrics import MAX_SCRAPE_BYTES, scrape_in
from etcdtui.sources.picking import (
    DUMP_HEAD_BYTES,
    has_server_record,
    is_dump,
    is_scrape,
    may_be_witness,
    search_bytes,
)
from etcdtui.sources.status.saved import MAX_STATUS_BYTES, has_log_records, saved_statuses
from etcdtui.sources.witnesses import lines_about_etcd

HEAD_BYTES = 1 << 16
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_OTHER_CODECS = {
    b"\x04\x22\x4d\x18": "lz4",
    b"7z\xbc\xaf": "7-Zip",
    b"Rar!\x1a": "RAR",
    b"\x1f\x9d": "compress",
    b"\x89LZO": "lzop",
    b"LZIP": "lzip",
    b"\x5d\0\0": "lzma",
    b"\xff\x06\0\0sNaPpY": "Snappy",
}


def _is_binary(head: bytes) -> bool:
    # One run of NULs is what a power cut or copytruncate leaves in a good log.
    head = head[:HEAD_BYTES]
    runs = re.findall(rb"[\x00-\x06\x0e-\x1a]+", head)
    return len(runs) > min(16, 1 + len(head) // 64) and not has_server_record(head)


def log_text(
    log: LogFile, head: bytes, chunks: Chunks, picking: bool, with_witnesses: bool
) -> Source:
    """Yield what an unpacked file holds, or a notice of why it can't be used."""
    unusable = Trouble.PASSED_OVER if picking else Trouble.UNUSABLE
    by_name = "Brotli" if log.path.endswith(".br") else ""
    if codec := next((c for mark, c in _OTHER_CODECS.items() if head.startswith(mark)), by_name):
        # Reported even in a folder: it may well be a log, and we can't look inside.
        yield Notice(Trouble.UNUSABLE, log.path, f"is compressed with {codec}; unpack it first")
        return
    if head.startswith(_UTF16_MARKS):
        chunks = (text.encode() for text in codecs.iterdecode(chunks, "utf-16", "replace"))
    elif not head:
        yield Notice(unusable, log.path, IS_EMPTY)
        return
    elif _is_binary(head):
        remedy = "; read it with journalctl --file" if ".journal" in log.path else ""
        yield Notice(unusable, log.path, f"is a binary file, not a text log{remedy}")
        return
    if with_witnesses and (head.startswith((b"# ", b"etcd_")) or b"\netcd_server_" in head):
        head, chunks = peek(chunks, MAX_SCRAPE_BYTES)
        if is_scrape(head):
            yield from scrape_in(log, head)
            if not has_server_record(head):
                return
    if with_witnesses:
        head, chunks = peek(chunks, MAX_STATUS_BYTES + 1)
        if statuses := list(saved_statuses(log, head)):
            yield from statuses
            if not has_server_record(head) and not has_log_records(head):
                return
    is_witness = with_witnesses and may_be_witness(log.path)
    if picking or is_witness:
        head, chunks = peek(chunks, DUMP_HEAD_BYTES, picking=True)
        limit = search_bytes(log.path, head)
        head, chunks = peek(chunks, limit, picking=True)
        if is_witness and not has_server_record(head):
            yield from lines_about_etcd(log, chunks)
            return
        is_long_dump = is_dump(head) and len(head) >= limit  # only reading it all will tell
        if not is_long_dump and not has_server_record(head):
            where = f" in its first {limit >> 10:,} KiB" if len(head) >= limit else ""
            yield Notice(unusable, log.path, f"has no etcd record{where}")
            return
    del head  # megabytes, which would stay until the file ends
    try:
        for chunk in chunks:
            yield Text(log, chunk)
    except Exception:
        yield End(log)
        raise
    yield End(log)
