"""HOST:PATH and HOST:, through a real sshd on loopback."""

import gzip
import os
import shlex
import shutil
import socket
import subprocess
from functools import partial

import psutil
import pytest
from logbook import Logbook
from scrapes import metrics_server
from support import DEMO, as_json, program, run
from test_archives import tgz_of
from test_follow import (
    Follower,
    append,
    free_port,
    has_ended,
    live_through_a_pause,
    live_through_replacements,
    live_through_rotations,
    pack,
    wait_for,
)
from test_sources import (
    POD,
    cri,
    finished,
    journal,
    lines,
    messages,
    on_host,
    printed,
    said,
    script,
    unprivileged,
    write,
)


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its folder, which has an ssh that knows the hosts cp-1 to cp-3, and off."""
    sshd, ssh, folder, port = (
        program("sshd"),
        program("ssh"),
        tmp_path_factory.mktemp("sshd"),
        free_port(),
    )
    subprocess.run(
        [program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", folder / "key"], check=True
    )
    if not os.geteuid():
        os.makedirs("/run/sshd", exist_ok=True)  # sshd insists, and only its service makes it
    script(
        folder / "login",
        f'#!/bin/sh\necho Welcome; cd {folder}/home; PATH="$PWD/bin:$PATH"\nexec {shlex.join(unprivileged())} sh -c "$SSH_ORIGINAL_COMMAND"\n',
    )
    write(
        folder / "sshd_config",
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/key\nAuthorizedKeysFile {folder}/key.pub\n"
        f"StrictModes no\nPidFile none\nPasswordAuthentication no\nForceCommand {folder}/login\n",
    )
    write(folder / "known_hosts", f"[127.0.0.1]:{port} {(folder / 'key.pub').read_text()}")
    write(
        folder / "config",
        f"Host off\nPort {free_port()}\nHost *\nHostName 127.0.0.1\nPort {port}\nIdentityFile {folder}/key\n"
        f"IdentitiesOnly yes\nIdentityAgent none\nUserKnownHostsFile {folder}/known_hosts\nKexAlgorithms curve25519-sha256\n",
    )
    # While the home folder has a file `down`, a connection fails with what that says.
    script(
        folder / "bin/ssh",
        f'#!/bin/sh\n[ "$1" != -G ] && cat {folder}/home/down >&2 2>/dev/null && exit 255\n'
        f'exec {ssh} -F {folder}/config "$@"\n',
    )
    with subprocess.Popen(
        [sshd, "-D", "-E", folder / "log", "-f", folder / "sshd_config"]
    ) as process:
        try:
            wait_for(lambda: listening(port) or process.poll())
            assert not process.poll(), (folder / "log").read_text()
            yield folder
        finally:
            process.terminate()


@pytest.fixture
def home(server, tmp_path, monkeypatch):
    """Where a login starts. Its bin comes first on the host's PATH."""
    monkeypatch.setenv("PATH", f"{server}/bin:{os.environ['PATH']}")
    (server / "home").unlink(missing_ok=True)
    (server / "home").symlink_to(tmp_path)
    return tmp_path


def test_files_folders_globs_and_archives(home):
    write(home / "a.log", lines(0, 3000))  # more than one read
    write(home / "d/b.log.gz", gzip.compress(lines(3000, 3002).encode()))
    write(home / "c-1.tgz", tgz_of({"etcd.log": lines(3002, 3004)}))
    records = as_json("logs", f"cp-1:{home}/a.log", "given=cp-2:~/d", "cp-3:c-*.tgz")
    assert messages(records) == said(0, 3004)
    assert [(records[n]["node"], records[n]["file"]) for n in (0, 3000, 3002)] == [
        ("cp-1", f"cp-1:{home}/a.log"),
        ("given", "cp-2:d/b.log.gz"),
        ("cp-3", "cp-3:c-1.tgz/etcd.log"),
    ]


def test_a_host_alone_finds_the_journal_or_the_pod(home):
    write(home / "bin/journal", journal(0, 3))
    records = printed(finished(*on_host(home), "logs", "--json", "cp-1:"))
    assert messages(records) == said(0, 3) and records[0]["file"] == "cp-1:journal"
    write(home / "var/log/pods" / POD / "0.log", cri(lines(0, 5)))
    assert messages(printed(finished(*on_host(home), "logs", "--json", "cp-1:"))) == said(0, 5)


@pytest.mark.parametrize("closed", ["", POD.split("/")[0], f"{POD}/0.log"])
def test_logs_that_only_root_may_read(home, closed):
    write(home / "bin/journal", "")
    write(home / "var/log/pods" / POD / "0.log", cri(lines(0, 5)))
    (closed := home / "var/log/pods" / closed).chmod(0)
    done = finished(*on_host(home), "logs", "--count", "cp-1:")
    assert done.returncode == 2 and "add --sudo" in done.stderr
    script(
        home / "bin/sudo", f'#!/bin/sh\n[ "$1" = -n ] && chmod 700 {closed} && shift && exec "$@"\n'
    )
    assert finished(*on_host(home), "logs", "--count", "cp-1:", "--sudo").stdout == "5\n"


