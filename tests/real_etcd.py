"""A cluster of real etcd processes on loopback, and a user who pastes steps and knows nothing."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from support import as_json, program

KEYS = {f"/shop/item-{number}": f"kept-{number}" for number in range(5)}
USES = ("client", "peer", "metrics")
STAND_INS = Path(__file__).parent / "stand_ins.py"
# Each host is a folder, so the paths that a platform fixes are moved into it.
HOST_PATHS = re.compile(r"/etc/systemd/|/etc/kubernetes\b|/var/log/pods\b|/var/lib/etcd-saved-")


def wait_for(condition, explain=str):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, explain()
        time.sleep(0.05)


def reserve_url(reserved):
    """Linux lets etcd listen on a port that is bound like this, and hands it to no one else."""
    holder = reserved.enter_context(socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return f"http://127.0.0.1:{holder.getsockname()[1]}"


class Host:
    """A folder with a unit or a manifest, and the stand-ins that run etcd from it."""

    def __init__(self, root, platform, reserved):
        self.root, self.name, self.platform = root, root.name, platform
        self.urls = {use: reserve_url(reserved) for use in USES}
        # With a space, which the printed commands have to quote.
        self.data, self.log = root / "data of etcd", root / "etcd.log"
        self.unit = root / "etc/systemd/system/etcd.service"
        self.manifest = root / "etc/kubernetes/manifests/etcd.yaml"
        for folder in ("bin", "var/log/pods", "var/lib", self.unit.parent, self.manifest.parent):
            (root / folder).mkdir(parents=True, exist_ok=True)
        for name in ("systemctl", "journalctl", "crictl", "ctr"):
            self.install(name, f'exec {sys.executable} -IS {STAND_INS} {name} "$@"')
        path = f"{root / 'bin'}:{Path(program('etcd')).parent}:{os.environ['PATH']}"
        self.environment = {"PATH": path, "HOME": str(root), "HOST_ROOT": str(root)}

    def install(self, name, script):
        (self.root / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.root / "bin" / name).chmod(0o755)

    def configure(self, founders, flags):
        flags = [
            f"--name={self.name}",
            f"--data-dir={self.data}",
            f"--listen-client-urls={self.urls['client']}",
            f"--advertise-client-urls={self.urls['client']}",
            f"--listen-peer-urls={self.urls['peer']}",
            f"--initial-advertise-peer-urls={self.urls['peer']}",
            f"--listen-metrics-urls={self.urls['metrics']}",
            f"--initial-cluster={founders}",
            *("--logger=zap", "--log-outputs=stderr"),
            *("--heartbeat-interval=50", "--election-timeout=500"),
            *flags,
        ]
        if self.platform == "systemd":
            words = (f'"{flag}"' if " " in flag else flag for flag in flags)
            self.unit.write_text("[Service]\nExecStart=etcd \\\n  " + " \\\n  ".join(words) + "\n")
            return
        flags.append(f"--cert-file={self._certificates()}/peer.crt")
        flags.append(f"--key-file={self._certificates()}/peer.key")
        lines = "".join(f"    - {flag}\n" for flag in flags)
        self.manifest.write_text(f"  - command:\n    - etcd\n{lines}    image: etcd:3\n")

    def _certificates(self):
        """etcdctl loads them, though these members speak plain HTTP."""
        if not (folder := self.root / "etc/kubernetes/pki/etcd").exists():
            folder.mkdir(parents=True)
            request = "req -x509 -newkey ed25519 -nodes -subj /CN=etcd -keyout peer.key"
            self.run(program("openssl"), *request.split(), "-out", "peer.crt", cwd=folder)
            (folder / "ca.crt").symlink_to("peer.crt")
        return folder

    def run(self, *command, **options):
        options |= {"capture_output": True, "text": True, "timeout": 60}
        return subprocess.run(list(map(str, command)), env=self.environment, **options)

    def start(self):
        self.run(*(("systemctl", "start") if self.platform == "systemd" else ("crictl", "ps")))

    def stop(self):
        self.run("systemctl", "stop")

    def kill(self):
        self.run("systemctl", "kill")

    @property
    def runs(self):
        return self.run("systemctl", "show", "-p", "MainPID").stdout.strip() != "MainPID=0"

    def start_and_fail(self):
        self.start()
        wait_for(lambda: not self.runs, self.log.read_text)

    def etcdctl(self, *arguments, stdin=""):
        return self.run("etcdctl", f"--endpoints={self.urls['client']}", *arguments, input=stdin)

    def ask(self, *arguments):
        done = self.etcdctl(*arguments, "--write-out=json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def wait_until_healthy(self):
        check = ("endpoint", "health", "--command-timeout=1s")
        wait_for(lambda: not self.etcdctl(*check).returncode, lambda: self.log.read_text()[-3000:])

    def wait_for_line(self, words, more=1):
        count = self.log.read_text().count(words) + more
        wait_for(lambda: self.log.read_text().count(words) >= count, self.log.read_text)

    def saved(self, pattern):
        """What the steps have kept on this host."""
        return list(self.root.glob(f"**/*-saved-*/{pattern}"))


class RealCluster:
    def __init__(self, folder, names, *flags, platform="systemd"):
        self.reserved, self.platform = ExitStack(), platform
        self.hosts = {name: Host(folder / name, platform, self.reserved) for name in names}
        founders = ",".join(f"{name}={host.urls['peer']}" for name, host in self.hosts.items())
        for host in self:
            host.configure(founders, flags)
        self.keys = dict(KEYS)

    def __iter__(self):
        return iter(self.hosts.values())

    def __getitem__(self, name):
        return self.hosts[name]

    def close(self):
        for host in self:
            host.kill()
        self.reserved.close()

    def leader(self):
        first = next(iter(self))
        leader = first.ask("endpoint", "status")[0]["Status"]["leader"]
        listed = first.ask("member", "list")["members"]
        return self[next(member["name"] for member in listed if member["ID"] == leader)]

    def found(self):
        """Start every member, and write the keys."""
        for host in self:
            host.start()
        for host in self:
            host.wait_until_healthy()
        for key, value in KEYS.items():
            host.ask("put", key, value)

    def assert_is_whole(self, *names):
        """These members, or else all, are the cluster's voters, have the keys and take writes."""
        hosts = [self[name] for name in names or self.hosts]
        for host in hosts:
            host.wait_until_healthy()
            listed = host.ask("member", "list")["members"]
            voters = [member.get("name") for member in listed if not member.get("isLearner")]
            assert sorted(voters) == sorted(each.name for each in hosts) and len(listed) == len(
                voters
            )
            words = host.etcdctl("get", "--prefix", "/shop/").stdout.split()
            assert dict(zip(words[::2], words[1::2], strict=True)) == self.keys
            assert host.etcdctl("alarm", "list").stdout == ""
            host.ask("put", "/probe", host.name)

    def answer(self, command, *flags):
        return as_json(command, *(host.log for host in self), *flags)

    def plan(self, *flags):
        return self.answer("steps", f"--platform={self.platform}", *flags)


