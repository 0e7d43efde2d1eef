"""What a source tells the loader."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import tzinfo
from enum import Enum


@dataclass(eq=False)
class Origin:
    """Tracks one SOURCE of the command line, and how much of it has been read."""

    position: float  # an investigation's own sources lie between two whole numbers
    name: str = ""  # from NAME=SOURCE
    host: str = ""
    total_bytes: int = 0
    read_bytes: int = 0


@dataclass(eq=False)
class LogFile:
    """Names a text whose lines count from 1: a file, an archive member or a pipe."""

    path: str
    origin: Origin
    modified_s: float  # dates lines that have no year
    is_witness: bool = False  # another program's, of which only the lines about etcd are kept
    is_scrape: bool = False  # of /metrics, and read as a witness is
    is_status: bool = False  # lines of `MemberStatus`, and read as a witness is
    is_picked: bool = False  # by us from a folder or an archive, and not named by the user

    # Where lines were left out: the number of the next one as it is given, and in the real file.
    line_jumps: list[tuple[int, int]] = field(default_factory=list)

    saved_in: str = ""  # the investigation that it is read from
    zone: tzinfo | None = None  # of its times that state none, if it was saved with one
    # The line and time of each record that the user has marked. Those are never dropped.
    marked: frozenset[tuple[int, int]] = frozenset()

    @property
    def tells_of_members(self) -> bool:
        """Whether it is enough for a report, though it is no log."""
        return self.is_scrape or self.is_status


@dataclass(frozen=True)
class Text:
    """Carries more UTF-8 of a file, cut anywhere."""

    log: LogFile
    data: bytes


@dataclass(frozen=True)
class End:
    log: LogFile


@dataclass(frozen=True)
class Pause:
    """A live source has delivered all that there is for now."""

    quiet: bool = False  # and its writers are idle, so the last record is whole


# A count, the word after it in the singular, and the rest. A time's digits are no count.
_FROM_THE_COUNT_ON = re.compile(r"(?<![\w:.,])\d[\d,]* (\w+?)s?\b.*")
IS_EMPTY = "is empty"


class Trouble(Enum):
    PASSED_OVER = "passed over"
    SILENT = "silent"  # a witness with nothing to tell
    UNUSABLE = "unusable"  # read, but holds nothing of etcd's
    DAMAGED = "damaged"
    UNREADABLE = "unreadable"  # so damaged that a report on it may miss what happened
    WAITING = "waiting"  # said at once, since the source may never end
    FAILED = "failed"  # not read, or not whole: the exit status is 2
    NOTE = "note"

    @property
    def is_routine(self) -> bool:
        """Whether any folder has such files, so that they are listed only on request."""
        return self in (Trouble.PASSED_OVER, Trouble.SILENT)


@dataclass(frozen=True)
class Notice:
    trouble: Trouble
    path: str
    text: str

    @property
    def hides_records(self) -> bool:
        """Whether records may be missing, so that a report must say it covers part of the logs."""
        is_unusable = self.trouble == Trouble.UNUSABLE and self.text != IS_EMPTY
        return is_unusable or self.trouble in (Trouble.FAILED, Trouble.UNREADABLE)

    @property
    def topic(self) -> str:
        """The part of the notice that stays the same while a count in its text grows."""
        return self.path + _FROM_THE_COUNT_ON.sub(r"\1", self.text)

    def __str__(self) -> str:
        return f"{self.path}: {self.text}" if self.path else self.text


Event = Text | End | Pause | Notice
Source = Iterator[Event]


def explain(error: OSError, remote: bool = False) -> str:
    if isinstance(error, PermissionError):
        return f"permission denied; {'add --sudo' if remote else 'run etcdtui with sudo'}"
    if isinstance(error, FileNotFoundError):
        return "no such file or folder; check the path"
    return (error.strerror or str(error)).lower()
