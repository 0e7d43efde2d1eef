"""Long lines, memory, bombs, and leaving the host as it was."""

import gzip
import json
import os
import pty
import random
import signal
import subprocess
import sys
from contextlib import closing
from datetime import UTC
from pathlib import Path

import numpy as np
import psutil
import pytest
from driving import using
from support import DEMO, ETCDTUI, run, ts, zap
from test_archives import tgz_of, zip_of
from test_follow import Follower, has_ended, wait_for
from test_sources import lines, messages, printed, write

from etcdtui.index.storage.index import Index
from etcdtui.index.workers.memory import cgroup_free_bytes
from etcdtui.index.workers.pool import Workers
from etcdtui.parsing.block import ROW
from etcdtui.parsing.messages import OTHER_KIND

MIB = 1 << 20
# A child's peak starts at its parent's size, so a small process goes between.
MEASURE = (
    "import resource, subprocess, sys; status = subprocess.call(sys.argv[1:]);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss << 10); sys.exit(status)"
)


def measured(*arguments, stdin=b""):
    """The finished process, and its peak memory in bytes."""
    command = [sys.executable, "-c", MEASURE, *ETCDTUI, *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, timeout=120)
    return done, int(done.stdout.split()[-1])


def incompressible(count, dated=True):
    noise = (random.randbytes(2000).hex() for _ in range(count))
    return "".join(
        zap(n, "x", fields={"v": text}) if dated else f"x {text}\n" for n, text in enumerate(noise)
    ).encode()


def test_a_line_under_the_limit_is_whole_and_one_over_it_keeps_its_start():
    text = "".join(
        zap(n, f"line {n}", fields={"v": "x" * size})
        for n, size in enumerate([15 * MIB, 17 * MIB, 1])
    )
    done = run("logs", "--json", stdin=text)
    records = printed(done)
    assert messages(records) == ["line 0", "line 1", "line 2"] and "16 MiB" in done.stderr
    assert len(records[0]["fields"]["v"]) == 15 * MIB and records[2]["line"] == 3


@pytest.mark.parametrize(("how", "dated"), [("file", True), ("pipe", True), ("file", False)])
def test_the_memory_limit_holds(tmp_path, how, dated):
    data = incompressible(1000, dated) * 30  # 60 MB when compressed in pages
    source = "-" if how == "pipe" else write(tmp_path / "a.log", data)
    done, peak = measured(
        "logs", source, "--count", "--max-memory", "100M", stdin=data * (how == "pipe")
    )
    (tmp_path / "a.log").unlink(missing_ok=True)
    assert done.returncode == 2 and b"memory limit" in done.stderr and b"--since" in done.stderr
    assert peak < 110 * MIB


def test_at_the_limit_every_node_keeps_its_newest(tmp_path):
    logs = [write(tmp_path / f"{name}.log", incompressible(4000)) for name in "abc"]
    done = run("report", *logs, "--json", "--max-memory", "48M")
    report = json.loads(done.stdout)
    assert done.returncode == 2 and report["verdict"].startswith(
        "These logs were read only in part"
    )
    assert [(node["name"], node["last"]) for node in report["nodes"]] == [
        (n, ts(3999)) for n in "abc"
    ]
    assert all(0 < node["records"] < 4000 and node["first"] > ts(0) for node in report["nodes"])


async def test_following_past_the_limit_keeps_the_notes(tmp_path):
    log = write(tmp_path / "a.log", lines(0, 3))
    async with using("-f", log, "--max-memory", "16M") as user:
        await user.press("2", "g")
        await user.answer("e", "seen early")
        with open(log, "ab") as file:
            file.write(incompressible(4000) + zap(5000, "the very last").encode())
        await user.press("G")
        await user.sees("the very last")
        await user.press("'")
        await user.sees("seen early")


