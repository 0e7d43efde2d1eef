"""HOST:PATH and HOST:, through a real sshd on loopback."""

import gzip
import os
import shlex
import shutil
import socket
import subprocess

import psutil
import pytest
from support import DEMO, as_json, program, run
from test_archives import tgz_of
from test_follow import Follower, append, free_port, has_ended, live_through_rotations, wait_for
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
    script(folder / "bin/ssh", f'#!/bin/sh\nexec {ssh} -F {folder}/config "$@"\n')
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
def test_following_a_host(home, named):
    log = write(home / POD / "0.log", lines(0, 3))
    with Follower(f"cp-1:{POD}/{named}") as follower:
        live_through_rotations(follower, log)
    assert follower.errors == ""


def test_a_dropped_connection_is_reported_and_ssh_ends_with_us(home):
    logs = [write(home / "a.log", lines(0, 1)), write(home / "b.log", lines(1, 2))]
    with Follower("cp-1:a.log", "cp-2:b.log") as follower:
        follower.expect(2)
        children = psutil.Process(follower.process.pid).children()
        dropped, kept = sorted(children, key=lambda child: "cp-2" in child.cmdline())
        assert "ConnectTimeout=10" in kept.cmdline()
        dropped.kill()
        assert "cp-1: the connection was lost" in follower.process.stderr.readline()
        append(logs[1], lines(2, 3))
        follower.expect(3)
    wait_for(lambda: has_ended(kept))
