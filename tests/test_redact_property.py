"""Whatever names and addresses are planted in etcd's messages, --redact leaves none.

Each is planted once, so that no other line can give it away.
"""

import json
import re
from ipaddress import IPv6Address
from random import Random

import pytest
from support import as_json, run, zap

from etcdtui.diagnosis.known_failures import FAILURES
from etcdtui.output.redaction.identities import names_in
from etcdtui.output.redaction.stand_ins import StandIns
from etcdtui.parsing.catalogue import CATALOGUE

# In these, `<host>` is any host, `<name>` a bare one, and `<address>` one with a port.
ERRORS = [
    "dial tcp <address>: connect: connection refused",
    "read tcp <address>-><address>: i/o timeout",
    "dial tcp: lookup <name> on <address>: no such host",
    'Get "<url>/version": EOF',
    "x509: certificate is valid for <host>, <host>, *.<domain>, not <host>",
    "x509: cannot validate certificate for <ip> because it doesn't contain any IP SANs",
    "x509: certificate is not valid for any names, but wanted to match <name>",
    'while trying to verify candidate authority certificate "<name> <name>"',
    'tls: "<ip>" does not match any of DNSNames ["<name>" "<domain>"]',
    'failed to connect to {Addr: "<address>", ServerName: "<name>", }',
    "failed to connect to {<address>  <nil> 0 <nil>}",
    "address <name>: missing port in address",
    "expected IP in URL for binding (<url>)",
    'couldn\'t find local name "<name>" in the initial cluster configuration',
    "--initial-cluster has <url> but missing from <name>=<url>,<name>=<url>",
    "error validating peerURLs {PeerURLs:[<url>] Attributes:{Name:<name> ClientURLs:[<url>]}}",
    "lookup _etcd-server._tcp.<domain>: no such host",
    "open <name>.etcd/member: permission denied",
    "mkdir /home/<name>/data: permission denied",
]
REQUESTS = [
    'header:<ID:1 username:"<user>" > put:<key:"/<name>/<name>" value_size:4 >',
    'header:<ID:1 username:"system:node:<name>" > range:<key:"/registry/pods/<name>/<name>" >',
    'auth_user_grant_role:<user:"<user>" role:"<role>" >',
    'auth_role_add:{name:"<role>"}',
    "header:<ID:1 > auth_user_add:<name:<name>>",
    "header:<ID:1 > authenticate:<name:<name> simple_token:a>",
]
# From the source of 3.4 to 3.7.
FIELDS = {
    **dict.fromkeys(["remote-addr", "remote", "address", "addr", "LocalAddr"], "<address>"),
    **dict.fromkeys(["peer.address", "grpc-address", "resolved-addr", "endpoint"], "<address>"),
    **dict.fromkeys(["host", "server-name", "local-address", "srv-server"], "<host>"),
    **dict.fromkeys(["name", "remote-peer-name", "discovery-srv"], "<name>"),
    **dict.fromkeys(["initial-cluster-token", "key", "range-end", "request key"], "<name>"),
    **dict.fromkeys(["user", "user-name", "common-name", "discovery-user"], "<user>"),
    **dict.fromkeys(["role-name", "added-role-name", "revoked-role-name"], "<role>"),
    **dict.fromkeys(["user-roles", "old-user-roles", "new-user-roles"], ("<role>", "<role>")),
    **dict.fromkeys(["dns-names", "host-whitelist", "ip-addresses"], ("<host>", "<host>")),
    **dict.fromkeys(["remote-peer-urls", "cors"], ("<url>", "<url>")),
    "endpoints": ("<address>", "<url>"),
    "discovery-endpoints": "<address>,<address>",
    "target": "etcd-endpoints://0xc000123456/<address>",
    "initial-cluster": "<name>=<url>,<name>=<url>",
    "local-member-attributes": "{Name:<name> ClientURLs:[<url>]}",
    "request-path": "/v2/auth/users/<name>",
    "v2Req.Path": "/<name>/<name>",
    "environment-variable": "ETCD_ADMIN_USER=<name>",
    "args": (
        *("--name", "<name>", "--peer-cert-allowed-cn=<name>,<name>", "--discovery-user=<name>"),
        *("--host-whitelist=<host>,<host>", "--discovery-proxy=http://<name>:a@<address>"),
    ),
}
# From the source of 3.3 and 3.4.
TEXTS = [
    *("added a new user: <user>", "deleted a user: <user>", "changed a password of a user: <user>"),
    *("granted role <name> to user <name>", "revoked role <name> from user <name>"),
    *("user <name> is already granted role <name>", "Role <name> is created"),
    *("deleted role <name>", "created new role <name>", "created user <name>"),
    "revoked key <name> from role <name>",
    "role <name>'s permission of key /<name> is updated as READ",
    "invalid user name <name> for permission checking",
    "invalid authentication request to user <name> was issued",
    "failed to create a unified permission of user <name>",
    "deleting token a for user <name>",
    "authorized <user>, token is a",
    "found common name <name>",
    "auth: user <name> does not have the <name> role for resource /v2/keys/<name>.",
    "auth: invalid access for user <name> on key /<name>.",
    "resolving <address> to <address>",
    "failed resolving host <address> (EOF); retrying in 1s",
    "could not resolve host <address>",
    'advertising using detected default host "<host>"',
    'rejecting HTTP request from "<host>" to prevent DNS rebinding attacks',
    'rejected connection from "<address>" (error "EOF", ServerName "<name>", IPAddresses ["<ip>"], DNSNames ["<name>" "<domain>"])',
    'member "<name>" has previously registered with discovery service token (a).',
    "http: TLS handshake error from <address>: EOF",
    "listening for client requests on <address>",
    "using discovered endpoints [<address> <address>]",
]
PLACEHOLDERS = {
    **{name: value for name, value in FIELDS.items() if isinstance(value, str)},
    **dict.fromkeys(["data-dir", "member-dir", "path"], "/var/lib/<name>.etcd"),
    "user-name": "<name>",
    "variable-name": "ETCD_NAME",
    "variable-value": "<name>",
    "prefix": "",
}


