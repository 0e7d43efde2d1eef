"""The secrets that etcd can log, and masking them in any text."""

import re

MASK = "***"

_WORDS = ("passw", "_pass", "secret", "token", "credential")
_KEYS = r"(?:access|api|private|encryption)[_-]?key"
_NAME = (
    rf"[\w-]{{0,60}}(?:{'|'.join(_WORDS)}|{_KEYS})[\w-]{{0,30}}"
    r"|(?:etcd_)?discovery(?:[_-]url)?|etcdctl_user|raftReq"  # the last is a whole request
)
_SECRET_NAME = re.compile(_NAME, re.IGNORECASE)
# These name a file, a kind or a lifetime, or only salt the cluster id.
_PUBLIC_NAME = re.compile(r"auth.token|cluster.token|file$|dir$|path$|ttl$", re.IGNORECASE)
# Text with none of these needs no pattern run over it, and nearly all text has none.
_HINTS = (
    *_WORDS,
    "_key",
    "-key",
    "skey",
    "ikey",
    "ekey",
    "nkey",
    "discovery",
    "etcdctl_",
    "raftreq",
    "value:",
    "@",
)

# Each wrapper escapes a quote once more. A string runs to a quote escaped as its first one was.
QUOTE = r'\\{0,31}"'
OPENING_QUOTE = r'(?P<escape>\\{0,31})"'
_BACKSLASH = r"(?P=escape)\\"
IN_QUOTES = rf'(?:[^"\\\n]++|{_BACKSLASH}(?:{_BACKSLASH}|(?P=escape)")|\\++(?!"))++'

_NAMED = rf"(?P<name>{_NAME})"
_STRING = rf"{OPENING_QUOTE}(?P<value>{IN_QUOTES})"
_NOT_CLOSING = rf'(?!{QUOTE}(?:\]?, ?{QUOTE}|\]?\}}(?:$|[\\"\r])))'
_WORD = r'(?P<value>(?:[^\s"\\]|\\++[^"\\n])++)'
_REST = rf"(?P<value>.+?)(?=(?:\\{{1,16}}n)?{QUOTE}(?:[,}}]| \w+=)|\r?$)"
_PLACES = (
    rf"-name{QUOTE}: ?{QUOTE}{_NAMED}{QUOTE}, ?{QUOTE}variable-value{QUOTE}: ?{_STRING}",
    rf"environment variable:? {_NAMED}={_REST}",
    rf'"--?{_NAMED}{QUOTE}, ?(?!{QUOTE}-){_STRING}',
    rf"(?<!\\){OPENING_QUOTE}-{{0,2}}{_NAMED}=(?P<value>{IN_QUOTES})",
    rf'(?<![\w/"-]){_NAMED}={_WORD}',
    rf"(?<![\w/-])--{_NAMED} (?!-){_WORD}",
    rf"(?<![\w/-]){_NAMED}(?:{QUOTE}: ?|[:=] ?{_NOT_CLOSING}){_STRING}",
    rf"(?:(?:invalid auth|jwt) token:|deleting token|discovery URL ?=) {_WORD}",
    r"discovery\.etcd\.io/(?P<value>\w+)",
    r'://[^/\s:@"]*+:(?P<value>[^/\s"]+)(?=@)',
    rf"(?<![\w-])value:{_NOT_CLOSING}{_STRING}",  # at debug level, what a client stored
)


def is_secret(name: str) -> bool:
    return bool(_SECRET_NAME.fullmatch(name)) and not _PUBLIC_NAME.search(name)


def _mask(match: re.Match[str]) -> str:
    if _PUBLIC_NAME.search(match.groupdict().get("name", "")):
        return match[0]
    return match[0][: match.start("value") - match.start()] + MASK


def mask_secrets(text: str) -> str:
    for place in _PLACES if any(map(text.lower().__contains__, _HINTS)) else ():
        text = re.sub(place, _mask, text, flags=re.IGNORECASE | re.MULTILINE)
    return text
