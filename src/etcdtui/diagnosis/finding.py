"""What the diagnosis concludes."""

from dataclasses import dataclass
from enum import IntEnum

from etcdtui.analysis.cluster.members import Member, Roster
from etcdtui.diagnosis.actions import Action


class _Named(IntEnum):
    def __str__(self) -> str:
        return self.name.lower()


class Severity(_Named):
    INFO = 0
    WARNING = 1
    CRITICAL = 2


class Confidence(_Named):
    LOW = 0
    MEDIUM = 1
    HIGH = 2


class State(_Named):
    ONGOING = 0
    UNKNOWN = 1  # nothing shows that it has ended, nor that it goes on
    OVER = 2


@dataclass(frozen=True)
class Impact:
    slow_requests: int
    failed_requests: int
    duration_us: int  # the time that it lasted, without the calm between its occurrences


@dataclass(frozen=True)
class Evidence:
    text: str
    rows: list[int]


@dataclass(frozen=True)
class Occurrence:
    """One time that a fault happened, with its own figures."""

    members: list[Member]
    start_us: int
    end_us: int
    is_over: bool | None  # None: it was last seen so near the end of the logs that they can't tell
    severity: Severity
    evidence: Evidence  # its strongest
    led_to: list[str]


@dataclass(frozen=True, eq=False)
class Finding:
    roster: Roster  # of its cluster
    cause: str
    title: str
    title_pattern: str  # with `{members}` for their names
    members: list[Member]  # at fault
    severity: Severity
    confidence: Confidence
    alternatives: list[str]
    evidence: list[Evidence]  # strongest first
    led_to: list[str]
    action: Action
    error: str  # the words of its strongest evidence
    would_decide: str  # what would settle its cause, if that is in doubt
    occurrences: list[Occurrence]  # oldest first
    is_condition: bool  # a state, not an event
    impact: Impact
    weight: float  # ranks findings of one severity

    @property
    def start_us(self) -> int:
        return self.occurrences[0].start_us

    @property
    def end_us(self) -> int:
        return max(occurrence.end_us for occurrence in self.occurrences)

    @property
    def state(self) -> State:
        is_over = self.occurrences[-1].is_over
        return State.UNKNOWN if is_over is None else State.OVER if is_over else State.ONGOING

    @property
    def is_over(self) -> bool:
        return self.state == State.OVER

    def was_going_on_at(self, time_us: int) -> bool:
        return any(each.start_us <= time_us < each.end_us for each in self.occurrences)

    @property
    def is_incident(self) -> bool:
        return self.severity > Severity.INFO

    @property
    def rows(self) -> list[int]:
        return list(dict.fromkeys(row for evidence in self.evidence for row in evidence.rows))
