"""Running the command, and writing records for it to read."""

import gzip
import json
import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from forked import run_forked

ROOT = Path(__file__).parent.parent
FORMS = ROOT / "tests/data/forms"
CASES = ROOT / "tests/data/cases"
DEMO = ROOT / "src/etcdtui/demo"
ETCDTUI = [sys.executable, "-m", "etcdtui"]
START = datetime(2026, 3, 1, 12, 0, tzinfo=UTC)


def run(*arguments, stdin="", **options):
    """The finished process, with its output as text."""
    data = stdin.encode() if isinstance(stdin, str) else stdin
    words = list(map(str, arguments))
    if options:  # a locale, for one, takes effect only as Python starts
        command = [*ETCDTUI, *words]
        done = subprocess.run(command, input=data, capture_output=True, timeout=120, **options)
    else:
        done = run_forked(words, data)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr and "internal error" not in done.stderr, done.stderr
    return done


def as_json(*arguments, **options):
    """A list for logs and traces, one object for config and report."""
    done = run(*arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    if arguments[0] in ("config", "report", "steps", "status"):
        return json.loads(done.stdout)
    return [json.loads(line) for line in done.stdout.split("\n") if line]


def capture(name):
    """The logs of one captured incident."""
    return sorted((CASES / "incidents" / name).glob("*.log.gz"))


def capture_text(name, node):
    return gzip.decompress((CASES / "incidents" / name / f"{node}.log.gz").read_bytes()).decode()


def ts(seconds):
    return (START + timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def zap(seconds, msg, level="info", caller="etcdserver/server.go:1", fields=None):
    """One line of etcd's JSON log, `seconds` after START."""
    record = {"level": level, "ts": ts(seconds), "caller": caller, "msg": msg, **(fields or {})}
    return json.dumps(record, separators=(",", ":"), ensure_ascii=False) + "\n"


def program(name):
    """The path of a real program. Without it a test is skipped, except in CI."""
    path = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path
