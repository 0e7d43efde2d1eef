"""A plan is made of steps, and of questions for the user."""

from dataclasses import dataclass
from enum import StrEnum
from hashlib import sha256

from etcdtui.recovery.shell import folded


@dataclass(frozen=True)
class Step:
    text: str
    on: str | None = None  # the node to run it on. None: anywhere, or there is nothing to run
    command: str = ""
    expect: str = ""
    is_change: bool = False

    @property
    def kind(self) -> str:
        return "change" if self.is_change else "look"

    @property
    def title(self) -> str:
        """The step's text, after the name of its host."""
        return f"On {self.on}: {self.text[0].lower()}{self.text[1:]}" if self.on else self.text

    @property
    def key(self) -> str:
        """The key under which a step is ticked off. It holds no name, and changes with the step."""
        said = f"{self.on}\n{self.text}\n{self.command}"
        return sha256(said.encode(errors="replace")).hexdigest()[:16]

    def __str__(self) -> str:
        return f"{self.title}: {self.command}" if self.command else self.title


def look(on: str | None, text: str, command: str = "", expect: str = "") -> Step:
    """Make a step that changes nothing."""
    return Step(text, on, folded(command), expect)


def change(on: str | None, text: str, command: str = "", expect: str = "") -> Step:
    """Make a step that changes something. With no command, it is done by hand."""
    return Step(text, on, folded(command), expect, is_change=True)


class Asks(StrEnum):
    """What a question wants to know, by the flag that says it."""

    GONE = "--gone"
    SNAPSHOT = "--snapshot"
    PLATFORM = "--platform"
    METRICS = "--metrics"
    LOGS = "SOURCE"


@dataclass(frozen=True)
class Question:
    text: str
    asks: Asks
    names: tuple[str, ...] = ()  # the members that it asks about

    @property
    def flag(self) -> str:
        """The arguments that answer it on the command line."""
        if self.asks == Asks.GONE:
            return " ".join(f"--gone {name}" for name in self.names or ["NODE"])
        return self.asks + {Asks.SNAPSHOT: " FILE", Asks.PLATFORM: " NAME"}.get(self.asks, "")


@dataclass(frozen=True)
class Plan:
    title: str
    platform: str | None
    notes: list[str]  # which platform we took and why, and what we could not check
    steps: list[Step]
    questions: list[Question]
