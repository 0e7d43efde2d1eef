"""What a request is about: its operation, its verb, and the place of its key. Runs in workers."""

import re
from enum import IntFlag
from functools import lru_cache
from zlib import crc32

from etcdtui.parsing import requests
from etcdtui.parsing.requests import Target

READ_ROUND = "linearizableReadLoop"
SUBJECT_LABELS = ("operation", "verb", "resource", "namespace", "prefix")
SUBJECT = (*SUBJECT_LABELS, "flags", "key_hash")
Subject = tuple[str, str, str, str, str, int, int]

_OPERATIONS = {"txn": "transaction", "compaction": "compact"}
_MOST_KEY_CHARS = 1000  # Kubernetes' longest are under 600


class RequestFlag(IntFlag):
    FAILED = 1
    SLOW_WRITE_APPLY = 2  # this member's own apply was slow, whoever received the write
    WIDE = 4  # a range of keys
    ROUND = 8  # a read-index round, not a request


@lru_cache(maxsize=4096)
def _place(key: str, range_end: str) -> tuple[str, str, str]:
    """Return a key's resource, namespace and prefix. The cache saves 5% of the CPU of `report`."""
    resource, namespace = requests.place_of(Target(key, range_end))
    return resource, namespace, requests.prefix_of(key, resource, namespace)


def _subject(operation: str, target: Target | None, text: str, flags: int = 0) -> Subject:
    """Return what a request is about. `text` is the request, or its trace's detail."""
    key, range_end = target or ("", "")
    folder = key[: key.rfind("/") + 1]
    # Below a resource and a namespace is the object's own name, which says nothing more.
    telling = folder if folder.count("/") > 3 else key
    place = _place(telling[:_MOST_KEY_CHARS], range_end[:_MOST_KEY_CHARS])
    if range_end:
        flags |= RequestFlag.WIDE.value
    verb = ""
    if operation == "range":
        verb = "count" if "count_only:true" in text else "list" if range_end else "get"
    elif operation == "transaction":
        only_reads = text and "read_only:false" not in text
        verb = requests.write_verb(text) or ("read" if only_reads else "write")
    return operation, verb, *place, flags, crc32(key.encode("ascii", "ignore"))


def trace_subject(operation: str, detail: str) -> Subject:
    """Return the subject of a trace, whose detail may have been cut short."""
    if operation == READ_ROUND:
        return _subject(operation, None, "", RequestFlag.ROUND.value)
    if "range_begin:" not in detail and "key:" not in detail:
        detail = "read_only:true" if "read_only:true" in detail else "read_only:false"
    return _subject(operation, requests.target_of({"detail": detail + "}"}), detail)


def warning_subject(prefix: str, request: str) -> Subject:
    """Return the subject of an apply warning. Only a read has a prefix, as "read-only range "."""
    entry = prefix[10:-1] or requests.entry_of(request) or "unknown"
    flags = 0 if prefix else RequestFlag.SLOW_WRITE_APPLY.value
    return _subject(_OPERATIONS.get(entry, entry), requests.target_in(request), request, flags)


@lru_cache(maxsize=256)
def _operation_of(method: str) -> str:
    """Return the operation of a gRPC method. The cache saves 2% of the CPU of `report`."""
    name = re.sub(r"\B([A-Z][a-z])", r"_\1", method[:200].rpartition("/")[2]).lower()
    return _OPERATIONS.get(name, name) or "unknown"


def stats_subject(method: str, request: str) -> Subject:
    return _subject(_operation_of(method), requests.target_in(request), request)
