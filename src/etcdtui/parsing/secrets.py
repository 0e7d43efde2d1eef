"""The secrets that etcd can log, and masking them in any text."""

import re

MASK = "***"

_NAME = r"[\w-]{0,60}(?:password|passwd|secret|token|credential|access.key|api.key)[\w-]{0,30}"
_SECRET_NAME = re.compile(rf"{_NAME}|(?:etcd_)?discovery(?:.url)?", re.IGNORECASE)
# These name a file, a kind or a lifetime, or only salt the cluster id.
_PUBLIC_NAME = re.compile(r"auth.token|cluster.token|file$|dir$|path$|ttl$", re.IGNORECASE)
_HINT = re.compile(r"passw|secret|token|credential|s.key|i.key|discovery|@|value:|raftReq", re.I)
_Q = r'\\*"'  # a quote, however often a wrapper has escaped it
_VALUE = r'((?:[^"\\]|\\++[^"\\])++)'
_ASSIGNMENTS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"variable-name{_Q}: ?{_Q}(\w+){_Q}, ?{_Q}variable-value{_Q}: ?{_Q}{_VALUE}",
        rf'"--?([\w-]+){_Q}, ?{_Q}(?!-){_VALUE}',
        rf'"(?:--?)?([\w-]+)={_VALUE}',
        rf'(?<![\w/"-])(?:--?)?({_NAME}|(?:etcd_)?discovery)=([^\s"\\]+)',
        rf'(?<![\w/-])--({_NAME}) (?!-)([^\s"\\]+)',
        rf"(?<![\w/-])([\w-]+)(?:{_Q})?: ?{_Q}{_VALUE}",
        r'(?:invalid auth|deleting) (token):? ([^\s"\\]+)',
    )
]
_URL_PASSWORD = re.compile(r"(://[^/\s:@\"]+:)[^/\s@\"]+(?=@)")
# At debug level, whole requests are dumped with their values.
_STORED_VALUE = re.compile(r'(?<![\w-])(value:(\\*)")(?:(?!(?<!\\)\2").)*+')


def is_secret(name: str) -> bool:
    return bool(_SECRET_NAME.fullmatch(name)) and not _PUBLIC_NAME.search(name)


def _mask(match: re.Match[str]) -> str:
    if not is_secret(match[1]):
        return match[0]
    return match[0][: match.start(2) - match.start()] + MASK


def mask_secrets(text: str) -> str:
    if not _HINT.search(text):
        return text
    for assignment in _ASSIGNMENTS:
        text = assignment.sub(_mask, text)
    text = re.sub(r'("raftReq": ?")(?:[^"\\]|\\.)*+', rf"\1{MASK}", text)
    return _STORED_VALUE.sub(rf"\1{MASK}", _URL_PASSWORD.sub(rf"\1{MASK}", text))