@pytest.mark.parametrize("command", ["report", "traces"])
def test_the_limit_holds_for_huge_lines(tmp_path, command):
    text = "".join(zap(n, "big", "warn", fields={"v": "x" * 15 * MIB}) for n in range(4))
    done, peak = measured(command, write(tmp_path / "a.log", text), "--max-memory", "100M")
    assert b"over the limit of 2 MiB" in done.stderr and peak < 110 * MIB


def test_the_limit_holds_through_the_analysis_of_a_burst(tmp_path):
    request = {"took": "700ms", "prefix": "read-only range ", "request": 'key:"/registry/a" '}
    trace = {"duration": "700ms", "steps": ["trace[1] 'compare'  (duration: 700ms)"]}
    text = "".join(
        zap(n / 60_000, "apply request took too long", "warn", "a/util.go:1", request)
        + zap(n / 60_000, "trace[1] range", fields=trace)
        for n in range(60_000)
    )
    done, peak = measured("report", write(tmp_path / "a.log", text), "--max-memory", "200M")
    assert done.returncode == 0 and peak < 200 * MIB


def test_cgroup_v1_counts_the_cache_of_the_groups_below_as_free(tmp_path):
    (group := tmp_path / "memory").mkdir()
    (group / "memory.limit_in_bytes").write_text("1000")
    (group / "memory.usage_in_bytes").write_text("900")
    (group / "memory.stat").write_text("inactive_file 0\ntotal_inactive_file 700\n")
    (membership := tmp_path / "cgroup").write_text("4:memory:/\n")
    assert cgroup_free_bytes(tmp_path, membership) == [800]


def test_since_keeps_what_it_excludes_out_of_memory():
    data = incompressible(6000) + lines(7000, 7003).encode()
    assert run("logs", "--count", "--max-memory", "32M", stdin=data).returncode == 2
    done = run("logs", "--count", "--max-memory", "32M", "--since", ts(7000), stdin=data)
    assert (done.returncode, done.stdout) == (0, "3\n")


