"""Pastes whose lines fit no form."""

import json
from random import Random

import pytest
from support import as_json, run, zap

from etcdtui.diagnosis.known_failures import is_failure
from etcdtui.parsing.fragments.lines import with_fragments_read

SYNC = '"msg":"slow fdatasync","took":"2.5s","expected-duration":"1s"'
SHAPES = {
    "no braces": f'"level":"warn","ts":"2026-03-01T12:00:00Z","caller":"wal/wal.go:1",{SYNC}',
    "a middle": SYNC,
    "a sentence": f"Since Tuesday we see {SYNC} on one host, any idea?",
    "a quotation": 'It says "sync duration of 2.5s, expected less than 1s" all day.',
    "a comment": f"# {SYNC}",
    "a string": json.dumps(SYNC),
    "brackets": '[2026/03/01 12:00:00.000 +00:00] [WARN] [wal.go:1] ["slow fdatasync"] [took=2.5s]',
    "logfmt": 'time=2026-03-01T12:00:00Z level=warn msg="slow fdatasync" took=2.5s',
    "wrapped": '[WARN] [wal.go:1] ["slow fda\ntasync"] [took=2.5s]',
    "another logger": "2026-03-01 12:00:00 WARN store: sync duration of 2.5s, expected less than 1s",
}
NO_LOGS = {
    "prose": "When the disk is slow, etcd logs `slow fdatasync`.\n"
    "If you see no space left on device, free some space.\nWe had no leader for a while.\n",
    "go": 'func (w *WAL) sync() error {\n\tw.lg.Warn(\n\t\t"slow fdatasync",\n'
    '\t\tzap.Duration("took", took),\n\t)\n\terr := errors.New("etcdserver: no leader")\n}\n',
    "a manifest": "apiVersion: v1\nkind: ConfigMap\ndata:\n  etcd-alert: |\n    slow fdatasync\n",
    "a command": "$ grep 'slow fdatasync' etcd.log\n",
    "another program": "2026/03/01 12:00:00 ERROR write /var/cache/x: no space left on device\n",
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_known_message_is_found_in_any_shape_but_is_never_proof(shape):
    report = as_json("report", "-", stdin=f"{SHAPES[shape]}\n")
    (finding,) = report["findings"]
    assert (finding["cause"], finding["confidence"]) == ("slow-disk", "medium")
    assert "2.50s" in finding["evidence"][0]["text"]
    assert finding["summary"] == "Slow disk on this member"


def test_a_record_keeps_its_time_its_level_its_line_and_the_line_as_it_was():
    text = f"What I saw:\n\n{SHAPES['brackets']}\n"
    _, record = as_json("logs", "-", stdin=text)
    assert (record["time"], record["level"]) == ("2026-03-01T12:00:00.000000Z", "warn")
    assert record["line"] == 3 and record["fields"]["line"] == SHAPES["brackets"]
    assert record["fields"]["partly-read"] is True
    assert "1 line of no known form" in run("logs", "-", stdin=text).stderr


def test_many_fragments_are_no_proof_but_whole_records_beside_one_are():
    whole = "".join(zap(at, "slow fdatasync", "warn", fields={"took": "3s"}) for at in (1, 5))
    for text, confidence in ((f"{SHAPES['logfmt']}\n" * 5, "medium"), (whole + SYNC, "high")):
        assert as_json("report", "-", stdin=text)["findings"][0]["confidence"] == confidence


def test_a_commented_record_is_read_whole():
    (record,) = as_json("logs", "-", stdin="// 2026-03-01 12:00:00.000000 W | wal: sync is slow\n")
    assert (record["level"], record["fields"]) == ("warn", {})


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('etcd dies with "open /var/lib/etcd/member/snap/db: permission denied"', "bad-config"),
        ("tocommit(9) is out of range [lastIndex(4)]. Was the raft log corrupted?", "data-damaged"),
    ],
)
def test_a_known_error_is_found_without_its_level(line, cause):
    (finding,) = as_json("report", "-", stdin=f"{line}\nWhat now?\n")["findings"]
    assert finding["cause"] == cause and finding["confidence"] != "high"


def test_fragments_never_give_an_all_clear():
    report = as_json("report", "-", stdin='"msg":"compact tree index","revision":5\n')
    assert "No incident" not in report["verdict"]


