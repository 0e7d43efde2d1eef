"""Files, folders, pipes, and finding this host's logs."""

import gzip
import json
import os
import subprocess
import sys
from collections import Counter

import pytest
from support import DEMO, ETCDTUI, as_json, program, run, ts, zap

POD = "kube-system_etcd-cp-1_0a1b/etcd"
API_SERVER = (
    "I0301 12:00:00.000000       1 trace.go:236] Trace[1]: slow\n"
    '{"level":"warn","ts":"2026-03-01T12:00:00.000Z","logger":"etcd-client","caller":"v3@v3.5.10/retry_interceptor.go:62","msg":"retrying of unary invoker failed"}\n'
)
# Prints the entries in the file `journal` beside it. A cursor is a line count, and an entry that
# was vacuumed is an empty line.
JOURNALCTL = r"""#!/bin/sh
file="${0%/*}/journal" after=0 only=
for word; do case $word in
  --after-cursor=*) after=${word#*=};; --cursor=*) only=${word#*=};; --since=*) file=/dev/null;;
esac; done
[ -r "$file" ] || { echo "Hint: You are currently not seeing messages from other users" >&2; file=/dev/null; }
total=$(wc -l <"$file")
[ -z "$only" ] || { total=$(grep -n . "$file" | awk -F: "\$1 >= $only {print \$1; exit}"); after=$((total - 1)); }
[ "$total" -gt "$after" ] || { echo "-- No entries --"; exit; }
echo "-- Boot 0a1b --"
sed -n "$((after + 1)),${total}p" "$file" | grep .
[ ! -e "$file.stalls" ] || { rm "$file.stalls"; while echo "-- Boot 0a1b --"; do sleep 0.1; done; }
echo "-- cursor: $total"
"""


def lines(start, stop):
    return "".join(zap(n + 0.123456, f"line {n}") for n in range(start, stop))


def said(start, stop):
    return [f"line {n}" for n in range(start, stop)]


def messages(records):
    return [record["msg"] for record in records]


def cri(text):
    return "".join(f"{ts(0)} stderr F {line}\n" for line in text.splitlines())


def journal(start, stop):
    return "".join(
        f"2026-03-01T12:00:00.000000+0000 vm-1 etcd[7]: {lines(n, n + 1)}"
        for n in range(start, stop)
    )


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def script(path, text):
    write(path, text).chmod(0o755)


def unprivileged():
    """The words before a command that make file modes apply to it, though it runs as root."""
    if os.geteuid():
        return []
    dropped = "-dac_override,-dac_read_search"
    return [program("setpriv"), f"--bounding-set={dropped}", f"--inh-caps={dropped}"]


def on_host(root):
    """The command, looking for pods under `root` and for programs in its bin."""
    script(root / "bin/journalctl", JOURNALCTL)
    code = (
        "from etcdtui.sources import discovery; from etcdtui.cli.main import main;"
        f"discovery.POD_FOLDERS = [{str(root)!r} + path for path in discovery.POD_FOLDERS]; main()"
    )
    return ["env", f"PATH={root}/bin:{os.environ['PATH']}", sys.executable, "-c", code]


def finished(*command):
    words = list(map(str, command))
    return subprocess.run(
        words, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120
    )


