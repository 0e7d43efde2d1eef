"""Where etcd's text names a host, a user or a role.

A bare word can't be known by its shape, as an address can. So it is learnt where the log says what
it is, and then replaced everywhere.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from etcdtui.parsing.scanning import (
    IN_QUOTES,
    NOT_CLOSING,
    OPENING_QUOTE,
    QUOTE,
    lower,
    name_around,
    without_numbers,
)
from etcdtui.parsing.secrets import MASK

HOST, USER, ROLE = "host", "user", "role"


class Name(NamedTuple):
    sort: str
    text: str


# Fields, flags and variables, by how their names end: in lower case, with `-` for `_`.
_ENDING = re.compile(
    r"(?:name|user|role|host|addr|address|addresse|endpoint|server|domain|cn|srv|whitelist|cors"
    r"|cluster[-_]token|remote|target|authority|peer|node|url|proxy)s?+(?![\w-])"
)
_SETTINGS = (
    ("", r"(?:variable|flag|bucket|tripper|quota|permission|file|signal|func)-?name$"),
    (ROLE, r"(?:^|-)role(?:-name|s)?$"),
    (USER, r"(?:^|-)(?:user(?:-?name|s)?|common-?name|cns?)$"),
    (
        HOST,
        r"(?:^|-)(?:(?:host|server|dns)?names?|hosts?|(?:local|remote)?addr(?:ess(?:es)?)?"
        r"|endpoints?|servers|domains?|srv(?:-server)?|whitelist|cors|cluster-token|urls?|proxy)$",
    ),
)
# These are also ordinary words, so they count only as the name of a field.
_HOST_FIELDS = ("remote", "target", "authority", "peer", "node", "server")
_AFTER_A_FIELD = rf"{QUOTE}(?:: ?|, ?{QUOTE}variable-value{QUOTE}: ?)"
_QUOTED = re.compile(
    rf"(?:{_AFTER_A_FIELD}|(?:: ?|=){NOT_CLOSING}){OPENING_QUOTE}(?P<value>{IN_QUOTES})"
)
_LISTED = re.compile(rf"(?:{QUOTE}: ?|[:=])\[(?P<value>[^]\n]{{1,20000}}+)")
_BARE = r"""(?P<value>[^\s"'\\<>{}();]++)"""
_ASSIGNED = re.compile(rf"(?:='?| = |:(?!\d++\b)){_BARE}")
_ARGUMENT = re.compile(rf"(?:{QUOTE}, ?{QUOTE}| )(?!-){_BARE}")
_IN_A_LIST = re.compile(r'(?<![^\s,])(?:\\*+"(?P<quoted>[^"]*[^"\\])\\*+"|(?P<bare>[^\s,"\\]++))')

_HOST = r"[^\W_](?:[\w.-]{0,251}[^\W_])?"
_ONE_HOST = re.compile(rf"(?:\*?\.)?({_HOST})\.?(?::\d++)?")
_WHO = r'(?P<name>[^\s"\\]{1,200}+)'
_WHO_AT_THE_END = r'(?P<name>[^\n"\\]{1,200}+)'
_QUOTED_NAME = rf'{QUOTE}(?P<name>[^"\\]{{1,200}}+){QUOTE}'
_HOSTS = r"(?P<names>[^]\n]{1,20000}+)"
# Each is tried only on text that has its hint. Those without quotes are mostly 3.3's and 3.4's.
_PHRASES = (
    ("://", HOST, rf'://+(?<!unix:///)(?:[^/@\s"]{{0,200}}+@)?(?P<name>{_HOST})'),
    ("@", USER, r'://(?P<name>[^/@:\s"]{1,200}+)(?::[^/@\s"]{0,200}+)?@'),
    ("://", HOST, rf"(?<![\w.-])(?>(?P<name>{_HOST}))=\w++://"),
    *(
        (port, HOST, rf"(?<![\w.:-])(?>(?P<name>{_HOST})):[1-4]?23(?:79|8[0-2])\b")
        for port in ("2379", "2380", "2381", "2382")
    ),
    (
        ":",
        HOST,
        r" (?:from|to|on|for|at|host|address|tcp[46]?|udp[46]?|dial|resolving|endpoint) "
        rf'[\\"\[{{]{{0,9}}+(?>(?P<name>{_HOST})):\d{{2,5}}\b',
    ),
    ("->", HOST, rf"->(?>(?P<name>{_HOST})):\d"),
    ("lookup ", HOST, rf"lookup (?!errors)(?:_[\w-]++\.){{0,2}}(?P<name>{_HOST})"),
    ("tcp ", HOST, rf"dial tcp (?P<name>{_HOST})"),
    ("address ", HOST, rf"address (?>(?P<name>{_HOST})): (?:missing port|too many|no suitable)"),
    ("host ", HOST, rf"(?:resolv(?:e|ing) host |default host {QUOTE})(?P<name>{_HOST})"),
    ("rebinding", HOST, rf"request from {_QUOTED_NAME}"),
    ("certificate", HOST, rf"(?:wanted to match|validate certificate for) (?P<name>{_HOST})"),
    ("is valid for ", HOST, r"is valid for (?P<names>(?:[\w.*:-]++, )*+(?:not )?[\w.*:-]++)"),
    ("authority", HOST, rf"authority certificate {_QUOTED_NAME}"),
    ("does not match", HOST, rf"tls: {_QUOTED_NAME} does not match"),
    ("dnsnames ", HOST, rf"DNSNames \[{_HOSTS}"),
    ("servername ", HOST, rf"ServerName {_QUOTED_NAME}"),
    ("name ", HOST, rf"(?:local|given) name {_QUOTED_NAME}"),
    ("registered", HOST, rf"member {_QUOTED_NAME} has previously"),
    ("from dns", HOST, rf"from DNS for (?:etcd-server\S* at )?(?P<name>{_HOST})"),
    ("discovered", HOST, r"discovered (?:the cluster \S+ from |endpoints \[)(?P<names>[\w.: -]++)"),
    ("endpoint", HOST, rf"endpoint(?:s found)? \[{_HOSTS}"),
    (".etcd", HOST, r"(?<![\w.-])(?P<name>[\w-]++)\.etcd(?![\w.-])"),  # the default data folder
    ("etcd_image", HOST, rf'ETCD_IMAGE=[^/\s"]{{0,200}}+/(?P<name>{_HOST})'),
    ("/home/", USER, rf"/home/(?P<name>{_HOST})"),
    ("users", USER, rf"(?:/Users/|\\Users\\++|/auth/users/)(?P<name>{_HOST})"),
    ("roles", ROLE, rf"/auth/roles/(?P<name>{_HOST})"),
    ("user", USER, rf"(?:a new|a|for) user: {_WHO_AT_THE_END}"),
    (
        "user",
        USER,
        r"(?:(?:for|to|from|of|created|deleted|updated|authenticated|check|auth:) user"
        rf"|invalid user name) (?!with\b|name\b){_WHO}",
    ),
    ("user", USER, rf"user {_WHO} (?:is already granted|does(?: not|n't) (?:have|exist))"),
    ("user", USER, r"(?:user struct \(name: |\(user(?:-name)? )(?P<name>[^)\n]{1,200}+)"),
    ("user", USER, rf"auth: User {_WHO} "),
    ("authorized ", USER, r"authorized (?P<name>[^,\n]{1,200}+), token"),
    ("common name", USER, rf"(?:found common name|name in gRPC-gateway proxy request) {_WHO}"),
    ("common name", USER, r"Common Name \((?P<name>[^)\n]{1,200}+)"),
    ("cn=", USER, r'\bCN=(?P<name>[^,"\\/\n]{1,200}+)'),
    (
        "role",
        ROLE,
        rf"(?:granted|revoked|deleted|updated|new|duplicate|from|has) role (?!to a |from a ){_WHO}",
    ),
    ("role", ROLE, rf"Role {_WHO} (?:is created|does not exist|already exists)"),
    ("role", ROLE, r"role (?P<name>\S{1,200}?)'s permission"),
    ("role", ROLE, rf"have the {_WHO} role"),
    ("role", ROLE, r"role struct \(name: (?P<name>[^)\n]{1,200}+)"),
)
_PLACES = [(hint, sort, re.compile(pattern)) for hint, sort, pattern in _PHRASES]
_PEER_PORT = re.compile(r":[1-4]?23[78]\d\b")  # only its digits say that a host comes before it
_LETTERS_AND_DIGITS = re.compile(r"(?=.*?\d).*?[^\W\d]", re.S)
# A count can look like a port: `size:2379`.
_A_COUNT = re.compile(r"(?i:index|revision|_rev|size|count|_response|bytes|term|ttl)$|ID$")


def _sort_of(setting: str) -> str:
    spelled = setting.lower().replace("_", "-")
    return next((sort for sort, ending in _SETTINGS if re.search(ending, spelled)), "")


def _items(listed: str) -> list[str]:
    return [quoted or bare for quoted, bare in _IN_A_LIST.findall(listed)]


def _settings(text: str, lowered: str) -> Iterator[Name]:
    end = 0
    while ending := _ENDING.search(lowered, end):
        start, end = name_around(lowered, ending.start())
        setting = text[start:end][-200:]
        is_field = text[start - 1 : start] == '"'
        sort = HOST if is_field and setting in _HOST_FIELDS else _sort_of(setting)
        if not sort or text[start - 1 : start] == "/":
            continue
        if found := _QUOTED.match(text, end):
            is_list = sort == HOST or setting.lower().endswith(("cn", "cns"))
            values = found["value"].split(",") if is_list else [found["value"]]
        elif found := _LISTED.match(text, end):
            values = _items(found["value"])
        elif found := _ASSIGNED.match(text, end) or (
            _ARGUMENT.match(text, end) if setting.startswith("--") else None
        ):
            values = found["value"].split(",")
        else:
            continue
        if setting.lower() == "name":  # `auth_role_add:<name:"a" >`
            request = lowered[max(start - 40, 0) : start].rpartition(" ")[2]
            sort = ROLE if "auth_role" in request else USER if "auth" in request else sort
        yield from (Name(sort, value) for value in values)
        if found.re is not _QUOTED:  # which may hold settings of its own
            end = found.end()


def _phrases(text: str, lowered: str) -> Iterator[Name]:
    for hint, sort, place in _PLACES:
        if hint in lowered:
            for found in place.finditer(text):
                if found.lastgroup == "names":
                    yield from (Name(sort, name) for name in _items(found["names"]))
                elif not (hint.isdigit() and _A_COUNT.search(found["name"])):
                    yield Name(sort, found["name"])


def _plain(name: Name) -> Iterator[Name]:
    """Yield a name without its port or password, and any part of it that is a name too."""
    text = name.text.strip().removesuffix(f":{MASK}")
    if name.sort != HOST:
        yield Name(name.sort, text)
        if text.startswith("system:node:"):
            yield Name(HOST, text.rpartition(":")[2])
    elif host := _ONE_HOST.fullmatch(text):
        yield Name(HOST, host[1])
    elif not re.search(r"[/=\[]", text):  # a URL's host is found as such, and a path is no name
        yield Name(HOST, text)


def names_in(text: str) -> Iterator[Name]:
    lowered = lower(text)
    for name in (*_settings(text, lowered), *_phrases(text, lowered)):
        yield from _plain(name)


def names_among(texts: Iterable[str]) -> list[Name]:
    """Return the names in these texts, once each."""
    # A text that differs from an earlier one only in its numbers seldom names more. Skipping those
    # takes `report --redact` on 80,000 lines from 5.8 s of CPU to 4.8 s.
    found: dict[Name, None] = {}
    exhausted: set[bytes] = set()
    for text in texts:
        if (shape := without_numbers(text)) in exhausted and not _PEER_PORT.search(text):
            continue
        names = dict.fromkeys(names_in(text))
        found |= names
        if not any(_LETTERS_AND_DIGITS.match(name.text) for name in names):
            exhausted.add(shape)
    return list(found)