class Planter:
    def __init__(self, seed):
        self.random = Random(seed)
        self.traces = set()  # in lower case, a part of each that nothing else has

    def word(self):
        self.traces.add(word := "zq" + "".join(self.random.choices("bcdfghjklmnpvwx", k=6)))
        return word

    def cased(self, text):
        return self.random.choice([text, text, text.upper(), text.title()])

    def name(self):
        shape = self.random.choice(["{}", "{}", "{}-7", "db-{}", "{}_a", "9{}"])
        return self.cased(shape.format(self.word()))

    def domain(self):
        ending = self.random.choice(["com", "de", "internal", "svc.cluster.local"])
        return self.cased(f"{self.word()}.{self.word()}.{ending}")

    def ip(self):
        if self.random.random() < 0.5:
            self.traces.add(
                middle := f".{self.random.randrange(100, 256)}.{self.random.randrange(100, 256)}."
            )
            return f"{self.random.choice(['10', '172', '::ffff:10'])}{middle}9"
        first, last = (f"f{self.random.randrange(256):02x}e" for _ in range(2))
        self.traces |= {f":{first}", f":{last}"}
        address = IPv6Address(f"fd12:{first}::{last}")
        return self.cased(self.random.choice([address.compressed, address.exploded]))

    def host(self):
        return self.random.choice([self.name, self.domain, self.ip])()

    def address(self):
        host = self.host()
        return f"{f'[{host}]' if ':' in host else host}:{self.random.choice([2379, 2380])}"

    def url(self):
        return f"https://{self.address()}"

    def user(self):
        shape = self.random.choice(["{}", "{} {}", "{}@{}.com", "system:{}:{}", "{}é{}"])
        return self.cased(shape.format(self.word(), self.word()))

    role = user

    def plant(self, value):
        if not isinstance(value, str):
            return list(map(self.plant, value))
        sorts = r"<(name|domain|ip|host|address|url|user|role)>"
        return re.sub(sorts, lambda sort: getattr(self, sort[1])(), value)

    def fill(self, placeholder):
        name = placeholder[1]
        if name.endswith("-id"):
            return "8e5f267024ccc34f"
        if name.endswith("-urls"):
            return "<url>"
        if name == "request":
            return self.random.choice(REQUESTS).replace('"', r"\"")
        return PLACEHOLDERS.get(name, f" {self.random.choice(ERRORS)} ")

    def messages(self):
        for message in CATALOGUE:
            for pattern in message.patterns:
                yield re.sub(r"\{([\w-]*)\}", self.fill, pattern)
        for sample in (each.sample for each in (*CATALOGUE, *FAILURES)):
            sample = re.sub(r"192\.0\.2\.\d+:\d+", "<address>", sample)
            sample = re.sub(r"cp-1|etcd-0\.etcd|\bapp\b", "<name>", sample)
            yield f"{sample}: {self.random.choice(ERRORS)}"
        yield from (*TEXTS, *ERRORS)

    def fields(self):
        fields = dict(self.random.sample(sorted(FIELDS.items()), 4))
        fields |= {"error": self.random.choice(ERRORS), "request": self.random.choice(REQUESTS)}
        return {name: self.plant(value) for name, value in fields.items()}

    def log(self):
        for number, message in enumerate(self.messages()):
            at = f"12:{number // 60:02}:{number % 60:02}.000000"
            yield zap(number, self.plant(message), "warn", fields=self.fields())
            yield f"2026-03-01 {at} W | etcdserver: {self.plant(message)}\n"
            fields = json.dumps(self.fields())
            yield f"2026-03-01T{at}Z\twarn\ta/b.go:1\t{self.plant(message)}\t{fields}\n"

    def left_in(self, text):
        found = re.finditer(r"(?=(zq[a-z]{6}|:f\w\we|\.\d{3}\.\d{3}\.))", text.lower())
        leaks = (each for each in found if each[1] in self.traces)
        return [text[max(each.start() - 60, 0) : each.start() + 30] for each in leaks]


