"""Errors whose cause is known, as rows of data. The first row that matches an error names it.

To teach etcdtui a failure, add a row with a sample, which the tests run.
"""

import re
from functools import cache

from etcdtui.diagnosis.known_failures import data, flags, host, peers
from etcdtui.diagnosis.known_failures.failure import Failure, When

__all__ = ["FAILURES", "Failure", "When", "failure_in", "is_failure"]

# What the host refused comes first: `failed to open database: no space left` is not damage.
FAILURES = (*host.FAILURES, *peers.FAILURES, *flags.FAILURES, *data.FAILURES)


@cache
def _compiled() -> list[tuple[re.Pattern[str], Failure]]:
    vague_last = sorted(FAILURES, key=lambda failure: failure.when == When.OTHERWISE_UNEXPLAINED)
    return [(re.compile(failure.pattern, re.S), failure) for failure in vague_last]


def failure_in(words: str, is_fatal: bool) -> Failure | None:
    unfit = When.OTHERWISE_UNEXPLAINED if is_fatal else When.FATAL
    possible = (each for each in _compiled() if each[1].when != unfit)
    return next((failure for pattern, failure in possible if pattern.search(words)), None)


def is_failure(words: str) -> bool:
    """Return whether any row knows these words."""
    return any(pattern.search(words) for pattern, _ in _compiled())
