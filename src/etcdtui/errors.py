"""The one kind of failure that is the user's to mend, and guesses at what they meant."""

from collections.abc import Collection


class UserError(Exception):
    """A wrong call or an unreadable source. Its text is one line: the cause, then the remedy."""


def closest(word: str, choices: Collection[str], cutoff: int = 60) -> str:
    from rapidfuzz import fuzz, process

    found = process.extractOne(word, list(choices), scorer=fuzz.ratio, score_cutoff=cutoff)
    return found[0] if found else ""


def did_you_mean(word: str, choices: Collection[str]) -> str:
    if guess := closest(word, choices):
        return f"did you mean {guess}?"
    return f"choose from {', '.join(list(choices)[:8])}"
