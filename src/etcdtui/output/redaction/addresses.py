"""What is known by its shape alone: IP addresses and domain names."""

import re
from contextlib import suppress
from ipaddress import IPv6Address

from etcdtui.parsing.scanning import lower

DOMAIN, IPV4, IPV6, CALLER = "domain", "ipv4", "ipv6", "caller"

_PUBLIC_DOMAIN = re.compile(
    r"(?:^|\.)(?:(?:k8s|kubernetes|openshift|etcd)\.io|github\.com|(?:golang|uber)\.org)$"
)
_TOP_LEVEL = (
    "com|net|org|edu|gov|mil|biz|xyz|dev|app|cloud|tech|site|online|arpa|example|test|invalid"
    "|internal|intranet|intra|local|localdomain|lan|corp|home|private|lab|prod|svc|consul"
)
_START = r"(?:(?<![a-z0-9\\])|(?<=\\[nt])|(?<=\\)(?![nt]))"
_LABELS = r"(?:[a-z0-9][a-z0-9_-]{0,62}+\.){1,12}"
_QUAD = r"\d{1,3}(?:\.\d{1,3}){3}(?!\d|\.\d)"
_GROUP = r"[0-9a-f]{1,4}+(?!\.\d)"
_GROUPS = rf"{_GROUP}(?::{_GROUP}){{0,6}}"
_CALLER = r"(?:[\w@.-]{1,100}+/)?[\w-]{1,100}+(?:\.pb)?\.go:\d"
# For text in lower case.
_QUOTED_CALLER = re.compile(rf'"{_CALLER}+"')
_ADDRESS = re.compile(
    rf"{_START}(?:(?P<{CALLER}>{_CALLER})"
    rf"|(?P<{DOMAIN}>{_LABELS}(?:(?:{_TOP_LEVEL}|(?!go|db|gz|sh|pb|rc)[a-z]{{2}})\b(?![.-]\w)"
    r"|(?!go:|log:)[a-z]{2,20}+(?=:\d{2,5}\b))|(?:ip|ec2)(?:[-_]\d{1,3}){4})"
    rf"|(?P<{IPV6}>{_GROUP}(?::{_GROUP}){{7}}|(?:{_GROUPS})?::(?:{_GROUPS})?)(?![a-z0-9]))"
    rf"|(?<!\d)(?<!\d\.)(?P<{IPV4}>{_QUAD})"
)
_HINT = re.compile(r"\.(?:[a-z]{2}|\d++\.\d)|:(?::|\w++:\w++:\w++:)|-\d++-\d++-\d++-|_\d++_\d")
# These mean the same on every host.
_EVERYONES = re.compile(r"127\..*|0\.0\.0\.0|::1?|::ffff")


def is_public(domain: str) -> bool:
    return bool(_PUBLIC_DOMAIN.search(domain))


def _is_go(name: str) -> bool:
    """Return whether a name that looks like a domain is Go's, such as `codes.Internal`."""
    package, _, last = name.rpartition(".")
    return not last.islower() and "." not in package and not package.isupper() and bool(package)


def may_hold_an_address(text: str) -> bool:
    """Return whether a text could hold an address, whatever its digits are."""
    return bool(_HINT.search(_QUOTED_CALLER.sub('""', lower(text))))


def addresses_in(text: str) -> list[tuple[int, int, str, str]]:
    """Return each address as (start, end, sort, canonical spelling).

    Callers such as `util.go:170` are returned too, so that no name is replaced inside them.
    """
    lowered, addresses = lower(text), []
    for found in _ADDRESS.finditer(lowered) if _HINT.search(lowered) else ():
        sort, real = found.lastgroup or "", found[0]
        if sort == IPV6:
            with suppress(ValueError):  # a port after it can make a group too many
                real = IPv6Address(real).compressed
        if sort == DOMAIN and _is_go(text[found.start() : found.end()]):
            continue
        if sort == DOMAIN or not _EVERYONES.fullmatch(real):
            addresses.append((*found.span(), sort, real))
    return addresses
