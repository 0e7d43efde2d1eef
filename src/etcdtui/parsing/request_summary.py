"""A slow request's record in a few words. They are shown, so they are also searched."""

from functools import lru_cache
from operator import itemgetter
from typing import Any

from etcdtui.parsing.requests import content_of, entry_of, steps_of, target_of, text_of, write_verb

VERBS = ("get", "list", "count", "create", "update", "delete")
HEALTH_PROBE = "(no key: a health probe)"
# The words of a summary that may not be in its record.
ADDED_WORDS = frozenset((*VERBS, "mostly", "from", "no", "key", "a", "health", "probe"))

_MAX_CACHED_CHARS = 2000
_DURATION = itemgetter(1)  # of a step


def is_of_a_request(fields: dict[str, Any]) -> bool:
    return "steps" in fields or "request" in fields or "request content" in fields


@lru_cache(maxsize=4096)  # saves 1.5% of the CPU of `logs`
def _what_was_asked(content: str, method: str) -> str:
    verb = write_verb(content) or method.rpartition("/")[2]
    target = target_of({"request": content})
    if content.startswith("key:") and target:
        verb = "count" if "count_only:true" in content else "list" if target.range_end else "get"
    elif content.startswith("limit:") and not target:
        verb = f"get {HEALTH_PROBE}"
    return " ".join(filter(None, [verb or entry_of(content), target and target.key]))


def request_summary(fields: dict[str, Any]) -> str:
    words, content = [], ""
    if "request" in fields or "request content" in fields or "response type" in fields:
        content = content_of(fields)
        ask = _what_was_asked if len(content) < _MAX_CACHED_CHARS else _what_was_asked.__wrapped__
        words.append(ask(content, text_of(fields, "response type")))
    if not content and (target := target_of(fields)):
        words.append(target.key)
    if "error" in fields or "response" in fields:
        error = text_of(fields, "error") or text_of(fields, "response").partition("error:")[2]
        words.append(error and f"error={error}")
    if "steps" in fields and (steps := steps_of(fields)):
        words.append(f"mostly {max(steps, key=_DURATION).name}")
    if "remote" in fields and (remote := text_of(fields, "remote")):
        words.append(f"from {remote}")
    return " ".join(filter(None, words))
