"""A finding together with what to do about it."""

from dataclasses import dataclass

from etcdtui.diagnosis.finding import Finding
from etcdtui.recovery.plan import Planner
from etcdtui.recovery.step import Step


@dataclass(frozen=True, eq=False)
class AdvisedFinding(Finding):
    way_out: str  # in a line
    steps: list[Step]


def advised(finding: Finding, planner: Planner) -> AdvisedFinding:
    return AdvisedFinding(
        **vars(finding),
        way_out=planner.way_out(finding),
        steps=planner.steps_of(finding),
    )
