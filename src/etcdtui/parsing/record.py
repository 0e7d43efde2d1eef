"""One record, whatever form it was written in."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from etcdtui.parsing.gotime import NO_STAMP, Stamp


class Level(IntEnum):
    OTHER = 0  # not etcd's
    DEBUG = 1
    UNKNOWN = 2  # etcd's, but the journal kept only the message
    INFO = 3
    WARN = 4
    ERROR = 5
    PANIC = 6
    FATAL = 7

    def __str__(self) -> str:
        return self._name_.lower()


ENCODED = 0b100  # of a row's flags: its raw bytes must be unwrapped before they are searched
ONE_ZAP_LINE = 0b1000_0000  # of the same: the fast path found it to be a prefix and zap's JSON
LEVELS = {str(level): level for level in Level} | {"warning": Level.WARN, "dpanic": Level.PANIC}


@dataclass(slots=True)
class Record:
    level: Level
    msg: str
    stamp: Stamp = NO_STAMP
    caller: str = ""
    fields: dict[str, Any] = field(default_factory=dict)
    took_ms: float | None = None
    form: str = ""
    damaged: bool = False
    text: str = ""  # the record as etcd wrote it, without wrappers