def printed(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_rotated_files_and_restarts_are_one_node(tmp_path):
    write(tmp_path / POD / "2.log.20260301-110000.gz", gzip.compress(cri(lines(0, 5)).encode()))
    write(tmp_path / POD / "2.log.20260301-120000", cri(lines(5, 10)))
    write(tmp_path / POD / "2.log", cri(lines(10, 15)))
    write(tmp_path / POD / "10.log", cri(lines(15, 20)))
    records = as_json("logs", tmp_path)
    assert messages(records) == said(0, 20)
    assert {record["node"] for record in records} == {"etcd-cp-1"}


def test_overlapping_copies_count_once(tmp_path):
    write(tmp_path / POD / "0.log", cri(lines(0, 30)))
    write(tmp_path / "kubectl.txt", lines(10, 40))
    done = run("logs", tmp_path, "--json")
    assert messages(printed(done)) == said(0, 40)
    assert len({record["node"] for record in printed(done)}) == 1
    assert "20 records are in more than one file" in done.stderr


def test_a_given_name_wins_unless_it_is_part_of_a_file_name(tmp_path):
    write(tmp_path / "a=b.log", lines(0, 1))
    records = as_json(
        "logs", f"left={DEMO}/cp-1.log", "a=b.log", "piped=-", stdin=lines(1, 2), cwd=tmp_path
    )
    assert {record["node"] for record in records} == {"left", "a=b", "piped"}


@pytest.mark.parametrize(
    "pack", [bytes, gzip.compress, lambda data: data.decode().encode("utf-16")]
)
def test_standard_input(pack):
    assert messages(as_json("logs", stdin=pack(lines(0, 3).encode()))) == said(0, 3)


def test_process_substitution():
    done = finished(
        "bash",
        "-c",
        '"$@" <(cat "$0"/cp-1.log) <(gzip <"$0"/cp-2.log)',
        DEMO,
        *ETCDTUI,
        "logs",
        "--json",
    )
    assert Counter(record["node"] for record in printed(done)).keys() == {"cp-1", "cp-2"}


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (gzip.compress(b"", mtime=0), "is empty"),
        (b"\x7fELF" + bytes(range(256)) * 64, "binary"),
        (b"hello\nworld\n", "no etcd record"),
    ],
    ids=["empty", "empty-gzip", "binary", "prose"],
)
def test_an_unusable_file_names_the_cause(tmp_path, data, cause, piped):
    done = run("logs", stdin=data) if piped else run("logs", write(tmp_path / "a.log", data))
    assert done.returncode == 2 and cause in done.stderr and done.stderr.count("\n") == 1


def test_a_folder_with_odd_entries(tmp_path):
    folder = tmp_path / "logs [1]"
    write(folder / os.fsdecode(b"caf\xe9.log"), lines(0, 3))
    write(folder / "api.log", API_SERVER)
    os.mkfifo(folder / "fifo")
    (folder / "dangling").symlink_to("nowhere")
    (folder / "loop").symlink_to(".")
    done = run("logs", folder, "--count")
    assert (done.returncode, done.stdout) == (0, "3\n")
    assert "passed over" in done.stderr and "api.log" in done.stderr


@pytest.mark.parametrize(
    ("closed", "named"), [("d/a.log", "d/a.log"), ("d", "d/a.log"), ("d/a.log", ""), ("d", "")]
)
def test_what_may_not_be_read_says_sudo(tmp_path, closed, named):
    write(tmp_path / "d/a.log", lines(0, 3))
    (tmp_path / closed).chmod(0)
    done = finished(*unprivileged(), *ETCDTUI, "logs", tmp_path / named)
    (tmp_path / closed).chmod(0o700)
    assert done.returncode == 2 and "sudo" in done.stderr and done.stderr.count("\n") == 1


@pytest.mark.parametrize("pod", [POD, "openshift-etcd_etcd-cp-1_0a1b/etcd"])
def test_no_argument_finds_the_pod(tmp_path, pod):
    pods = tmp_path / "var/log/pods"
    write(pods / pod / "0.log.20260301-120000", cri(lines(0, 3)))
    write(pods / pod / "0.log", cri(lines(3, 6)))
    write(pods / f"{pod}-metrics/0.log", cri(lines(6, 9)))
    assert messages(printed(finished(*on_host(tmp_path), "logs", "--json"))) == said(0, 6)


def test_no_argument_finds_the_journal(tmp_path):
    write(tmp_path / "bin/journal", journal(0, 3))
    records = printed(finished(*on_host(tmp_path), "logs", "--json"))
    assert [(record["node"], record["msg"]) for record in records] == [
        ("vm-1", m) for m in said(0, 3)
    ]