@pytest.mark.parametrize(
    "unit", ["\0", "\n", "a\n", zap(0, "again")], ids=["zeros", "newlines", "short", "record"]
)
def test_a_gzip_bomb_is_refused(unit):
    bomb = gzip.compress(unit.encode() * (4 * MIB // len(unit))) * 2500  # 10 GB
    done, peak = measured("logs", "--count", "--max-memory", "128M", stdin=bomb)
    assert done.returncode == 2 and b"memory limit" in done.stderr and peak < 160 * MIB


@pytest.mark.parametrize("pack", [tgz_of, zip_of])
def test_a_bomb_in_an_archive_is_refused(pack):
    bomb = gzip.compress(lines(0, 1).encode()) + gzip.compress(b"\n" * 4 * MIB) * 250
    done = run("logs", "--count", "--max-memory", "128M", stdin=pack({"etcd.log.gz": bomb}))
    assert done.returncode == 2 and "expand over" in done.stderr


@pytest.mark.parametrize("follow", [[], ["-f"]])
def test_a_closed_pipe_ends_quietly(follow):
    read_end, write_end = os.pipe()
    os.close(read_end)
    done = subprocess.run(
        [*ETCDTUI, "logs", DEMO / "cp-1.log", *follow],
        stdout=write_end,
        stderr=subprocess.PIPE,
        timeout=120,
    )
    os.close(write_end)
    assert (done.returncode, done.stderr) == (0, b"")


def workers_of(follower):
    (starter,) = psutil.Process(follower.process.pid).children()
    return starter, starter.children()


@pytest.fixture
def one_worker():
    with closing(Workers(1)) as workers:
        yield workers


def test_a_small_log_starts_no_worker(tmp_path):
    with Follower(write(tmp_path / "a.log", lines(0, 100))) as follower:
        follower.expect(100)
        assert not workers_of(follower)[1]


@pytest.mark.parametrize("end", ["terminate", "kill"])
def test_workers_are_niced_and_end_with_us(tmp_path, end):
    log = write(
        tmp_path / "a.log", zap(0, "filler", fields={"v": "x" * 1000}) * 14_000 + lines(0, 1)
    )
    with Follower(log, "-q", "-filler", "--jobs", "2", "--max-memory", "1G") as follower:
        follower.expect(1)
        starter, workers = workers_of(follower)
        assert len(workers) == 2
        wait_for(lambda: all(worker.nice() >= 15 for worker in workers))
        if sys.platform == "linux":
            scores = [Path(f"/proc/{worker.pid}/oom_score_adj") for worker in workers]
            wait_for(lambda: all(score.read_text() == "1000\n" for score in scores))
            assert {worker.ionice().ioclass for worker in workers} == {psutil.IOPRIO_CLASS_IDLE}
        getattr(follower.process, end)()
        wait_for(lambda: all(map(has_ended, [starter, *workers])))


def test_work_goes_on_at_the_limit_of_processes(monkeypatch):
    def refuse():
        raise BlockingIOError

    monkeypatch.setattr("os.fork", refuse)
    assert Workers(1).submit(os.getpid, in_process=False).result(timeout=30) == os.getpid()


def test_work_goes_on_when_the_starter_was_killed(one_worker):
    starter = one_worker.submit(os.getppid, in_process=False).result(timeout=30)
    family = [psutil.Process(starter), *psutil.Process(starter).children()]
    one_worker.stop_workers()
    os.kill(starter, signal.SIGKILL)
    wait_for(lambda: all(map(has_ended, family)))
    assert one_worker.submit(os.getpid, in_process=False).result(30) == os.getpid()


def test_work_goes_on_without_a_worker_that_was_killed(one_worker):
    worker = one_worker.submit(os.getpid, in_process=False).result(timeout=30)
    assert worker != os.getpid()
    psutil.Process(worker).kill()
    assert [one_worker.submit(len, b"abc", in_process=False).result(30) for _ in "123"] == [3, 3, 3]


def test_a_job_that_cannot_be_sent_fails_and_costs_no_other(one_worker):
    assert one_worker.submit(len, lambda: 0, in_process=False).exception(timeout=30)
    assert one_worker.submit(len, b"abc", in_process=False).result(timeout=30) == 3


def test_a_closed_standard_input_reads_as_an_empty_one():
    command = ["sh", "-c", '"$@" <&-', "sh", *ETCDTUI, "logs", "-"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2 and "empty" in done.stderr


@pytest.mark.parametrize(("written", "said"), [("", "</dev/null"), (lines(0, 1), "still open")])
def test_waiting_on_a_silent_pipe_is_said(written, said):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*ETCDTUI, "logs", "--count", "-"], text=True, **pipes) as process:
        process.stdin.write(written)
        process.stdin.flush()
        assert said in process.stderr.readline()
        assert process.communicate(lines(1, 2))[0] == ("2\n" if written else "1\n")


def test_the_app_ends_with_its_terminal_though_no_signal_comes():
    ours, theirs = pty.openpty()
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen([*ETCDTUI, "--demo"], env=environment, **pipes) as process:
        os.close(theirs)
        shown = b""
        while b"critical" not in shown:
            shown += os.read(ours, 1 << 16)
        os.close(ours)
        try:
            assert process.wait(60) != 0
        finally:
            process.kill()


@pytest.mark.parametrize("wanted", ["", "1"])
def test_a_traceback_is_shown_only_on_request(wanted):
    script = "import etcdtui.cli.main as m; m.parse_arguments = lambda _: {}['log text']; m.main()"
    done = subprocess.run(
        [sys.executable, "-c", script, "logs", "--demo"],
        env=os.environ | {"ETCDTUI_TRACEBACK": wanted},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and ("log text" in done.stderr) == bool(wanted)


def test_a_row_keeps_its_stream_past_what_two_bytes_can_number():
    index, rows = Index(UTC), np.zeros(1, ROW)
    for count in (3, 70_000):
        index.streams = [None] * count
        rows["stream"] = count - 1
        index.add(rows, [OTHER_KIND], ())
    assert index._columns["stream"].view().tolist() == [2, 69_999]
