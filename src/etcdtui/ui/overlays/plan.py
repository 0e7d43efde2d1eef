"""The plan as a checklist, and below it the finding in full and the members' metrics."""

from dataclasses import replace
from typing import Any, NamedTuple

from etcdtui.errors import UserError
from etcdtui.output import describe, text
from etcdtui.output.export import Export
from etcdtui.output.marks import Mark, finding_mark
from etcdtui.output.plan import COMMAND_INDENT, HOW_TO_USE
from etcdtui.output.report import finding_lines
from etcdtui.recovery.answers import PLATFORM_NAMES, checked
from etcdtui.recovery.shell import indented
from etcdtui.recovery.step import Asks, Plan, Question, Step
from etcdtui.report.advised import AdvisedFinding
from etcdtui.report.analyst import Report
from etcdtui.ui import text_layout, theme
from etcdtui.ui.overlays.listing import Listing
from etcdtui.ui.text_layout import Line
from etcdtui.ui.widgets.keys import key
from etcdtui.ui.widgets.prompt import Completions, Prompt

_PROMPTS = {
    Asks.GONE: ("Members to leave out for good:", "names, with spaces between; empty for none"),
    Asks.SNAPSHOT: ("Snapshot:", "its path on the member's host; empty for none"),
    Asks.PLATFORM: ("Platform:", "empty to go by the logs"),
}


class _Row(NamedTuple):
    lines: list[Line]
    subject: Step | Question | None = None
    folded_height: int | None = None  # in lines, while the cursor is elsewhere


