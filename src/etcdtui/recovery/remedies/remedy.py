"""A remedy is one action's row, which becomes the steps for a finding."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from etcdtui import units
from etcdtui.diagnosis.finding import Finding
from etcdtui.recovery.looks import Look
from etcdtui.recovery.platforms.platform import Platform
from etcdtui.recovery.server import Server
from etcdtui.recovery.shell import plain_path
from etcdtui.recovery.step import Step, change, look

_MOST_MEMBERS = 3  # for more, the same steps again would bury the rest


@dataclass(frozen=True)
class Case:
    """One finding, on one of the members at fault."""

    platform: Platform
    finding: Finding
    server: Server

    def in_error(self, pattern: str) -> str:
        """Return a pattern's first group in the error. It must allow only plain text."""
        found = re.search(pattern, self.finding.error)
        return found[1] if found else ""

    @property
    def path(self) -> str:
        """The path that the error names, or else the data folder."""
        return plain_path(self.in_error(r"(?<![\w/:])(/[\w.@/-]+)")) or self.server.data_folder


Fix = Callable[[Case], list[Step]]


@dataclass(frozen=True)
class Remedy:
    """A remedy says what to do about a finding. `{members}` stands for those at fault."""

    way_out: str  # one line. It is also the step to take by hand, unless there is a `fix`
    looks: tuple[Look, ...] = ()
    fix: Fix | None = None
    then: tuple[str, ...] = ()  # further steps to take by hand
    restarts: bool = False  # a member that is down is restarted at the end
    prevention: str = ""  # once it is over, in place of all that changes something
    path: Callable[[Case], str] = lambda case: case.path  # for the looks that take one
    is_a_procedure: bool = False  # the planner writes its steps

    def line(self, finding: Finding) -> str:
        text = (self.prevention if finding.is_over else "") or self.way_out
        members = units.listed([member.described for member in finding.members])
        return text.replace("{members}", members or "the members")

    def steps(self, platform: Platform, finding: Finding) -> list[Step]:
        """Return the steps of a finding by itself. Once it is over, none changes anything."""
        situation = platform.situation
        at_fault = situation.at_fault(finding)
        # A finding that blames no one is looked at on a member that logged it.
        on = at_fault or [each for each in situation.servers if each.member.node is not None][:1]
        cases = [Case(platform, finding, each) for each in on if situation.can_be_reached(each)]
        cases = cases[:_MOST_MEMBERS] if finding.is_incident else cases[:1]
        steps = [
            step
            for case in cases
            for what in self.looks
            for step in platform.look(what, case.server, finding.start_us, self.path(case))
        ]
        line = self.line(finding)
        if finding.is_over or not finding.is_incident or self.is_a_procedure:
            return [*steps, look(None, line)]
        fixes = [step for case in cases for step in self.fix(case)] if self.fix else []
        by_hand = [*([] if fixes else [line]), *self.then]
        steps += [*fixes, *(change(None, text) for text in by_hand)]
        for case in cases if self.restarts and not fixes and at_fault else ():
            if case.server.state.is_running is False and case.server not in situation.with_bad_data:
                steps += platform.restart(case.server, "Restart etcd", {})
        return steps
