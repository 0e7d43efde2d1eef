import gzip

import pytest
from logbook import said, second_of
from support import as_json, run, ts

from etcdtui.parsing.witnesses import WITNESSES, witness_topic

POD = 'pod="kube-system/etcd-c"'
OOM = "kernel: Out of memory: Killed process 4242 (etcd) total-vm:11214868kB"
MANIFEST = 'kubelet[7]: "SyncLoop REMOVE" source="file" pods=["kube-system/etcd-c"]'
PROBE = f'kubelet[7]: "Probe failed" probeType="Liveness" {POD} containerName="etcd"'
TIMEOUT = "systemd[1]: etcd.service: start operation timed out. Terminating."
API_ERROR = "kube-apiserver[9]: apiserver received an error: etcdserver: request timed out"


def witness(cluster, *lines, host="c", name="syslog"):
    """Each line is a time and what a program said."""
    path = cluster.folder / name
    path.write_text("".join(f"{ts(at)} {host} {text}\n" for at, text in lines))
    return path


def report(cluster, *flags):
    cluster.files()
    return as_json("report", cluster.folder, *flags)


def the_finding(cluster, *flags):
    (finding,) = report(cluster, *flags)["findings"]
    return finding


@pytest.fixture
def killed(cluster):
    cluster.go_on(59)
    cluster.kill("c", 60)
    cluster.start("c", 70)
    cluster.go_on(300)
    return cluster


@pytest.fixture
def stopped(cluster):
    cluster.stop("c", 60)
    cluster.start("c", 70)
    cluster.go_on(300)
    return cluster


@pytest.mark.parametrize("row", WITNESSES, ids=lambda row: row.topic.name)
def test_every_sample_is_recognised_and_kept(cluster, row):
    assert witness_topic(row.sample) == row.topic
    path = witness(cluster, (60, f"teller[1]: {row.sample}"))
    cluster.files()
    listed = as_json("logs", cluster.folder, "--witnesses")
    assert [each["line"] for each in listed if each["file"] == str(path)] == [1]


def test_the_kernel_turns_a_kill_into_a_lack_of_memory(killed):
    path = witness(killed, (10, "kernel: eth0: link up"), (60, OOM))
    found = report(killed)
    (finding,) = found["findings"]
    assert (finding["cause"], finding["nodes"]) == ("out-of-memory", ["c"])
    assert "Killed process 4242 (etcd)" in said(finding)
    assert (finding["evidence"][0]["file"], finding["evidence"][0]["line"]) == (str(path), 2)
    assert [
        (second_of(each["time"]), each["node"], each["text"])
        for each in found["events"]
        if each["kind"] == "witness"
    ] == [(60, "c", "the kernel killed etcd for memory")]


@pytest.mark.parametrize(
    ("at", "host", "text"),
    [(60, "c", OOM.replace("(etcd)", "(etcdctl)")), (200, "c", OOM), (60, "b", OOM)],
    ids=["another process", "another time", "another host"],
)
def test_some_other_kill_explains_nothing(killed, at, host, text):
    witness(killed, (at, text), host=host)
    assert the_finding(killed)["summary"] == "c was killed or lost its host"


def test_a_kill_with_no_date_is_only_a_possibility(killed):
    (killed.folder / "c").mkdir()
    (killed.folder / "c/dmesg").write_text(f"[ 8123.456789] {OOM.removeprefix('kernel: ')}\n")
    finding = the_finding(killed)
    assert (finding["cause"], finding["alternatives"]) == ("member-down", ["out-of-memory"])
    assert "At some time the kernel killed etcd" in said(finding)


@pytest.mark.parametrize(
    ("text", "summary"),
    [
        (MANIFEST, "Restart of c: its manifest changed"),
        (PROBE, "The kubelet stopped c: its probe failed"),
        (TIMEOUT, "systemd ended c: its start timed out"),
        ("systemd[1]: Stopping etcd...", "Restart of c: systemd was told to"),
        (PROBE.replace("Liveness", "Readiness"), "Clean restart of c"),
        (MANIFEST.replace("etcd-c", "etcd-guard-c"), "Clean restart of c"),
        (MANIFEST.replace('"file"', '"api"'), "Clean restart of c"),
    ],
)
def test_a_witness_says_who_stopped_it(stopped, text, summary):
    witness(stopped, (59.5, text))
    assert the_finding(stopped)["summary"] == summary


@pytest.mark.parametrize("host", ["c", "stranger"])
def test_a_witness_is_never_a_node_and_adds_nothing_to_one(killed, host):
    alone = report(killed)["nodes"]
    witness(killed, (60, OOM), (900, API_ERROR), host=host)
    assert report(killed)["nodes"] == alone


def test_logs_prints_a_witness_only_when_asked(killed):
    killed.files()
    witness(killed, (10, "kernel: eth0: link up"), (60, OOM))
    plain, asked = (run("logs", killed.folder, *flags).stdout for flags in ([], ["--witnesses"]))
    assert "Killed process" not in plain and "Killed process" in asked
    assert len(asked.splitlines()) == len(plain.splitlines()) + 1


@pytest.mark.parametrize(
    "content",
    [b"", bytes(range(256)) * 9, gzip.compress(f"{ts(60)} c {OOM}\n".encode())[:30]],
    ids=["empty", "binary", "truncated"],
)
def test_an_unreadable_witness_does_not_stop_the_report(killed, content):
    killed.files()
    (killed.folder / "kubelet.log").write_bytes(content)
    witness(killed, (60, OOM))
    assert "The kernel killed c for memory" in run("report", killed.folder).stdout


def test_redaction_hides_the_names_in_a_witness_and_keeps_what_it_told(stopped):
    text = f'{PROBE} output="Get http://198.51.100.77:2381/livez from vault.plum.example"'
    witness(stopped, (59.5, text), name="syslog-plum")
    stopped.files()
    for command in (["report"], ["report", "--json"], ["logs", "--witnesses"]):
        plain, redacted = (
            run(*command, stopped.folder, *flags).stdout for flags in ([], ["--redact"])
        )
        assert "198.51.100.77" in plain and "Probe failed" in redacted
        assert not [name for name in ("198.51.100.77", "plum", "etcd-c") if name in redacted]
    finding = the_finding(stopped, "--redact")
    assert finding["summary"].endswith("its probe failed") and "Probe failed" in said(finding)


def test_api_server_errors_from_before_the_logs_get_a_note(cluster):
    cluster.go_on(300)
    witness(cluster, (-600, API_ERROR))
    finding = the_finding(cluster)
    assert finding["severity"] == "info" and "before etcd's logs begin" in finding["summary"]


def test_lasting_api_server_errors_that_nothing_explains_raise_an_alarm(cluster):
    cluster.go_on(300)
    witness(cluster, *((at, API_ERROR) for at in range(200, 212)))
    finding = the_finding(cluster)
    assert (finding["cause"], finding["severity"]) == ("unexplained", "warning")
    assert "etcdserver: request timed out" in said(finding)


def test_an_outage_accounts_for_api_server_errors(killed):
    witness(killed, *((at, API_ERROR) for at in range(60, 72)))
    assert the_finding(killed)["cause"] == "member-down"
