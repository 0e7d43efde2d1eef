"""What a new install offers: --version, --help, and completion in real shells."""

import os
import select
import shlex
import subprocess
import sys
import time

import pytest
from support import ROOT, program, run

from etcdtui import __version__
from etcdtui.cli.arguments import COMMANDS

# What is typed before Tab, and the last word afterwards.
COMPLETIONS = [
    ("rep", "report"),
    ("--dem", "--demo"),
    ("report --mark", "--markdown"),
    ("logs --mark", "--mark"),
    ("cp-1.log --fol", "--follow"),
    ("traces --by res", "resource"),
    ("logs --level=w", "--level=warn"),
    ("--completion z", "zsh"),
    ("cp-", "cp-1.log"),
    ("logs cp-", "cp-1.log"),
    ("c", "c"),  # config, or cp-1.log
]


def test_version():
    assert run("--version").stdout == f"etcdtui {__version__}\n"


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)], ids=" ".join)
def test_help_has_examples(command):
    examples = run(*command, "--help").stdout.partition("\nexamples:\n")[2].splitlines()
    assert examples
    assert all(line.startswith(" ".join(["  etcdtui", *command])) for line in examples)


@pytest.fixture
def home(tmp_path):
    (tmp_path / "cp-1.log").touch()
    return tmp_path


def completion_file(shell, home):
    path = home / ".completion"
    path.write_text(run("--completion", shell).stdout)
    return shlex.quote(str(path))


def read_until(terminal, end):
    seen, deadline = b"", time.monotonic() + 30
    while end not in seen:
        assert select.select([terminal], [], [], max(0, deadline - time.monotonic()))[0], seen
        seen += os.read(terminal, 4096)
    return seen.decode()


@pytest.mark.parametrize(("shell", "flag"), [("bash", "--norc"), ("zsh", "-f")])
def test_tab_completes(shell, flag, home):
    command = [program("setsid"), "--ctty", program(shell), flag, "-i"]
    script = completion_file(shell, home)
    terminal, inside = os.openpty()
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "TERM": "xterm"}
    streams = {"stdin": inside, "stdout": inside, "stderr": inside}
    process = subprocess.Popen(command, cwd=home, env=environment, **streams)
    try:
        # The quotes keep the echo of this line from looking like a prompt or an answer.
        setup = f"""source {script}; etcdtui() {{ echo "go"t "${{@: -1}}"; }}; PS1='re'ady:\n"""
        os.write(terminal, setup.encode())
        read_until(terminal, b"ready:")
        for typed, wanted in COMPLETIONS:
            os.write(terminal, f"etcdtui {typed}\t; echo 'fin'ished\n".encode())
            assert f"got {wanted}\r\n" in read_until(terminal, b"finished"), typed
    finally:
        process.kill()
        process.wait()
        os.close(terminal)
        os.close(inside)


def test_fish_completes(home):
    asks = (f"echo (complete -C 'etcdtui {typed}' | cut -f1)" for typed, _ in COMPLETIONS)
    script = "\n".join([f"source {completion_file('fish', home)}", *asks])
    environment = {"PATH": os.environ["PATH"], "HOME": str(home)}
    output = subprocess.check_output([program("fish"), "-c", script], cwd=home, env=environment)
    for (typed, wanted), line in zip(COMPLETIONS, output.decode().splitlines(), strict=True):
        if typed.endswith(wanted):  # nothing fits, or several things do
            assert len(line.split()) != 1, typed
        else:
            assert line.split() == [wanted], typed


def test_bundle_says_what_it_needs_to_be_built(tmp_path):
    command = [sys.executable, ROOT / "scripts/bundle.py"]
    done = subprocess.run(command, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert done.returncode == 1
    assert "needs micromamba, mamba or conda" in done.stderr
