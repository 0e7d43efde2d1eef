"""Giving each address, host, user, role and key one stand-in, and writing text with those."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from etcdtui.diagnosis.known_failures import FAILURES
from etcdtui.output.redaction.addresses import (
    DOMAIN,
    IPV4,
    IPV6,
    addresses_in,
    is_public,
    may_hold_an_address,
)
from etcdtui.output.redaction.identities import HOST, Name
from etcdtui.output.redaction.known_names import KnownNames, folded, trimmed
from etcdtui.parsing.catalogue import CATALOGUE
from etcdtui.parsing.scanning import IN_QUOTES, NOT_CLOSING, OPENING_QUOTE, spliced, without_numbers

_BLANK = "\udfff"  # half a surrogate pair, which no decoded text holds
_LONGEST_NAME = 253
_LONGEST_REMEMBERED = 500
# Member ids stay: they are hashes, and one `server-name` field holds one.
_NOT_A_NAME = re.compile(
    r"[\d.: -]*|[0-9a-f]{13,16}|0x\w+|(?i:[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*(?:%.*)?)|ETCD(?:CTL)?_\w+"
    r"|(?:initial|listen|advertise|discovery)-(?:cluster|peer|client|advertise|metrics|srv)[\w-]*"
)
# Replacing etcd's own words would garble its messages, and they identify no one.
_OWN_WORDS = " ".join(
    [
        *(text for message in CATALOGUE for text in (*message.patterns, message.sample)),
        *(failure.sample for failure in FAILURES),
        "localhost default etcd-cluster etcd-client kubernetes registry root guest nil none true"
        " false debug info warn warning http https unix unixs udp txn put compare success failure"
        " header target limit count keys kv detail duration agreement among nodes before reading"
        " linearized in-memory bolt btree filter sort assemble get authentication metadata applied"
        " reader writer timeout refused reset pipe expired alarm auth user role existing periodic"
        " serializable-read linearizable-read data-corruption non-learner",
    ]
)
_COMMON = {
    word
    for pattern in (r"[a-z]+", r"[a-z]+(?:-[a-z]+)+")
    for word in re.findall(pattern, _OWN_WORDS.lower())
}

_KEY_ROOT = r"/(?:registry|kubernetes\.io|openshift\.io)/"
_KEY = re.compile(
    rf"(?P<prefix>/[^/]+(?={_KEY_ROOT}))?(?P<root>{_KEY_ROOT})(?:(?P<group>[\w-]+\.[\w.-]+)/)?"
    r"(?P<resource>(?:services/|oauth/|ranges/)?[\w-]*)"
)
_OWN_KEY = re.compile(r"compact_rev_key|health|/0/(?:version|members/\w+/\w+)")
# Every branch starts with a letter or a sign of its own, which lets the search skip ahead.
_KEY_PLACE = re.compile(
    r"(?:key(?<!\wkey)(?<!-key)|range[_-](?:end|start|begin)|Path(?<!\wPath)"
    r'|prefix(?<="prefix)(?=": ?"/))'
    rf'(?:(?:": ?|: ?{NOT_CLOSING}){OPENING_QUOTE}(?P<quoted>{IN_QUOTES})'
    r"|(?:(?<=[{ ]key)|(?<=[{ ]range_end)|(?<=[{ ]range_begin))"
    r':(?P<traced>(?! )(?:[^;"\\]|;(?! )|\\.)++)'
    r'|(?:(?<=revoked key)|(?<=permission of key)|(?<= on key)) (?P<said>[^\s"\\]++))'
    r'|/(?:v2/keys(?P<v2>/[^\s"\\?]++)'
    rf'|(?P<loose>{_KEY_ROOT[1:]}[^\s"\\]*+))'
)
_KEY_HINTS = ("key", "range_", "range-", "Path", "prefix", "/registry/", ".io/")
_FIELD_NAME = re.compile(r'("(?:(?<=[{,]")|(?<=, "))[a-z][a-z _-]{0,40}+":)')


class StandIns:
    def __init__(self, chosen: dict[str, str], names: Iterable[Name]) -> None:
        """Give each name a stand-in. `chosen` maps names to stand-ins that are already decided."""
        self._numbers: dict[str, dict[str, int]] | None = defaultdict(dict)
        self._names = KnownNames()
        hosts = []
        for sort, given in dict.fromkeys([*(Name(HOST, name) for name in chosen), *names]):
            name = trimmed(given[:_LONGEST_NAME])
            if folded(name) in _COMMON or _NOT_A_NAME.fullmatch(name) or is_public(name):
                continue
            stand_in = chosen.get(given) or self._names.get(name) or self._numbered(sort, name)
            self._names.add(name, stand_in)
            if sort == HOST and re.fullmatch(r"[\w-]+\.[\w.-]+", name):
                hosts.append((name, stand_in))
        for name, stand_in in hosts:
            short, _, domain = name.partition(".")
            if folded(short) not in _COMMON and not _NOT_A_NAME.fullmatch(short):
                self._names.add(short, stand_in)
            if re.search(r"\.[A-Za-z]", domain) and not self._names.get(domain):
                self._names.add(domain, self._domain(domain.lower()))
        self._start_remembering()

    def _start_remembering(self) -> None:
        """Set up caches, which cut `report --redact` on 80,000 lines from 9.6 s of CPU to 4.8 s."""
        self._known_value = lru_cache(maxsize=1 << 13)(self._value)
        self._known_key = lru_cache(maxsize=1 << 13)(self.key)
        self._known_suspects = lru_cache(maxsize=1 << 12)(self._suspect_parts)
        self._known_suspect = lru_cache(maxsize=1 << 12)(self._is_suspect)

    def __getstate__(self) -> KnownNames:
        return self._names

    def __setstate__(self, names: KnownNames) -> None:
        """Restore a worker's copy, which can't number things and leaves blanks for `filled_in`."""
        self._names, self._numbers = names, None
        self._start_remembering()

    def filled_in(self, text: str) -> str:
        parts = text.split(_BLANK)
        parts[1::2] = (self._numbered(*blank.split(" ", 1)) for blank in parts[1::2])
        return "".join(parts)

    def _numbered(self, sort: str, real: str) -> str:
        if self._numbers is None:
            return f"{_BLANK}{sort} {real}{_BLANK}"
        number = self._numbers[sort].setdefault(real, len(self._numbers[sort]) + 1)
        if sort == IPV4:  # 198.18.0.0/15 and 2001:db8::/32 are reserved for tests
            return f"198.{18 + (number >> 16)}.{number >> 8 & 255}.{number & 255}"
        if sort == IPV6:
            high, low = divmod(number, 1 << 16)
            return f"2001:db8::{high:x}:{low:x}" if high else f"2001:db8::{low:x}"
        return f"{sort}-{number}"

    def namespace(self, real: str) -> str:
        return real and self._numbered("ns", real)

    def _domain(self, real: str) -> str:
        return real if is_public(real) else self._numbered(DOMAIN, real) + ".test"

    def key(self, real: str, is_end: bool = False) -> str:
        """Return a key's stand-in, which still shows the resource, and whether it is a range."""
        # A trace and a warning escape odd bytes differently, and must still agree.
        key = re.split(r"\\|[^ -~]", real, maxsplit=1)[0]
        if _OWN_KEY.fullmatch(key):
            return key
        if is_end and key.endswith("0"):
            return self.key(key[:-1] + "/")[:-1] + "0"
        start = ""
        if found := _KEY.match(key):
            key = key[found.end() :]
            start = f"/{self.namespace(found['prefix'])}" if found["prefix"] else ""
            start += found["root"] + (f"{self._domain(found['group'])}/" if found["group"] else "")
            start += found["resource"]
        *folders, name = key.split("/")
        if start.endswith("/namespaces"):
            name = self.namespace(name)
        elif name:
            name = self._names.get(name) or self._numbered("obj", name)
        return start + "/".join([*map(self.namespace, folders), name])

    def _stand_in(self, sort: str, real: str, as_written: str) -> str:
        if not sort:
            return self._names.get(as_written) or ""
        if sort in (IPV4, IPV6):
            return self._numbered(sort, real)
        if sort != DOMAIN or is_public(real):
            return as_written
        host, _, domain = real.partition(".")
        if domain and (known := self._names.get(host)):
            return f"{known}.{self._domain(domain)}"
        return self._domain(real)

    def _suspect_parts(self, shape: bytes) -> list[int]:
        """Return the positions of the values that could hold a name, once split at field names."""
        parts = _FIELD_NAME.split(shape.decode())
        return [2 * at for at, value in enumerate(parts[::2]) if self._known_suspect(value)]

    def _is_suspect(self, shape: str) -> bool:
        return may_hold_an_address(shape) or self._names.may_be_in(shape)

    def _value(self, text: str) -> str:
        found = addresses_in(text)
        found += [(start, end, "", "") for start, end in self._names.find(text)]
        if not found:
            return text
        # Of those that start together the longest is taken, and a name before an address.
        found.sort(key=lambda each: (each[0], -each[1], each[2]))
        changes, done = [], 0
        for start, end, sort, real in found:
            new = "" if start < done else self._stand_in(sort, real, text[start:end])
            changes.append((start, end, new))
            done = max(done, end)
        return spliced(text, changes)

    def _without_keys(self, text: str) -> str:
        # Looking only at suspect values cuts `report --redact` on 80,000 lines from 6.5 s to 4.8 s.
        is_short = len(text) < 4 * _LONGEST_REMEMBERED
        if is_short and not (suspects := self._known_suspects(without_numbers(text))):
            return text
        parts = _FIELD_NAME.split(text)
        for at in suspects if is_short else range(0, len(parts), 2):
            value = self._known_value if len(parts[at]) < _LONGEST_REMEMBERED else self._value
            parts[at] = value(parts[at])
        return "".join(parts)

    def text(self, text: str) -> str:
        """Return a text with stand-ins. Each part is rewritten once, so none is replaced twice."""
        if not any(map(text.__contains__, _KEY_HINTS)):
            return self._without_keys(text)
        parts, done = [], 0
        for found in _KEY_PLACE.finditer(text):
            start, end = found.span(0 if found["loose"] else found.lastgroup or 0)
            key = self._known_key if end - start < _LONGEST_REMEMBERED else self.key
            is_end = found[0].startswith(("range_end", "range-end"))
            parts += [self._without_keys(text[done:start]), key(text[start:end], is_end)]
            done = end
        return "".join([*parts, self._without_keys(text[done:])])
