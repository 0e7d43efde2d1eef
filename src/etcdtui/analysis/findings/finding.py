"""What a rule concludes."""

from dataclasses import dataclass, field
from enum import IntEnum

from etcdtui.analysis.cluster.members import Member


class Severity(IntEnum):
    INFO = 0
    WARNING = 1
    CRITICAL = 2

    def __str__(self) -> str:
        return self.name.lower()


class Confidence(IntEnum):
    LOW = 0
    MEDIUM = 1
    HIGH = 2

    def __str__(self) -> str:
        return self.name.lower()


@dataclass(frozen=True)
class Evidence:
    text: str
    rows: list[int]


@dataclass
class Finding:
    cause: str
    title: str
    members: list[Member]  # at fault
    start_us: int
    end_us: int
    severity: Severity
    evidence: list[Evidence]
    next_steps: list[str]
    confidence: Confidence = Confidence.HIGH
    alternatives: list[str] = field(default_factory=list)
    standing: bool = False  # a state, not an event: what happens meanwhile is not its doing
    # Filled in once repeats are folded.
    windows: list[tuple[int, int]] = field(default_factory=list)
    led_to: list[str] = field(default_factory=list)
    impact: float = 0
    cluster_nodes: list[int] = field(default_factory=list)

    @property
    def rows(self) -> list[int]:
        return list(dict.fromkeys(row for evidence in self.evidence for row in evidence.rows))

    def doubt(self, confidence: Confidence, *alternatives: str, decide: str = "") -> "Finding":
        """Lower the confidence, and say what else it could be and what would decide."""
        self.confidence = min(self.confidence, confidence)
        self.alternatives += [c for c in alternatives if c not in (self.cause, *self.alternatives)]
        if decide and decide not in self.next_steps:
            self.next_steps.insert(0, decide)
        return self
