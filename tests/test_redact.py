"""--redact leaves no name, and the same diagnosis."""

import json
import re

import pytest
from support import FORMS, as_json, capture, run, zap
from wrapping import wrap

from etcdtui.output.redaction.identities import names_in
from etcdtui.output.redaction.stand_ins import StandIns

NAMES = re.compile(r"cp-\d|kube-system|\b(?!127\.|0\.|198\.18\.)\d+\.\d+\.\d+\.\d+")


def diagnosis(*sources):
    report = as_json("report", *sources)
    ids = {node["name"]: node["member_id"] for node in report["nodes"]}
    # Raft's text lines have whole seconds, and printing by time loses their place in the file.
    return [(t["term"], ids.get(t["node"]), t["since"][:19]) for t in report["leaders"]], [
        (f["cause"], f["confidence"], {ids.get(name) for name in f["nodes"]}, f["start"], f["end"])
        for f in report["findings"]
    ]


@pytest.mark.parametrize(
    "sources",
    [
        capture("tls-failure-expired"),
        capture("cluster-id-mismatch"),
        capture("v3.4-text-slow-disk-leader"),
        [FORMS / "journalctl-message-only-3.3.log", FORMS / "panic-dump.log"],
    ],
    ids=["tls", "cluster id", "text", "journal and panic"],
)
def test_a_redacted_log_gives_the_same_diagnosis(sources, tmp_path):
    (saved := tmp_path / "saved.log").write_text(run("logs", "--raw", "--redact", *sources).stdout)
    assert not NAMES.search(saved.read_text())
    assert diagnosis(saved) == diagnosis(*sources)


@pytest.mark.parametrize("command", ["traces --json", "config --all", "report --markdown"])
def test_no_command_prints_a_name(command):
    done = run(*command.split(), "--redact", "--node", "cp-1", *capture("slow-disk-leader"))
    assert "node-1" in done.stdout and not NAMES.search(done.stdout + done.stderr)


def test_a_query_takes_real_names():
    def slow(seconds, key):
        fields = {"took": "1s", "request": f'key:"/registry/{key}" '}
        return wrap(zap(seconds, "apply request took too long", fields=fields)[:-1], ["compose"])

    log = "\n".join([slow(1, "pods/shop/cart"), slow(2, "pods/bank/till")])
    for query in ("namespace:bank node:cp", "key:/registry/pods/bank/"):
        assert [r["line"] for r in as_json("logs", "--redact", "-q", query, stdin=log)] == [2]


def redacted(line):
    return StandIns({}, names_in(line)).text(line)


@pytest.mark.parametrize(
    "fields",
    [
        {"initial-cluster": "acme1=https://acme.de:2380,acme2=https://[fd00:ac3e::1]:2380"},
        {"error": "dial tcp: lookup acme on 10.20.30.40:53: no such host\nacme"},
        {"error": "x509: certificate is valid for acme, *.acme.example.org, not acme-2", "a": "b"},
        {
            "dns-names": ["acme", "acme.acme.svc"],
            "server-name": "acme3",
            "ip": "::ffff:10.20.30.40",
        },
        {
            "args": [
                "--name=acme",
                "--data-dir=/home/acme4/acme.etcd",
                "--peer-cert-allowed-cn=acme5",
            ]
        },
        {"args": ["--initial-cluster-token=acme", "--discovery-srv=acme6"]},
        {"variable-name": "ETCD_IMAGE", "variable-value": "images.acme.de/etcd"},
        {"variable-name": "ETCD_NAME", "variable-value": "acme"},
        {"request": 'header:<username:"system:acme" > put:<key:"acme\\"/acme\\000acme" >'},
        {"request": 'key:"/acme/registry/acme.xyz/widgets/acme/acme" ', "key": "acme"},
        {"request": 'Method:"PUT" Path:"/service/acme"', "error": "bad key: x"},
        {"detail": "{range_begin:/acme/a;cme acme; range_end:/acme0; }"},
        {"user-name": "acme", "role-name": "acme7", "host": "ip-10-20-30-40"},
    ],
)
def test_no_name_survives_and_the_record_keeps_its_shape(fields):
    line = redacted(real := zap(0, "a message", fields=fields))
    assert not re.search(r"acme|ac3e|10.20.30.40", line)
    assert json.loads(line).keys() == json.loads(real).keys()


def test_stand_ins_are_consistent_and_keep_what_a_key_means():
    keys = ["pods/shop/cart", "pods/shop/", "namespaces/shop", "minions/cp-1", "health"]
    text = " ".join(f'key:"/registry/{key}"' for key in keys) + ' range_end:"/registry/pods/shop0"'
    assert re.findall(r'/registry/([^"]*)', StandIns({"cp-1": "node-1"}, []).text(text)) == [
        *("pods/ns-1/obj-1", "pods/ns-1/", "namespaces/ns-1", "minions/node-1", "health"),
        "pods/ns-10",
    ]


def test_a_short_name_does_not_garble_callers_or_field_names():
    line = zap(0, "m", caller="mvcc/kvstore.go:1", fields={"name": "mvcc", "mvcc": 1})
    assert redacted(line) == line.replace(':"mvcc"', ':"host-1"')