@pytest.mark.parametrize(
    "seed, command",
    [(0, "logs --raw"), (1, "logs --json"), (2, "report --json"), (3, "config --all --all-starts")],
)
def test_nothing_planted_is_left(seed, command):
    planter = Planter(seed)
    lines = list(planter.log())
    done = run(*command.split(), "--redact", stdin="".join(lines))
    assert done.returncode == 0 and "line that is not" not in done.stdout
    assert done.stdout.count("\n") >= (len(lines) * 0.9 if "logs" in command else 5)
    assert planter.left_in(done.stdout + done.stderr) == []


def test_a_redacted_record_keeps_its_fields():
    planter = Planter(9)
    for line in (zap(0, "a message", fields=planter.fields()) for _ in range(200)):
        assert json.loads(StandIns({}, names_in(line)).text(line)).keys() == json.loads(line).keys()


def test_every_spelling_has_the_same_stand_in():
    fields = {
        "name": "kestrel-1",
        "user-name": "Jo Plover",
        "role-name": "wren",
        "said": "KESTREL-1 ETCD_KESTREL_1_PORT kestrel-12",
        "ips": "fd12:db8::2 [FD12:0DB8:0:0:0:0:0:2]:1 ::1 127.0.0.1",
    }
    log = zap(0, "a message", fields=fields)
    assert as_json("logs", "--redact", stdin=log)[0]["fields"] == {
        "name": "host-1",
        "user-name": "user-1",
        "role-name": "role-1",
        "said": "host-1 ETCD_host-1_PORT kestrel-12",
        "ips": "2001:db8::1 [2001:db8::1]:1 ::1 127.0.0.1",
    }


@pytest.mark.parametrize("name", ["read-only", "range", "etcd-client", "size", "Leader", "txn"])
def test_a_user_named_as_one_of_etcd_s_words_garbles_nothing(name):
    fields = {"user-name": name, "prefix": "read-only range ", "response": "size:2379"}
    line = zap(0, "lost leader, txn", fields=fields | {"logger": "etcd-client", "a": "pb.KV/Txn"})
    assert StandIns({}, names_in(line)).text(line) == line


@pytest.mark.parametrize(
    "piece",
    ["a.", "a-", "a:", "1.", "name:", 'host":["', "user ", "role ", "key:", "\\", "://", "a/"],
)
def test_a_long_line_does_not_hang(piece):
    line = f"is valid for :2379 @ :// -> .etcd DNSNames [{piece * 5_000}"
    assert StandIns({}, names_in(line)).text(line)
