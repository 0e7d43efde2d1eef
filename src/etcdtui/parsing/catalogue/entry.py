"""The shape of a catalogue entry."""

from collections.abc import Mapping
from dataclasses import dataclass

from etcdtui.parsing.catalogue.topics import Topic

# Member ids for the samples.
ID = "8e5f267024ccc34f"
PEER = "66086d1d858e306"


@dataclass(frozen=True, eq=False)
class Message:
    topic: Topic
    # As each version words it, zap's first. `{name}` stands for a value and names it as zap's
    # field would; `{}` is any text.
    patterns: tuple[str, ...]
    meaning: str
    sample: str
    about: tuple[str, ...]  # the first of these fields that is there names the member it is about
    numbers: Mapping[str, str]  # our name for a number, and its field. Durations become ms
    is_routine: bool  # harmless, whatever its level


def message(
    topic: Topic,
    *patterns: str,
    means: str,
    sample: str = "",
    about: tuple[str, ...] = ("remote-peer-id",),
    numbers: Mapping[str, str] | None = None,
    is_routine: bool = False,
) -> Message:
    return Message(topic, patterns, means, sample or patterns[0], about, numbers or {}, is_routine)