def test_metrics_are_scraped_by_the_host_through_the_open_connection(home, server):
    # Only the host's PATH has this curl.
    noting = f'#!/bin/sh\necho "$SSH_CONNECTION" >> {home}/asked\nexec {program("curl")} "$@"\n'
    script(home / "bin/curl", noting)
    logins = (server / "log").read_text().count("Accepted publickey")
    with metrics_server() as member:
        (log,) = Logbook(home, "a", listen_metrics_urls=[member.url]).files()
        metrics = as_json("report", f"cp-1:{log}", "--metrics")["metrics"]
    assert [each["wal_sync"]["count"] for each in metrics] == [200, 0]
    (connection,) = set((home / "asked").read_text().splitlines())
    assert connection
    assert (server / "log").read_text().count("Accepted publickey") == logins + 1


def test_a_sudo_that_wants_a_password(home):
    script(home / "bin/sudo", "#!/bin/sh\necho 'sudo: a password is required' >&2; exit 1\n")
    done = run("logs", "cp-1:", "--sudo")
    assert done.returncode == 2 and "without a password" in done.stderr


def test_a_path_is_never_a_command_or_an_option(home):
    names = ["-delete", "a b;touch X & $(touch X)`touch X` \"it's\" '$(touch X) [a]\\n"]
    for number, name in enumerate(names):
        write(home / name, lines(number, number + 1))
    done = run("logs", "--json", *(f"cp-1:{name}" for name in names), "cp-1:*\ntouch X")
    assert messages(printed(done)) == said(0, len(names)) and "no such file" in done.stderr
    assert messages(as_json("logs", "cp-1:~")) == said(0, len(names))
    assert sorted(os.listdir(home)) == sorted(names)


