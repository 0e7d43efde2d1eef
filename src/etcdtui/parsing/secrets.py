"""Masking passwords, tokens and private keys: in etcd's records, and in the lines around them.

A secret is known by the name that it is given, or by the words or the shape around it.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from etcdtui.parsing.scanning import (
    IN_QUOTES,
    NOT_CLOSING,
    OPENING_QUOTE,
    QUOTE,
    lower,
    name_around,
    spliced,
)

MASK = "***"
_LONGEST_REMEMBERED = 1500

# Names are matched in lower case, with `-` for `_`.
_SURE_ENDING = (
    r"pass(?:word|wd|phrase)|secret|token|authorization|cookie"
    r"|(?:access|api|private|encryption|secret|signing|account)-?key"
    r"|-(?:pass|pwd?|key-data)|^(?:pass|pwd)"
)
_SECRET_NAME = re.compile(
    rf"passw|secret|token|credential|(?:{_SURE_ENDING}|(?:^|-)creds?|-key|^pass(?:in|out))(?:$|-)"
    r"|^(?:etcd-)?discovery(?:-url)?$|^(?:sshpass|sig|x-\w+-signature)$"
    r"|(?:^etcdctl|discovery)-user(?:name)?$"  # both take `name:password`
    r"|^raftreq$"  # a whole request
)
# These name a file, a kind, a lifetime or a switch, or only salt the cluster id.
_PUBLIC_NAME = re.compile(
    r"^(?:etcd-)?(?:auth-token|discovery-key)$|cluster-token|^no-|allow-empty|^compact-rev-key$"
    r"|(?:file|dir|path|ttl|-stdin|-fingerprint|-enabled|-name-key)$|^authorization-"
)
# Prose has colons too: `lookup etcd-secrets: no such host`.
_BEFORE_A_COLON = re.compile(rf"(?:{_SURE_ENDING})$")
_NAME_HINTS = (
    *("pass", "pw", "secret", "token", "cred", "authoriz", "cookie", "sig=", "-signature"),
    *("discovery", "etcdctl", "raftreq"),
)
_KEY_HINT = re.compile(r"key(?:(?<=[\w-]key)(?<!rev_key)|[=_-])")  # `key:` is in most requests
_NAME_HINT = re.compile("|".join([*_NAME_HINTS, _KEY_HINT.pattern]))
# `--key` and the like mostly name a file, and 3.5 writes `client-key=, ` for none.
_KEY_FILE = (
    r"""=,|(?:[\\"':=, ]|(?:variable-)?value){1,80}+"""
    r"(?:[\w./-]{1,200}\.(?:key|pem|crt|pub)|\.{0,2}/[a-z0-9_./-]{1,200}+)(?![\w+/=-])"
)

_STRING = rf"{OPENING_QUOTE}(?P<value>{IN_QUOTES})"
# As a shell reads one, so `'it'\''s mine'` is a word.
_WORD = r"""(?P<value>(?:'[^'\n]*+'|[^\s"\\]|\\++[^"\\n])++)"""
_END = rf"(?:\\{{1,16}}n)?{QUOTE}(?:[,}}\]]| \w++=|\r?$)|\r?$|(?:\t|\\{{1,16}}t)\{{"
_REST = rf"(?P<value>.+?)(?={_END})"
# An env dump doesn't quote its values, so only another variable or a command ends one.
_NEXT = r"(?: |\\{1,16}n)(?:[A-Z][A-Z0-9_]{0,100}+=|--?[a-z]|/\w|etcd)"
_WORDS = rf"(?P<value>(?=\S)(?:'[^'\n]*+'|.)+?)(?={_NEXT}|{_END})"
_IN_SINGLE_QUOTES = r"(?P<value>(?:[^'\n]++|'\\++'')++)"
_BETWEEN_ARGUMENTS = rf"(?:{QUOTE}|')?(?:, ?| ++)"

# What can follow a secret's name. The first that fits is taken.
_AFTER_ANY_NAME = (
    rf"{QUOTE}, ?{QUOTE}(?:variable-)?value{QUOTE}: ?{_STRING}",
    rf"{QUOTE}: ?\[?{_STRING}",
    rf"'(?::| =>) ?\[?'{_IN_SINGLE_QUOTES}",
    rf"(?: ?=>?|:) {{0,40}}+\[?{NOT_CLOSING}{_STRING}",
)
_AFTER_A_FLAG = (
    rf"{_BETWEEN_ARGUMENTS}(?!{QUOTE}-){NOT_CLOSING}{_STRING}",
    rf"(?:{QUOTE}|')?(?:, ?(?=')| ++)(?!'?-|''){_WORD}",
)
_AFTER_A_SURE_NAME = (
    r":\[(?P<value>[^]\n\"]++)",  # how Go prints headers
    rf":[ \t]++(?!{QUOTE}){_REST}",
    rf" = (?!{QUOTE}){_REST}",
    r':(?!\d{1,5}\b|/)(?P<value>[^\s"\\>}]++)',
)
_QUOTED_WITH_ITS_NAME = rf"{OPENING_QUOTE}[\w-]++=(?P<value>{IN_QUOTES})"

_USER = r"(?!\d++:)[\w.@$\{\}-]{1,100}+:"  # `--user 1000:1000` is a container's
_LOGIN = (
    rf"(?:-(?:u|-user(?:name)?|-proxy-user)(?:=|{_BETWEEN_ARGUMENTS})"
    rf"|user{_BETWEEN_ARGUMENTS}(?:{QUOTE}|')?add{_BETWEEN_ARGUMENTS}(?:--\S{{1,200}}+ ){{0,4}})"
)
_LOGIN_HINTS = ("-u ", "--user", "-proxy-user", "user add", "etcdctl")
# Each is tried only on text that has one of its hints.
_PLACES = (
    (_LOGIN_HINTS, rf"{_LOGIN}{OPENING_QUOTE}{_USER}(?P<value>{IN_QUOTES})"),
    (_LOGIN_HINTS, rf"{_LOGIN}'{_USER}{_IN_SINGLE_QUOTES}"),
    (_LOGIN_HINTS, rf"{OPENING_QUOTE}--user(?:name)?={_USER}(?P<value>{IN_QUOTES})"),
    (_LOGIN_HINTS, rf"'--user(?:name)?={_USER}{_IN_SINGLE_QUOTES}"),
    (_LOGIN_HINTS, rf"{_LOGIN}{_USER}{NOT_CLOSING}{_STRING}"),
    (_LOGIN_HINTS, rf"{_LOGIN}{_USER}(?!\*\*\*){_WORD}"),
    (
        ("etcdctl",),
        r"\b(?:echo|printf) (?P<value>[^|\n]{1,200}?) ?\| ?\S{0,60}etcdctl [^|\n]{0,300}?"
        r"user (?:add|passwd)",
    ),
    (("etcdctl",), rf"user (?:add|passwd) [^<\n]{{0,300}}+<<< ?{_REST}"),
    (("token",), rf"(?:deleting token(?! for user)|, token is|service token ?(?=\()) ?{_WORD}"),
    (("token",), r'token (?P<value>[^\s"\\]++)(?= is alrea?dy used| was used, but)'),
    (("discovery",), rf"discovery URL ?= {_WORD}"),
    (("discovery",), r"discovery\.etcd\.io/(?P<value>\w++)"),
    (("/_etcd/",), r'/_etcd/registry/(?P<value>[^\s"\\/]++)'),
    (("@",), r'://[^/\s:@"]*+:(?!\d++/)(?P<value>[^\s"]{1,300})(?=@)'),
    (("bearer",), r"\bbearer(?: |%20)(?!token\b)(?P<value>[\w.~+/=-]++)"),
    (("eyj",), r"(?<![\w-])(?P<value>eyJ[\w-]++\.[\w-]++\.[\w.-]*+)"),
    (
        ("-----begin",),
        r"-----BEGIN (?:\w{1,20} ){0,3}KEY-----(?<!PUBLIC KEY-----)"
        r'(?P<value>(?:[^"\\-]|\\++[^"\\]|-(?!----))++)',
    ),
    # At debug level, what a client stored.
    (("value:",), rf"(?<![\w-])value: ?{NOT_CLOSING}{_STRING}"),
    ((" val:",), rf'Path:{QUOTE}/1/[^"]{{0,500}}+" Val:{_STRING}'),
)
# A key that is printed on many lines is many records, and only the first has its name.
_LINE_OF_A_KEY = re.compile(
    r'(?<![^\s"])(?=[^a-z]{0,60}+[a-z])(?=[^A-Z]{0,60}+[A-Z])[A-Za-z0-9+/=]{64,76}+'
    r'(?=$|" component=)'
)
_BASE64 = re.compile(r"[A-Za-z0-9+/=]{40}")
# Text with none of these needs no pattern run over it, and nearly all text has none.
_HINTS = tuple({*_NAME_HINTS, *(hint for hints, _ in _PLACES for hint in hints)})


@cache
def _compiled(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Compile a pattern on first use, since most runs never meet a secret."""
    return re.compile(pattern, re.MULTILINE | flags)


def _spelled_alike(name: str) -> str:
    return name.lower().replace("_", "-").lstrip("-")


def is_secret(name: str) -> bool:
    if name in ("PWD", "KEY"):  # the working directory; and `key` in lower case is one of etcd's
        return name == "KEY"
    name = _spelled_alike(name)
    return bool(_SECRET_NAME.search(name)) and not _PUBLIC_NAME.search(name)


def _forms(text: str, start: int, end: int) -> Iterator[tuple[str, int]]:
    """Yield each pattern that could find the value of the name at this span, with its start."""
    name, before = text[start:end], text[start - 1 : start]
    if before == '"':
        head = text[max(start - 32, 0) : start - 1]
        escapes = len(head) - len(head.rstrip("\\"))
        yield _QUOTED_WITH_ITS_NAME, start - 1 - escapes
    if before == "'":
        yield f"={_IN_SINGLE_QUOTES}", end
    if before in ("?", "&"):
        yield r'=(?P<value>[^\s"\\&]++)', end
    if text.endswith(("environment variable ", "environment variable: "), 0, start):
        yield f"={_REST}", end
    yield from ((pattern, end) for pattern in _AFTER_ANY_NAME)
    yield rf"=(?!{QUOTE}){_WORDS if name.isupper() else _WORD}", end
    if name.startswith("-"):
        yield from ((pattern, end) for pattern in _AFTER_A_FLAG)
    elif before != ":" and (name.isupper() or _BEFORE_A_COLON.search(_spelled_alike(name))):
        yield from ((pattern, end) for pattern in _AFTER_A_SURE_NAME)


def _value_of(text: str, start: int, end: int) -> tuple[int, int] | None:
    for pattern, position in _forms(text, start, end):
        if found := _compiled(pattern).match(text, position):
            return found.span("value")
    return None


def _named_secrets(text: str, lowered: str) -> Iterator[tuple[int, int, str]]:
    end = 0
    while hint := _NAME_HINT.search(lowered, end):
        start, end = name_around(text, hint.start())
        end = max(end, hint.start() + 1)
        name, is_in_a_path = text[start:end][-200:], text[start - 1 : start] == "/"
        if is_in_a_path or not is_secret(name):
            continue
        if name.lower().endswith("key") and _compiled(_KEY_FILE).match(text, end):
            continue
        if value := _value_of(text, start, end):
            yield *value, MASK
            end = value[1]


def _hints_in(shape: bytes) -> frozenset[str]:
    lowered = shape.decode().lower()
    hints = frozenset(filter(lowered.__contains__, _HINTS))
    return hints | {"key"} if _KEY_HINT.search(lowered) else hints


_known_hints = lru_cache(maxsize=2048)(_hints_in)  # saves a seventh of the CPU of `logs`


def mask_secrets(text: str) -> str:
    if _BASE64.match(text, len(text) - 64):
        text = _LINE_OF_A_KEY.sub(MASK, text)
    # Without their digits most lines are ones that were seen before.
    shape = text.encode(errors="replace").translate(None, b"0123456789")
    hints = (_known_hints if len(shape) < _LONGEST_REMEMBERED else _hints_in)(shape)
    if not hints:
        return text
    text = spliced(text, _named_secrets(text, lower(text)))
    for own_hints, place in _PLACES:
        if not hints.isdisjoint(own_hints):
            found = _compiled(place, re.IGNORECASE).finditer(text)
            text = spliced(text, ((*each.span("value"), MASK) for each in found))
    return text
