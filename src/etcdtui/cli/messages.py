"""Remarks and errors, on standard error."""

import sys

from etcdtui.output.safe import visible

_passing = ""  # what `show_for_now` has left on the line


def show_for_now(text: str) -> None:
    """Write a text in place of the last one. Spaces erase that, since they work on any terminal."""
    global _passing
    if text or _passing:
        print(f"\r{text:{len(_passing)}}\r", end="", file=sys.stderr, flush=True)
    _passing = text


def say(message: object) -> None:
    """Print a line that stays."""
    show_for_now("")
    print(f"etcdtui: {visible(str(message))}", file=sys.stderr, flush=True)
