"""What a record's error says."""

import re
from enum import IntEnum, auto
from typing import Any

from etcdtui.index.storage.records import Records
from etcdtui.parsing.record import Level
from etcdtui.parsing.requests import text_of
from etcdtui.parsing.witnesses import witness_words

ERROR_FIELDS = ("error", "alarm", "reason", "output")
_MAX_CHARS = 4096
_SAYS_MORE = re.compile(r"fatal error: |\[signal ")
_TELLING_FIELDS = (
    *("path", "snapshot-file-path", "cert-file", "key-file"),
    *("remote-addr", "host", "user", "user-name"),
    *("signal", "environment-variable", "used", "limit", "current-server-version"),
    *("determined-cluster-version", "remote-peer-server-version", "remote-member-cluster-version"),
)


class Problem(IntEnum):
    NONE = 0
    QUOTA = auto()
    CORRUPT = auto()
    WRONG_CLUSTER = auto()
    OUR_CERT = auto()  # they refused it
    THEIR_CERT = auto()  # we refused it
    BROKEN = auto()  # the connection ended in mid-message, as when a process dies
    CLOSED = auto()  # the other end said goodbye
    REFUSED = auto()
    NO_SUCH_HOST = auto()
    TIMEOUT = auto()


_PATTERNS = [
    (problem, re.compile(pattern))
    for problem, pattern in (
        (Problem.QUOTA, r"etcdserver: no space|NOSPACE|database space exceeded"),
        (Problem.CORRUPT, r"corrupt cluster|CORRUPT"),
        (Problem.WRONG_CLUSTER, r"cluster ID mismatch"),
        (Problem.OUR_CERT, r"remote error: tls: (?!internal)"),
        (
            Problem.THEIR_CERT,
            r"x509: |does not match any of|provide a certificate"
            r"|certificate authentication failed|certificate serial .* revoked",
        ),
        (
            Problem.NO_SUCH_HOST,
            r"no such host|server misbehaving|in name resolution|lookup \S+ on ",
        ),
        (Problem.BROKEN, r"unexpected EOF|connection reset|broken pipe"),
        (Problem.CLOSED, r"\bEOF|failed to find local node"),
        (Problem.REFUSED, r"connection refused"),
        (Problem.TIMEOUT, r"[tT]imeout|connection timed out|no route to host|unreachable"),
    )
]


def error_in(values: dict[str, Any]) -> str:
    said = " ".join(text_of(values, name) for name in ERROR_FIELDS)
    return said.strip()[:_MAX_CHARS]


def problem_in(text: str) -> Problem:
    return next((problem for problem, pattern in _PATTERNS if pattern.search(text)), Problem.NONE)


def own_words(records: Records, row: int) -> str:
    """Return a record's message and error verbatim, with the fields that say where or for whom."""
    record = records.record(row)
    words, fields = record.msg[:_MAX_CHARS].partition("\n")[0].strip(), record.fields
    if record.level == Level.OTHER:
        return witness_words(words)
    if record.form == "Go panic":  # for a bad address, the signal's name follows
        heading = text_of(fields, "stack").partition("goroutine ")[0].split("\n")[:2]
        return " ".join([words, *(line.strip() for line in heading if _SAYS_MORE.match(line))])
    if not record.form.startswith("zap"):
        return words
    if error := text_of(fields, "error")[:_MAX_CHARS].strip():
        words += f": {error}"
    named = [
        f"{name} {value}"
        for name in _TELLING_FIELDS
        if (value := str(fields.get(name, ""))[:_MAX_CHARS]) not in words
    ]
    return f"{words} ({', '.join(named)})" if named else words


def first_frames(records: Records, row: int) -> str:
    """Return the top of a Go panic's stack."""
    return text_of(records.record(row).fields, "stack")[:_MAX_CHARS]
