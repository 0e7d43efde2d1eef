"""Finding addresses, hosts, users and keys in etcd's text, and giving each one stand-in."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from etcdtui.parsing.catalogue import CATALOGUE
from etcdtui.parsing.secrets import IN_QUOTES, OPENING_QUOTE, QUOTE

_HOST = r"[A-Za-z0-9](?:[\w.-]{0,200}[A-Za-z0-9])?"
_NAME_FIELDS = r'"name|(?:server|user|role|common)-name|[-"]user|cluster-token'
# Where a log states one name, and where it lists several.
_NAME = re.compile(
    rf'://(?:[^/@\s"]{{0,200}}@)?({_HOST})'
    rf"|(?<![\w.-])({_HOST})=\w+://"
    rf"|(?:lookup |dial tcp |to match |\{{Name:|name = |for user |/home/|/Users/)({_HOST})"
    rf'|ETCD_IMAGE=[^/\s"]*+/({_HOST})'
    rf"|(?i:[-_](?:(?:host)?name|cn|srv|cluster.token))"
    rf"(?:=|{QUOTE}, ?{QUOTE}variable-value{QUOTE}: ?{QUOTE})({_HOST})"
    rf"|(?:name:|ServerName |(?:{_NAME_FIELDS}){QUOTE}: ?){QUOTE}([\w:.@-]{{1,200}})"
)
_NAME_LIST = re.compile(
    rf"(?:(?:dns-names|host-whitelist){QUOTE}: ?|DNSNames )\[([^]]*+)|is valid for ([\w.*, -]++)"
)
# Member ids stay: they are hashes, and one `server-name` field holds one.
_NOT_A_NAME = re.compile(
    r"[\d.]+|[0-9a-f]{13,16}|ETCD(?:CTL)?_\w+|(?:initial|listen|advertise|discovery)[\w-]*"
)
# Replacing these would garble etcd's own messages, and they identify no one.
_COMMON = {word for m in CATALOGUE for text in m.patterns for word in re.findall(r"[a-z]+", text)}
_COMMON |= {"localhost", "default", "etcd", "etcd-cluster", "kubernetes", "not", "info", "warn"}

_KEY_ROOT = r"/(?:registry|kubernetes\.io|openshift\.io)/"
_KEY = re.compile(
    rf"(?P<prefix>/[^/]+(?={_KEY_ROOT}))?(?P<root>{_KEY_ROOT})(?:(?P<group>[\w-]+\.[\w.-]+)/)?"
    r"(?P<resource>(?:services/|oauth/|ranges/)?[\w-]*)"
)
_OWN_KEY = re.compile(r"compact_rev_key|health|/0/(?:version|members/\w+/\w+)")
_PUBLIC_DOMAIN = re.compile(
    r"(?:^|\.)(?:(?:k8s|kubernetes|openshift|etcd)\.io|github\.com|(?:golang|uber)\.org)$"
)
_TOP_LEVEL = "com|net|org|internal|local|localdomain|lan|corp|cloud|svc|dev|example|edu|gov"
_WORD_START = r"(?:(?<![A-Za-z0-9\\])|(?<=\\[nt]))"
# Tried in this order at each place, in one pass, so that no stand-in is replaced again.
_KEYS = (
    rf"(?P<quoted>(?:\b(?:key|range_end|Path):|\"key\": ?){OPENING_QUOTE})(?P<key>{IN_QUOTES})",
    r'(?P<traced>(?<=[{ ])(?:key|range_begin|range_end):)(?P<bare>(?! )(?:[^;"\\]|;(?! )|\\.)++)',
    rf'(?P<loose>{_KEY_ROOT}[^\s"\\]*+)',
    r'"[a-z][a-z _-]{0,40}":|(?<![\w/@.-])[\w/@.-]{1,200}\.go:\d',  # field names and callers stay
)
_ADDRESSES = (
    rf"(?P<domain>(?<![\w-])(?:[a-z0-9][a-z0-9-]{{0,62}}+\.){{1,12}}"
    rf"(?:{_TOP_LEVEL}|(?!go|db|gz|sh|pb|rc)[a-z]{{2}})\b(?![.-]\w)|ip(?:[-_]\d{{1,3}}){{4}})",
    r"(?P<ipv4>(?<!\d)(?<!\d\.)(?!127\.|0\.0\.0\.0)\d{1,3}(?:\.\d{1,3}){3}(?!\d|\.\d))",
    r"(?P<ipv6>(?<![\w:])(?=[0-9a-f:]{1,39}::|(?:[0-9a-f]{1,4}:){7})"
    r"[0-9a-f]{1,4}(?::[0-9a-f]{0,4}){2,7}(?![\w:]))",
)


def names_in(text: str) -> Iterator[str]:
    for found in _NAME.findall(text):
        yield "".join(found)
    for found in _NAME_LIST.findall(text):
        yield from re.findall(_HOST, "".join(found))


class StandIns:
    def __init__(self, chosen: dict[str, str], names: Iterable[str]) -> None:
        """`chosen` already have their stand-ins. All are replaced wherever they appear."""
        self._numbers: dict[str, dict[str, int]] = defaultdict(dict)
        self._names: dict[str, str] = {}
        for name in dict.fromkeys([*chosen, *names]):
            if name and name not in _COMMON and not _NOT_A_NAME.fullmatch(name):
                self._names[name] = chosen.get(name) or self._numbered("host", name)
        for name, stand_in in list(self._names.items()):
            self._names.setdefault(re.sub(r"[.-]", "_", name), stand_in)  # in a variable's name
            if re.search(r"[\d-]", short := name.partition(".")[0]) and not short.isdigit():
                self._names.setdefault(short, stand_in)
        known = "|".join(map(re.escape, sorted(self._names, key=len, reverse=True))) or "(?!)"
        name = rf"{_WORD_START}(?P<name>{known})(?![A-Za-z0-9])"
        self._pattern = re.compile("|".join([*_KEYS, name, *_ADDRESSES]))

    def _number(self, sort: str, real: str) -> int:
        return self._numbers[sort].setdefault(real, len(self._numbers[sort]) + 1)

    def _numbered(self, sort: str, real: str) -> str:
        return f"{sort}-{self._number(sort, real)}"

    def namespace(self, real: str) -> str:
        return real and self._numbered("ns", real)

    def _domain(self, real: str) -> str:
        return real if _PUBLIC_DOMAIN.search(real) else self._numbered("domain", real) + ".test"

    def key(self, real: str, is_end: bool = False) -> str:
        """Keeps what says the resource, and whether it is one object or a range."""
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

    def _replace(self, found: re.Match[str]) -> str:
        match found.lastgroup:
            case "key" | "bare":
                lead = found["quoted"] or found["traced"]
                return lead + self.key(found[0][len(lead) :], lead.startswith("range_end"))
            case "loose":
                return self.key(found[0])
            case "name":
                return self._names[found["name"]]
            case "domain":
                return self._domain(found[0])
            case "ipv4":  # 198.18.0.0/15 and 2001:db8::/32 are reserved for tests
                number = self._number("ipv4", found[0])
                return f"198.{18 + (number >> 16)}.{number >> 8 & 255}.{number & 255}"
            case "ipv6":
                return f"2001:db8::{self._number('ipv6', found[0]):x}"
        return found[0]

    def text(self, text: str) -> str:
        return self._pattern.sub(self._replace, text)
