"""Stands in for a host's systemctl, journalctl, crictl and ctr: stand_ins.py PROGRAM ARGUMENT...

The host is the folder $HOST_ROOT. Its etcd is a real process, started from its unit or manifest.
"""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(os.environ["HOST_ROOT"])
PID = ROOT / "etcd.pid"
LOG = ROOT / "etcd.log"
UNIT = ROOT / "etc/systemd/system/etcd.service"
MANIFEST = ROOT / "etc/kubernetes/manifests/etcd.yaml"


def pid():
    with contextlib.suppress(OSError):
        number = int(PID.read_text())
        if "State:\tZ" not in Path(f"/proc/{number}/status").read_text():
            return number
    return 0


def start(command, environment=()):
    if not pid():
        with LOG.open("a") as log:
            environment = {"PATH": os.environ["PATH"], **dict(environment)}
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            PID.write_text(str(subprocess.Popen(command, env=environment, **streams).pid))


def stop(how=signal.SIGTERM):
    if running := pid():
        os.kill(running, how)
    while pid():
        time.sleep(0.02)
    PID.unlink(missing_ok=True)


def unit_files():
    return [UNIT, *sorted(UNIT.parent.glob("etcd.service.d/*.conf"))]


def systemctl(verb, *words):
    if verb == "cat":
        print(*(f"# {path}\n{path.read_text()}" for path in unit_files()), sep="\n")
    elif verb == "start":
        text = "\n".join(path.read_text() for path in unit_files()).replace("\\\n", " ")
        command = shlex.split(re.search(r"(?m)^ExecStart=(.*)", text)[1])
        start(command, re.findall(r"(?m)^Environment=(\w+)=(.*)", text))
    elif verb == "stop":
        stop()
    elif verb == "kill":
        stop(signal.SIGKILL)
    elif verb == "show":
        state = {"MainPID": pid(), "ActiveState": "active" if pid() else "inactive"}
        print(f"{words[1]}={state.get(words[1], '')}")
    elif verb not in ("daemon-reload", "reset-failed", "disable", "restart"):
        sys.exit(f"systemctl has no {verb}")


def crictl(verb, *words):
    """Acts as the kubelet first: etcd runs while its manifest is in place."""
    if MANIFEST.exists():
        start(["etcd", *re.findall(r"(?m)^ *- (--.*)", MANIFEST.read_text())])
    else:
        stop()
    if "etcd" in " ".join(words) and pid():
        print(pid())


def ctr(*words):
    tool = next(at for at, word in enumerate(words) if word in ("etcdctl", "etcdutl"))
    os.execvp(words[tool], words[tool:])


def journalctl(*words):
    print(LOG.read_text())


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
