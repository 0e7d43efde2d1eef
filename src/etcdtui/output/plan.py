"""A plan as text, Markdown and JSON."""

import textwrap
from collections.abc import Iterator, Sequence

from etcdtui.output.safe import Object, visible
from etcdtui.recovery.shell import indented
from etcdtui.recovery.step import Asks, Plan, Question, Step

COMMAND_INDENT = "    "
HOW_TO_USE = "Paste the steps in order. We run none of them."
_WIDTH = 79


def _paragraph(text: str, first: str = "", rest: str = "") -> list[str]:
    wrapper = textwrap.TextWrapper(_WIDTH, first, rest)
    wrapper.break_long_words = wrapper.break_on_hyphens = False
    return wrapper.wrap(visible(text))


def question_text(question: Question) -> str:
    answer = "" if question.asks == Asks.LOGS else f" Answer with: {question.flag}"
    return f"{question.text}.{answer}".replace("?.", "?")


def step_lines(steps: Sequence[Step]) -> Iterator[str]:
    """Number the steps. A command stands on lines of its own, so that it can be selected whole."""
    for number, step in enumerate(steps, 1):
        yield from _paragraph(step.title, f"{number:2}. ", COMMAND_INDENT)
        if step.command:
            yield from ("", *map(visible, indented(step.command, COMMAND_INDENT)), "")
        if step.expect:
            yield from _paragraph(f"Expect: {step.expect}", COMMAND_INDENT, COMMAND_INDENT)
        yield ""


def plan_lines(plan: Plan) -> Iterator[str]:
    yield from _paragraph(plan.title)
    how = [HOW_TO_USE] if any(step.command for step in plan.steps) else []
    for note in [*plan.notes, *how]:
        yield from _paragraph(note)
    for question in plan.questions:
        asked, answer_with, flags = question_text(question).partition(" Answer with: ")
        yield from ("", *_paragraph(asked, " ?  ", COMMAND_INDENT))
        yield from [f"{COMMAND_INDENT}{answer_with.lstrip()}{visible(flags)}"] if flags else []
    if plan.steps:
        yield from ("", *list(step_lines(plan.steps))[:-1])


def step_object(step: Step) -> Object:
    return {
        "text": step.text,
        "on": step.on,
        "command": step.command,
        "expect": step.expect,
        "kind": step.kind,
    }


def plan_object(plan: Plan) -> Object:
    return {
        "summary": plan.title,
        "platform": plan.platform,
        "notes": plan.notes,
        "steps": list(map(step_object, plan.steps)),
        "questions": [{"text": each.text, "flag": each.flag} for each in plan.questions],
    }