@pytest.mark.parametrize(
    "host", ["-oProxyCommand=touch X", "n=-Fx", "a;touch X", "$(touch X)", "me@-v"]
)
def test_a_host_is_never_a_command_or_an_option(tmp_path, host):
    script(tmp_path / "bin/ssh", "#!/bin/sh\ntouch X\n")
    done = run(
        "logs",
        "--",
        f"{host}:a.log",
        cwd=tmp_path,
        env=os.environ | {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"},
    )
    assert done.returncode == 2 and os.listdir(tmp_path) == ["bin"]


def test_an_unreachable_host_is_reported_while_the_others_load(home):
    shutil.copy(DEMO / "cp-1.log", home)
    done = run("logs", "--json", "off:", "cp-1:cp-1.log", DEMO / "cp-2.log")
    assert done.returncode == 2 and "off: " in done.stderr and "refused" in done.stderr
    assert {record["node"] for record in printed(done)} == {"cp-1", "cp-2"}


@pytest.mark.parametrize("named", ["0.log", ""], ids=["file", "folder"])
@pytest.mark.parametrize(
    "live_through", [live_through_rotations, live_through_a_pause, live_through_replacements]
)
def test_following_a_host(home, named, live_through):
    log = write(home / POD / "0.log", lines(0, 3))
    with Follower(f"cp-1:{POD}/{named}") as follower:
        live_through(follower, log)


@pytest.mark.parametrize("sudo", [[], ["--sudo"]])
def test_a_host_is_read_at_low_priority(home, sudo):
    write(home / "a.log", lines(0, 1))
    script(home / "bin/sudo", '#!/bin/sh\nshift; exec "$@"\n')
    script(
        home / "bin/tail",
        f'#!/bin/sh\necho $(nice) $({program("ionice")}) >priority; exec {program("tail")} "$@"\n',
    )
    assert run("logs", "--count", "cp-1:a.log", *sudo).stdout == "1\n"
    assert (home / "priority").read_text() == f"{min(19, os.nice(0) + 15)} best-effort: prio 7\n"


def test_a_host_without_nice_or_ionice_is_read_all_the_same(home):
    write(home / "a.log", lines(0, 1))
    for name in ("nice", "ionice"):
        script(home / "bin" / name, "#!/bin/sh\necho not found >&2; exit 127\n")
    assert run("logs", "--count", "cp-1:a.log").stdout == "1\n"


@pytest.mark.parametrize("then", [":", "gzip 0.log.1"], ids=["renamed", "compressed"])
@pytest.mark.parametrize("after", ["%d", "%i "], ids=["listing", "check-of-inode"])
def test_a_rotation_between_two_commands(home, after, then):
    log = write(home / POD / "0.log", lines(0, 3))
    rotate = f"cd {POD}; cat ../rest >>0.log; mv 0.log 0.log.1; mv ../next 0.log; {then}"
    script(
        home / "bin/stat",
        f'#!/bin/sh\n{program("stat")} "$@" || exit\n'
        f'case "$3 " in "{after}"*) [ ! -e {POD}/../next ] || {{ {rotate}; }};; esac\n',
    )
    with Follower(f"cp-1:{POD}") as follower:
        follower.expect(3)
        with follower.stopped():
            append(log, lines(3, 4))
            write(log.parent.parent / "rest", lines(4, 5))
            write(home / "next", lines(5, 7)).rename(log.parent.parent / "next")
        follower.expect_in_any_order(7)
    assert follower.errors == ""


def test_a_log_that_is_deleted_on_a_host_says_so(home):
    log = write(home / "a.log", lines(0, 1))
    with Follower("cp-1:a.log") as follower:
        follower.expect(1)
        log.unlink()
        follower.hear("found deleted or moved; any lines written to it after")


def connection(follower, host):
    children = psutil.Process(follower.process.pid).children()
    return next(child for child in children if host in child.cmdline())


def drop(follower, home, error="connect to host cp-1: Connection refused"):
    times = follower.errors.count("the connection was lost")
    write(home / "down", f"{error}\n")
    connection(follower, "cp-1").kill()
    follower.hear("the connection was lost", times + 1)


def test_a_dropped_connection_resumes_and_ssh_ends_with_us(home):
    log, other = write(home / POD / "0.log", lines(0, 1)), write(home / "b.log", lines(1, 2))
    with Follower(f"cp-1:{POD}", "cp-2:b.log") as follower:
        follower.expect(2)
        assert "ConnectTimeout=10" in connection(follower, "cp-2").cmdline()
        drop(follower, home)
        append(other, lines(2, 3))
        follower.expect(3)
        append(log, lines(3, 5))
        pack(log, "0.log.20260301-120000.gz")
        write(log, lines(5, 7))
        (home / "down").unlink()
        follower.expect(7)
        connections = [connection(follower, host) for host in ("cp-1", "cp-2")]
        assert "BatchMode=yes" in connections[0].cmdline()
        assert os.getsid(connections[0].pid) != os.getsid(0)  # so it has no terminal to ask on
    assert "reconnected" in follower.errors and "missing" not in follower.errors
    wait_for(lambda: all(map(has_ended, connections)))


def test_what_went_while_the_connection_was_down_is_a_gap(home):
    log = write(home / "a.log", lines(0, 2))
    with Follower("cp-1:a.log") as follower:
        follower.expect(2)
        drop(follower, home)
        write(log, lines(2, 4))
        (home / "down").unlink()
        follower.expect(4)
        follower.hear("are missing")


def test_a_host_that_refuses_us_is_not_tried_again(home):
    write(home / "a.log", lines(0, 1))
    with Follower("cp-1:a.log") as follower:
        follower.expect(1)
        drop(follower, home, "me@cp-1: Permission denied (password).")
        assert follower.process.wait(60) == 2
    assert "can't reconnect without a prompt (me@cp-1: Permission denied" in follower.errors


def test_the_journal_resumes_at_its_cursor_or_shows_the_gap(home):
    entries = write(home / "bin/journal", journal(0, 2))
    with Follower("cp-1:", command=on_host(home)) as follower:
        follower.expect(2)
        drop(follower, home)
        append(entries, journal(2, 4))
        (home / "down").unlink()
        follower.expect(4)
        assert "missing" not in follower.errors
        drop(follower, home)
        write(entries, "\n" * 9 + journal(4, 6))
        (home / "down").unlink()
        follower.expect(6)
        follower.hear("the journal no longer reaches back")


def test_a_journal_that_was_cut_off_before_its_cursor(home):
    write(home / "bin/journal", journal(0, 3))
    stalls = write(home / "bin/journal.stalls", "")
    with Follower("cp-1:", command=on_host(home)) as follower:
        wait_for(lambda: not stalls.exists())
        drop(follower, home)
        append(home / "bin/journal", journal(3, 5))
        (home / "down").unlink()
        follower.expect(5)


def cut_the_second_read(home):
    """The host's shell is killed when it is asked for more than the start of a file, once."""
    script(
        home / "bin/tail",
        f'#!/bin/sh\n[ "$2" != +1 ] && mkdir cut 2>/dev/null && kill -9 0\nexec {program("tail")} "$@"\n',
    )


@pytest.mark.parametrize(
    "store", [bytes, partial(gzip.compress, compresslevel=0)], ids=["plain", "gzip"]
)
def test_a_connection_that_drops_during_the_first_reading(home, store):
    write(home / "d/0.log.1", store(lines(0, 15_000).encode()))
    write(home / "d/0.log", lines(15_000, 15_002))
    cut_the_second_read(home)
    with Follower("cp-1:d") as follower:
        follower.expect_in_any_order(15_002)
    assert "reconnected" in follower.errors and "damaged" not in follower.errors


def test_without_follow_a_dropped_connection_is_a_failure(home):
    write(home / "a.log", lines(0, 15_000))
    cut_the_second_read(home)
    done = run("logs", "--count", "cp-1:a.log")
    assert done.returncode == 2 and "cp-1: the connection was lost" in done.stderr
