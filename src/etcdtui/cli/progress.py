"""A line on a terminal that says how far a command has got, once it has run for a second."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Iterator

from etcdtui.cli.messages import show_for_now

_DELAY_S, _INTERVAL_S = 1.0, 0.25


@contextlib.contextmanager
def showing_progress(text: Callable[[], str], started_s: float) -> Iterator[None]:
    """Keep this text on standard error while the block runs, and then erase it."""
    has_ended = threading.Event()

    def show() -> None:
        wait_s = max(0, started_s + _DELAY_S - time.monotonic())
        while not has_ended.wait(wait_s):
            show_for_now(text())
            wait_s = _INTERVAL_S

    thread = threading.Thread(target=show if sys.stderr.isatty() else None, daemon=True)
    thread.start()
    try:
        yield
    finally:
        has_ended.set()
        thread.join()
        show_for_now("")
