"""The real command in a process of its own, forked from one that has already run it.

Starting takes most of a short command's time, and the tests run over a thousand commands.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from multiprocessing import forkserver
from pathlib import Path
from unittest import mock

_PATIENCE_S = 120
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command does: a thread can't be forked
_SERVER = multiprocessing.get_context("forkserver")
_SERVER.set_forkserver_preload(["forked", "warm_up"])


def start_server():
    """Call this before an app has taken standard error. The server gets no path from us but this."""
    path = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    with mock.patch.dict(os.environ, PYTHONPATH=path):
        forkserver.ensure_running()


def _feed(pipe, data):
    with suppress(BrokenPipeError), open(pipe, "wb") as writer:
        writer.write(data)


def _command(words, folder, environment, scratch, given):
    from etcdtui.cli.main import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    sys.stdin.close()
    os.dup2(given.fileno(), 0)
    sys.stdin = open(0)  # noqa: SIM115
    for number in (1, 2):
        os.dup2(os.open(f"{scratch}/{number}", os.O_WRONLY | os.O_CREAT), number)
    sys.argv = ["etcdtui", *words]
    try:
        main()
    except SystemExit as ending:  # argparse's
        sys.stdout.flush()
        os._exit(ending.code or 0)


def run_forked(words, data):
    """Return the finished command, as subprocess.run does."""
    reader, writer = _SERVER.Pipe(duplex=False)
    with tempfile.TemporaryDirectory() as scratch:
        inputs = (words, os.getcwd(), dict(os.environ), scratch, reader)
        process = _SERVER.Process(target=_command, args=inputs)
        with reader, writer:
            process.start()
            threading.Thread(target=_feed, args=(os.dup(writer.fileno()), data)).start()
        process.join(_PATIENCE_S)
        if process.exitcode is None:
            process.kill()
            raise subprocess.TimeoutExpired(words, _PATIENCE_S)
        printed = (Path(scratch, name).read_bytes() for name in "12")
        return subprocess.CompletedProcess(words, process.exitcode, *printed)
