"""logs --follow: no line is lost or doubled, whatever happens to the file."""

import contextlib
import gzip
import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import time

import psutil
import pytest
from support import ETCDTUI, program, ts, zap
from test_sources import POD, cri, journal, lines, messages, on_host, said, script, write

from etcdtui.sources.disk import LocalDisk
from etcdtui.sources.events import Notice, Origin, Text, Trouble
from etcdtui.sources.files import Files
from etcdtui.sources.following import cursors
from etcdtui.sources.following.cursors import Followed
from etcdtui.sources.following.fingerprint import Fingerprint
from etcdtui.sources.options import Reading


def wait_for(condition, explain=str):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, explain()
        time.sleep(0.02)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def append(path, text):
    with path.open("a") as file:
        file.write(text)


class Follower:
    def __init__(self, *arguments, command=ETCDTUI, stdin=subprocess.DEVNULL):
        words = [*command, "logs", "-f", "--json", *map(str, arguments)]
        self.process = subprocess.Popen(
            words, stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        self.records = []
        self.errors = ""
        self._readers = [threading.Thread(target=job) for job in (self._read, self._listen)]
        for reader in self._readers:
            reader.start()

    def _listen(self):
        for line in self.process.stderr:
            self.errors += line

    def hear(self, words, times=1):
        wait_for(lambda: self.errors.count(words) >= times, lambda: self.errors)

    def _read(self):
        for line in self.process.stdout:
            self.records.append(json.loads(line))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        for reader in self._readers:
            reader.join()
        self.process.__exit__(None, None, None)

    def expect(self, count):
        """Wait for the last of `count` lines; all before it must be there, once and in order."""
        wait_for(
            lambda: f"line {count - 1}" in messages(self.records[-9:]) or self.process.poll(),
            lambda: messages(self.records[-9:]),
        )
        assert messages(self.records) == said(0, count)

    def expect_in_any_order(self, count):
        """Records of different files are printed as they arrive."""
        wait_for(lambda: len(self.records) >= count, lambda: self.errors)
        self.records.sort(key=lambda record: int(record["msg"].split()[1]))
        assert messages(self.records) == said(0, count)

    def send(self, text):
        self.process.stdin.write(text)
        self.process.stdin.flush()

    @contextlib.contextmanager
    def stopped(self):
        """What happens in here happens between two of its looks."""
        self.process.send_signal(signal.SIGSTOP)
        yield
        self.process.send_signal(signal.SIGCONT)


def live_through_rotations(follower, log):
    """`log` is a 0.log with three lines."""
    follower.expect(3)
    with follower.stopped():  # the kubelet's rename
        append(log, lines(3, 5))
        old = log.rename(f"{log}.20260301-120000")
        write(log, lines(5, 7))
    follower.expect(7)
    with follower.stopped():  # which it later compresses
        write(old.with_name(f"{old.name}.gz"), gzip.compress(old.read_bytes()))
        old.unlink()
        append(log, lines(7, 8))
    follower.expect(8)
    for start in (8, 12):  # copytruncate, the second time onto the first copy
        with follower.stopped():
            append(log, lines(start, start + 2))
            shutil.copyfile(log, f"{log}.1")
            write(log, lines(start + 2, start + 4))
        follower.expect(start + 4)
    with follower.stopped():  # truncated, and longer than before
        write(log, lines(16, 30))
    follower.expect(30)
    follower.hear("found truncated")
    whole = lines(31, 32)
    append(log, lines(30, 31) + whole[:40])
    follower.expect(31)
    append(log, whole[40:])
    follower.expect(32)
    write(log.with_name("1.log"), lines(32, 35))  # the container restarts
    follower.expect(35)
    append(log.with_name("1.log"), lines(35, 36))
    follower.expect(36)
    assert len({record["node"] for record in follower.records}) == 1
    assert follower.errors.count("\n") == 1, follower.errors


def pack(path, name):
    write(path.with_name(name), gzip.compress(path.read_bytes()))
    path.unlink()


def live_through_a_pause(follower, log):
    """`log` is a 0.log with three lines. The kubelet rotates and compresses it three times."""
    follower.expect(3)
    halves = lines(4, 5)[:40], lines(4, 5)[40:]
    append(log, lines(3, 4) + halves[0])
    follower.expect(4)
    with follower.stopped():
        for number, text in enumerate(
            [halves[1] + lines(5, 300), lines(300, 310), lines(310, 320)]
        ):
            append(log, text)
            pack(log, f"0.log.20260301-12000{number}.gz")
        write(log, lines(320, 322))
    follower.expect_in_any_order(322)
    assert [record["line"] for record in follower.records[298:302]] == [299, 300, 1, 2]
    with follower.stopped():  # logrotate's copytruncate, with compress
        append(log, lines(322, 324))
        write(log.with_name("0.log.1.gz"), gzip.compress(log.read_bytes()))
        write(log, lines(324, 326))
    follower.expect_in_any_order(326)
    assert follower.errors == ""


def live_through_replacements(follower, log):
    """`log` has three lines. Each edit is made as an editor makes it."""
    count = 3
    edits = [
        lambda text: text,
        lambda text: text.replace("line 1", "edited"),
        lambda text: text.replace('"line 590"', '"an edit near the end"'),
        lambda text: "".join(text.splitlines(keepends=True)[-50:]),
    ]
    for edit in edits:
        append(log, lines(count, count := count + 198))
        follower.expect(count)
        with follower.stopped():
            spare = write(log.parent.parent / "spare", edit(log.read_text()))
            spare.rename(log)
            append(log, lines(count, count := count + 1))
        follower.expect(count)
    assert follower.records[202]["line"] == 203 and follower.records[-1]["line"] == 51
    assert follower.errors == ""


@pytest.mark.parametrize("named", ["0.log", ""], ids=["file", "folder"])
def test_rotations(tmp_path, named):
    log = write(tmp_path / "logs [1]" / POD / "0.log", lines(0, 3))
    with Follower(log.parent / named) as follower:
        live_through_rotations(follower, log)


@pytest.mark.parametrize("named", ["0.log", ""], ids=["file", "folder"])
@pytest.mark.parametrize("live_through", [live_through_a_pause, live_through_replacements])
def test_known_text_in_a_new_file_is_not_given_again(tmp_path, named, live_through):
    log = write(tmp_path / POD / "0.log", lines(0, 3))
    with Follower(log.parent / named) as follower:
        live_through(follower, log)


def test_a_deleted_log_that_is_still_written(tmp_path):
    log, other = write(tmp_path / "a.log", lines(0, 1)), write(tmp_path / "b.log", lines(1, 2))
    with log.open("a", buffering=1) as writer, Follower(log, other) as follower:
        follower.expect(2)
        log.unlink()
        for count in range(2, 6):  # looks that find nothing new in it
            append(other, lines(count, count + 1))
            follower.expect(count + 1)
        writer.write(lines(6, 8))
        follower.expect(8)
    assert follower.errors == ""


@pytest.mark.parametrize("name", ["saved.log", "0.log.bak", "old/0.log", "saved.gz"])
def test_a_copy_beside_the_log(tmp_path, name):
    log = write(tmp_path / "0.log", lines(0, 300))
    with Follower(tmp_path) as follower:
        follower.expect(300)
        whole = gzip.compress(log.read_bytes()) if name.endswith(".gz") else log.read_bytes()
        for count, size in enumerate([30, len(whole) // 4, len(whole) - 9, len(whole)], 300):
            write(tmp_path / name, whole[:size])  # a slow copy
            append(log, lines(count, count + 1))
            follower.expect(count + 1)
        write(tmp_path / "1.log", lines(304, 305))
        follower.expect(305)
    assert follower.errors == ""


def test_500_files_need_few_descriptors(tmp_path):
    logs = [write(tmp_path / f"{n}.log", lines(n, n + 1)) for n in range(500)]
    limited = ["sh", "-c", 'ulimit -n 128 && exec "$@"', "sh", *ETCDTUI]
    with Follower(tmp_path, command=limited) as follower:
        follower.expect(500)
        with follower.stopped():
            for n, log in enumerate(logs, 500):
                append(log, lines(n, n + 1))
        wait_for(lambda: len(follower.records) >= 1000)
        append(logs[7], lines(1000, 1001))
        wait_for(lambda: len(follower.records) >= 1001)
        with follower.stopped():  # the one that was written last is open, and an idle one is not
            append(logs[7], lines(1001, 1002))
            logs[7].unlink()
            append(logs[100], lines(1002, 1003))
            pack(logs[100], "100.log.1.gz")
        follower.expect_in_any_order(1003)
    assert "open files" not in follower.errors


def test_a_file_that_was_not_open_says_so_when_it_is_deleted(tmp_path):
    logs = [write(tmp_path / f"etcd-{n}.log", lines(n, n + 1)) for n in range(100)]
    os.utime(logs[0], (1e9, 1e9))
    with Follower(tmp_path) as follower:
        follower.expect(100)
        logs[0].unlink()
        follower.hear("are missing")
    assert "etcd-0.log: at " in follower.errors and "found deleted" in follower.errors


def test_files_that_rotate_into_each_other_are_read_once(tmp_path):
    older, log = write(tmp_path / "0.log.1", lines(0, 2)), write(tmp_path / "0.log", lines(2, 4))
    newer = write(tmp_path / "1.log", lines(4, 6))
    with Follower(log, older, newer) as follower:
        follower.expect(6)
        with follower.stopped():
            log.rename(older)
            write(log, lines(6, 8))
            append(newer, lines(8, 9))
            write(tmp_path / "2.log", lines(9, 11))
        follower.expect(11)


def test_overlapping_copies_are_printed_once(tmp_path):
    with Follower(
        write(tmp_path / "a.log", lines(0, 20)), log := write(tmp_path / "b.log", lines(5, 20))
    ) as follower:
        follower.expect(20)
        append(log, lines(20, 21))
        follower.expect(21)


@pytest.mark.parametrize("named", ["etcd.log", ""], ids=["file", "folder"])
def test_a_log_that_starts_empty(tmp_path, named):
    log = write(tmp_path / "new/etcd.log", "")
    with Follower(write(tmp_path / "a.log", lines(0, 1)), log.parent / named) as follower:
        for count in range(1, 5):  # batches of one size must not look like no news
            follower.expect(count)
            append(log, lines(count, count + 1))


class Polled:
    """A followed path, looked at only when the test says."""

    def __init__(self, path):
        self._files = Files(Followed(LocalDisk()), str(path), Origin(0), Reading(1 << 30))
        list(self._files.read(follow=True))

        self.notices = []

    def news(self):
        events = list(self._files.poll())
        self.notices += [str(event) for event in events if isinstance(event, Notice)]
        return b"".join(event.data for event in events if isinstance(event, Text)).decode()


@pytest.fixture
def wait(monkeypatch):
    """Moves the clock on."""

    def move(seconds):
        earlier = time.time
        monkeypatch.setattr(cursors.time, "time", lambda: earlier() + seconds)

    return move


def test_a_deleted_log_is_let_go_in_the_end_and_that_is_said(tmp_path, wait):
    polled = Polled(log := write(tmp_path / "a.log", lines(0, 1)))
    with log.open("a", buffering=1) as writer:
        log.unlink()
        assert polled.news() == ""
        wait(500)
        assert polled.news() == ""
        writer.write(lines(1, 2))
        assert polled.news() == lines(1, 2) and not polled.notices
    wait(700)
    assert polled.news() == "" and "no longer followed" in polled.notices[0]
    held = [os.path.realpath(f"/proc/self/fd/{n}") for n in os.listdir("/proc/self/fd")]
    assert not [path for path in held if path.startswith(str(log))]


def test_rotations_that_were_purged_during_a_pause_are_said(tmp_path, wait):
    polled = Polled(log := write(tmp_path / "0.log", lines(0, 1)))
    append(log, lines(1, 2))
    log.unlink()
    write(tmp_path / "0.log.20260301-120009.gz", gzip.compress(lines(5, 6).encode()))
    write(log, lines(6, 7))
    wait(60)
    assert polled.news() == lines(1, 2) + lines(5, 7) and "is missing" in polled.notices[0]


def test_an_earlier_rotation_is_not_read_when_it_is_compressed(tmp_path):
    old = write(tmp_path / "0.log.20260301-120000", lines(0, 300))
    polled = Polled(write(tmp_path / "0.log", lines(300, 301)))
    pack(old, f"{old.name}.gz")
    assert polled.news() == ""


def test_a_compressed_file_may_arrive_slowly_or_stay_cut(tmp_path, wait):
    write(tmp_path / "0.log", lines(0, 1))
    polled, whole = Polled(tmp_path), gzip.compress(lines(1, 3000).encode())
    write(tmp_path / "a.gz", whole[: len(whole) // 2])
    first = polled.news()
    write(tmp_path / "a.gz", whole)
    assert first and first + polled.news() == lines(1, 3000)
    write(tmp_path / "b.gz", gzip.compress(lines(3000, 6000).encode())[:-500])
    assert polled.news() and not polled.notices
    wait(60)
    assert polled.news() == "" and len(polled.notices) == 1 and "b.gz: trunc" in polled.notices[0]


def test_a_writer_may_stay_with_the_file_that_was_replaced(tmp_path):
    polled = Polled(log := write(tmp_path / "a.log", lines(0, 3)))
    with log.open("a", buffering=1) as writer:
        spare = write(tmp_path / "spare", lines(0, 2))
        spare.rename(log)
        assert polled.news() == ""
        writer.write(lines(3, 4))
        append(log, lines(4, 5))
        assert polled.news() == lines(3, 5)


def test_two_runs_with_one_banner_are_both_read(tmp_path):
    banner = "Welcome to the etcd container\n" * 30
    polled = Polled(write(tmp_path / "0.log", banner + lines(0, 300)))
    write(tmp_path / "1.log", banner + lines(300, 301))
    assert polled.news() == banner + lines(300, 301)


def test_a_writer_may_keep_writing_under_any_new_name(tmp_path):
    polled = Polled(log := write(tmp_path / "a.log", lines(0, 1)))
    old = log.rename(tmp_path / "saved")
    write(log, "")
    assert polled.news() == polled.news() == ""
    append(old, lines(1, 2))
    assert polled.news() == lines(1, 2)


def test_a_new_log_may_get_the_inode_of_an_old_archive(tmp_path):
    write(tmp_path / "0.log", lines(1, 2))
    old = write(tmp_path / "0.log.1.gz", gzip.compress(lines(0, 1).encode()))
    polled = Polled(tmp_path)
    write(old.rename(tmp_path / "1.log"), lines(2, 3))
    assert polled.news() == lines(2, 3)


def test_the_hole_after_a_truncation_is_not_a_line(tmp_path):
    polled = Polled(log := write(tmp_path / "a.log", lines(0, 9)))
    write(log, "\0" * len(lines(0, 9)) + lines(9, 10))
    assert polled.news() == lines(9, 10)


def test_a_pipe_holds_half_lines_and_cri_parts():
    one, two = lines(1, 2), lines(2, 3)
    with Follower("-", stdin=subprocess.PIPE) as follower:
        follower.send(cri(lines(0, 1)) + cri(one)[:70])
        follower.expect(1)
        follower.send(cri(one)[70:] + f"{ts(0)} stderr P {two[:50]}\n")
        follower.expect(2)
        time.sleep(0.6)  # long enough to give up on the rest, if it were going to
        follower.send(cri(two[50:]))
        follower.expect(3)
        follower.process.stdin.close()
        assert follower.process.wait(60) == 0
    assert follower.errors == ""


def test_the_journal(tmp_path):
    entries = write(tmp_path / "bin/journal", journal(0, 2))
    with Follower(command=on_host(tmp_path)) as follower:
        follower.expect(2)
        append(entries, journal(2, 4))
        follower.expect(4)


def test_a_journalctl_that_fails_for_a_while(tmp_path):
    entries, command = write(tmp_path / "bin/journal", journal(0, 2)), on_host(tmp_path)
    with Follower(command=command) as follower:
        follower.expect(2)
        script(tmp_path / "failing", "#!/bin/sh\necho 'Failed to open: Bad message' >&2; exit 1\n")
        os.link(working := tmp_path / "bin/journalctl", tmp_path / "working")
        (tmp_path / "failing").rename(working)
        follower.hear("journalctl failed (Failed to open: Bad message)")
        append(entries, journal(2, 4))
        (tmp_path / "working").rename(working)
        follower.expect(4)
    assert follower.errors.count("\n") == 1


def test_a_pod_that_is_made_anew(tmp_path):
    write(tmp_path / "var/log/pods" / POD / "0.log", cri(lines(0, 2)))
    with Follower(command=on_host(tmp_path)) as follower:
        follower.expect(2)
        shutil.rmtree(tmp_path / "var/log/pods")
        write(tmp_path / "var/log/pods/kube-system_etcd-cp-1_ffff/etcd/0.log", cri(lines(2, 4)))
        follower.expect(4)


def test_printed_records_are_forgotten(tmp_path):
    """More passes through than the limit could hold."""
    log, filler = write(tmp_path / "a.log", ""), zap(0, "filler") * 15_000
    with Follower(log, "--max-memory", "32M", "-q", "-filler") as follower:
        sizes = []
        for count in range(8):
            append(log, filler + lines(count, count + 1))
            follower.expect(count + 1)
            sizes.append(psutil.Process(follower.process.pid).memory_info().rss)
    assert sizes[-1] < sizes[2] + (16 << 20)


def test_a_real_etcd_through_a_restart(tmp_path):
    client, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    command = [
        program("etcd"),
        "--name=live",
        "--logger=zap",
        "--log-outputs=stderr",
        f"--data-dir={tmp_path}/data",
    ]
    command += [
        f"--listen-client-urls={client}",
        f"--advertise-client-urls={client}",
        f"--initial-cluster=live={peer}",
    ]
    command += [
        f"--listen-peer-urls={peer}",
        f"--initial-advertise-peer-urls={peer}",
        "--heartbeat-interval=10",
        "--election-timeout=100",
    ]
    logs = [write(tmp_path / "etcd/0.log", ""), tmp_path / "etcd/1.log"]
    with Follower(logs[0]) as follower:
        for starts, log in enumerate(logs, 1):
            with log.open("a") as out, subprocess.Popen(command, stderr=out) as etcd:
                try:
                    wait_for(
                        lambda n=starts: (
                            sum("published local member" in m for m in messages(follower.records))
                            == n
                        ),
                        log.read_text,
                    )
                finally:
                    etcd.terminate()
        written = [(str(log), n) for log in logs for n in range(1, log.read_text().count("\n") + 1)]
        wait_for(lambda: len(follower.records) >= len(written))
    assert sorted((record["file"], record["line"]) for record in follower.records) == written
    assert follower.records[-1]["node"] == "live"


@pytest.mark.parametrize(
    ("earlier", "later", "is_news"),
    [
        ("at 19:47:35 UTC the connection was lost", "at 19:47:35 UTC reconnected", True),
        ("at 19:47:35 UTC found truncated", "at 19:47:36 UTC found truncated", True),
        ("1 damaged line, first at line 7", "1,200 damaged lines of 3,000, first at line 7", False),
        ("the date of 1 record can't be right", "the date of 2 records can't be right", False),
    ],
)
def test_a_notice_is_news_unless_only_its_count_has_grown(earlier, later, is_news):
    topics = {Notice(Trouble.NOTE, "cp-1", text).topic for text in (earlier, later)}
    assert (len(topics) == 2) == is_news


def test_a_fingerprint_counts_the_lines_of_every_read():
    fingerprint = Fingerprint().plus(b"a\nb\n").plus(b"c").plus(b"c\nd\nhalf")
    assert (fingerprint.lines, fingerprint.whole_lines().lines) == (4, 4)
    assert fingerprint.whole_lines(recent_bytes=5).lines == 2
