"""No secret leaves the program, and nothing else is hidden."""

import json

import pytest
from support import run, zap
from wrapping import NAMING, PLAIN, wrap

from etcdtui.parsing.secrets import mask_secrets

SECRET = 'hunter2 a"b&hunter2\\'
ARGS = [
    "etcd",
    f"--discovery-password={SECRET}",
    "--discovery-token",
    SECRET,
    "--discovery=https://discovery.example/hunter2",
    "--discovery-proxy=http://me:hunter2@hunter2@proxy:3128",
]
USED = "recognized and used environment variable"
SECRETS = [
    (USED, {"variable-name": "ETCD_DISCOVERY_PASSWORD", "variable-value": SECRET}),
    ("unrecognized environment variable", {"environment-variable": f"ETCD_ROOT_PASSWORD={SECRET}"}),
    ("unrecognized environment variable", {"environment-variable": "ETCD_ADMIN_PASS=hunter2"}),
    ("Running: ", {"args": ARGS}),
    ("starting an etcd server", {"name": "a", "discovery-token": SECRET, "discovery-url": SECRET}),
    ("invalid auth token", {"token": SECRET}),
    ("failed to parse a JWT token", {"token": SECRET, "error": "expired"}),
    ("deleted a simple token", {"user-name": "root", "token": SECRET}),
    ("apply request took too long", {"took": "1s", "request": 'simple_token:"hunter2"'}),
    ("applyEntryNormal", {"raftReq": f'put:<key:"a" value:{json.dumps(SECRET)} >'}),
    ("discovery failed", {"error": 'Get "https://discovery.etcd.io/hunter2": EOF'}),
]
TEXTS = [
    f"pkg/flags: {USED} ETCD_DISCOVERY=https://discovery.example/hunter2",
    f"pkg/flags: unrecognized environment variable ETCD_ROOT_PASSWORD={SECRET}x",
    "etcdserver: discovery URL= https://discovery.example/hunter2",
    "auth: invalid auth token: hunter2.12",
    "auth: invalid jwt token: hunter2.12",
    "auth: deleting token hunter2.12 for user root",
    r'etcdserver: request "authenticate:<name:\"root\" simple_token:\"hunter2\" > " took too long (1s) to execute',
]
LOGS = {
    "zap": "".join(zap(n, msg, fields=fields) for n, (msg, fields) in enumerate(SECRETS)),
    "console": "".join(
        f"2026-03-01T12:00:{n:02}Z\twarn\ta/b.go:1\t{msg}\t{json.dumps(fields)}\n"
        for n, (msg, fields) in enumerate(SECRETS)
    ),
    "text": "".join(f"2026-03-01 12:00:00.000000 W | {text}\n" for text in TEXTS),
    "journal": "".join(f"Mar 01 12:00:00 a etcd[1]: {t.partition(' ')[2]}\n" for t in TEXTS),
}


@pytest.mark.parametrize("form", LOGS)
def test_secrets_are_masked_inside_any_wrapper(form):
    for names in [[], ["k0s", "docker"], *([name] for name in NAMING | PLAIN)]:
        for line in LOGS[form].splitlines():
            if "journal JSON" not in names or line.isprintable():
                assert "hunter2" not in mask_secrets(wrap(line, names)), names


def test_masking_leaves_json_valid():
    for line in LOGS["zap"].splitlines():
        masked = json.loads(mask_secrets(wrap(line, ["docker"])))["log"]
        assert json.loads(masked).keys() == json.loads(line).keys()


@pytest.mark.parametrize(
    "command",
    [
        "logs",
        "logs --json",
        "logs --raw",
        "traces --json",
        "config --all --all-starts",
        "config --json",
        "report --markdown",
    ],
)
def test_no_command_prints_a_secret(command):
    done = run(*command.split(), stdin="".join(LOGS.values()))
    assert done.returncode == 0 and done.stdout
    assert "hunter2" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    "fields",
    [
        {"request": 'key:"/registry/secrets/kube-system/bootstrap-token-abcdef" '},
        {"detail": "{range_begin:/registry/secrets/; range_end:/registry/secrets0; }"},
        {"tls-info": "cert = /etc/secrets/a.crt, key = /etc/secrets/a.key, client-key=/secrets/b"},
        {"args": ["--auth-token=simple", "--initial-cluster-token", "a", "--key-file=/secrets/k"]},
        {"request": 'put:<key:"a" value_size:430 >', "discovery-token": "", "b": "c"},
        {"error": "auth: invalid auth token", "note": "bad token:", "last": "ETCD_PASSWORD="},
    ],
)
def test_ordinary_text_is_untouched(fields):
    for line in (text := zap(1, "invalid auth token", fields=fields), wrap(text, ["docker"])):
        assert mask_secrets(line) == line


def test_a_secret_split_between_partial_lines_is_masked_in_raw_output():
    line = zap(0, "Running: ", fields={"args": ["etcd", "--discovery-password=hunter2"]})
    cut, prefix = line.index("word="), "2026-03-01T12:00:00Z stderr"
    shown = run(
        "logs", "-", "--raw", stdin=f"{prefix} P {line[:cut]}\n{prefix} F {line[cut:]}"
    ).stdout
    assert "password=***" in shown and "hunter2" not in shown