class PlanOverlay(Listing):
    COMMAND = "report"
    BINDINGS = [
        key("space", "tick", "tick", "tick the step as done, and go to the next", "Space"),
        key("enter", "answer", "answer", "answer the question, or change an answer", "Enter"),
    ]
    _finding: AdvisedFinding | None = None
    _rows: list[_Row] = []
    _drawn_for: object = None

    def open(self, subject: Any) -> None:
        (self._finding,) = subject
        self._drawn_for = None
        self.list.show(0, 0)

    def _plan(self, report: Report) -> Plan:
        """Return the cluster's plan, or the steps of a finding that is over or only a note."""
        finding = self._finding
        if finding and (finding.is_over or not finding.is_incident):
            over = "It is over." if finding.is_incident else "It is only a note."
            return Plan(f"{finding.title}. {over}", None, [], finding.steps, [])
        return report.plan

    def update(self) -> None:
        report, width = self.session.answered_report, self.screen.size.width
        self.list.empty_text = self.why_nothing(True)
        state = (report, width, frozenset(self.session.ticks), self.naming.zone)
        if report and state != self._drawn_for:
            plan, self._drawn_for = self._plan(report), state
            self._rows = [*self._plan_rows(plan, width), *self._detail_rows(report, width)]
            done = sum(step.key in self.session.ticks for step in plan.steps)
            self.heading = f"Plan: {done} of {len(plan.steps)} done" if plan.steps else "Plan"
            self.hint = "j moves to a step, and shows its command" if plan.steps else ""
        self.list.show(len(self._rows) if report else 0)

    def draw_row(self, position: int, width: int) -> list[Line]:
        """Draw a row. Only the cursor's step shows its command, so that no other is half copied."""
        row = self._rows[position]
        return row.lines if position == self.list.cursor else row.lines[: row.folded_height]

    def _plan_rows(self, plan: Plan, width: int) -> list[_Row]:
        about = text_layout.wrapped(plan.title, width, "bold")
        for note in [*plan.notes, *([HOW_TO_USE] if any(s.command for s in plan.steps) else [])]:
            about += text_layout.wrapped(note, width)
        rows = [_Row([*about, []])]
        for question in [*plan.questions, *self._answered()]:
            if question not in plan.questions:
                how = "Enter changes it"
            elif question.asks in _PROMPTS:
                how = "Enter answers"
            else:
                how = f"Start again with {question.flag}"
            said = f"?  {question.text}. {how}.".replace("?.", "?")
            rows.append(_Row([*text_layout.wrapped(said, width, "bold", " ", "   "), []], question))
        return rows + [self._step_row(n, step, width) for n, step in enumerate(plan.steps, 1)]

    def _answered(self) -> list[Question]:
        answers = self.session.answers
        given = {
            Asks.GONE: answers.gone and f"gone for good: {', '.join(answers.gone)}",
            Asks.SNAPSHOT: answers.snapshot and f"the snapshot is {answers.snapshot}",
            Asks.PLATFORM: answers.platform and f"the platform is {answers.platform}",
        }
        return [Question(f"You said: {said}", asks) for asks, said in given.items() if said]

    def _step_row(self, number: int, step: Step, width: int) -> _Row:
        is_done = step.key in self.session.ticks
        title = f"[{'x' if is_done else ' '}] {number}. {step.title}"
        lines = text_layout.wrapped(title, width, "dim" if is_done else "bold", " ", "    ")
        title_height = len(lines)
        if step.command:  # nothing else stands on its lines, so that it can be selected whole
            style = "dim" if is_done else theme.COMMAND
            lines += [[(line, style)] for line in indented(step.command, COMMAND_INDENT)]
        if step.expect:
            lines += text_layout.wrapped(f"Expect: {step.expect}", width, "dim", "     ", "  ")
        return _Row([*lines, []], step, title_height)

    def _detail_rows(self, report: Report, width: int) -> list[_Row]:
        rows: list[list[Line]] = []
        if finding := self._finding:
            heading, *details = finding_lines(finding, report.records, self.naming)
            style = theme.SEVERITIES[finding.severity]
            rows.append([text_layout.Rule("The finding")])
            rows.append(text_layout.wrapped(heading, width, style))
            rows += [text_layout.wrapped(each.strip(), width, "", "   ", "  ") for each in details]
        if metrics := describe.metric_rows(report, self.naming):
            rows.append([text_layout.Rule("Metrics")])
            headings, *members = metrics
            for name, *cells in members:
                table = text.table(list(zip(headings[1:-1], cells, strict=False)))
                rows.append([[(f" {name}, {cells[-1]}", "bold")]])
                rows[-1] += [[(f"   {line}", "")] for line in table]
        return list(map(_Row, rows))

    @property
    def _subject(self) -> Step | Question | None:
        return self._rows[self.list.cursor].subject if self.list.count else None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        subject = self._subject
        if action == "answer":
            return isinstance(subject, Question) and subject.asks in _PROMPTS
        return isinstance(subject, Step) or action != "tick"

    def action_tick(self) -> None:
        step = self._subject
        assert isinstance(step, Step)
        self.session.ticks ^= {step.key}
        if step.key in self.session.ticks:
            self.list.action_move(1)

    def plain_copy(self) -> tuple[str, str] | None:
        if not isinstance(step := self._subject, Step):
            return None
        what = f"the command for {step.on}" if step.on and step.command else "the step"
        return step.command or step.title, what

    def action_answer(self) -> None:
        question = self._subject
        assert isinstance(question, Question)
        answers, (label, hint) = self.session.answers, _PROMPTS[question.asks]
        offers = {Asks.GONE: question.names, Asks.PLATFORM: PLATFORM_NAMES}.get(question.asks, ())

        def complete(typed: str) -> Completions:
            word = typed.rpartition(" ")[2]
            fitting = [o for o in offers if o.startswith(word) and o not in typed.split()]
            return len(typed) - len(word), fitting

        def keep(typed: str) -> None:
            changed = {
                Asks.GONE: replace(answers, gone=tuple(typed.replace(",", " ").split())),
                Asks.SNAPSHOT: replace(answers, snapshot=typed.strip()),
                Asks.PLATFORM: replace(answers, platform=typed.strip()),
            }
            try:
                self.session.answers = checked(changed[question.asks])
            except UserError as error:
                self.shell.say(str(error), bad=True)
            self.list.show(self.list.count, 0)

        given = {Asks.GONE: " ".join(answers.gone), Asks.SNAPSHOT: answers.snapshot}
        so_far = given.get(question.asks, answers.platform)
        self.shell.ask(Prompt(label, so_far, hint, submitted=keep, complete=complete))

    @property
    def has_selection(self) -> bool:
        return bool(self._finding)

    def selected(self) -> Mark:
        assert self._finding
        return finding_mark(self._finding)

    def add_view(self, export: Export) -> None:
        export.findings += [self._finding] if self._finding else []
