"""A known failure is one row of these fields."""

from dataclasses import dataclass
from enum import Enum, auto

from etcdtui.diagnosis.actions import Action
from etcdtui.diagnosis.causes import Cause
from etcdtui.diagnosis.finding import Severity


class When(Enum):
    """When these words mean this failure."""

    FATAL = auto()  # only as a run's last words
    ALWAYS = auto()  # in any warning too
    REPEATED = auto()  # and in warnings, if they keep coming
    OTHERWISE_UNEXPLAINED = auto()  # they follow from many faults, so only if none is found


@dataclass(frozen=True)
class Failure:
    cause: Cause
    pattern: str  # searched for in the message, its error, and a Go panic's first frames
    meaning: str
    sample: str
    when: When = When.FATAL
    # In place of the cause's own:
    title: str = ""
    action: Action | None = None
    survived: Severity | None = None  # its severity where etcd goes on running
    could_be: tuple[Cause, ...] = ()
    blames_writer: bool = True
    if_it_ran_before: Cause | None = None  # the cause if the same flags have worked before
    is_usual_before_a_restart: bool = False  # for a moment, while someone swaps the files
