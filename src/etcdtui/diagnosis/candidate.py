"""What a detector yields: something that may be a fault, or may only follow from one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Generic, Protocol, TypeVar

from etcdtui.analysis.cluster.members import Member
from etcdtui.analysis.cluster.observations import Observations
from etcdtui.analysis.requests.slow import SlowRequests
from etcdtui.analysis.scope import Scope
from etcdtui.diagnosis.actions import Action
from etcdtui.diagnosis.causes import CAUSES, Cause
from etcdtui.diagnosis.finding import Evidence, Severity

Found = TypeVar("Found", Observations, SlowRequests)
Span = tuple[int, int]


class Basis(IntEnum):
    GUESS = 0  # it fits, and so do other causes
    INDIRECT = 1  # the logs show its effects, or show it only from outside
    DIRECT = 2  # a record states it


class Clue(Protocol):
    """A clue words its evidence with the figures of a scope, or gives None if it has none there."""

    def __call__(self, scope: Scope) -> Evidence | None: ...


@dataclass(frozen=True)
class Counted(Generic[Found]):
    """A clue whose sentence is made from the records that it counts."""

    found: Found
    say: Callable[[Found], str]
    rows: Callable[[Found], list[int]] | None = None  # those to cite, if not a sample
    # Within a finding, clues of one figure are counted together and said once.
    figure: str = ""

    def __call__(self, scope: Scope) -> Evidence | None:
        if not (shown := self.found.within(scope)):
            return None
        return Evidence(self.say(shown), self.rows(shown) if self.rows else shown.sample())

    def together_with(self, others: Sequence["Counted[Found]"]) -> "Counted[Found]":
        found = [each.found for each in others]
        return replace(self, found=self.found.united(found)) if found else self


def stated(text: str, rows: Sequence[int]) -> Clue:
    """Make a clue that holds in any scope, such as the error that a member is down with."""
    return lambda scope: Evidence(text, list(rows))


def span_of(found: Observations | SlowRequests) -> Span:
    return found.first_us, found.last_us


@dataclass(frozen=True, eq=False)
class Candidate:
    cause: Cause
    members: Sequence[Member]  # at fault
    start_us: int
    end_us: int
    basis: Basis
    clues: Sequence[Clue]  # strongest first

    # In place of the cause's own row in causes.py:
    title: str = ""  # `{members}` stands for their names
    severity: Severity | None = None  # before its harm is weighed
    action: Action | None = None

    could_be: Sequence[Cause] = ()  # what this evidence doesn't rule out
    would_decide: str = ""
    seen_on: Sequence[Member] = ()  # the only ones to show it, whose own fault could mislead them
    repeat_key: str = ""  # candidates of one cause are repeats of one fault only if this is equal
    stall_spans: Sequence[Span] = ()  # when it held requests up, if not throughout
    stalled_ms: float = 0  # the longest that it is known to have blocked the member
    is_over: bool | None = None  # None: the logs state no end
    needs_proof: bool = False  # logs that go on quietly don't show that it is over
    is_noticed_late: bool = False  # timeouts are reported up to 25 s after their cause
    is_condition: bool = False  # a state: what happens meanwhile is not its doing
    is_from_warnings: bool = False  # from warnings, which say less than an error that ends a run
    is_inferred: bool = False  # from slowness that nothing else explained

    @property
    def least_severity(self) -> Severity:
        """The severity before its harm is weighed."""
        return CAUSES[self.cause].severity if self.severity is None else self.severity

    @property
    def has_effects(self) -> bool:
        """Whether what happens meanwhile can be its doing. An alarm made of slowness has some."""
        return not self.is_condition or (self.is_inferred and self.least_severity > Severity.INFO)