@pytest.mark.parametrize("entries", [0, 3])
@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        (
            "echo 'Failed to open files: Bad message' >&2; exit 1",
            "Failed to open files: Bad message",
        ),
        ("yes 'Too many open files' | head -n 99999 >&2; exit 1", "Too many open files"),
        ("kill -9 $$", "killed by signal 9"),
        ("exit 3", "exit status 3"),
    ],
)
def test_a_failing_journalctl_names_the_cause(tmp_path, entries, ending, cause):
    command, log = on_host(tmp_path), write(tmp_path / "journal", journal(0, entries))
    script(tmp_path / "bin/journalctl", f"#!/bin/sh\ncat {log}; {ending}\n")
    done = finished(*command, "logs", "--json")
    assert done.returncode == 2 and f"journalctl failed ({cause})" in done.stderr
    assert messages(printed(done)) == said(0, entries)


def test_a_host_without_journalctl_says_so(tmp_path):
    env, _, *command = on_host(tmp_path)
    done = finished(env, f"PATH={tmp_path}", *command, "logs")
    assert done.returncode == 2 and "journalctl is not installed" in done.stderr


def test_a_journal_that_has_been_quiet_is_not_missing(tmp_path):
    write(tmp_path / "bin/journal", journal(0, 3))
    done = finished(*on_host(tmp_path), "logs", "--count", "--since", "2026-03-02T00:00")
    assert (done.returncode, done.stdout) == (0, "0\n")


@pytest.mark.parametrize("follow", [[], ["-f"]])
def test_finding_nothing_says_where_it_looked(tmp_path, follow):
    write(tmp_path / "bin/journal", "")
    done = finished(*on_host(tmp_path), "logs", *follow)
    assert done.returncode == 2 and done.stderr.count("\n") == 1
    assert "/var/log/pods" in done.stderr and "k3s" in done.stderr and "sudo" not in done.stderr


@pytest.mark.parametrize("closed", ["var/log/pods", f"var/log/pods/{POD}/..", "bin/journal"])
def test_finding_nothing_for_lack_of_rights_says_sudo(tmp_path, closed):
    write(tmp_path / "bin/journal", "")
    (tmp_path / "var/log/pods" / POD).mkdir(parents=True)
    (closed := (tmp_path / closed).resolve()).chmod(0)
    done = finished(*unprivileged(), *on_host(tmp_path), "logs")
    closed.chmod(0o700)
    assert done.returncode == 2 and "sudo" in done.stderr


SYSTEMD_219 = r"""#!/bin/sh
case "$*" in
  *short-iso-precise*) echo "Unknown output format 'short-iso-precise'." >&2; exit 1;;
  *--unit=etcd*"-o json"*) cat "${0%/*}/etcd"; echo "-- Reboot --"; echo "-- cursor: s=1";;
  *"-o json"*kernel*) cat "${0%/*}/kernel";;
esac
"""


def test_a_journal_of_systemd_219_keeps_its_exact_times_and_its_witnesses(tmp_path):
    command = on_host(tmp_path)
    script(tmp_path / "bin/journalctl", SYSTEMD_219)
    for name, text in {
        "etcd": "ready to serve client requests",
        "kernel": "Killed process 7 (etcd) total-vm:9000kB, anon-rss:8000kB, file-rss:0kB",
    }.items():
        entry = {"__REALTIME_TIMESTAMP": "1772366400123456", "_HOSTNAME": "vm-1"}
        entry |= {"SYSLOG_IDENTIFIER": name, "MESSAGE": text}
        write(tmp_path / "bin" / name, json.dumps(entry, separators=(", ", " : ")) + "\n")
    done = finished(*command, "logs", "--json", "--witnesses", "--timezone", "Asia/Tokyo")
    records = printed(done)
    assert done.returncode == 0 and "Killed process" in done.stdout and "Reboot" not in done.stdout
    assert (records[0]["node"], records[0]["time"]) == ("vm-1", "2026-03-01T12:00:00.123456Z")