@pytest.mark.parametrize("kind", NO_LOGS)
def test_what_only_talks_of_etcd_gives_no_record(kind):
    done = run("report", "-", stdin=NO_LOGS[kind])
    assert done.returncode == 2 and not done.stdout


def test_the_last_state_of_a_pod_is_a_witness():
    log = zap(0, "ready to serve client requests") + zap(59, "compact tree index")
    again = zap(70, "Running: ", fields={"args": ["etcd"]}) + zap(
        71, "ready to serve client requests"
    )
    described = (
        "    Last State:     Terminated\n      Reason:       OOMKilled\n      Exit Code:    137\n"
        "      Started:      Sun, 01 Mar 2026 12:00:00 +0000\n"
        "      Finished:     Sun, 01 Mar 2026 13:01:00 +0100\n"
    )
    (finding, *_) = as_json("report", "-", stdin=log + again + described)["findings"]
    assert finding["cause"] == "out-of-memory"
    assert "exit code 137" in json.dumps(finding["evidence"])


@pytest.mark.parametrize(
    "line",
    [
        "[talos] service[etcd](Running): Health check failed: context deadline exceeded",
        "etcd 12:00:01.10 WARN  ==> Cluster not healthy, not adding self to cluster for now",
        'level=info msg="Failed to test data store connection: context deadline exceeded"',
    ],
)
def test_what_starts_etcd_is_a_witness(line):
    report = as_json("report", "-", stdin=zap(0, "compact tree index") + f"{line}\n" * 10)
    (finding,) = report["findings"]
    assert finding["severity"] == "warning" and line[-25:] in finding["evidence"][0]["text"]


@pytest.mark.parametrize("seed", range(3))
def test_no_line_is_lost_or_moved_whatever_is_cut(seed):
    random, lines = Random(seed), [*SHAPES.values(), *NO_LOGS.values()]
    for _ in range(150):
        cuts = (each[random.randrange(20) : random.randrange(30, 200)] for each in lines)
        data = "\n".join(random.sample(list(cuts), 5)).encode()
        rewritten = with_fragments_read(data, is_failure)
        assert rewritten.count(b"\n") == data.count(b"\n")
        for old, new in zip(data.split(b"\n"), rewritten.split(b"\n"), strict=True):
            assert not new or new in old or b"partly-read" in new


def test_a_few_quiet_lines_are_no_all_clear():
    verdict = as_json("report", "-", stdin=zap(0, "compact tree index"))["verdict"]
    assert "so few lines can't show that all is well" in verdict


def test_a_member_with_data_that_cannot_listen_has_probably_moved():
    lines = (
        "the server is already initialized as member before, starting as etcd member...",
        "listen tcp 192.0.2.9:2380: bind: cannot assign requested address",
    )
    text = "".join(f"Mar 01 12:00:00 kv-1 etcd[7]: {line}\n" for line in lines)
    (finding,) = as_json("report", "-", stdin=text)["findings"]
    assert (finding["cause"], finding["alternatives"]) == ("address-changed", ["bad-config"])


def test_redaction_drops_what_a_person_wrote_beside_a_record():
    full = "failed to commit tx: write /var/lib/etcd/member/snap/db: no space left on device"
    text = f"Quince saw on ledger-7: {full}\n{zap(0, 'slow fdatasync').strip()} <- from ledger-9\n"
    printed = run("logs", "--raw", "--redact", "-", stdin=text).stdout
    assert "no space left" in printed and "slow fdatasync" in printed
    assert "ledger" not in printed and "Quince" not in printed


def test_a_pretty_printed_record_among_others_is_read_whole():
    fatal = zap(61, "failed to commit tx", "fatal", fields={"error": "no space left on device"})
    text = zap(0, "ready to serve client requests") + json.dumps(json.loads(fatal), indent=2)
    (finding,) = as_json("report", "-", stdin=text)["findings"]
    assert (finding["cause"], finding["state"]) == ("disk-full", "ongoing")


def test_another_program_in_etcd_s_format_is_doubted():
    error = {"error": "write /data/a.pdf: no space left on device"}
    text = zap(0, "failed to write invoice", "fatal", "billing/main.go:28", error)
    report = as_json("report", "-", stdin=text)
    assert report["verdict"].startswith("These lines may not be etcd's")
    assert report["findings"][0]["confidence"] != "high"
