"""Recognising a message: its kind with the values folded away, and its catalogue entry."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from etcdtui.parsing.catalogue import CATALOGUE, Message, Topic
from etcdtui.parsing.record import Level, Record
from etcdtui.parsing.secrets import mask_secrets
from etcdtui.parsing.witnesses import witness_topic

MAX_TEMPLATE_CHARS = 200

_VALUE = re.compile(
    r'(?P<Q>"(?:[^"\\]++|\\.)*+"?)|(?P<ID>\b[0-9a-f]{12,20}\b)'
    r"|(?P<N>(?<![A-Za-z])\d[\d.:]*+(?:[hm][\d.]+)*+(?:[nmµ]?s\b)?)"
)
_CLIENT_LOGGERS = ("etcd-client", "client")
_ETCD_PACKAGE = re.compile(
    r"etcd|raft|bolt|mvcc|grpc|^(?:embed|wal|snap|backend|membership|auth|lease|txn|schema|version"
    r"|storage|api|apply|zap|pkg|transport|flags|discovery|compactor|store|server|v[23]\w*|\w+util)\b"
)
_FOLDED = {"Q": '"…"', "ID": "ID", "N": "N"}
_PLACEHOLDER = re.compile(r"\{([\w-]*)\}")
_EXACT = {text: entry for entry in CATALOGUE for text in entry.patterns if "{" not in text}


class Kind(NamedTuple):
    """Holds what many records have in common. The index keeps one number for it."""

    level: Level
    caller: str
    template: str
    topic: Topic
    is_routine: bool = False


OTHER_KIND = Kind(Level.OTHER, "", "(not etcd's)", Topic.NONE)


class _Pattern(NamedTuple):
    regex: re.Pattern[str]
    names: list[str]
    message: Message


def _compile(text: str, message: Message) -> _Pattern:
    first, *rest = _PLACEHOLDER.split(text)
    names, literals = rest[::2], rest[1::2]
    source = re.escape(first)
    for position, (name, literal) in enumerate(zip(names, literals, strict=True), 1):
        value = ".*" if position == len(names) else ".*?"
        if name.endswith("-id"):
            value = "[0-9a-f]{1,16}"
        elif name == "prefix":
            value = "(?:read-only (?:range|txn) )?"
        source += f"(?>({value}){re.escape(literal)})"  # atomic: no line can make it backtrack
    return _Pattern(re.compile(source, re.S), names, message)


@cache
def _patterns() -> list[_Pattern]:
    return [_compile(text, entry) for entry in CATALOGUE for text in entry.patterns if "{" in text]


@lru_cache(maxsize=64)  # callers ask for one message's entry, and then for its fields
def _match(msg: str) -> tuple[Message | None, dict[str, str]]:
    if msg in _EXACT:
        return _EXACT[msg], {}
    for regex, names, message in _patterns():
        if found := regex.match(msg):
            return message, {n: v for n, v in zip(names, found.groups(), strict=True) if n}
    return None, {}


def lookup(msg: str) -> Message | None:
    return _match(msg)[0]


def text_fields(msg: str) -> dict[str, str]:
    """Return the values inside a known message, under zap's names for them."""
    return _match(msg)[1]


def fold(msg: str) -> str:
    folded = _VALUE.sub(lambda value: _FOLDED[value.lastgroup or ""], mask_secrets(msg[:4000]))
    return folded[:MAX_TEMPLATE_CHARS]


def kind_of(record: Record) -> Kind:
    if record.level == Level.OTHER:
        return OTHER_KIND._replace(topic=witness_topic(record.text))
    message = lookup(record.msg)
    topic = message.topic if message else Topic.NONE
    if record.fields.get("logger") in _CLIENT_LOGGERS:
        topic = Topic.CLIENT
    elif record.level >= Level.PANIC:
        topic = Topic.CRASH
    is_routine = bool(message and message.is_routine) and record.level < Level.PANIC
    caller = record.caller[:MAX_TEMPLATE_CHARS]
    return Kind(record.level, caller, fold(record.msg), topic, is_routine)


def may_be_foreign(kind: Kind) -> bool:
    """Return whether neither a record's caller nor its message is known to be etcd's."""
    is_known = kind.topic not in (Topic.NONE, Topic.CRASH) or lookup(kind.template)
    return bool(kind.caller) and not is_known and not _ETCD_PACKAGE.search(kind.caller)