class User:
    """Pastes each command as it is into one bash on its host, and does nothing by hand."""

    def __init__(self, cluster):
        self.cluster, self.shells = cluster, {}

    def paste(self, step, on=None):
        """Return whether the command worked, and what it printed."""
        host = self.cluster[on or step["on"]]
        if host.name not in self.shells:
            pipes = {
                "stdin": subprocess.PIPE,
                "stdout": subprocess.PIPE,
                "stderr": subprocess.STDOUT,
            }
            self.shells[host.name] = subprocess.Popen(
                ["bash"], cwd=host.root, env=host.environment, text=True, **pipes
            )
        shell = self.shells[host.name]
        command = HOST_PATHS.sub(lambda path: f"{host.root}{path[0]}", step["command"])
        shell.stdin.write(f"{{ {command}\n}} </dev/null; printf '\\n\\036%s\\n' $?\n")
        shell.stdin.flush()
        output = ""
        while not (line := shell.stdout.readline()).startswith("\x1e"):
            assert line, f"the shell ended:\n{command}\n{output}"
            output += line
        return line[1:].strip() == "0", output

    def follow(self, steps, times=1):
        for step in (each for each in steps if each["command"]):
            for _ in range(times):
                has_worked, output = self.paste(step)
                assert has_worked, f"{step['text']}\n{step['command']}\n{output}"

    def is_refused(self, step, why="", on=None):
        has_worked, output = self.paste(step, on)
        return not has_worked and why in output

    def log_out(self):
        while self.shells:
            self.shells.popitem()[1].communicate()


def step_that(plan, words, on=None):
    (step,) = (s for s in plan["steps"] if words in s["text"] and on in (None, s["on"]))
    return step


def steps_before(plan, words, on=None):
    return plan["steps"][: plan["steps"].index(step_that(plan, words, on))]


def changes_in(plan):
    return [step for step in plan["steps"] if step["kind"] == "change"]
